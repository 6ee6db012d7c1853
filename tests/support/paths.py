from pathlib import Path

ROOT = Path(__file__).parents[2]
FIXTURES, UPLOADS = ROOT / "tests" / "fixtures", ROOT / "tests" / "uploads"
LABELLED = FIXTURES / "labelled"
