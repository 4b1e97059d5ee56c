"""Imports point one way, between the parts of the package and between the modules of each."""

import ast
import inspect
import re
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import corrmine

ROOT = Path(corrmine.__file__).parent
FILES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
    if path != ROOT / "__init__.py"  # It imports each part on first use.
}
MAY_LOOK_UP = re.compile("plot|to_html")


def statements(node):
    """The imports under ``node``, but for those of the methods that draw a result."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import | ast.ImportFrom):
            yield child
        elif not (isinstance(child, ast.FunctionDef) and MAY_LOOK_UP.fullmatch(child.name)):
            yield from statements(child)


def imported_by(module):
    path = FILES[module]
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    names = set()
    for statement in statements(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(statement, ast.Import):
            names |= {alias.name for alias in statement.names}
            continue
        source = resolve_name("." * statement.level + (statement.module or ""), package)
        for alias in statement.names:
            names.add(name if (name := f"{source}.{alias.name}") in FILES else source)
    return names & FILES.keys()


def test_no_modules_import_each_other():
    order = list(TopologicalSorter({name: imported_by(name) for name in FILES}).static_order())
    assert order.index("corrmine.tables._frames") < order.index("corrmine.io._typed")


def test_no_parts_import_each_other():
    parts = TopologicalSorter()
    for module in FILES:
        part = module.split(".")[1]
        parts.add(part, *{name.split(".")[1] for name in imported_by(module)} - {part})
    order = list(parts.static_order())
    assert order.index("tables") < order.index("io") < order.index("subgroups") < order.index("cli")


def test_every_public_signature_can_be_inspected():
    classes = [corrmine.Result, corrmine.Subgroup, corrmine.Profile, corrmine.ORCLUS]
    methods = [
        method for own in classes for _, method in inspect.getmembers(own, inspect.isfunction)
    ]
    assert all(isinstance(inspect.signature(method), inspect.Signature) for method in methods)
