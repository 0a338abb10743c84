"""The report's plots as inline SVG that is valid alone, and whose text the browser sets in its own fonts."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from markupsafe import Markup

from fastmetrics.analysis.subgroups import Subgroups
from fastmetrics.present.plots import curves, estimates, probabilities
from fastmetrics.present.plots.fonts import with_chinese_font
from fastmetrics.present.plots.labels import drawable, let_grow, marked, wrapped
from fastmetrics.present.plots.scores import distributions
from fastmetrics.present.report.analysis import Analysis, Findings, Risk, Score
from fastmetrics.present.report.sentences import rule_of
from fastmetrics.results.intervals import Interval
from fastmetrics.results.rounding import given_percent

SETTINGS: Any = {"svg.fonttype": "none", "text.usetex": False, "font.size": 10}
POINTS_PER_INCH = 72
AXES_INCHES = 3.3
FOREST_AXES_INCHES = 2.4
FOREST_INCHES = 6
"""With the names and the figures on either side."""
CAPTION_WIDTH = 14  # in units of the font's size
LINE_POINTS = 11.5
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
PATH = re.compile(r'<path d="[^"]*"')


class Picture(NamedTuple):
    name: str
    svg: Markup
    units: tuple[float, float]
    """How far a step of 1 along each axis moves a dot."""


class Dot(NamedTuple):
    """A series' cut-off, which a line over the axes names."""

    place: tuple[float, float]
    caption: str


def roc(findings: Findings, name: str, analysis: Analysis) -> Picture:
    scores = findings.scores
    dots = [Dot((score.table.fpr, score.table.tpr), _caption(score, analysis)) for score in scores]
    return _picture(name, curves.roc, {score.name: score.curve for score in scores}, analysis, findings.cohort, dots)


def precision_recall(findings: Findings, name: str, analysis: Analysis) -> Picture:
    """Where nobody is positive, the dot waits at the start of its curve."""

    def draw(result: Any, ax: Any, lang: Any) -> Any:
        curves.precision_recall(result, ax, lang=lang)
        if analysis.prevalence is not None:
            ax.set_ylabel(analysis.say("sample_precision"))
        return ax

    def dot_of(score: Score) -> Dot:
        table = score.table
        return Dot((table.recall, table.ppv if table.tp + table.fp else score.curve.ppv[0]), _caption(score, analysis))

    scores = findings.scores
    return _picture(
        name, draw, {score.name: score.curve for score in scores}, analysis, findings.cohort, list(map(dot_of, scores))
    )


def _caption(score: Score, analysis: Analysis) -> str:
    """The page's script rewrites the rule, so that stands whole at the end of the last line."""
    rule = rule_of(score, analysis)
    if score.marker.is_combination:  # which does not follow the cut-offs that are tried
        rule = analysis.say("as_reported", rule=rule)
    return f"{wrapped(drawable(score.name), CAPTION_WIDTH)} {drawable(rule)}"


def aucs(scores: Sequence[Score], name: str, cohort: str, analysis: Analysis) -> Picture:
    draw = partial(estimates.draw_estimates, width=FOREST_INCHES)
    return _picture(
        name, draw, {score.name: score.intervals["roc_auc"] for score in scores}, analysis, cohort, is_forest=True
    )


def decision_curve(findings: Findings, name: str, analysis: Analysis) -> Picture:
    prevalence = analysis.prevalence
    scores = [score for score in findings.scores if score.name in findings.risks]
    benefits = {score.name: score.curve.net_benefit(probabilities.RISKS, prevalence=prevalence) for score in scores}
    titles = [findings.cohort, analysis.say("prevalence", percent=given_percent(prevalence)) if prevalence else ""]
    title = analysis.say("between_options").join(filter(None, titles))
    return _picture(name, probabilities.decision_curve, benefits, analysis, title)


def of_risk(score: Score, risk: Risk, number: int, analysis: Analysis) -> list[Picture]:
    return [
        _picture(f"calibration-{number}", probabilities.calibration, risk.observed_rates, analysis, score.label),
        _picture(f"distributions-{number}", distributions, score.curve, analysis, score.label),
    ]


def forest(score: Score, subgroups: Subgroups, overall: Interval, name: str, analysis: Analysis) -> Picture:
    lines = [overall.estimate] * subgroups.table.num_rows
    draw = partial(
        estimates.draw_groups, metric=overall.metric, level=subgroups.level, overall=lines, width=FOREST_INCHES
    )
    return _picture(name, draw, subgroups.table, analysis, score.label, is_forest=True)


def _write_captions(ax: Any, name: str, title: str, dots: Sequence[Dot]) -> None:
    """From the last upwards, so that a saved figure says whose it is, and at which cut-offs."""
    lines = list(zip(dots, marked(ax, "series")))
    style = {"xycoords": "axes fraction", "textcoords": "offset points", "va": "bottom", "parse_math": False}
    height = LINE_POINTS / 2
    for index, (dot, line) in reversed(list(enumerate(lines))):
        colour = line.get_color()
        ax.plot(*dot.place, "o", color=colour, mec="white", ms=7, clip_on=False, gid=f"{name}-dot-{index}")
        ax.annotate(
            f"● {dot.caption}", (0, 1), (0, height), color=colour, size="small", gid=f"{name}-rule-{index}", **style
        )
        height += LINE_POINTS * (1 + dot.caption.count("\n"))
    if title:
        ax.annotate(wrapped(drawable(title), CAPTION_WIDTH), (0, 1), (0, height), weight="bold", **style)


def _picture(
    name: str,
    draw: Callable[..., Any],
    result: Any,
    analysis: Analysis,
    title: str,
    dots: Sequence[Dot] = (),
    is_forest: bool = False,
) -> Picture:
    """The axes have a fixed size, and the picture grows round them to hold its names. There is a dot per series."""
    import matplotlib
    from matplotlib.figure import Figure

    text = io.StringIO()
    with matplotlib.rc_context(SETTINGS | {"svg.hashsalt": name}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*(missing from|does not support).*")  # only the layout uses these fonts
        figure = Figure((FOREST_AXES_INCHES if is_forest else AXES_INCHES, AXES_INCHES))
        let_grow(figure)
        ax = draw(result, ax=figure.add_axes((0, 0, 1, 1)), lang=analysis.lang)
        names = [label.get_text() for label in ax.get_yticklabels()]
        # A legend under the axes gets its room from the tight box.
        figure.set_figheight(estimates.height_of_lines(names, has_sizes=True) if is_forest else AXES_INCHES)
        _write_captions(ax, name, title, dots)
        with_chinese_font(ax)
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", bbox_inches="tight", pad_inches=0.15, metadata=metadata)
    origin, corner = ax.transData.transform([(0, 0), (1, 1)]) * POINTS_PER_INCH / figure.dpi
    across, up = (corner - origin).tolist()
    return Picture(name, Markup(_inline(text.getvalue())), (across, -up))  # Matplotlib has escaped the text


def _inline(document: str) -> str:
    """Without the XML prologue, and with paths to a hundredth of a point."""
    element = NOT_IN_XML.sub(" ", document[document.index("<svg") :])
    return PATH.sub(lambda path: re.sub(r"(?<=\.\d\d)\d+|\n", "", path[0]), element)
