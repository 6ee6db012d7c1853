"""Files that ship in the package: models, examples, written training sentences and results."""

from pathlib import Path

FOLDER = Path(__file__).parent
