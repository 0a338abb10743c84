"""`fastmetrics summary`."""

from typing import Annotated

from typer import Option

from fastmetrics.analysis.studies import read_combinations
from fastmetrics.analysis.summaries import summarise
from fastmetrics.cli import options, output
from fastmetrics.cli.cutoffs import stated_cutoffs
from fastmetrics.cli.notes import hint_if_backwards, hint_if_outside, note_own_rows
from fastmetrics.cli.paper_output import Destination, Prevalence, check_table_destination, deliver
from fastmetrics.cli.prevalence import check_prevalence
from fastmetrics.cli.study import Study
from fastmetrics.inference.plans import read_plan

EXAMPLE = "summary study.xlsx --label status --positive ill --score crp --score pct -o table.docx"
BY_HELP = "Give each group of this column its own rows, and its own cut-offs unless --derive-on; may be repeated."
THRESHOLD_HELP = "A number, a grade or 'youden': once, or once per --score. [default: youden]"


def summary(
    study: Study,
    score: options.Scores,
    threshold: Annotated[list[str] | None, Option(metavar="T", help=THRESHOLD_HELP)] = None,
    direction: options.Directions = None,
    by: Annotated[list[str] | None, Option(metavar="COL", help=BY_HELP)] = None,
    derive_on: options.DeriveOn = None,
    combine: options.Combine = None,
    prevalence: Prevalence = None,
    method: options.Method = None,
    cluster: options.Cluster = None,
    unit: options.Unit = None,
    lang: options.Lang = options.Language.EN,
    as_json: options.Json = False,
    destination: Destination = None,
    seed: options.Seed = 0,
) -> None:
    """Make a paper's table: each marker's AUC, cut-off, sensitivity and more, on its own complete rows."""
    typed = options.per_score("--threshold", threshold, score)
    check_prevalence(prevalence)
    options.check_method(method)
    plan = read_plan(rng=seed, method=method, for_table=True)
    ways = read_combinations(options.listed(combine), score)
    check_table_destination(destination, *study.inputs)
    with study.on_own_rows(score, direction, by or (), cluster) as whole:
        whole.thresholds = stated_cutoffs(typed, whole.models)
        hint_if_outside(whole.thresholds, whole.models)
        with output.busy("Evaluating"):
            found = summarise(whole, prevalence, plan, derive_on, ways)

    deliver(found.table(by or (), cluster, unit), found.rows() if as_json else None, lang, destination)
    if as_json:  # the table counts them in its own note
        note_own_rows(whole.models)
    hint_if_backwards(
        {cohort.label_of(name): each.intervals["roc_auc"].estimate for cohort, name, each in found.markers}
    )
