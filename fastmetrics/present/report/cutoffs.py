"""Which cut-off a report uses, how it is written, and which others the reader can try."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from fastmetrics.inputs.scores import Scale
from fastmetrics.results.curves import Curve
from fastmetrics.results.short_thresholds import shortest_threshold

DEFAULT = 0.5


class Cutoff(NamedTuple):
    value: float
    text: str
    origin: Literal["given", "default", "youden", "qualitative"]


def is_qualitative(curve: Curve, scale: Scale) -> bool:
    if scale.is_graded:
        return scale.is_qualitative
    return len(curve) == 2 and set(curve.thresholds.tolist()) == {0, 1}


def reported_cutoff(curve: Curve, scale: Scale, given: float | None) -> Cutoff:
    if given is not None:
        if scale.is_graded:
            given = int(scale.cutoff(given))  # between two grades, the first that it calls positive
        return Cutoff(given, _as_recorded(given, scale), "given")
    if is_qualitative(curve, scale):
        positive = int(scale.direction == "higher")
        return Cutoff(positive, _as_recorded(positive, scale), "qualitative")
    ends = curve.thresholds[[0, -1]]
    look_like_probabilities = not scale.words and 0 <= ends.min() <= ends.max() <= 1
    if look_like_probabilities and scale.called(ends, DEFAULT).tolist() == [True, False]:
        return Cutoff(DEFAULT, str(DEFAULT), "default")
    return youden_cutoff(curve, scale)


def youden_cutoff(curve: Curve, scale: Scale) -> Cutoff:
    best = curve.best("youden").threshold
    point = last_called(curve, scale, best)
    return Cutoff(best, text_at(curve, scale, point) if point >= 0 else _as_recorded(best, scale), "youden")


def last_called(curve: Curve, scale: Scale, threshold: float) -> int:
    """The point of the curve that has this threshold's counts; -1 if nobody is positive."""
    return int(np.count_nonzero(scale.called(curve.thresholds, threshold))) - 1


def _as_recorded(value: float, scale: Scale) -> str:
    return str(scale.spelled(value)).removesuffix("" if value in dict(scale.words) else ".0")


def number_at(curve: Curve, point: int) -> float:
    """Through text, a float32 0.1 stays 0.1."""
    score = curve.thresholds[point]
    return float(str(score)) if isinstance(score, np.float32) else score.item()


def text_at(curve: Curve, scale: Scale, point: int) -> str:
    """A grade, a limit or a reading as recorded; else the shortest number that gives the same counts."""
    neighbours = curve.thresholds[point : point + 2]
    return _as_recorded(shortest_threshold(number_at(curve, point), neighbours, scale), scale)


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
        [_for_script(number_at(curve, point)), text_at(curve, scale, point), *map(_shortened, of_point)]
        for point, of_point in zip(points, cells)
    ]


def _for_script(score: float) -> float | str:
    return score if math.isfinite(score) else str(score).replace("inf", "Infinity")


def _shortened(cell: float) -> float:
    return cell if isinstance(cell, int) else float(f"{cell:.10g}")
