"""Imports point from later stages to earlier ones, as docs/architecture.md says."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
#: Anything may import these. They import only each other.
FOUNDATIONS = {
    *("__version__", "arrays", "checkpoint", "clock", "configs", "devices", "errors", "explain", "files"),
    *("graphs", "nvidia", "paths", "settings", "validation", "wording"),
}
MAY_IMPORT = {
    "datasets": set(),
    "detector": set(),
    "adapter": {"detector"},
    "methods": {"detector"},
    "model": {"detector"},
    "baselines": {"detector"},
    "plus": {"detector", "baselines"},
    "persistence": {"detector", "methods"},
    "evaluation": {"detector", "adapter"},
    "harness": {"datasets", "detector", "adapter", "evaluation"},
    "measures": {"datasets", "evaluation", "harness"},
    "report": {"datasets", "evaluation", "harness"},
    "tabular": {"datasets", "detector", "methods", "persistence", "evaluation"},
    "cli": {"datasets", "detector", "methods", "evaluation", "harness", "report", "tabular"},
}
#: `detector.save` and `icl.load` are the public ways to these later parts, and import them when called.
BACKWARDS = {("detector", "persistence"), ("persistence", "tabular")}


def source_files():
    """Each module's file, with the part of the package that it belongs to."""
    yield from (("baselines", path) for path in (ROOT / "baselines").glob("*.py"))
    for path in (ROOT / "icl").rglob("*.py"):
        part = path.relative_to(ROOT / "icl").parts[0].removesuffix(".py")
        if part not in ("baselines", "__init__", "__main__"):
            yield part, path


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_follow_the_flow():
    unexpected, hydra_users = set(), set()
    for part, path in source_files():
        assert part in FOUNDATIONS or part in MAY_IMPORT, f"Give icl.{part} its place in this test"
        allowed = {part, *FOUNDATIONS, *MAY_IMPORT.get(part, ())}
        for package, *inner in imported_names(path):
            if package == "icl" and inner and inner[0] not in allowed:
                unexpected.add((part, inner[0]))
            if package == "hydra":
                hydra_users.add(part)
    assert unexpected == BACKWARDS
    assert hydra_users == {"cli"}


def test_the_flow_has_no_cycle():
    order = list(MAY_IMPORT)
    assert all(imports <= set(order[: order.index(part)]) for part, imports in MAY_IMPORT.items())
