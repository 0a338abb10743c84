"""Gathers the report's figures and fills its template."""

import math
from collections.abc import Mapping
from typing import Any

import jinja2
import numpy as np

from fastmetrics import __version__
from fastmetrics.api.curves import curve_of_columns
from fastmetrics.api.studies import BACKWARDS_AUC, compare_models, reported_intervals, resamples_for
from fastmetrics.inputs.columns import Columns
from fastmetrics.inputs.files.reader import Request
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.metrics.texts import words_of
from fastmetrics.present.plots import estimates, ranking
from fastmetrics.present.report.figures import svg
from fastmetrics.present.report.phrases import PHRASES
from fastmetrics.results.curves import Curve
from fastmetrics.results.two_by_two import CELLS
from fastmetrics.uncertainty.inference import require_both_classes

SLIDER_STOPS = 600
TABLE_ROWS = 15
RATES = ("sensitivity", "specificity", "ppv", "npv")


def render(
    request: Request,
    models: Mapping[str, Columns],
    thresholds: Mapping[str, float],
    lang: str,
    seed: int,
    progress: bool,
) -> str:
    """The page. A score without an entry in `thresholds` gets 0.5 or Youden's best."""
    first = next(iter(models.values()))
    scores = [_score(name, columns, thresholds.get(name), seed, progress) for name, columns in models.items()]
    curves = {each["name"]: each["curve"] for each in scores}
    tables = [each["table"] for each in scores]
    comparison = compare_models(models, "roc_auc", {}, seed, progress) if len(models) > 1 else None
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
    environment.filters |= {"count": _count, "figure": _figure}
    return environment.get_template("page.html").render(
        say=lambda phrase, **values: PHRASES[phrase][lang == "zh"].format(**values),
        words=lambda name: words_of(read_metric(name), lang),
        lang=lang,
        request=request,
        columns=first,
        scores=scores,
        comparison=comparison and comparison.to_dict(),
        figures=figures,
        rates=RATES,
        resampling={"resamples": _count(resamples_for(len(first.labels))), "seed": seed},
        version=__version__,
    )


def _score(name: str, columns: Columns, given: float | None, seed: int, progress: bool) -> dict[str, Any]:
    curve = curve_of_columns(columns, "nan")
    require_both_classes(int(columns.labels.sum()), int((~columns.labels).sum()), "A report")
    best = curve.best("youden").threshold
    look_like_probabilities = 0 <= curve.thresholds.min() <= curve.thresholds.max() <= 1
    chosen = given is None and not look_like_probabilities
    default = 0.5 if look_like_probabilities else best
    threshold = default if given is None else given
    intervals = reported_intervals(columns, threshold, seed, progress)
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


def _figure(value: float) -> str:
    if math.isnan(value):
        return "–"
    if value == math.inf:
        return "∞"
    return f"{value:.3f}".replace("-", "−")
