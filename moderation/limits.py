"""The largest inputs that Tactful accepts. docs/files.md states them."""

from collections.abc import Iterable, Iterator

from moderation.errors import TactfulError

FILE_BYTES = 250_000_000
UNPACKED_BYTES = 2_000_000_000
ROWS = 1_000_000
COLUMNS = 16_000
JSON_DEPTH = 1_000
JSON_GAPS = 20_000_000  # Cells of keys that a line does not have, where they are nearly all.
POST_CHARACTERS = 100_000


def checked_posts(posts: Iterable[str]) -> Iterator[str]:
    for number, post in enumerate(posts, 1):
        if len(post) > POST_CHARACTERS:
            raise TactfulError(
                f"Post {number:,} has {len(post):,} characters, and the limit is "
                f"{POST_CHARACTERS:,}. Split it into shorter posts."
            )
        yield post
