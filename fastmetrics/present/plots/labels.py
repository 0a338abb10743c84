"""Names on a plot: wrapped to their room, and in a legend, which stands under the axes once it is large."""

import functools
import re
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.transforms import ScaledTranslation

from fastmetrics.present.plots.fonts import with_chinese_font
from fastmetrics.present.plots.placing import Canvas
from fastmetrics.results.display import screen_width, visible

# Lengths in units of the legend's font size.
HANDLE = 3.2  # long enough to show a whole pattern of dashes
BESIDE_TEXT = HANDLE + 2.4
LINE_HEIGHT = 1.25
ENTRY_GAP = 0.4
AXIS_LABELS = 4.2
NARROWEST = 8

SMALLEST_FONT = 5  # points
CORNER = 1.02
"""A legend whose shares of the axes' width and height add up to more would cross the diagonal."""

WORD = re.compile(r"[!-\u024f\u0370-\u052f]+?(?:[_/-]|(?![!-\u024f\u0370-\u052f])) *|.", re.DOTALL)
"""A line may break after a space, an underscore, a slash or a hyphen, and around any Chinese character."""


class Room(NamedTuple):
    """How a figure holds its legend."""

    plot_height: float
    """In inches, without the legend."""
    grows: bool = True
    place: Any = None
    opaque: bool = False


_ROOMS: WeakKeyDictionary[Any, Room] = WeakKeyDictionary()


def drawable(text: str) -> str:
    """Text that holds a user's names. It may break its lines, but must not turn round the numbers beside it."""
    return visible(text, keep="\n")


def series_label(name: str, detail: str) -> str:
    """Either part may be empty."""
    return ": ".join(part for part in (name, detail) if part)


def let_grow(figure: Any) -> None:
    """Allow a large legend to stand under the axes, and to make this figure taller. It needs a layout engine."""
    _ROOMS[figure] = Room(figure.get_figheight())


def resize(ax: Axes, width: float, height: float, grows: bool) -> None:
    """Give a figure that `let_grow` knows another size in inches, and fit its legend again."""
    figure: Any = ax.figure
    room = _ROOMS[figure] = _ROOMS[figure]._replace(plot_height=height, grows=grows)
    figure.set_size_inches(width, height)
    draw_legend(ax, room.place, room.opaque)


def plot_height(figure: Any) -> float:
    return _ROOMS[figure].plot_height


def mark(ax: Axes, line: Line2D, label: str, role: str) -> None:
    line.set_label(drawable(label))
    line.set_gid(f"{role}-{ax.lines.index(line)}")


def marked(ax: Axes, role: str) -> list[Line2D]:
    return [line for line in ax.lines if (line.get_gid() or "").startswith(f"{role}-")]


def draw_legend(ax: Axes, place: Any, opaque: bool = False) -> Axes:
    """Also of the lines that an earlier call drew. An opaque one hides the grid behind it."""
    size = _fit_legend(ax, place, opaque)
    labels = [text for text in ax.texts if (text.get_gid() or "").startswith("cutpoint-")]
    if labels:
        canvas = Canvas(ax, marked(ax, "series"))
        if place == "lower right":  # one at the "best" place avoids the labels by itself
            canvas.take_box((1 - size[0] / 2, size[1] / 2), size)
        font = FontProperties(size="small").get_size_in_points()
        for label in labels:
            canvas.place(label, font * np.array([width_of(label.get_text()) + 0.4, LINE_HEIGHT]) / _points_of(ax))
    return with_chinese_font(ax)


def _fit_legend(ax: Axes, place: Any, opaque: bool) -> tuple[float, float]:
    """The shares of the axes' width and height that it covers."""
    guides = {line.get_label(): line for line in marked(ax, "guide")}
    lines = [line for line in (*marked(ax, "series"), *guides.values()) if line.get_label()]
    if not lines:
        return 0, 0
    figure: Any = ax.figure
    font = FontProperties(size="small").get_size_in_points()
    room = _ROOMS.get(figure)
    if room is not None:
        _ROOMS[figure] = room._replace(place=place, opaque=opaque)
        figure.set_figheight(room.plot_height)
    width, height = _points_of(ax)
    labels = _labels(lines, width / font)
    if room is not None and not _fits_a_corner(labels, width / font, height / font):
        _draw_below(ax, lines, font, room)
        return 0, 0
    while font > SMALLEST_FONT and _height_of(labels) * font > 0.8 * height:
        font -= 0.5
        labels = _labels(lines, width / font)
    _legend(ax, lines, labels, loc=place, frameon=opaque, fontsize=font)
    return _shares(labels, width / font, height / font)


