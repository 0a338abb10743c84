"""Metrics of the 2x2 table against the threshold."""

from collections.abc import Iterable
from typing import Unpack

import numpy as np
from matplotlib.axes import Axes

from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.spelling import MetricLike, read_cell_metric, read_metrics
from fastmetrics.metrics.texts import label_of
from fastmetrics.present.plots.arguments import OneOrNamed, by_name
from fastmetrics.present.plots.cutpoints import Cutpoints, mark_score, name_grades, read_cutpoints
from fastmetrics.present.plots.legends import draw_legend
from fastmetrics.present.plots.phrases import series_label
from fastmetrics.present.plots.style import (
    LineStyle,
    draw_series,
    labelled_axes,
    read_style,
)
from fastmetrics.present.plots.thinning import thinned
from fastmetrics.results.curves import Curve
from fastmetrics.typing import Language


@with_shared_parameters
def thresholds(
    result: OneOrNamed[Curve],
    ax: Axes | None = None,
    *,
    metrics: MetricLike | Iterable[MetricLike] = ("sensitivity", "specificity"),
    lang: Language = "en",
    cutpoint: Cutpoints = None,
    **style: Unpack[LineStyle],
) -> Axes:
    """Threshold metrics against the threshold.

    Parameters
    ----------
    {curves}
    {ax}
    metrics : str or list of str, default ("sensitivity", "specificity")
        Metrics of the 2x2 table, with any options but no ``@``, or made by `fastmetrics.threshold_metric`.
    {plot_lang}
    {cutpoint}
    {line_style}

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastmetrics as fm
    >>> from matplotlib.figure import Figure
    >>> curve = fm.curve([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.7, 0.4, 0.3, 0.1])
    >>> ax = fm.plots.thresholds({"new": curve}, Figure().subplots(), metrics=["recall", "f2"])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['new: Sensitivity', 'new: F-beta score (beta=2)']
    """
    curves = by_name(result, Curve)
    given_style = read_style(style, len(curves))
    cutoffs = read_cutpoints(cutpoint, curves)
    wanted = [read_cell_metric(metric) for metric in read_metrics(metrics).values()]
    ax = labelled_axes(ax, "Threshold", "Value", lang)
    label = given_style.pop("label", None)  # it names the curve, which has a line for each metric
    for (name, curve), cutoff in zip(curves, cutoffs):
        for metric in wanted:
            entry = series_label(label or name, label_of(metric, lang))
            line = draw_series(ax, thinned(*_points(curve, metric)), entry, given_style, drawstyle="steps-post")
        mark_score(ax, line, curve, cutoff, lang)
    name_grades(ax, curves)
    return draw_legend(ax, "best")


def _points(curve: Curve, metric: CellMetric) -> tuple[Array, Array]:
    if metric.needs_probabilities:  # such a metric reads the threshold as a risk, whose odds at 1 are infinite
        risks = curve.thresholds[curve.thresholds < 1]
        return risks.astype(float), curve.table(risks, [metric])[metric.key].to_numpy()
    is_finite = np.isfinite(curve.thresholds)
    return curve.thresholds[is_finite].astype(float), curve[metric][is_finite]
