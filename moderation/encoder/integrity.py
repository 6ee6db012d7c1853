"""Check the backbone's files. One changed byte could give wrong scores and no error."""

import hashlib
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from moderation.encoder.spec import BackboneSpec
from moderation.errors import TactfulError

# The SHA-256 of each file, by revision.
HASHES = {
    "c23d21b0620b635a76227c604d44e43a9f0ee389": {
        "config.json": "ec7c3a99c58a38ebb702a2297f1c4586944e841b5eb29d201ff87e0f9c9abe0e",
        "tokenizer.json": "a898ea75433890f6610f4e470b8ebeb0c21dce5c8dd61f892eb09eb5919d2e2c",
        "model.safetensors": "2dfa19f172412917cab174da04b46e2134811b723666965fd0aabd97caa6e23b",
    },
}


def check_files(spec: BackboneSpec, folder: Path) -> None:
    """Hashing takes seconds, so a file that has passed is hashed again only once it changes."""
    for name, expected in HASHES.get(spec.revision, {}).items():
        path = folder / name
        found = path.stat()
        stamp = f"{path.resolve()} {found.st_size} {found.st_mtime_ns} {found.st_ino}".encode()
        note = user_cache_path("tactful", appauthor=False) / f"checked-{expected[:16]}"
        with suppress(OSError):
            if note.read_bytes() == stamp:
                continue
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != expected:
                raise TactfulError(
                    f"The language model's {name} is damaged. Delete {path.resolve()} and try "
                    "again. Tactful will then download it anew."
                )
        with suppress(OSError):  # Without the note it is only slower.
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_bytes(stamp)
