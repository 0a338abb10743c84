"""What each metric means, in words. The texts are in `texts.toml`, apart from the formulas."""

import difflib
import functools
import inspect
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from importlib.resources import files
from types import MappingProxyType
from typing import Any, NamedTuple

from fastmetrics.metrics.catalog import CLASSES
from fastmetrics.metrics.cell_metric import Best, CellMetric, FixedThreshold, Top
from fastmetrics.metrics.families.areas import RocAuc
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import options_of

LANGUAGES = ("en", "zh")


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


def name_meant(typed: str) -> str | None:
    """The catalog's name for a title or a usual name in either language, whatever its case, width and spacing."""
    return _usual_names().get(_folded(typed))


def name_nearest(typed: str) -> str | None:
    """The catalog's name for the title or usual name that is most like this one, if any is."""
    close = difflib.get_close_matches(_folded(typed), _usual_names(), n=1)
    return _usual_names()[close[0]] if close else None


@functools.cache
def _usual_names() -> dict[str, str]:
    found: dict[str, str] = {}
    for kind in CLASSES:
        titles = [words_of(kind, lang).title for lang in LANGUAGES]
        others = _texts().get(kind.name, {}).get("other_names", [])
        found |= {_folded(name): kind.name for name in (*titles, *others)}
        found |= {_folded(name): name for name in (kind.name, *kind.aliases)}
    return found


def _folded(name: str) -> str:
    """A hyphen at either end is kept, since it is the minus of LR-."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    plain = re.sub("[\N{MINUS SIGN}\N{EN DASH}]", "-", plain)
    plain = re.sub(r"[\s_'\N{RIGHT SINGLE QUOTATION MARK}()]", "", plain)
    return re.sub("(?<=.)-(?=.)", "", plain)


def number_text(value: object) -> str:
    """With every digit that was given."""
    return str(value).removesuffix(".0")


def _title_with_options(metric: Metric, lang: str) -> str:
    values = {name: getattr(metric, name) for name in options_of(type(metric))}
    options = [_option_text(name, value, lang) for name, value in values.items() if value is not None]
    title = words_of(metric, lang).title
    if not options:
        return title
    return f"{title}（{'，'.join(options)}）" if lang == "zh" else f"{title} ({', '.join(options)})"


def _option_text(name: str, value: Any, lang: str) -> str:
    if lang == "zh" and name == "prevalence":
        return f"患病率 {100 * value:.12g}%"
    return f"{name}={number_text(value)}"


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
