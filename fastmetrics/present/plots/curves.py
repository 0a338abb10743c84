"""How well the scores rank the rows: the ROC, precision-recall, gains and DET curves."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter
from scipy.special import ndtr, ndtri

from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.engine.values import Counts
from fastmetrics.errors import InputError
from fastmetrics.inference.bands import precision_band, roc_band
from fastmetrics.inference.plans import LEVEL
from fastmetrics.inference.score_intervals import Ends
from fastmetrics.present.phrases import say
from fastmetrics.present.plots.cutpoints import Cutpoints, mark_point, read_cutpoints
from fastmetrics.present.plots.drawing import (
    GUIDE,
    SOLID_GUIDE,
    SQUARE,
    LineStyle,
    OneOrNamed,
    by_name,
    draw_band,
    draw_diagonal,
    draw_series,
    for_each,
    labelled_axes,
    name_guide,
    read_style,
    table_columns,
    unit_square,
)
from fastmetrics.present.plots.labels import draw_legend, series_label
from fastmetrics.present.plots.thinning import thinned
from fastmetrics.results.curves import Curve
from fastmetrics.results.intervals import Interval
from fastmetrics.results.rounding import given_percent, rounded
from fastmetrics.typing import Array, Language

if TYPE_CHECKING:
    import pyarrow as pa

SAME_AREA = 5e-4
"""A curve of binned scores has nearly, but not exactly, the AUC of its rows."""

NEAR_ZERO = np.geomspace(1e-9, 0.05, 250)
BAND_RATES = np.unique(np.concatenate([NEAR_ZERO, np.arange(1, 1000) / 1000, 1 - NEAR_ZERO]))
"""Where a band is computed. They crowd towards 0 and 1, for a logarithmic axis."""

# The DET curve is that of Martin and others (1997).
TINY = 1e-15
"""Stands in for a rate of 0, whose normal deviate is infinite."""
TICKS = (0.5, 0.01, 0.2, 0.8, 0.05, 0.95, *(10.0**-power for power in range(3, 13)), 0.99, 0.999, 0.1, 0.9, 0.02)
"""In the order of their claim to a place."""
CHARACTERS_ACROSS = 42
TIE_LEVELS = ndtr(np.linspace(-7, 7, 401))


@with_shared_parameters
def roc(
    result: OneOrNamed[Curve],
    ax: Axes | None = None,
    *,
    lang: Language = "en",
    cutpoint: Cutpoints = None,
    interval: OneOrNamed[Interval] | None = None,
    band: bool = False,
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
    band : bool, default False
        Whether to shade the pointwise 95% interval of the sensitivity at each false positive rate. It takes the rows
        as independent, and refuses a curve with `sample_weight`.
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
    bands = _bands(curves, roc_band, band)
    ax = unit_square(ax, "one_minus_specificity", "metrics.sensitivity.title", lang)
    draw_diagonal(ax)
    for (name, curve), area, cutoff, ends in zip(curves, areas, cutoffs, bands):
        points = thinned(np.append(0, curve.fpr), np.append(0, curve.tpr))
        line = draw_series(ax, points, series_label(name, area), given_style)
        draw_band(ax, line, ends)
        mark_point(ax, line, curve, cutoff, ("fpr", "recall"), lang)
    return draw_legend(ax, "lower right")


@with_shared_parameters
def precision_recall(
    result: OneOrNamed[Curve],
    ax: Axes | None = None,
    *,
    lang: Language = "en",
    cutpoint: Cutpoints = None,
    band: bool = False,
    **style: Unpack[LineStyle],
) -> Axes:
    """Steps, whose area is the average precision, over a guide at the prevalence.

    Parameters
    ----------
    {curves}
    {ax}
    {plot_lang}
    {cutpoint}
    band : bool, default False
        Whether to shade the pointwise 95% interval of the precision at each recall. It takes the rows as independent
        and the prevalence as sampled, and refuses a curve with `sample_weight`.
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
    bands = _bands(curves, precision_band, band)
    ax = unit_square(ax, "recall", "precision", lang)
    for (name, curve), cutoff, ends in zip(curves, cutoffs, bands):
        precision = curve.ppv
        points = thinned(np.append(0, curve.recall), np.append(precision[0], precision))
        label = series_label(name, f"{say('metrics.average_precision.short', lang)} {rounded(curve.average_precision)}")
        line = draw_series(ax, points, label, given_style, drawstyle="steps-pre")
        draw_band(ax, line, ends)
        mark_point(ax, line, curve, cutoff, ("recall", "ppv"), lang)
    for prevalence in {_prevalence(curve) for _, curve in curves}:
        ax.axhline(prevalence, **GUIDE)
    return draw_legend(ax, "best")


