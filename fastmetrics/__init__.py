"""Exact, fast evaluation of classifiers and diagnostic tests.

The names in `__all__`, `fastmetrics.plots` and the modules of `fastmetrics.integrations` are public. All else is not.
"""

import ast
import importlib
import os
from typing import Any

from fastmetrics.pickles import public

__version__ = "0.3.0"

with open(os.path.join(os.path.dirname(__file__), "__init__.pyi"), "rb") as _file:  # pathlib takes 5 ms to import
    _STUB = ast.parse(_file.read())
_MODULE_OF = {
    line.names[0].name: line.module for line in _STUB.body if isinstance(line, ast.ImportFrom) and line.module
}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "plots":  # which needs Matplotlib, and so is not in `__all__`
        return importlib.import_module("fastmetrics.plots")
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = public(getattr(importlib.import_module(f"fastmetrics.{_MODULE_OF[name]}"), name))
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "plots", "__version__"]
