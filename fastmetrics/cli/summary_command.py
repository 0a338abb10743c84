"""`fastmetrics summary`."""

from typing import Annotated

from typer import Option

from fastmetrics.analysis.markers import judge_markers, summary_table
from fastmetrics.cli import options, output
from fastmetrics.cli.cutoffs import stated_cutoffs
from fastmetrics.cli.notes import hint_if_backwards, hint_if_outside, note_own_rows
from fastmetrics.cli.paper_output import Destination, Prevalence, check_table_destination, deliver
from fastmetrics.cli.prevalence import check_prevalence
from fastmetrics.cli.study import Study
from fastmetrics.data.reading import Data
from fastmetrics.inference.plans import read_plan

EXAMPLE = "summary study.xlsx --label status --positive ill --score crp --score pct -o table.docx"
THRESHOLD_HELP = "A number, a grade or 'youden': once, or once per --score. [default: youden]"


def summary(
    study: Study,
    score: options.Scores,
    threshold: Annotated[list[str] | None, Option(metavar="T", help=THRESHOLD_HELP)] = None,
    direction: options.Directions = None,
    prevalence: Prevalence = None,
    method: options.Method = None,
    cluster: options.Cluster = None,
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
    check_table_destination(destination, *study.inputs)
    with study.on_own_rows(score, direction, cluster=cluster) as models:
        cutoffs = stated_cutoffs(typed, models)
        hint_if_outside(cutoffs, models)
        with output.busy("Evaluating"):
            markers = judge_markers(Data(models, cutoffs, "nan"), prevalence, plan)

    rows = [{"score": name} | marker.row() for name, marker in markers.items()]
    deliver(summary_table(markers, prevalence, plan.level), rows if as_json else None, lang, destination)
    if as_json:  # the table counts them in its own note
        note_own_rows(models)
    hint_if_backwards({name: marker.intervals["roc_auc"].estimate for name, marker in markers.items()})
