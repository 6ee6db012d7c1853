"""Files that ship in the package: models, examples, written training sentences and results."""

import csv
from pathlib import Path

FOLDER = Path(__file__).parent


def rows_of(path: Path) -> list[dict[str, str]]:
    """One of Tactful's own CSV files, without its empty cells."""
    with path.open(encoding="utf-8", newline="") as file:
        return [{key: cell for key, cell in row.items() if cell} for row in csv.DictReader(file)]
