"""The words of the plots, the papers' tables, the report and `explain`. They are all in `phrases.toml`."""

import functools
import inspect
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import n_clusters
from fastmetrics.inference.optimism import SHIFTED, Optimism
from fastmetrics.metrics.cell_metric import Best, CellMetric, FixedThreshold, Top
from fastmetrics.metrics.families.areas import RocAuc
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.query_metric import QueryMetric
from fastmetrics.metrics.spelling import options_of
from fastmetrics.results.rounding import as_given, count, fixed, given_percent

LANGUAGES = ("en", "zh")
MOST_NAMED = 3
MEASURE_WORDS = tuple("个例人名只枚颗处份张次条侧")
RATIOS_OF_RATES = ("lr_pos", "lr_neg", "ppv", "npv")
"""They share one score interval. A predictive value takes it only at a given prevalence."""


@functools.cache
def read_words(name: str) -> dict[str, Any]:
    """A file of this folder. It is read when something is first said."""
    import tomllib
    from importlib.resources import files

    return tomllib.loads(files(__package__).joinpath(name).read_text(encoding="utf-8"))


@functools.cache
def catalog() -> dict[str, Any]:
    """Each phrase under its dotted key, by language."""
    return dict(_flattened(read_words("phrases.toml")))


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, entry in table.items():
        if isinstance(entry, dict) and entry.keys().isdisjoint(LANGUAGES):
            yield from _flattened(entry, f"{prefix}{name}.")
        else:
            yield prefix + name, entry


def say(key: str, lang: str, /, **fields: object) -> str:
    return catalog()[key][lang].format(**fields)


def say_first(keys: Iterable[str], lang: str, otherwise: str = "") -> str:
    """The first of these phrases that there is. A new metric or method works before it has any."""
    return next((say(key, lang) for key in keys if key in catalog()), otherwise)


def listed(names: Iterable[str], lang: str) -> str:
    return say("comma", lang).join(names)


def title_of(name: str, lang: str) -> str:
    return say_first([f"metrics.{name}.title"], lang, name)


def short_title_of(name: str, lang: str) -> str:
    """For the head of a column, or a legend."""
    return say_first([f"metrics.{name}.short"], lang, title_of(name, lang))


def meaning_of(kind: type[Metric], lang: str) -> str:
    docstring = " ".join(inspect.cleandoc(kind.__doc__ or "").split())
    return say_first([f"metrics.{kind.name}.meaning"], lang, docstring)


def label_of(metric: Metric, lang: str) -> str:
    """The title with the options and the place, for an axis or a legend."""
    return _title_with_options(metric, lang) + place_of(metric, "label", lang)


def _title_with_options(metric: Metric, lang: str) -> str:
    values = {name: getattr(metric, name) for name in options_of(type(metric))}
    options = [_option_text(name, value, lang) for name, value in values.items() if value is not None]
    title = title_of(metric.name, lang)
    if not options:
        return title
    return say("in_brackets", lang, subject=title, detail=say("between_options", lang).join(options))


def _option_text(name: str, value: Any, lang: str) -> str:
    if name == "prevalence":
        return say("prevalence", lang, percent=given_percent(value))
    return f"{name}={as_given(value)}"


def place_of(metric: Metric, part: str, lang: str) -> str:
    """The "label" or the "meaning" of what follows the @; empty for a metric without one."""
    _, has_place, spelt = metric.key.partition("@")
    if not has_place:
        return ""
    kind, fields = _kind_of_place(metric, spelt, lang)
    return say(f"places.{kind}.{part}", lang, **fields)


def _kind_of_place(metric: Metric, spelt: str, lang: str) -> tuple[str, dict[str, str]]:
    """The name of the place's texts, and what fills their blanks."""
    if isinstance(metric, RocAuc) and metric.span is not None:
        span = metric.span
        return f"area_along_{span.along}", {"low": as_given(span.low), "high": as_given(span.high)}
    if isinstance(metric, QueryMetric):
        return "ranks", {"ranks": as_given(metric.k)}
    match metric.where if isinstance(metric, CellMetric) else None:
        case FixedThreshold(threshold):
            return "threshold", {"threshold": as_given(threshold)}
        case Top(share, is_share=True):
            return "top", {"percent": given_percent(share)}
        case Top(rows):
            return "k", {"rows": as_given(rows)}
        case Best(limits=()):
            return "best", {}
        case Best(limits=(limit,)) if isinstance(limit.metric, Metric):
            condition = f"{'≥' if limit.side > 0 else '≤'} {as_given(limit.bound)}"
            title = _title_with_options(limit.metric, lang)
            return "limit", {"name": spelt.rpartition("=")[0], "title": title, "condition": condition}
    return "other", {"spelt": spelt}


