"""Where a report's cut-offs lie on their curves, and which others the reader can try."""

import math
from typing import Any

import numpy as np

from fastmetrics.analysis.markers import Cutoff
from fastmetrics.data.columns import Columns
from fastmetrics.data.lab_results import ABOVE, BELOW, MEASURED, reading_of
from fastmetrics.data.scores import Scale
from fastmetrics.data.thresholds import USUAL_THRESHOLD
from fastmetrics.results.curves import Curve
from fastmetrics.results.display import visible
from fastmetrics.results.rounding import threshold_text
from fastmetrics.results.two_by_two import Confusion
from fastmetrics.typing import Array


def point_at(curve: Curve, scale: Scale, value: float) -> int:
    return int(np.count_nonzero(scale.called(_scores_of(curve), value))) - 1


def half_or(own: Cutoff, risks: Columns) -> Cutoff:
    """Risks on both sides of 0.5 are cut there, and not at Youden's best."""
    called = risks.scale.called(risks.scores, USUAL_THRESHOLD)
    return (
        Cutoff.on(risks, USUAL_THRESHOLD, "default")
        if own.origin == "youden" and called.any() and not called.all()
        else own
    )


def _scores_of(curve: Curve) -> Array:
    """The distinct scores, strictest first. For logits, the curve's thresholds are their probabilities."""
    return curve._counts.thresholds


def table_at(curve: Curve, point: int) -> Confusion:
    tp, fp, tn, fn = (cell[point].item() for cell in (curve.tp, curve.fp, curve.tn, curve.fn))
    return Confusion(tp, fp, tn, fn, on_undefined="nan")


def _number_at(curve: Curve, scale: Scale, point: int) -> float:
    """Through text, a float32 0.1 stays 0.1."""
    (threshold,) = scale.as_thresholds(_scores_of(curve)[[point]])
    return float(str(threshold)) if isinstance(threshold, np.float32) else threshold.item()


def text_at(curve: Curve, scale: Scale, point: int) -> str:
    """A grade, a limit or a reading as recorded; else the shortest number that gives the same counts."""
    neighbours = _scores_of(curve)[point : point + 2]
    return visible(threshold_text(_number_at(curve, scale, point), scale, neighbours))


def words_for_script(scale: Scale) -> list[list[Any]]:
    """Each grade or limit, and the score that it stands for."""
    return [[visible(word), score] for score, word in scale.words]


def allowed_range(scale: Scale) -> list[float | str]:
    """For the page's script: the least and the greatest cut-off that leave no result, such as <0.5, in doubt."""
    low, high = -math.inf, math.inf
    for _, word in () if scale.is_graded else scale.words:
        side, limit = reading_of(word) or (MEASURED, 0.0)
        low = limit if side == BELOW else low
        high = limit if side == ABOVE else high
    return [_for_script(low), _for_script(high)]


def spread_points(curve: Curve, most: int, *kept: int) -> list[int]:
    """All points or, of too many, some spread evenly along the ROC curve; in the order of rising scores."""
    points = set(range(min(len(curve), most)))
    if len(curve) > most:
        along = curve.tpr + curve.fpr
        points = {0, *along.searchsorted(np.linspace(0, along[-1], most)).tolist()}
    points |= {point for point in kept if point >= 0}
    return sorted(points, reverse=curve.direction == "higher")


def stops_at(curve: Curve, scale: Scale, points: list[int]) -> list[list[Any]]:
    """For the page's script: the score, its text, and TP, FP, TN and FN. JSON has no infinity, so that is text."""
    cells = np.column_stack([cell[points] for cell in (curve.tp, curve.fp, curve.tn, curve.fn)]).tolist()
    return [
        [_for_script(_number_at(curve, scale, point)), text_at(curve, scale, point), *map(_shortened, of_point)]
        for point, of_point in zip(points, cells)
    ]


def _for_script(score: float) -> float | str:
    return score if math.isfinite(score) else str(score).replace("inf", "Infinity")


def _shortened(cell: float) -> float:
    return cell if isinstance(cell, int) else float(f"{cell:.10g}")