@with_shared_parameters
def gains(
    result: OneOrNamed[Curve | pa.Table],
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
    ax = unit_square(ax, "share_called", "share_captured", lang)
    for (name, model), (_, curve), cutoff in zip(models, results, cutoffs):
        points = thinned(np.append(0, model.top), np.append(0, model.capture))
        line = draw_series(ax, points, name or say("model", lang), given_style)
        mark_point(ax, line, curve, cutoff, ("alert_rate", "recall"), lang)
    name_guide(ax, draw_diagonal(ax), say("chance", lang))
    for prevalence in {model.prevalence for _, model in models}:
        top = np.append(0, np.geomspace(1e-6, 1, 200))  # many points, for a logarithmic axis
        (perfect,) = ax.plot(np.append(top * prevalence, 1), np.append(top, 1), **SOLID_GUIDE)
        name_guide(ax, perfect, say("perfect_model", lang))
    return draw_legend(ax, "lower right")


def _bands(
    curves: list[tuple[str, Curve]], ends_of: Callable[[Counts, Array, float], Ends], band: bool
) -> list[tuple[Array, Array, Array] | None]:
    """All of them before anything is drawn, since one may be refused."""
    if not isinstance(band, bool | np.bool_):
        raise InputError(f"band is {band!r}; pass True for a pointwise {given_percent(LEVEL)} band, or False.")
    return [(BAND_RATES, *ends_of(curve._counts, BAND_RATES, LEVEL)) if band else None for _, curve in curves]


def _area_text(curve: Curve, interval: object, lang: str) -> str:
    area = curve.roc_auc
    if interval is None:
        return f"AUC {rounded(area)}"
    if not isinstance(interval, Interval) or abs(interval.estimate - area) > SAME_AREA:
        raise InputError(f"interval is not that of this curve's AUC, {area:.3f}; pass fm.interval of the same rows.")
    level = given_percent(interval.confidence_level)
    return f"AUC {rounded(area)} ({level} {say('ci', lang)} {rounded(interval.low)}–{rounded(interval.high)})"


class _Gains(NamedTuple):
    top: Array
    capture: Array
    prevalence: float


def _gains_of(result: Curve | pa.Table) -> _Gains:
    if isinstance(result, Curve):
        return _Gains(result["alert_rate"], result.recall, _prevalence(result))
    top, capture, positives, rows = table_columns(result, "top", "capture", "positives", "rows")
    return _Gains(top, capture, positives.sum() / rows.sum())


def _prevalence(curve: Curve) -> float:
    return curve.n_pos / (curve.n_pos + curve.n_neg)


@with_shared_parameters
def det(
    result: OneOrNamed[Curve],
    ax: Axes | None = None,
    *,
    lang: Language = "en",
    cutpoint: Cutpoints = None,
    **style: Unpack[LineStyle],
) -> Axes:
    """The detection error trade-off: FNR against FPR on normal-deviate axes, with each equal error rate.

    Normal scores give a straight line. A dot marks the equal error rate. A rate of 0 lies infinitely far out, so
    curves run off the edges, and a perfect model is a triangle in the corner.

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
    >>> ax = fm.plots.det({"new": curve}, Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['new: EER 33.3%']
    """
    curves = by_name(result, Curve)
    given_style = read_style(style, len(curves))
    cutoffs = read_cutpoints(cutpoint, curves)
    ax = labelled_axes(ax, "metrics.fpr.title", "metrics.fnr.title", lang, SQUARE)
    has_earlier_curves = ax.get_xscale() == "function"
    limits = list(ax.get_xlim()) if has_earlier_curves else []
    ax.set_xscale("function", functions=(_deviate, ndtr))
    ax.set_yscale("function", functions=(_deviate, ndtr))
    lines = []
    for name, curve in curves:
        fpr = np.append(0, curve.fpr)
        fnr = np.append(1, curve.fnr)
        eer = curve["eer"]
        label = series_label(name, f"{say('metrics.eer.short', lang)} {_percent(eer, digits=3)}")
        line = draw_series(ax, thinned(*_with_bent_ties(fpr, fnr)), label, given_style)
        lines.append(line)
        _mark_equal_errors(ax, eer, line.get_color())
        limits += _limits(fpr, fnr, eer)
    draw_diagonal(ax)
    _frame(ax, min(limits), max(limits))
    for line, (_, curve), cutoff in zip(lines, curves, cutoffs):
        mark_point(ax, line, curve, cutoff, ("fpr", "fnr"), lang)
    return draw_legend(ax, "best", opaque=True)


def _deviate(rates: Any) -> Array:
    return ndtri(np.clip(rates, TINY, 1 - TINY))


def _percent(rate: float, digits: int = 6) -> str:
    return np.format_float_positional(100 * rate, precision=digits, fractional=False, trim="-") + "%"


def _with_bent_ties(fpr: Array, fnr: Array) -> tuple[Array, Array]:
    """A tie of both classes is a straight line in rates and so a bent one here, which takes points along it."""
    index = np.arange(len(fpr))
    crossings = np.union1d(np.interp(TIE_LEVELS, fpr, index), np.interp(-TIE_LEVELS, -fnr, index))
    crossings = crossings[crossings % 1 > 0]
    after = np.ceil(crossings).astype(int)
    in_a_tie = (fpr[after] != fpr[after - 1]) & (fnr[after] != fnr[after - 1])

    def with_crossings(rates: Array) -> Array:
        return np.insert(rates, after[in_a_tie], np.interp(crossings[in_a_tie], index, rates))

    return with_crossings(fpr), with_crossings(fnr)


def _mark_equal_errors(ax: Axes, eer: float, colour: Any) -> None:
    if eer in (0, 1):
        # In the axes' own coordinates 0 and 1 are the corners. The triangle points off the scale.
        ax.plot(
            eer, eer, marker=(3, 0, 135 + 180 * eer), markersize=9, color=colour, transform=ax.transAxes, clip_on=False
        )
    else:
        ax.plot(eer, eer, "o", markersize=4, color=colour)


def _limits(fpr: Array, fnr: Array, eer: float) -> tuple[float, float]:
    """Down to the smallest rate that can be seen, and up to 60% unless the model is poor."""
    if not 0 < eer < 1:
        return 0.008, 0.6
    centre = _deviate(eer)
    high = max(0.6, ndtr(centre + 1.7))
    smaller = np.minimum(fpr, fnr)
    larger = np.maximum(fpr, fnr)
    smallest = smaller[(smaller > 0) & (larger <= high)].min(initial=eer)
    low = ndtr(max(_deviate(smallest), centre - 3) - 0.2)  # capped, since one tiny weight gives a tiny rate
    return min(float(low), 0.04), float(high)


def _frame(ax: Axes, low: float, high: float) -> None:
    ax.set(xlim=(low, high), ylim=(low, high))
    ax.set_box_aspect(1)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(FixedLocator(_ticks(low, high)))
        axis.set_major_formatter(FuncFormatter(lambda rate, _: _percent(rate)))
    ax.tick_params(labelsize="small")
    ax.grid(True, color="0.92", linewidth=0.6)
    ax.set_axisbelow(True)


def _ticks(low: float, high: float) -> list[float]:
    """As many as fit without their labels touching."""
    character_width = (_deviate(high) - _deviate(low)) / CHARACTERS_ACROSS

    def are_apart(first: float, second: float) -> bool:
        characters = (len(_percent(first)) + len(_percent(second))) / 2 + 1
        return bool(abs(_deviate(first) - _deviate(second)) >= characters * character_width)

    ticks: list[float] = []
    for rate in TICKS:
        if low <= rate <= high and all(are_apart(rate, tick) for tick in ticks):
            ticks.append(rate)
    return sorted(ticks)
