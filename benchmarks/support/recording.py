"""Keep a benchmark's figures in benchmarks/results, from which the docs' tables are made."""

import json
import os
import platform
import subprocess
import sys
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "results"


def record(table: str, key: Mapping[str, str], cells: Mapping[str, str]) -> None:
    """Set some cells of the row that has `key`. The rest stay, so a run can be partial."""
    print(f"{table}: {', '.join(key.values())}: {dict(cells)}", flush=True)
    path = FOLDER / f"{table}.json"
    rows = json.loads(path.read_text(encoding="utf-8"))["rows"] if path.exists() else []
    if not (row := next((one for one in rows if key.items() <= one.items()), None)):
        rows.append(row := dict(key))
    row.update(cells)
    text = json.dumps({"machine": _machine(), "rows": rows}, indent=2, ensure_ascii=False)
    FOLDER.mkdir(exist_ok=True)
    path.write_text(f"{text}\n", encoding="utf-8")


@cache
def _machine() -> str:
    # Asked of another process: a timed child's peak memory starts at its parent's.
    ask = "import torch; print(torch.backends.cpu.get_cpu_capability())"
    instructions = subprocess.check_output([sys.executable, "-c", ask], text=True).strip()
    return (
        f"{os.process_cpu_count()} cores with {instructions}, "
        f"Python {platform.python_version()}, torch {version('torch')}"
    )
