"""Marks at a cut-point: a dot on a curve, or a line across an axis of scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fastmetrics.data.scores import threshold_on
from fastmetrics.errors import InputError
from fastmetrics.metrics.spelling import read_cell_metric
from fastmetrics.present.phrases import say
from fastmetrics.present.plots.drawing import for_each
from fastmetrics.present.plots.labels import drawable
from fastmetrics.results.curves import Curve
from fastmetrics.results.rounding import as_rule, threshold_text
from fastmetrics.typing import Threshold

Cutpoints: TypeAlias = Threshold | str | Mapping[Any, Threshold | str | None] | None

TOP = 0.97
"""The height on the axes to which the label of a line points."""


def read_cutpoints(cutpoint: Cutpoints, curves: Sequence[tuple[str, Any]]) -> list[float | None]:
    """Each curve's threshold, if it has one."""
    given = for_each(cutpoint, curves, "cutpoint")
    return [None if each is None else _threshold(each, curve) for each, (_, curve) in zip(given, curves)]


def mark_point(ax: Axes, line: Line2D, curve: Curve, threshold: float | None, rates: Sequence[str], lang: str) -> None:
    """A dot where the two metrics `rates` are at the threshold."""
    if threshold is None:
        return
    cells = curve._sample().cells_at(threshold)
    point = tuple(read_cell_metric(rate).of_cells(cells).item() for rate in rates)
    ax.plot(*point, "o", color=line.get_color(), markeredgecolor="white", markersize=7, zorder=3)
    _write(ax, cutpoint_label(curve, threshold, lang), point, "data", line.get_color())


def mark_score(ax: Axes, line: Line2D, curve: Curve, threshold: float | None, lang: str) -> None:
    if threshold is None:
        return
    if not np.isfinite(threshold):
        raise InputError("An infinite cutpoint has no place on an axis of scores; pass a finite one.")
    ax.axvline(threshold, color=line.get_color(), linewidth=0.9, linestyle=":")
    _write(ax, cutpoint_label(curve, threshold, lang), (threshold, TOP), ax.get_xaxis_transform(), line.get_color())


def name_grades(ax: Axes, curves: Sequence[tuple[str, Curve]]) -> None:
    """On an axis of scores, if every curve has the same grades."""
    scales = [curve._scale for _, curve in curves]
    if all(scale.is_graded and scale.words == scales[0].words for scale in scales):
        scores, grades = zip(*scales[0].words)
        ax.set_xticks(scores, list(map(drawable, grades)), parse_math=False)


def _threshold(given: Any, curve: Any) -> float:
    if not isinstance(curve, Curve):
        raise InputError("A table holds no cut-point; pass the Curve itself, or leave cutpoint out.")
    return threshold_on(curve._scale, given)


def cutpoint_label(curve: Curve, threshold: float, lang: str) -> str:
    scale, scores = curve._scale, curve._counts.thresholds
    subject = say("cutoff", lang)
    if scale.logits and not np.array_equal(scale.called(scores, float(threshold)), scale.called(scores, threshold)):
        # So near 1, no probability tells this logit from the next.
        subject += " logit"
        threshold = scale.cutoff(threshold).item()
        scale = replace(scale, logits=False)
    return drawable(f"{subject} {as_rule(threshold_text(threshold, scale, scores), scale)}")


def _write(ax: Axes, label: str, point: Any, coordinates: Any, colour: Any) -> None:
    """`draw_legend` finds it a place, once all curves are there."""
    if any((text.get_text(), getattr(text, "xy", None)) == (label, point) for text in ax.texts):
        return
    ax.annotate(
        label,
        point,
        (0.5, 0.5),
        xycoords=coordinates,
        textcoords="axes fraction",
        arrowprops={"arrowstyle": "-", "color": colour, "linewidth": 0.5, "shrinkA": 0},
        bbox={"facecolor": "white", "alpha": 0.8, "edgecolor": "none", "pad": 1},
        color=colour,
        fontsize="small",
        ha="center",
        va="center",
        parse_math=False,
        in_layout=False,
        annotation_clip=False,
        gid=f"cutpoint-{len(ax.texts)}",
    )
