"""The one exception that users are meant to meet. Any other is a bug."""


class TactfulError(Exception):
    """A problem the user can fix. The message is one line: what was wrong and what to do."""
