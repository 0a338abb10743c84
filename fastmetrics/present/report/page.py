"""Fills the report's template."""

from functools import partial
from typing import Any

import jinja2
from markupsafe import Markup

from fastmetrics import __version__
from fastmetrics.data.cohorts import Cohort
from fastmetrics.files.request import Request
from fastmetrics.present.report import cutoffs, figures, sentences, tables
from fastmetrics.present.report.analysis import Analysis, Score, analyse
from fastmetrics.results.display import visible

LONGEST_WORD = 20
"""Only a longer one may be broken to fit its table."""
MOST_STOPS = 10_000
"""The cut-offs that a page holds, over all its scores. They are the only part that could grow with the rows."""


def render(request: Request, whole: Cohort, analysis: Analysis) -> str:
    report = analyse(whole, analysis)
    template = _environment().get_template("page.html")
    return template.render(
        say=analysis.say,
        analysis=analysis,
        request=request,
        report=report,
        tables=tables,
        sentences=sentences,
        figures=figures,
        explorer_of=partial(_explorer, most_stops=MOST_STOPS // len(report.scores), analysis=analysis),
        version=__version__,
    )


def _explorer(score: Score, most_stops: int, analysis: Analysis) -> dict[str, Any]:
    """What the page's script needs to try other cut-offs."""
    scale = score.columns.scale
    points = cutoffs.spread_points(score.curve, most_stops, score.point_of(score.cutoff), score.point_of(score.best))
    return {
        "stops": cutoffs.stops_at(score.curve, scale, points),
        "start": visible(score.cutoff.text),
        "rule": visible(sentences.rule_of(score, analysis)),
        "reported": list(score.table),
        "higher": scale.direction == "higher",
        "graded": scale.is_graded,
        "words": cutoffs.words_for_script(scale),
        "decimalMark": scale.decimal_mark,
        "allowed": cutoffs.allowed_range(scale),
        "complete": len(points) == len(score.curve),
        "counted": not score.columns.is_weighted and score.columns.clusters is None,
        "prevalence": analysis.prevalence,
        "intervals": tables.reported_intervals(score, analysis),
    }


def _has_long_word(text: str) -> bool:
    return any(len(word) > LONGEST_WORD for word in text.split())


def _as_shown(value: object) -> object:
    """A name from the file must not reorder or hide the text around it."""
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fastmetrics.present.report", "templates"),
        autoescape=True,
        finalize=_as_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["long"] = _has_long_word
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
