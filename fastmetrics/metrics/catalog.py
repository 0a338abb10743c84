"""Every metric class by name, gathered from the files of `families/`."""

import importlib
import pkgutil
from collections.abc import Iterator

from fastmetrics.metrics import families
from fastmetrics.metrics.metric import Metric


def _named_classes() -> Iterator[type[Metric]]:
    for module in pkgutil.iter_modules(families.__path__, f"{families.__name__}."):
        for value in vars(importlib.import_module(module.name)).values():
            is_metric = isinstance(value, type) and issubclass(value, Metric)
            if is_metric and value.__module__ == module.name and "name" in vars(value):
                yield value


def _by_name(classes: tuple[type[Metric], ...]) -> dict[str, type[Metric]]:
    found: dict[str, type[Metric]] = {}
    for kind in classes:
        for name in (kind.name, *kind.aliases):
            if found.setdefault(name, kind) is not kind:
                raise TypeError(f"{kind.__name__} and {found[name].__name__} are both named {name!r}.")
    return found


CLASSES = tuple(_named_classes())
BY_NAME = _by_name(CLASSES)
