"""Gathers the report's figures and fills its template."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import jinja2
import numpy as np

from fastmetrics import __version__
from fastmetrics.api.curves import curve_of_columns
from fastmetrics.api.studies import BACKWARDS_AUC, compare_models, method_for, reported_intervals, resamples_for
from fastmetrics.inputs.columns import Columns
from fastmetrics.inputs.files.reader import Request
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.metrics.texts import label_of, words_of
from fastmetrics.present.plots import estimates, ranking
from fastmetrics.present.report.figures import svg
from fastmetrics.present.report.methods import methods_used
from fastmetrics.present.report.phrases import say
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.curves import Curve
from fastmetrics.results.differences import Difference
from fastmetrics.results.two_by_two import CELLS
from fastmetrics.uncertainty.inference import require_both_classes

SLIDER_STOPS = 600
TABLE_ROWS = 15
RATES = ("sensitivity", "specificity", "ppv", "npv")


class Analysis(NamedTuple):
    method: str | None = "robust"
    seed: int = 0
    cluster: str | None = None
    """The name of its column."""
    also: Sequence[str] = ()
    """Metrics to give besides the usual ones."""


def render(
    request: Request,
    models: Mapping[str, Columns],
    thresholds: Mapping[str, float],
    lang: str,
    analysis: Analysis,
) -> str:
    """The page. A score without an entry in `thresholds` gets 0.5 or Youden's best."""
    first = next(iter(models.values()))
    scores = [_score(name, columns, thresholds.get(name), analysis) for name, columns in models.items()]
    curves = {each["name"]: each["curve"] for each in scores}
    tables = [each["table"] for each in scores]
    comparison = _compare_aucs(models, analysis) if len(models) > 1 else None
    resampling = {"resamples": _count(resamples_for(len(first.labels))), "seed": analysis.seed}
    figures = {
        "roc": svg(ranking.roc, curves, lang, [(table.fpr, table.tpr) for table in tables]),
        "pr": svg(ranking.precision_recall, curves, lang, [(table.recall, table.ppv) for table in tables]),
        "comparison": comparison and svg(estimates.comparison, comparison, lang, height=1 + 0.35 * len(models)),
    }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fastmetrics.present.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"count": _count, "figure": _figure, "p_value": _p_value}
    environment.tests["nan"] = math.isnan
    return environment.get_template("page.html").render(
        say=partial(say, lang),
        title=lambda name: _title(name, lang, analysis),
        words=lambda name: words_of(read_metric(name), lang),
        lang=lang,
        request=request,
        columns=first,
        people=first.n_people,
        cluster=analysis.cluster,
        scores=scores,
        comparison=comparison and comparison._pairs,
        figures=figures,
        rates=RATES,
        methods=methods_used(
            {each["name"]: each["intervals"] for each in scores},
            None if comparison is None else comparison.method,
            lambda name: _title(name, lang, analysis),
            resampling,
            lang,
        ),
        version=__version__,
    )


def _title(name: str, lang: str, analysis: Analysis) -> str:
    metric = read_metric(name)
    return label_of(metric, lang) if name in analysis.also else words_of(metric, lang).title


def _compare_aucs(models: Mapping[str, Columns], analysis: Analysis) -> Comparison:
    first = next(iter(models.values()))
    method = method_for(analysis.method, read_metric("roc_auc"), first, paired=True)
    return compare_models(models, "roc_auc", {}, method, analysis.seed)


def _score(name: str, columns: Columns, given: float | None, analysis: Analysis) -> dict[str, Any]:
    curve = curve_of_columns(columns, "nan")
    require_both_classes(int(columns.labels.sum()), int((~columns.labels).sum()), "A report")
    best = curve.best("youden").threshold
    look_like_probabilities = 0 <= curve.thresholds.min() <= curve.thresholds.max() <= 1
    chosen = given is None and not look_like_probabilities
    default = 0.5 if look_like_probabilities else best
    threshold = default if given is None else given
    intervals = reported_intervals(columns, threshold, analysis.method, analysis.seed, analysis.also)
    table = curve.at(threshold)
    stops = _rows(curve, SLIDER_STOPS, threshold, best)
    return {
        "name": name,
        "direction": columns.scale.direction,
        "curve": curve,
        "table": table,
        "threshold": _threshold(curve, threshold),
        "chosen": chosen,
        "backwards": intervals["roc_auc"].estimate < BACKWARDS_AUC,
        "intervals": intervals,
        "per_hundred": {rate: round(100 * table[rate]) for rate in RATES if not math.isnan(table[rate])},
        "rows": _rows(curve, TABLE_ROWS, threshold, best),
        "stops": [_slider_stop(row) for row in stops],
        "start": next(index for index, row in enumerate(stops) if row["reported"]),
    }


def _slider_stop(row: Mapping[str, Any]) -> list[str]:
    """In the order in which the page's script reads them."""
    counts = [_count(row[cell]) for cell in CELLS]
    rates = [_figure(row[rate]) for rate in RATES]
    return [row["threshold"], *counts, *rates]


def _rows(curve: Curve, most: int, reported: float, best: float) -> list[dict[str, Any]]:
    """Rising thresholds spread evenly along the ROC curve, with the reported and the best one among them."""
    along = curve.tpr + curve.fpr
    spread = along.searchsorted(np.linspace(0, along[-1], most)) if len(curve) > most else slice(None)
    marked = {_threshold(curve, level): level for level in (*curve.thresholds[spread].tolist(), best, reported)}
    return [
        curve.at(level).to_dict()
        | {"threshold": text, "reported": level == reported, "best": text == _threshold(curve, best)}
        for text, level in sorted(marked.items(), key=lambda pair: pair[1])
    ]


def _threshold(curve: Curve, value: float) -> str:
    """The shortest text that gives the same counts."""
    narrow = curve.thresholds.dtype == np.float32 and abs(value) < 1e38
    return str(np.float32(value) if narrow else value).removesuffix(".0")


def _count(value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.3g}" if 0 < value < 1 else f"{value:,.2f}"


def _p_value(found: Difference) -> str:
    if found.p_adjusted < 0.001:
        return "< 0.001"
    if found.p_is_upper_bound:
        return f"< {math.ceil(1000 * found.p_adjusted) / 1000:.3f}"  # rounded up, so that it stays a bound
    return _figure(found.p_adjusted)


def _figure(value: float) -> str:
    if math.isnan(value):
        return "–"
    if value == math.inf:
        return "∞"
    return f"{value:.3f}".replace("-", "−")
