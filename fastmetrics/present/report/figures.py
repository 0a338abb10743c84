"""The report's plots as inline SVG that is valid alone, and whose text the browser sets in its own fonts."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from fastmetrics.present.plots.legends import let_grow, marked

SETTINGS: Any = {"svg.fonttype": "none", "text.usetex": False, "font.size": 10}
POINTS_PER_INCH = 72
AXES_INCHES = 3.3
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
PATH = re.compile(r'<path d="[^"]*"')


class Picture(NamedTuple):
    name: str
    svg: Markup
    units: tuple[float, float]
    """How far a step of 1 along each axis moves a dot."""


def picture(
    name: str,
    draw: Callable[..., Any],
    result: Any,
    lang: str,
    dots: Sequence[tuple[float, float]] = (),
    height: float = AXES_INCHES,
) -> Picture:
    """The axes have a fixed size, and the picture grows round them to hold its names. There is a dot per series."""
    import matplotlib
    from matplotlib.figure import Figure

    text = io.StringIO()
    with matplotlib.rc_context(SETTINGS | {"svg.hashsalt": name}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*(missing from|does not support).*")  # only the layout uses these fonts
        figure = Figure((AXES_INCHES, height))
        let_grow(figure)
        ax = draw(result, ax=figure.add_axes((0, 0, 1, 1)), lang=lang)
        figure.set_figheight(height)  # a legend under the axes gets its room from the tight box
        for index, (dot, line) in enumerate(zip(dots, marked(ax, "series"))):
            ax.plot(*dot, "o", color=line.get_color(), mec="white", ms=7, clip_on=False, gid=f"{name}-dot-{index}")
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", bbox_inches="tight", pad_inches=0.15, metadata=metadata)
    origin, corner = ax.transData.transform([(0, 0), (1, 1)]) * POINTS_PER_INCH / figure.dpi
    across, up = (corner - origin).tolist()
    return Picture(name, Markup(_inline(text.getvalue())), (across, -up))  # Matplotlib has escaped the text


def _inline(document: str) -> str:
    """Without the XML prologue, and with paths to a hundredth of a point."""
    element = NOT_IN_XML.sub(" ", document[document.index("<svg") :])
    return PATH.sub(lambda path: re.sub(r"(?<=\.\d\d)\d+|\n", "", path[0]), element)
