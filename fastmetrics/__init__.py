"""Exact, fast evaluation of binary classifiers and diagnostic tests.

The names in `__all__`, `fastmetrics.plots` and the modules of `fastmetrics.integrations` are public. All else is not.
"""

from typing import Any

import lazy_loader

from fastmetrics.pickles import public

__version__ = "0.2.0"

_find, _, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "plots"]  # which needs Matplotlib


def __getattr__(name: str) -> Any:
    found = _find(name)
    globals()[name] = found if name == "plots" else public(found)
    return found


def __dir__() -> list[str]:
    return [*_names, "__version__"]
