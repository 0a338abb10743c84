"""What each metric means, in words. The texts are in `texts.toml`, apart from the formulas."""

import functools
import inspect
import tomllib
from importlib.resources import files
from typing import Any, NamedTuple

from fastmetrics.metrics.metric import Metric


class Words(NamedTuple):
    """A metric in one language."""

    title: str
    meaning: str
    relations: str = ""
    equation: str = ""


def words_of(metric: Metric | type[Metric], lang: str) -> Words:
    """A metric without texts is described by its name and its class's docstring."""
    entry = _texts().get(metric.name)
    if entry is None:
        kind = metric if isinstance(metric, type) else type(metric)
        return Words(metric.name, " ".join(inspect.cleandoc(kind.__doc__ or "").split()))
    return Words(**{"equation": entry["equation"]} | entry[lang])


@functools.cache
def _texts() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("texts.toml").read_text(encoding="utf-8"))
