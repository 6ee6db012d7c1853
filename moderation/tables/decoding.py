"""Turn a file's bytes into lines of text, and say where some were not text."""

import codecs
import io
from collections.abc import Callable, Iterator

import chardet

from moderation.errors import TactfulError
from moderation.phrases import counted
from moderation.tables.table import Note

# Each call starts the file again.
Lines = Callable[[], Iterator[str]]

# Left to choose among all, chardet takes some Windows files of tweets for mainframe text.
_OFFICE_ENCODINGS = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC
# One broken byte makes chardet rule out UTF-8 and name whatever is left, with next to no
# confidence. Real code pages get 0.07 or more, so a higher bar would lose Danish and English ones.
_LEAST_CONFIDENCE = 0.05


def decode(data: bytes, chosen: str | None) -> tuple[Lines, list[Note]]:
    encoding = chosen or _encoding(data)

    def lines() -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(data), encoding, "replace", newline="")

    name, notes = encoding.lower().removesuffix("-sig").upper(), []
    if not name.startswith(("UTF", "ASCII")):
        notes.append(Note(f"Read the text as {encoding}.", "--encoding"))
    try:
        with io.TextIOWrapper(io.BytesIO(data), encoding, newline="") as text:
            while text.read(1 << 16):
                pass
    except UnicodeError:
        notes.append(_damage(lines, name))
    return lines, notes


def _encoding(data: bytes) -> str:
    found = chardet.detect(data, encoding_era=_OFFICE_ENCODINGS, max_bytes=len(data))
    is_trusted = found["confidence"] >= _LEAST_CONFIDENCE and not data.startswith(codecs.BOM_UTF8)
    return found["encoding"] if is_trusted and found["encoding"] else "utf-8-sig"


def _damage(lines: Lines, encoding: str) -> Note:
    """A few broken letters are noted. If most are broken, the file is refused."""
    first = damaged = broken = whole = 0
    try:
        for number, line in enumerate(lines(), 1):
            lost = line.count("\ufffd")
            whole += len(line) - len(line.encode("ascii", "ignore")) - lost
            if lost:
                first, damaged, broken = first or number, damaged + 1, broken + lost
    except UnicodeError:  # UTF-16 and UTF-32 without their byte order mark.
        first = 0
    if not first or broken > max(whole, 5):
        raise TactfulError(
            f"The file is not text in the encoding {encoding}, from line {first or 1:,}. Save it "
            "as CSV UTF-8 or as XLSX, or name its encoding (--encoding)."
        )
    more = f" and {counted(damaged - 1, 'later line')}" * (damaged > 1)
    return Note(
        f"A letter is cut or damaged on line {first:,}{more}, and is read as \ufffd. "
        f"The rest is read as {encoding}.",
        "--encoding",
    )
