"""The structure that docs/method/development.md describes."""

import ast
from collections import Counter

import pytest
from paths import ROOT

PACKAGES = ("interfaces", "training", "moderation")
SOURCES = [path.relative_to(ROOT) for name in PACKAGES for path in (ROOT / name).rglob("*.py")]
# In each chain, a folder may import only from those after it.
CHAINS = [
    PACKAGES,
    [f"moderation.{name}" for name in ("batches", "scoring", "models", "encoder", "text")],
    [f"moderation.{name}" for name in ("batches", "scoring", "models", "encoder", "tables")],
    [f"training.{name}" for name in ("shipped", "papers", "fitting", "corpora")],
    [f"training.{name}" for name in ("retrain", "fitting", "corpora")],
    [f"interfaces.{name}" for name in ("cli", "web", "jobs")],
    [f"interfaces.web.{name}" for name in ("tabs", "widgets", "api")],
]
APART = [
    ("training.retrain", "training.shipped"),
    ("training.retrain", "training.papers"),
    ("moderation.text", "moderation.tables"),
]


def imports(path):
    for node in ast.walk(ast.parse((ROOT / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def is_in(name, package):
    return f"{name}.".startswith(f"{package}.")


IMPORTS = [(".".join(path.parts), name) for path in SOURCES for name in imports(path)]


def test_imports_run_one_way():
    forbidden = {
        (low, high) for chain in CHAINS for at, high in enumerate(chain) for low in chain[at + 1 :]
    }
    forbidden |= {*APART, *(pair[::-1] for pair in APART)}
    assert len(IMPORTS) > 500
    assert [
        (module, name)
        for module, name in IMPORTS
        if any(is_in(module, low) and is_in(name, high) for low, high in forbidden)
    ] == []


@pytest.mark.parametrize(
    ("library", "folder"), [("gradio", "interfaces.web"), ("transformers", "training.papers")]
)
def test_a_library_stays_in_its_folder(library, folder):
    users = {module for module, name in IMPORTS if is_in(name, library)}
    assert users
    assert [module for module in users if not is_in(module, folder)] == []


def test_no_folder_has_more_than_a_dozen_modules():
    sizes = Counter(path.parent for path in SOURCES if path.stem != "__init__")
    assert [folder for folder, size in sizes.items() if size > 12] == []


def test_the_tests_folders_mirror_the_source():
    folders = {path.parent.relative_to(ROOT / "tests") for path in ROOT.glob("tests/**/test_*.py")}
    assert [folder for folder in folders if not (ROOT / folder).is_dir()] == []
