"""Estimates with their intervals, one to a line."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.metrics.texts import label_of
from fastmetrics.present.plots.arguments import OneOrNamed, by_name
from fastmetrics.present.plots.fonts import with_chinese_font
from fastmetrics.present.plots.phrases import drawable, say, series_label
from fastmetrics.present.plots.style import COLOURS, labelled_axes
from fastmetrics.present.plots.wrapping import width_of, wrapped
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.intervals import Interval
from fastmetrics.typing import Language

WIDEST_LABEL = 18  # in units of the font's size
LONGEST_LINE = 30  # characters of a metric's label that leave room for the confidence level


class Row(NamedTuple):
    label: str
    estimate: float
    low: float
    high: float


@with_shared_parameters
def comparison(result: OneOrNamed[Comparison | Interval], ax: Axes | None = None, *, lang: Language = "en") -> Axes:
    """Estimates with their intervals. An unbounded interval ends in an arrow.

    Parameters
    ----------
    result : Comparison, Interval or dict of them
        Each model (in each slice) or interval gets a line.
        If all share a metric and a confidence level, the axis names them.
    {ax}
    {plot_lang}

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastmetrics as fm
    >>> from matplotlib.figure import Figure
    >>> found = fm.interval([1, 1, 0, 0] * 9, [0.9, 0.4, 0.6, 0.1] * 9, "recall@threshold=0.7")
    >>> fm.plots.comparison({"new": found}, Figure().subplots()).get_xlabel()
    'Sensitivity at threshold 0.7 (95% CI)'
    """
    results = by_name(result, Comparison, Interval)
    rows = [row for name, each in results for row in model_rows(name, each)]
    rows = with_wrapped_labels(rows, ax)
    label_width, label_height = inches_of_labels(rows)
    size = (max(4.8, 3.8 + label_width), 1.1 + max(0.4, label_height) * len(rows))
    ax = labelled_axes(ax, "Value", "", lang, size=size)
    measures = {(each.metric, each.confidence_level) for _, each in results}
    if len(measures) == 1:
        key, level = measures.pop()
        ax.set_xlabel(drawable(axis_label(key, level, lang)), parse_math=False)
    draw_rows(ax, rows)
    return with_chinese_font(ax)


def with_wrapped_labels(rows: list[Row], ax: Axes | None) -> list[Row]:
    """On the caller's axes the labels take at most two fifths of the figure."""
    width = (
        WIDEST_LABEL if ax is None else min(WIDEST_LABEL, 0.4 * ax.figure.bbox.width / ax.figure.dpi / _font_inches())
    )
    return [row._replace(label=wrapped(drawable(row.label), width)) for row in rows]


def inches_of_labels(rows: list[Row]) -> tuple[float, float]:
    """The width and the height that hold any one of them."""
    width = max(width_of(row.label) for row in rows)
    lines = 1 + max(row.label.count("\n") for row in rows)
    return width * _font_inches(), (1.25 * lines + 0.6) * _font_inches()


def _font_inches() -> float:
    return rcParams["font.size"] / 72


def model_rows(name: str, result: Comparison | Interval) -> Iterator[Row]:
    if isinstance(result, Interval):
        yield Row(name, result.estimate, result.low, result.high)
        return
    keys = [] if result._slices is None else result._slices.column_names
    for model in result.to_dict()["models"]:
        label = series_label(slice_label(model, keys), str(model["model"]))
        yield Row(series_label(name, label), model["estimate"], model["low"], model["high"])


def slice_label(row: Mapping[str, Any], keys: Sequence[str]) -> str:
    """Several keys are named, since a bare number says little."""
    if len(keys) == 1:
        return str(row[keys[0]])
    return ", ".join(f"{key} {row[key]}" for key in keys)


def axis_label(key: str, level: float | None, lang: str) -> str:
    try:
        label = label_of(read_metric(key), lang)
    except InputError:  # a result keeps only the name of the user's own metric
        label = key
    if level is None:
        return label
    separator = "\n" if len(label) > LONGEST_LINE else " "
    return f"{label}{separator}({100 * level:g}% {say('CI', lang)})"


def draw_rows(ax: Axes, rows: list[Row]) -> None:
    labels, estimates, lows, highs = zip(*rows)
    lines = np.arange(len(rows))
    values = np.array([estimates, lows, highs], float)
    finite = values[np.isfinite(values)]
    beyond_all = finite.max() + 0.1 * (np.ptp(finite) or 1) if len(finite) else 1.0
    is_unbounded = np.isposinf(highs)
    ax.hlines(lines, lows, np.where(is_unbounded, beyond_all, highs), color=COLOURS[0])
    ax.plot(estimates, lines, "o", color=COLOURS[0])
    for line in lines[is_unbounded]:
        ax.plot(beyond_all, line, ">", color=COLOURS[0])
    ax.set_yticks(lines, labels, parse_math=False)
    ax.set_ylim(len(rows) - 0.5, -0.5)
