"""Gathers the report's parts and fills its template."""

from collections.abc import Mapping, Sequence

import jinja2
from markupsafe import Markup

from fastmetrics import __version__
from fastmetrics.api.studies import for_each_score, method_for, refuse_if_unused
from fastmetrics.data.columns import Columns
from fastmetrics.files.reader import Request
from fastmetrics.inference.bootstrap import resamples_for
from fastmetrics.metrics.families.areas import RocAuc
from fastmetrics.present.plots import estimates, ranking
from fastmetrics.present.report import numerals, tables
from fastmetrics.present.report.analysis import Analysis
from fastmetrics.present.report.figures import Picture, picture
from fastmetrics.present.report.methods import methods_used
from fastmetrics.present.report.pairs import CommonRows, compare_scores
from fastmetrics.present.report.risks import check_risks, judge_risks
from fastmetrics.present.report.scores import Score, judge
from fastmetrics.present.report.subgroups import check_subgroups, judge_subgroups
from fastmetrics.results.display import visible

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
    """The page. Each model has its own complete rows; one without an entry in `thresholds` gets a cut-off here."""
    if analysis.risk:
        check_risks(models)
    check_subgroups(models)
    _check_method(models, analysis)
    scores = list(
        for_each_score(models, lambda name: judge(name, models[name], thresholds.get(name), analysis)).values()
    )
    comparisons = compare_scores(scores, common_rows, analysis) if len(scores) > 1 else None
    tests = [(pair.metric, pair.found.method) for pair in comparisons.pairs if pair.found.method] if comparisons else []
    resamples = sorted({resamples_for(len(columns.labels)) for columns in models.values()})
    template = _environment().get_template("page.html")
    return template.render(
        say=analysis.say,
        analysis=analysis,
        request=request,
        scores=scores,
        have_same_rows=len({(score.curve.n_pos, score.curve.n_neg) for score in scores}) == 1,
        tables=tables,
        most_stops=MOST_STOPS // len(scores),
        comparisons=comparisons,
        pictures=_pictures(scores, analysis.lang),
        risks=judge_risks(scores, analysis) if analysis.risk else None,
        subgroups={score.name: judge_subgroups(score, by, number) for number, score in enumerate(scores, 1) if by},
        methods=methods_used({score.name: score.intervals for score in scores}, tests, resamples, analysis),
        version=__version__,
    )


def _check_method(models: Mapping[str, Columns], analysis: Analysis) -> None:
    """It must serve the comparison of the AUCs, or one of the intervals."""
    columns = next(iter(models.values()))
    compares = len(models) > 1 and method_for(analysis.method, RocAuc(), columns, paired=True) == analysis.method
    if not compares:
        refuse_if_unused(analysis.method, columns, analysis.metrics.values())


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
    environment.filters["count"] = numerals.count
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _pictures(scores: Sequence[Score], lang: str) -> list[Picture]:
    curves = {score.name: score.curve for score in scores}
    cells = [score.table for score in scores]
    # Where nobody is positive, the dot waits at the start of its curve.
    precisions = [score.table.ppv if score.table.tp + score.table.fp else score.curve.ppv[0] for score in scores]
    pictures = [
        picture("roc", ranking.roc, curves, lang, [(table.fpr, table.tpr) for table in cells]),
        picture("pr", ranking.precision_recall, curves, lang, [(t.recall, p) for t, p in zip(cells, precisions)]),
    ]
    if len(scores) > 1:
        aucs = {score.name: score.intervals["roc_auc"] for score in scores}
        pictures.append(picture("auc", estimates.comparison, aucs, lang, height=0.3 + 0.5 * len(scores)))
    return pictures