def _points_of(ax: Axes) -> tuple[float, float]:
    """The axes' width and height."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    width = 72 * box.width / ax.figure.dpi
    height = 72 * box.height / ax.figure.dpi
    figure: Any = ax.figure
    if figure in _ROOMS:  # the layout has yet to spread the axes over the figure
        margin = (AXIS_LABELS + 1.5) * FontProperties(size="small").get_size_in_points()
        width, height = 72 * figure.get_size_inches() - margin
    is_square = ax.get_aspect() == 1 or ax.get_box_aspect() == 1
    return (min(width, height),) * 2 if is_square else (width, height)


def _labels(lines: list[Line2D], width: float) -> list[str]:
    return [wrapped(str(line.get_label()), max(width - BESIDE_TEXT, NARROWEST)) for line in lines]


def _height_of(labels: list[str]) -> float:
    return sum(LINE_HEIGHT * (1 + label.count("\n")) + ENTRY_GAP for label in labels) + 1


def _shares(labels: list[str], width: float, height: float) -> tuple[float, float]:
    return (max(map(width_of, labels)) + BESIDE_TEXT) / width, _height_of(labels) / height


def _fits_a_corner(labels: list[str], width: float, height: float) -> bool:
    width_share, height_share = _shares(labels, width, height)
    return width_share + height_share <= CORNER and height_share < 0.45


def _draw_below(ax: Axes, lines: list[Line2D], font: float, room: Room) -> None:
    figure: Any = ax.figure
    labels = _labels(lines, 72 * figure.get_figwidth() / font - AXIS_LABELS - 1)
    under_axis = ax.transAxes + ScaledTranslation(0, -AXIS_LABELS * font / 72, figure.dpi_scale_trans)
    anchor = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": under_axis}
    _legend(ax, lines, labels, frameon=False, fontsize=font, **anchor)
    if room.grows:
        figure.set_figheight(room.plot_height + _height_of(labels) * font / 72)


def _legend(ax: Axes, lines: list[Line2D], labels: list[str], **options: Any) -> Legend:
    # The labels go in afterwards, since Matplotlib drops one with a leading underscore and reads `$` as maths.
    blanks = ["-"] * len(lines)
    legend = ax.legend(lines, blanks, edgecolor="none", handlelength=HANDLE, labelspacing=ENTRY_GAP, **options)
    for text, label in zip(legend.get_texts(), labels):
        text.set(text=label, parse_math=False)
    return legend


def width_of(text: str) -> float:
    """Of the widest line, in units of the font's size."""
    return max(sum(map(_letter_width, line)) for line in text.split("\n"))


def wrapped(text: str, width: float) -> str:
    """Lines of at most this width, in units of the font's size. What follows a last colon stays together if it can."""
    if width_of(text) <= width:
        return text
    name, colon, detail = text.rpartition(": ")
    keeps_detail = bool(colon) and width_of(detail) <= width
    words = [*WORD.findall(name + colon), detail] if keeps_detail else WORD.findall(text)
    lines = [""]
    for word in words:
        for piece in [word] if width_of(word.rstrip()) <= width else word:
            if lines[-1] and width_of((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


@functools.cache
def _letter_width(letter: str) -> float:
    if not (letter.isascii() and letter.isprintable()):
        return 1.0 if screen_width(letter) == 2 else 0.7
    font = FontProperties(family=["DejaVu Sans"], size=100)  # the default, and wider than most

    def measured(text: str) -> float:
        return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 100

    return measured(f"|{letter}|") - measured("||")  # between bars, so that its margins count
