"""The look that the plots share: axes, lines, guides and the legend."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fastmetrics.errors import check_choice
from fastmetrics.present.plots.phrases import say

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's."""
DASHES = ("-", "--", "-.", (0, (1, 1)), (0, (5, 1, 1, 1, 1, 1)))
GUIDE: dict[str, Any] = {"color": "0.55", "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 1}
SOLID_GUIDE: dict[str, Any] = GUIDE | {"linestyle": "-"}
SQUARE = (4.2, 4.2)


def line_styles() -> Iterator[dict[str, Any]]:
    for colour, dash in zip(cycle(COLOURS), cycle(DASHES)):
        yield {"color": colour, "linestyle": dash, "linewidth": 1.6}


def labelled_axes(ax: Axes | None, x: str, y: str, lang: str, size: tuple[float, float] = (4.8, 3.8)) -> Axes:
    """The caller's axes, or new ones of this size in inches."""
    check_choice("lang", lang, ("en", "zh"))
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=size, layout="compressed")
    ax.set(xlabel=say(x, lang), ylabel=say(y, lang))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def unit_square(ax: Axes | None, x: str, y: str, lang: str) -> Axes:
    ax = labelled_axes(ax, x, y, lang, SQUARE)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return ax


def draw_diagonal(ax: Axes) -> Line2D:
    """In many points, since it is curved if one axis is logarithmic. As a bare artist it widens no limits."""
    lower_half = np.append(0, np.geomspace(1e-12, 0.5, 400))
    points = np.append(lower_half, 1 - lower_half[::-1])
    diagonal = Line2D(points, points, **GUIDE)
    ax.add_artist(diagonal)
    return diagonal


def name_series(ax: Axes, line: Line2D, label: str) -> None:
    """Give the line an entry in the legend, unless the label is empty."""
    _mark(ax, line, label, "series")


def name_guide(ax: Axes, line: Line2D, label: str) -> None:
    """Guides with the same label share an entry, after those of the series."""
    _mark(ax, line, label, "guide")


def draw_legend(ax: Axes, place: Any, opaque: bool = False) -> Axes:
    """Also of the lines that an earlier call drew. An opaque one hides the grid behind it."""
    guides = {line.get_label(): line for line in _marked(ax, "guide")}
    lines = [*_marked(ax, "series"), *guides.values()]
    if lines:
        # The labels go in afterwards, since Matplotlib drops one with a leading underscore and reads `$` as maths.
        legend = ax.legend(lines, ["-"] * len(lines), loc=place, frameon=opaque, edgecolor="none", fontsize="small")
        for text, line in zip(legend.get_texts(), lines):
            text.set(text=line.get_label(), parse_math=False)
    return ax


def _mark(ax: Axes, line: Line2D, label: str, role: str) -> None:
    if label:
        line.set_label(label)
        line.set_gid(f"{role}-{ax.lines.index(line)}")


def _marked(ax: Axes, role: str) -> list[Line2D]:
    return [line for line in ax.lines if (line.get_gid() or "").startswith(f"{role}-")]
