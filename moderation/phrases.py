"""Counts and lists as they read in a message."""

from collections.abc import Sequence


def listed(values: Sequence[str], most: int = 12) -> str:
    """Users' own words, short enough for a one-line message."""
    shown = ", ".join(repr(value[:40]) for value in values[:most])
    return f"{shown} and {len(values) - most:,} more" if len(values) > most else shown


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
