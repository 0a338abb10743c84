"""How well the scores rank the rows: the ROC, precision-recall and gains curves."""

from typing import TYPE_CHECKING, NamedTuple, Unpack

import numpy as np
from matplotlib.axes import Axes

from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError
from fastmetrics.kernels.compiler import Array
from fastmetrics.present.plots.arguments import OneOrNamed, by_name, for_each, table_columns
from fastmetrics.present.plots.cutpoints import Cutpoints, mark_point, read_cutpoints
from fastmetrics.present.plots.legends import draw_legend
from fastmetrics.present.plots.phrases import say, series_label
from fastmetrics.present.plots.style import (
    GUIDE,
    SOLID_GUIDE,
    LineStyle,
    draw_diagonal,
    draw_series,
    name_guide,
    read_style,
    unit_square,
)
from fastmetrics.present.plots.thinning import thinned
from fastmetrics.results.curves import Curve
from fastmetrics.results.intervals import Interval
from fastmetrics.typing import Language

if TYPE_CHECKING:
    import pyarrow as pa

SAME_AREA = 5e-4
"""A curve of binned scores has nearly, but not exactly, the AUC of its rows."""


@with_shared_parameters
def roc(
    result: OneOrNamed[Curve],
    ax: Axes | None = None,
    *,
    lang: Language = "en",
    cutpoint: Cutpoints = None,
    interval: OneOrNamed[Interval] | None = None,
    **style: Unpack[LineStyle],
) -> Axes:
    """ROC curves, with each AUC in the legend.

    Parameters
    ----------
    {curves}
    {ax}
    {plot_lang}
    {cutpoint}
    interval : Interval or dict of Interval, optional
        The AUC's, from `fastmetrics.interval`, to show in the legend.
    {line_style}

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastmetrics as fm
    >>> from matplotlib.figure import Figure
    >>> curve = fm.curve([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.7, 0.4, 0.3, 0.1])
    >>> ax = fm.plots.roc({"new": curve}, Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['new: AUC 0.889']
    """
    curves = by_name(result, Curve)
    given_style = read_style(style, len(curves))
    cutoffs = read_cutpoints(cutpoint, curves)
    intervals = for_each(interval, curves, "interval")
    areas = [_area_text(curve, found, lang) for (_, curve), found in zip(curves, intervals)]
    ax = unit_square(ax, "1 − Specificity", "Sensitivity", lang)
    draw_diagonal(ax)
    for (name, curve), area, cutoff in zip(curves, areas, cutoffs):
        points = thinned(np.append(0, curve.fpr), np.append(0, curve.tpr))
        line = draw_series(ax, points, series_label(name, area), given_style)
        mark_point(ax, line, curve, cutoff, ("fpr", "recall"), lang)
    return draw_legend(ax, "lower right")


@with_shared_parameters
def precision_recall(
    result: OneOrNamed[Curve],
    ax: Axes | None = None,
    *,
    lang: Language = "en",
    cutpoint: Cutpoints = None,
    **style: Unpack[LineStyle],
) -> Axes:
    """Steps, whose area is the average precision, over a guide at the prevalence.

    Parameters
    ----------
    {curves}
    {ax}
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
    >>> ax = fm.plots.precision_recall({"new": curve}, Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['new: AP 0.917']
    """
    curves = by_name(result, Curve)
    given_style = read_style(style, len(curves))
    cutoffs = read_cutpoints(cutpoint, curves)
    ax = unit_square(ax, "Recall (sensitivity)", "Precision (PPV)", lang)
    for (name, curve), cutoff in zip(curves, cutoffs):
        precision = curve.ppv
        points = thinned(np.append(0, curve.recall), np.append(precision[0], precision))
        label = series_label(name, f"{say('AP', lang)} {curve.average_precision:.3f}")
        line = draw_series(ax, points, label, given_style, drawstyle="steps-pre")
        mark_point(ax, line, curve, cutoff, ("recall", "ppv"), lang)
    for prevalence in {_prevalence(curve) for _, curve in curves}:
        ax.axhline(prevalence, **GUIDE)
    return draw_legend(ax, "best")


@with_shared_parameters
def gains(
    result: "OneOrNamed[Curve | pa.Table]",
    ax: Axes | None = None,
    *,
    lang: Language = "en",
    cutpoint: Cutpoints = None,
    **style: Unpack[LineStyle],
) -> Axes:
    """The share of the positives that the top rows capture, between guides for chance and for a perfect model.

    Parameters
    ----------
    result : Curve, pyarrow.Table or dict of them
        A curve, or its table from `Curve.gains`. The keys of a dict go in the legend.
    {ax}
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
    >>> ax = fm.plots.gains({"new": curve}, Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['new', 'Chance', 'Perfect model']
    """
    results = by_name(result)
    models = [(name, _gains_of(each)) for name, each in results]
    given_style = read_style(style, len(results))
    cutoffs = read_cutpoints(cutpoint, results)
    ax = unit_square(ax, "Share of rows called positive", "Share of positives captured", lang)
    for (name, model), (_, curve), cutoff in zip(models, results, cutoffs):
        points = thinned(np.append(0, model.top), np.append(0, model.capture))
        line = draw_series(ax, points, name or say("Model", lang), given_style)
        mark_point(ax, line, curve, cutoff, ("alert_rate", "recall"), lang)
    name_guide(ax, draw_diagonal(ax), say("Chance", lang))
    for prevalence in {model.prevalence for _, model in models}:
        top = np.append(0, np.geomspace(1e-6, 1, 200))  # many points, for a logarithmic axis
        (perfect,) = ax.plot(np.append(top * prevalence, 1), np.append(top, 1), **SOLID_GUIDE)
        name_guide(ax, perfect, say("Perfect model", lang))
    return draw_legend(ax, "lower right")


def _area_text(curve: Curve, interval: object, lang: str) -> str:
    area = curve.roc_auc
    if interval is None:
        return f"AUC {area:.3f}"
    if not isinstance(interval, Interval) or abs(interval.estimate - area) > SAME_AREA:
        raise InputError(f"interval is not that of this curve's AUC, {area:.3f}; pass fm.interval of the same rows.")
    level = f"{100 * interval.confidence_level:g}%"
    return f"AUC {area:.3f} ({level} {say('CI', lang)} {interval.low:.3f}–{interval.high:.3f})"


class _Gains(NamedTuple):
    top: Array
    capture: Array
    prevalence: float


def _gains_of(result: "Curve | pa.Table") -> _Gains:
    if isinstance(result, Curve):
        return _Gains(result["alert_rate"], result.recall, _prevalence(result))
    top, capture, positives, rows = table_columns(result, "top", "capture", "positives", "rows")
    return _Gains(top, capture, positives.sum() / rows.sum())


def _prevalence(curve: Curve) -> float:
    return curve.n_pos / (curve.n_pos + curve.n_neg)
