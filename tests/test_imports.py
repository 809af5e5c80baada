"""The package's modules import one another without circles."""

import ast
import graphlib
from importlib.util import resolve_name
from pathlib import Path

import rboost

ROOT = Path(rboost.__file__).parent
PATHS = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def imported_by(module, node):
    """The modules of ours that the statements under `node` name."""
    package = module if PATHS[module].stem == "__init__" else module.rpartition(".")[0]
    found = set()
    for statement in ast.walk(node):
        if isinstance(statement, ast.Import):
            found |= {alias.name for alias in statement.names}
        elif isinstance(statement, ast.ImportFrom):
            source = resolve_name("." * statement.level + (statement.module or ""), package)
            names = [f"{source}.{alias.name}" for alias in statement.names]
            found |= {name if name in PATHS else source for name in names}
    return found & PATHS.keys()


def parsed(module):
    return ast.parse(PATHS[module].read_text(encoding="utf-8"))


def test_there_is_no_circle():
    graph = {module: imported_by(module, parsed(module)) for module in PATHS}
    for module, imports in graph.items():
        # Importing a module runs the packages above it, unless they are running already.
        packages = {name.rpartition(".")[0] for name in imports}
        imports |= {name for name in packages if name and not f"{module}.".startswith(f"{name}.")}
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("rboost._fitted") < order.index("rboost._base") < order.index("rboost")


def test_only_what_needs_an_optional_library_is_imported_in_a_function():
    late = {
        name
        for module in PATHS
        for node in ast.walk(parsed(module))
        if isinstance(node, ast.FunctionDef)
        for name in imported_by(module, node)
    }
    assert late == {"rboost._onnx"}
