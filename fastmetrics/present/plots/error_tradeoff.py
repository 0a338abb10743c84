"""The DET curve of Martin and others (1997), and its normal-deviate axes."""

from typing import Any, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter
from scipy.special import ndtr, ndtri

from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.kernels.compiler import Array
from fastmetrics.present.plots.arguments import OneOrNamed, by_name
from fastmetrics.present.plots.cutpoints import Cutpoints, mark_point, read_cutpoints
from fastmetrics.present.plots.legends import draw_legend
from fastmetrics.present.plots.phrases import say, series_label
from fastmetrics.present.plots.style import (
    SQUARE,
    LineStyle,
    draw_diagonal,
    draw_series,
    labelled_axes,
    read_style,
)
from fastmetrics.present.plots.thinning import thinned
from fastmetrics.results.curves import Curve
from fastmetrics.typing import Language

TINY = 1e-15
"""Stands in for a rate of 0, whose normal deviate is infinite."""
TICKS = (0.5, 0.01, 0.2, 0.8, 0.05, 0.95, *(10.0**-power for power in range(3, 13)), 0.99, 0.999, 0.1, 0.9, 0.02)
"""In the order of their claim to a place."""
CHARACTERS_ACROSS = 42
TIE_LEVELS = ndtr(np.linspace(-7, 7, 401))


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
    ax = labelled_axes(ax, "False positive rate", "False negative rate", lang, SQUARE)
    has_earlier_curves = ax.get_xscale() == "function"
    limits = list(ax.get_xlim()) if has_earlier_curves else []
    ax.set_xscale("function", functions=(_deviate, ndtr))
    ax.set_yscale("function", functions=(_deviate, ndtr))
    lines = []
    for name, curve in curves:
        fpr = np.append(0, curve.fpr)
        fnr = np.append(1, curve.fnr)
        eer = curve["eer"]
        label = series_label(name, f"{say('EER', lang)} {_percent(eer, digits=3)}")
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
