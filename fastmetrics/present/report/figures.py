"""The report's plots as inline SVG, whose text the browser sets in its own fonts."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

from markupsafe import Markup

from fastmetrics.present.plots.style import COLOURS

SETTINGS: Any = {"svg.fonttype": "none", "svg.hashsalt": "report", "text.usetex": False, "font.size": 10}


def svg(
    draw: Callable[..., Any], result: Any, lang: str, dots: Sequence[tuple[float, float]] = (), height: float = 4
) -> Markup:
    import matplotlib
    from matplotlib.figure import Figure

    text = io.StringIO()
    with matplotlib.rc_context(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*(missing from|does not support).*")  # only the layout uses these fonts
        figure = Figure((4.2, height), layout="constrained")
        ax = draw(result, figure.subplots(), lang=lang)
        for dot, colour in zip(dots, cycle(COLOURS)):
            ax.plot(*dot, "o", color=colour, markeredgecolor="white", markersize=7)
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return Markup(_inline(text.getvalue()))  # Matplotlib has escaped the text


def _inline(document: str) -> str:
    """Without the XML prologue and the namespaces, which HTML does not need."""
    element = document[document.index("<svg") :]
    opening_tag, body = element.split(">", 1)
    return re.sub(r' xmlns(:xlink)?="[^"]*"', "", opening_tag) + ">" + body
