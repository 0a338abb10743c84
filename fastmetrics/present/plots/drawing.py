"""What the plots share: their arguments, axes, lines and guides."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice
from typing import Any, TypeAlias, TypedDict, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType, LineStyleType, MarkerType

from fastmetrics.errors import InputError, check_choice, listing
from fastmetrics.present.phrases import LANGUAGES, say
from fastmetrics.present.plots.labels import let_grow, mark, marked
from fastmetrics.typing import Array

Result = TypeVar("Result")
OneOrNamed: TypeAlias = Result | Mapping[Any, Result]

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#882255", "#777711", "#332288")
"""Okabe and Ito's, and three dark ones."""
DASHES = (
    "-",
    "--",
    "-.",
    (0, (1, 1)),
    (0, (5, 1, 1, 1, 1, 1)),
    (0, (9, 2)),
    (0, (1, 2.5)),
    (0, (2.5, 3)),
    (0, (3, 1, 3, 4)),
    (0, (1, 1, 1, 4)),
)
GUIDE: dict[str, Any] = {"color": "0.55", "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 1}
SOLID_GUIDE: dict[str, Any] = GUIDE | {"linestyle": "-"}
SQUARE = (4.2, 4.2)


def by_name(result: object, *kinds: type) -> list[tuple[str, Any]]:
    """Each result with its name, which is empty for a single one. With `kinds`, any other type is refused."""
    given = result if isinstance(result, Mapping) else {"": result}
    if not given or not all(isinstance(each, kinds or object) for each in given.values()):
        wanted = " or ".join(kind.__name__ for kind in kinds) or "result"
        raise InputError(f"This plot takes a {wanted}, or a dict of them by name; pass what fastmetrics returned.")
    return [(str(name), each) for name, each in given.items()]


def for_each(value: Any, results: Sequence[tuple[str, Any]], argument: str) -> list[Any]:
    """One value for all the results, or a dict by name, which may leave some out."""
    names = [name for name, _ in results]
    if not isinstance(value, Mapping):
        return [value] * len(names)
    given = {str(name): each for name, each in value.items()}
    unknown = [name for name in given if name not in names]
    if unknown:
        raise InputError(f"{argument} names {listing(unknown)}, but the results are named {listing(names)}.")
    return [given.get(name) for name in names]


def table_columns(table: Any, *names: str) -> list[Array]:
    if not set(names) <= set(getattr(table, "column_names", ())):
        raise InputError(f"This plot takes a Curve, or its table with the columns {', '.join(names)}; pass one.")
    return [table[name].to_numpy() for name in names]


class LineStyle(TypedDict, total=False):
    """Matplotlib's arguments for a line."""

    color: ColorType
    c: ColorType
    linestyle: LineStyleType
    ls: LineStyleType
    linewidth: float
    lw: float
    label: str
    alpha: float
    marker: MarkerType
    markersize: float
    ms: float
    zorder: float


def line_styles() -> Iterator[dict[str, Any]]:
    """Each round of the colours starts one dash later, so that no pair comes twice in a hundred."""
    for index in count():
        rounds, position = divmod(index, len(COLOURS))
        yield {"color": COLOURS[position], "linestyle": DASHES[(position + rounds) % len(DASHES)], "linewidth": 1.6}


def labelled_axes(ax: Axes | None, x: str, y: str, lang: str, size: tuple[float, float] = (4.8, 3.8)) -> Axes:
    """The caller's axes, or new ones of this size in inches. `x` and `y` are the keys of their phrases, or empty."""
    check_choice("lang", lang, LANGUAGES)
    if ax is None:
        from matplotlib import pyplot

        figure, ax = pyplot.subplots(figsize=size, layout="compressed")
        let_grow(figure)
    ax.set(xlabel=say(x, lang) if x else "", ylabel=say(y, lang) if y else "")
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


def draw_series(ax: Axes, points: tuple[Any, Any], label: str, style: Mapping[str, Any], **defaults: Any) -> Line2D:
    """A line in the next style that these axes have not used, under the caller's `style`, which may relabel it."""
    unused = next(islice(line_styles(), len(marked(ax, "series")), None))
    (line,) = ax.plot(*points, **{**unused, **defaults, **style})
    label = style.get("label", label)
    mark(ax, line, "" if label in (None, "_nolegend_") else str(label), "series")
    return line


def draw_band(ax: Axes, line: Line2D, band: tuple[Array, Array, Array] | None) -> None:
    """From x, low and high, in the colour of its line."""
    if band is not None:
        ax.fill_between(*band, color=line.get_color(), alpha=0.18, linewidth=0)


def name_guide(ax: Axes, line: Line2D, label: str) -> None:
    """Guides with the same label share an entry in the legend, after those of the series."""
    mark(ax, line, label, "guide")


def read_style(style: Mapping[str, Any], n_results: int) -> dict[str, Any]:
    """Matplotlib's arguments under their full names, checked before anything is drawn."""
    given = normalize_kwargs(dict(style), Line2D)
    try:
        Line2D([], []).set(**{name: value for name, value in given.items() if value is not None})
    except AttributeError as error:
        raise TypeError(f"This plot takes its own arguments and those of a line: {error}") from None
    if given.get("label") not in (None, "", "_nolegend_") and n_results > 1:
        raise InputError("label names one result, and there are several; name them by the keys of the dict.")
    return {name: value for name, value in given.items() if value is not None}
