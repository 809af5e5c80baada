"""The order of the engine's modules, read from its source."""

import graphlib
import re
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"
USE = re.compile(r"^\s*(pub(?:\(\w+\))? )?use ([^;]+);", re.MULTILINE)


def without_comments_and_tests(file):
    code = re.sub(r"//.*", "", file.read_text(encoding="utf-8"))
    return re.split(r"#\[cfg\(test\)\]\s*mod \w+ \{|#\[test\]", code)[0]


def module_of(file):
    return tuple(part for part in file.relative_to(SOURCE).with_suffix("").parts if part != "mod")


CODE = {
    module_of(file): without_comments_and_tests(file)
    for file in SOURCE.rglob("*.rs")
    if file.name != "lib.rs" and not file.stem.endswith("tests")
}


def expand(tree):
    """The paths in a `use` tree: `a::{b, c}` gives `a::b` and `a::c`."""
    tree = re.sub(r" as \w+|\s", "", tree)
    while group := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        paths = ",".join(group[1] + name for name in group[2].split(",") if name)
        tree = tree[: group.start()] + paths + tree[group.end() :]
    return tree.split(",")


def resolve(module, path):
    """The file that defines what `path` names in `module`; None for other crates."""
    first, *names = path.split("::")
    if first == "crate":
        module = ()
    elif first == "super":
        module = module[:-1]
    elif (*module, first) in CODE:
        module = (*module, first)
    else:
        return None
    for name in names:
        if (*module, name) not in CODE:
            passed_on = reexports(module).get(name)
            return resolve(module, passed_on) if passed_on else module or None
        module = (*module, name)
    return module


def reexports(module):
    """The names that a module takes from its own files."""
    paths = [path for _, tree in USE.findall(CODE.get(module, "")) for path in expand(tree)]
    return {path.split("::")[-1]: path for path in paths if (*module, path.split("::")[0]) in CODE}


def imports(module):
    """The files whose items the module's code names. Passing an item on is no import."""
    body = USE.sub("", CODE[module])
    passed_on = {
        path for name, path in reexports(module).items() if not re.search(rf"\b{name}\b", body)
    }
    used = {path for _, tree in USE.findall(CODE[module]) for path in expand(tree)} - passed_on
    paths = used | set(re.findall(r"\b\w+(?:::\w+)+", body))
    return {resolve(module, path) for path in paths} - {None, module}


def test_a_module_imports_only_from_those_above_it():
    order = re.findall(r"mod (\w+);", (SOURCE / "lib.rs").read_text(encoding="utf-8"))
    assert order.index("explain") < order.index("data")
    assert ("tree", "split") in imports(("predict", "flat"))
    for module in CODE:
        for imported in imports(module):
            assert order.index(imported[0]) <= order.index(module[0]), (module, imported)


def test_no_files_import_each_other_in_a_circle():
    graph = {module: imports(module) for module in CODE}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(CODE)


def test_only_the_description_and_the_formulas_branch_on_a_criterion():
    branch = re.compile(
        r"(==|!=|\||let|matches!.*)\s*\(?Criterion::[A-Z][a-z]|Criterion::\w+ (=>|if)"
    )
    branching = {module[0] for module, code in CODE.items() if branch.search(code)}
    assert branching - {"criterion"} == {"stats"}
