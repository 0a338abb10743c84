"""The report's plots as inline SVG that is valid alone, and whose text the browser sets in its own fonts."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from markupsafe import Markup

from fastmetrics.present.plots import curves, estimates, probabilities
from fastmetrics.present.plots.labels import let_grow, marked
from fastmetrics.present.plots.scores import distributions
from fastmetrics.present.report.analysis import Risk, Score, Subgroups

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


def roc(scores: Sequence[Score], lang: str) -> Picture:
    dots = [(score.table.fpr, score.table.tpr) for score in scores]
    return _picture("roc", curves.roc, {score.name: score.curve for score in scores}, lang, dots)


def precision_recall(scores: Sequence[Score], lang: str) -> Picture:
    """Where nobody is positive, the dot waits at the start of its curve."""
    dots = [
        (score.table.recall, score.table.ppv if score.table.tp + score.table.fp else score.curve.ppv[0])
        for score in scores
    ]
    return _picture("pr", curves.precision_recall, {score.name: score.curve for score in scores}, lang, dots)


def aucs(scores: Sequence[Score], lang: str) -> Picture:
    intervals = {score.name: score.intervals["roc_auc"] for score in scores}
    return _picture("auc", estimates.comparison, intervals, lang, height=0.3 + 0.5 * len(scores))


def decision_curve(scores: Sequence[Score], prevalence: float | None, lang: str) -> Picture:
    benefits = {score.name: score.curve.net_benefit(probabilities.RISKS, prevalence=prevalence) for score in scores}
    return _picture("decision-curve", probabilities.decision_curve, benefits, lang)


def of_risk(score: Score, risk: Risk, number: int, lang: str) -> list[Picture]:
    return [
        _picture(f"calibration-{number}", probabilities.calibration, risk.observed_rates, lang),
        _picture(f"distributions-{number}", distributions, score.curve, lang),
    ]


def forest(score: Score, subgroups: Subgroups, number: int, lang: str) -> Picture:
    draw = partial(estimates.draw_groups, metric="roc_auc", level=score.intervals["roc_auc"].confidence_level)
    return _picture(f"subgroups-{number}", draw, subgroups.table, lang, height=0.3 + 0.36 * subgroups.table.num_rows)


def _picture(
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
