"""Plots along an axis of scores: how each outcome's lie, and the metrics at each threshold."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Unpack

import numpy as np
from matplotlib.axes import Axes

from fastmetrics.data.scores import read_count
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.spelling import MetricLike, read_cell_metric, read_metrics
from fastmetrics.present.phrases import label_of, say
from fastmetrics.present.plots.cutpoints import Cutpoints, mark_score, name_grades, read_cutpoints
from fastmetrics.present.plots.drawing import (
    LineStyle,
    OneOrNamed,
    by_name,
    draw_series,
    labelled_axes,
    read_style,
)
from fastmetrics.present.plots.labels import draw_legend, series_label
from fastmetrics.present.plots.thinning import thinned
from fastmetrics.results.curves import Curve
from fastmetrics.typing import Array, Language

MOST_BINS = 1000


@with_shared_parameters
def distributions(
    result: OneOrNamed[Curve],
    ax: Axes | None = None,
    *,
    bins: int = 30,
    lang: Language = "en",
    cutpoint: Cutpoints = None,
    **style: Unpack[LineStyle],
) -> Axes:
    """A histogram of the scores for each outcome, as shares of that outcome, so that a rare one shows too.

    Parameters
    ----------
    {curves}
    {ax}
    bins : int, default 30
        Bins of equal width; the outer ones take infinite scores too. Ratings that fit in as many get one each.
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
    >>> ax = fm.plots.distributions(curve, Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['Without the condition', 'With the condition']
    """
    models = by_name(result, Curve)
    given_style = read_style(style, len(models))
    cutoffs = read_cutpoints(cutpoint, models)
    scores = np.concatenate([curve.thresholds.astype(float) for _, curve in models])
    edges = _edges(scores, read_count(bins, "bins", MOST_BINS))
    are_from_logits = all(curve._scale.logits for _, curve in models)
    ax = labelled_axes(ax, "predicted_probability" if are_from_logits else "score_axis", "share_of_outcome", lang)
    label = given_style.pop("label", None)  # it names the curve, which has a line for each outcome
    for (name, curve), cutoff in zip(models, cutoffs):
        inside = curve.thresholds.astype(float).clip(edges[0], edges[-1])
        positives, negatives = curve._counts.steps()
        for outcome, rows in (("without", negatives), ("with", positives)):
            if not rows.any():
                continue
            shares, _ = np.histogram(inside, edges, weights=rows / rows.sum())
            outline = edges.repeat(2), np.pad(shares.repeat(2), 1)
            line = draw_series(ax, outline, series_label(label or name, say(outcome, lang)), given_style)
            ax.fill(*outline, color=line.get_color(), alpha=0.15, linewidth=0)
        mark_score(ax, line, curve, cutoff, lang)
    ax.set_ylim(bottom=0, auto=None)
    name_grades(ax, models)
    return draw_legend(ax, "best", opaque=any(each is not None for each in cutoffs))


def _edges(scores: Array, bins: int) -> Array:
    finite = scores[np.isfinite(scores)]
    if not len(finite):
        raise InputError("Every score is infinite, so there is no axis to draw them on; pass finite scores.")
    are_ratings = np.ptp(finite) < bins and np.all(finite == np.round(finite))
    if are_ratings:
        return np.arange(finite.min() - 0.5, finite.max() + 1)
    return np.histogram_bin_edges(finite, bins)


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
    ax = labelled_axes(ax, "threshold", "value", lang)
    label = given_style.pop("label", None)  # it names the curve, which has a line for each metric
    for (name, curve), cutoff in zip(curves, cutoffs):
        for metric in wanted:
            entry = series_label(label or name, label_of(metric, lang))
            line = draw_series(ax, thinned(*_points(curve, metric)), entry, given_style, drawstyle="steps-post")
        mark_score(ax, line, curve, cutoff, lang)
    name_grades(ax, curves)
    return draw_legend(ax, "best", opaque=any(each is not None for each in cutoffs))


def _points(curve: Curve, metric: CellMetric) -> tuple[Array, Array]:
    if metric.needs_probabilities:  # such a metric reads the threshold as a risk, whose odds at 1 are infinite
        risks = curve.thresholds[curve.thresholds < 1]
        return risks.astype(float), curve.table(risks, [metric])[metric.key].to_numpy()
    is_finite = np.isfinite(curve.thresholds)
    return curve.thresholds[is_finite].astype(float), curve[metric][is_finite]
