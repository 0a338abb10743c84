"""What each metric means, in words. The texts are in `texts.toml`, apart from the formulas."""

import functools
import inspect
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from types import MappingProxyType
from typing import Any, NamedTuple

from fastmetrics.metrics.cell_metric import Best, CellMetric, FixedThreshold, Top
from fastmetrics.metrics.families.areas import RocAuc
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import options_of


class Words(NamedTuple):
    """A metric in one language."""

    title: str
    meaning: str
    relations: str = ""
    equation: str = ""
    options: Mapping[str, str] = MappingProxyType({})
    """What each option stands for."""


class Place(NamedTuple):
    """What follows the @, in one language."""

    label: str
    """Goes after the metric's title."""
    meaning: str


def words_of(metric: Metric | type[Metric], lang: str) -> Words:
    """A metric without texts is described by its name and its class's docstring."""
    entry = _texts().get(metric.name)
    if entry is None:
        kind = metric if isinstance(metric, type) else type(metric)
        return Words(metric.name, " ".join(inspect.cleandoc(kind.__doc__ or "").split()))
    return Words(**{"equation": entry["equation"]} | entry[lang])


def label_of(metric: Metric, lang: str) -> str:
    """The title with the options and the place, for an axis or a legend."""
    place = place_of(metric, lang)
    return _title_with_options(metric, lang) + (place.label if place else "")


def place_of(metric: Metric, lang: str) -> Place | None:
    """`None` for a metric without an @."""
    _, has_place, spelt = metric.key.partition("@")
    if not has_place:
        return None
    kind, values = _kind_of_place(metric, spelt, lang)
    templates = _texts()[f"@{kind}"][lang]
    return Place(templates["label"].format(**values), templates["meaning"].format(**values))


def number_text(value: object) -> str:
    """With every digit that was given."""
    return str(value).removesuffix(".0")


def _title_with_options(metric: Metric, lang: str) -> str:
    values = {name: getattr(metric, name) for name in options_of(type(metric))}
    options = ", ".join(f"{name}={number_text(value)}" for name, value in values.items() if value is not None)
    title = words_of(metric, lang).title
    return f"{title} ({options})" if options else title


def _kind_of_place(metric: Metric, spelt: str, lang: str) -> tuple[str, dict[str, str]]:
    """The name of the place's texts, and what fills their blanks."""
    if isinstance(metric, RocAuc) and metric.span is not None:
        span = metric.span
        return f"area_along_{span.along}", {"low": number_text(span.low), "high": number_text(span.high)}
    match metric.where if isinstance(metric, CellMetric) else None:
        case FixedThreshold(threshold):
            return "threshold", {"threshold": number_text(threshold)}
        case Top(share, is_share=True):
            return "top", {"percent": f"{100 * share:.12g}"}
        case Top(rows):
            return "k", {"rows": number_text(rows)}
        case Best(limits=()):
            return "best", {}
        case Best(limits=(limit,)) if isinstance(limit.metric, Metric):
            condition = f"{'≥' if limit.side > 0 else '≤'} {number_text(limit.bound)}"
            title = _title_with_options(limit.metric, lang)
            return "limit", {"name": spelt.rpartition("=")[0], "title": title, "condition": condition}
    return "other", {"spelt": spelt}


@functools.cache
def _texts() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("texts.toml").read_text(encoding="utf-8"))