def interval_in_words(method: str, metric: str, lang: str) -> str:
    """`metric` is a name in the catalog of metrics. Slices may each have taken another method."""
    if ", " in method:
        return say("or", lang).join(interval_in_words(each, metric, lang) for each in method.split(", "))
    if method.startswith(SHIFTED):
        return say("shifted", lang, method=interval_in_words(method.removeprefix(SHIFTED), metric, lang))
    family = "ratio" if metric in RATIOS_OF_RATES else metric
    return say_first([f"own_intervals.{family}.{method}", f"intervals.{method}"], lang, method)


def test_in_words(method: str, lang: str, of_groups: bool = False) -> str:
    """Slices may each have taken another."""
    tables = ["group_tests"] if of_groups else ["tests", "intervals"]
    return say("semicolon", lang).join(
        say_first([f"{table}.{each}" for table in tables], lang, say("group_tests.mover", lang) if of_groups else each)
        for each in method.split(", ")
    )


class Units(NamedTuple):
    """The user's words for what the rows are, and for the column of their clusters."""

    unit: str | None = None
    cluster: str | None = None

    def word(self, lang: str) -> str:
        """As it follows a number, which in Chinese takes a measure word."""
        if not self.unit:
            return say("people" if self.cluster is None else "records", lang)
        return self.unit if lang == "en" or self.unit.startswith(MEASURE_WORDS) else MEASURE_WORDS[0] + self.unit

    def counted(self, n_rows: float, n_clusters: int | None, lang: str) -> str:
        rows = say("counted", lang, count=count(n_rows), unit=self.word(lang))
        if n_clusters is None:
            return rows
        both = say("from_clusters", lang, rows=rows, clusters=count(n_clusters))
        return say("in_brackets", lang, subject=both, detail=self.cluster) if self.cluster else both

    def of(self, rows: Columns, lang: str) -> str:
        return self.counted(rows.n_people, None if rows.clusters is None else n_clusters(rows.clusters), lang)


def optimism_in_words(by_score: Mapping[str, Optimism], lang: str) -> str:
    """A single score goes unnamed."""
    amounts = {
        name: say("amounts", lang, **{rate: fixed(100 * fall, 1) for rate, fall in optimism._asdict().items()})
        for name, optimism in by_score.items()
    }
    if len(amounts) > 1:
        amounts = {name: say("amounts_of", lang, name=name, amounts=text) for name, text in amounts.items()}
    return say("optimism", lang, amounts=say("semicolon", lang).join(amounts.values()))


def served_by_method(methods: Mapping[tuple[str, str], Mapping[str, str]], lang: str) -> dict[str, str]:
    """Each method of intervals in words, with the list of what it served.

    `methods` is by a metric's name and title, and then by score. Where the scores differ in one, each is named.
    """
    served: dict[str, list[str]] = {}
    for (metric, title), used in methods.items():
        scores_by_method: dict[str, list[str]] = {}
        for score, method in used.items():
            plain = method.removeprefix(SHIFTED)
            is_shifted_for_some = len(used) > MOST_NAMED and {plain, SHIFTED + plain} <= set(used.values())
            words = interval_in_words(plain if is_shifted_for_some else method, metric, lang)
            words = say("shifted_where_chosen", lang, method=words) if is_shifted_for_some else words
            scores_by_method.setdefault(words, []).append(score)
        usual = max(scores_by_method.values(), key=len)
        for method, scores in scores_by_method.items():
            names = say("the_others", lang) if scores is usual and len(scores) > MOST_NAMED else listed(scores, lang)
            of_scores = say("of_scores", lang, metric=title, scores=names)
            served.setdefault(method, []).append(of_scores if len(scores_by_method) > 1 else title)
    return {method: listed(titles, lang) for method, titles in served.items()}
