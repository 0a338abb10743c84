"""`fastmetrics summary`."""

from typing import Annotated

from typer import Option

from fastmetrics.api.studies import resamples_for
from fastmetrics.api.summaries import judge_marker, summary_table
from fastmetrics.cli import options, output
from fastmetrics.cli.cutoffs import read_cutoff_or_youden
from fastmetrics.cli.hints import hint_if_backwards, hint_if_outside
from fastmetrics.cli.paper_output import Destination, Prevalence, check_table_destination, deliver
from fastmetrics.cli.prevalence import check_prevalence
from fastmetrics.cli.study import Study
from fastmetrics.errors import warn
from fastmetrics.uncertainty.bootstrap import read_plan

EXAMPLE = "summary study.xlsx --label status --positive ill --score crp --score pct -o table.docx"
THRESHOLD_HELP = "A number, a grade or 'youden': once, or once per --score. [default: youden]"
LEVEL = 0.95


def summary(
    study: Study,
    score: options.Scores,
    threshold: Annotated[list[str] | None, Option(metavar="T", help=THRESHOLD_HELP)] = None,
    direction: options.Directions = None,
    prevalence: Prevalence = None,
    cluster: options.Cluster = None,
    lang: options.Lang = options.Language.EN,
    as_json: options.Json = False,
    destination: Destination = None,
    seed: options.Seed = 0,
) -> None:
    """Make a paper's table: each marker's AUC, cut-off, sensitivity and more, on its own complete rows."""
    typed = options.per_score("--threshold", threshold, score)
    check_prevalence(prevalence)
    check_table_destination(destination, *study.inputs)
    with study.opened_with_gaps(score, direction, cluster=cluster) as models:
        thresholds = {name: read_cutoff_or_youden(typed.get(name), models[name].scale, name) for name in score}
        hint_if_outside({name: given for name, given in thresholds.items() if isinstance(given, int | float)}, models)
        markers = {}
        with output.busy("Evaluating"):
            for name in score:
                plan = read_plan(LEVEL, resamples_for(len(models[name].labels)), False, seed, None)
                markers[name] = judge_marker(name, models[name], thresholds[name], prevalence, plan, "warn")

    rows = [{"score": name} | marker.row() for name, marker in markers.items()]
    deliver(summary_table(markers, prevalence, LEVEL), rows if as_json else None, lang, destination)
    if any(columns.n_omitted for columns in models.values()):
        used = ", ".join(f"{columns.n_people:,} for {name!r}" for name, columns in models.items())
        warn(f"Each score uses its own complete rows: {used}.")
    for name, marker in markers.items():
        hint_if_backwards(marker.intervals["roc_auc"].estimate, name)
