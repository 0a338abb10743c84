"""`fastmetrics report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fastmetrics.analysis.studies import read_combinations
from fastmetrics.cli import options
from fastmetrics.cli.cutoffs import stated_cutoffs
from fastmetrics.cli.destinations import check_destination, writing
from fastmetrics.cli.notes import hint_if_outside, note_own_rows
from fastmetrics.cli.prevalence import predictive_values
from fastmetrics.cli.study import Models, read_cohort
from fastmetrics.errors import InputError, mention
from fastmetrics.present.phrases import Units

EXAMPLE = "report study.csv --label status --score risk --positive ill -o report.html --lang zh"
MOST_SCORES = 10
THRESHOLD_HELP = (
    "A number, a grade or 'youden': once, or once per --score. [default: youden; with --risk and no --derive-on, 0.5]"
)
BY_HELP = "Add each subgroup of this column, at the cut-off of all rows; with --derive-on, the column of the cohorts."
RISK_HELP = (
    "The scores are probabilities: cut at 0.5, and add calibration, the decision curve and the distributions of risk."
)


def report(
    study: Models,
    score: options.Scores,
    destination: Annotated[Path, Option("--output", "-o", help="The HTML file to write.")],
    threshold: Annotated[list[str] | None, Option(metavar="T", help=THRESHOLD_HELP)] = None,
    method: options.Method = None,
    cluster: options.Cluster = None,
    prevalence: options.Prevalence = None,
    lang: options.Lang = options.Language.EN,
    seed: options.Seed = 0,
    direction: options.Directions = None,
    risk: Annotated[bool, Option("--risk", help=RISK_HELP)] = False,
    by: Annotated[list[str] | None, Option(metavar="COL", help=BY_HELP)] = None,
    derive_on: options.DeriveOn = None,
    combine: options.Combine = None,
    unit: options.Unit = None,
) -> None:
    """Write a self-contained HTML report in plain words."""
    from fastmetrics.files.scan import MissingValueError
    from fastmetrics.present.report.analysis import Analysis
    from fastmetrics.present.report.page import render

    by = by or []
    study, score = study.named(score, cluster, *by)
    if len(score) > MOST_SCORES:
        raise InputError(
            mention("A report holds up to {most_scores} scores; use compare for more.", most_scores=MOST_SCORES)
        )
    typed = options.per_score("--threshold", threshold, score)
    options.check_method(method)
    in_population = predictive_values(prevalence)
    ways = read_combinations(options.listed(combine), score)
    if destination.suffix.lower() in (".docx", ".doc", ".xlsx", ".pdf"):
        raise InputError("A report is a web page, so end its name with .html. For a table in Word, use summary.")
    check_destination(destination, *study.inputs)
    reader = study.reader(score, direction, by, cluster)
    with reader.scan.mentioning_omitted():
        try:
            whole = read_cohort(reader)
        except MissingValueError as error:
            error._add_context(after=" Each score then uses its own complete rows, as summary and plot do unasked.")
            raise
        note_own_rows(whole.models)
        whole.thresholds = stated_cutoffs(typed, whole.models)
        hint_if_outside(whole.thresholds, whole.models)
        analysis = Analysis(
            lang=lang.value,
            method=method,
            seed=seed,
            units=Units(unit, cluster),
            by=by,
            derive_on=derive_on,
            combinations=ways,
            prevalence=prevalence,
            in_population=in_population,
            risk=risk,
            cuts_at_half=risk and not typed and derive_on is None,
        )
        page = render(reader.request, whole, analysis)
    with writing(destination) as file:
        file.write(page.encode(errors="replace"))
