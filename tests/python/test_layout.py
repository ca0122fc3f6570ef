"""Imports run one way: down the table of folders in docs/architecture.md, and never in a circle."""

import graphlib
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
FILES = {
    tuple(part for part in path.relative_to(ROOT / "src").with_suffix("").parts if part != "mod"): path
    for path in (ROOT / "src").rglob("*.rs")
    if path.stem not in ("main", "lib", "testing", "fuzzing")
}


def imported_modules(module):
    """Those of a file's own code. Its tests may use anything."""
    for start, path, names in re.findall(
        r"^(?:pub )?use (crate|super|self)::([\w:]*)(?:\{([^}]*)\})?", FILES[module].read_text(), re.MULTILINE
    ):
        base = {"crate": (), "super": module[:-1], "self": module}[start]
        for name in names.split(","):
            target = (*base, *re.findall(r"\w+", f"{path} {name.split(' as ')[0]}"))
            while target and target not in FILES:
                target = target[:-1]
            if target and target != module:
                yield target


def test_no_files_import_each_other():
    graph = {module: set(imported_modules(module)) for module in FILES}
    assert sum(map(len, graph.values())) > len(FILES)
    graphlib.TopologicalSorter(graph).prepare()


def test_a_folder_imports_only_those_listed_before_it():
    order = re.findall(r"^\| `(\w+)(?:/|\.rs)` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    assert set(order) == {module[0] for module in FILES}
    upward = [
        (module, target)
        for module in FILES
        for target in imported_modules(module)
        if order.index(target[0]) > order.index(module[0])
    ]
    assert upward == []
