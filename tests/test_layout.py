import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import fastmetrics as fm

PACKAGE = Path(fm.__file__).parent
LAYERS = [
    *("pickles", "errors", "typing", "options", "docstrings", "atomic", "tuning", "threads", "changeover"),
    *("data", "files", "engine", "samples", "streams", "metrics", "inference", "results", "analysis"),
    *("api", "present", "plots", "integrations", "cli", "__main__", "__init__"),
]
MODULES = sorted(PACKAGE.rglob("*.py"))


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("path", MODULES, ids=lambda path: str(path.relative_to(PACKAGE)))
def test_a_module_imports_only_from_layers_before_it(path):
    layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    for library, *inside in imports_of(path):
        assert library != "numba" or path.parent.name == "compiled"
        assert [library, *inside[:1]] != ["fastmetrics", "api"] or layer == "api"
        if library == "fastmetrics" and inside and inside[0] in LAYERS:
            assert LAYERS.index(inside[0]) <= LAYERS.index(layer)


def test_no_module_shares_a_name_with_a_public_function():
    assert not {path.stem for path in MODULES} & set(fm.__all__)


def test_no_imports_run_in_a_circle():
    """Those inside functions and those for type checkers count too."""
    names = {path: ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in MODULES}
    modules = set(names.values())
    imported = {
        name: {".".join(parts[:end]) for parts in imports_of(path) for end in (-1, None)} & modules
        for path, name in names.items()
    }
    assert set(TopologicalSorter(imported).static_order()) == modules
