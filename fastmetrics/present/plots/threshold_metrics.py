"""Metrics of the 2x2 table against the threshold."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes

from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.spelling import MetricLike, read_cell_metric, read_metrics
from fastmetrics.metrics.texts import label_of
from fastmetrics.present.plots.arguments import OneOrNamed, by_name
from fastmetrics.present.plots.phrases import series_label
from fastmetrics.present.plots.style import draw_legend, labelled_axes, line_styles, name_series
from fastmetrics.present.plots.thinning import thinned
from fastmetrics.results.curves import Curve
from fastmetrics.typing import Language


def thresholds(
    result: OneOrNamed[Curve],
    ax: Axes | None = None,
    *,
    metrics: MetricLike | Iterable[MetricLike] = ("sensitivity", "specificity"),
    lang: Language = "en",
) -> Axes:
    """Threshold metrics against the threshold.

    Parameters
    ----------
    result : Curve or dict of Curve
        The keys of a dict name the curves in the legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    metrics : str or list of str, default ("sensitivity", "specificity")
        Metrics of the 2x2 table, with any options but no ``@``, or made by `fastmetrics.threshold_metric`.
    lang : {"en", "zh"}, default "en"
        The language of the labels. Chinese needs a Chinese font in Matplotlib's ``font.family``.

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
    wanted = [read_cell_metric(metric) for metric in read_metrics(metrics).values()]
    ax = labelled_axes(ax, "Threshold", "Value", lang)
    styles = line_styles()
    for name, curve in curves:
        for metric in wanted:
            (line,) = ax.plot(*thinned(*_points(curve, metric)), drawstyle="steps-post", **next(styles))
            name_series(ax, line, series_label(name, label_of(metric, lang)))
    return draw_legend(ax, "best")


def _points(curve: Curve, metric: CellMetric) -> tuple[Array, Array]:
    if metric.needs_probabilities:  # such a metric reads the threshold as a risk, whose odds at 1 are infinite
        risks = curve.thresholds[curve.thresholds < 1]
        return risks.astype(float), curve.table(risks, [metric])[metric.key].to_numpy()
    is_finite = np.isfinite(curve.thresholds)
    return curve.thresholds[is_finite].astype(float), curve[metric][is_finite]
