"""Fills the report's template."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import jinja2
from markupsafe import Markup

from fastmetrics import __version__
from fastmetrics.data.columns import Columns
from fastmetrics.files.request import Request
from fastmetrics.present.report import cutoffs, figures, sentences, tables
from fastmetrics.present.report.analysis import Analysis, CommonRows, Score, analyse
from fastmetrics.results.display import visible
from fastmetrics.results.rounding import count

MOST_STOPS = 10_000
"""The cut-offs that a page holds, over all its scores. They are the only part that could grow with the rows."""


def render(
    request: Request,
    models: Mapping[str, Columns],
    common_rows: CommonRows,
    thresholds: Mapping[str, float],
    by: Sequence[str],
    analysis: Analysis,
) -> str:
    findings = analyse(models, common_rows, thresholds, analysis)
    scores = findings.scores
    template = _environment().get_template("page.html")
    return template.render(
        say=analysis.say,
        analysis=analysis,
        request=request,
        by=by,
        findings=findings,
        have_same_rows=len({(score.curve.n_pos, score.curve.n_neg) for score in scores}) == 1,
        tables=tables,
        sentences=sentences,
        figures=figures,
        explorer_of=partial(_explorer, most_stops=MOST_STOPS // len(scores), analysis=analysis),
        version=__version__,
    )


def _explorer(score: Score, most_stops: int, analysis: Analysis) -> dict[str, Any]:
    """What the page's script needs to try other cut-offs."""
    scale = score.columns.scale
    points = cutoffs.spread_points(score.curve, most_stops, score.cutoff.point, score.best.point)
    return {
        "stops": cutoffs.stops_at(score.curve, scale, points),
        "start": score.cutoff.text,
        "reported": list(score.table),
        "higher": scale.direction == "higher",
        "graded": scale.is_graded,
        "allowed": cutoffs.allowed_range(scale),
        "complete": len(points) == len(score.curve),
        "counted": not score.columns.is_weighted and score.columns.clusters is None,
        "prevalence": analysis.prevalence,
        "chosen": tables.at_chosen_cutoff(score, analysis),
    }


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
    environment.filters["count"] = count
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
