"""`fastmetrics plot`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fastmetrics.analysis.markers import has_two_results, study_cutoff
from fastmetrics.cli import options, output
from fastmetrics.cli.cutoffs import cutoffs_for, stated_cutoffs
from fastmetrics.cli.destinations import check_destination, writing
from fastmetrics.cli.figure_files import drawing, encoded, read_page
from fastmetrics.cli.hints import hint_if_outside
from fastmetrics.cli.methods import check_method
from fastmetrics.cli.notes import note_own_rows
from fastmetrics.cli.plot_kinds import KINDS, MARKED, OF_ESTIMATES, WITH_INTERVALS, Drawing, draw, read_kind
from fastmetrics.cli.study import Models
from fastmetrics.data.columns import Columns
from fastmetrics.errors import InputError, listing, warn
from fastmetrics.inference.plans import read_plan
from fastmetrics.metrics.metric import needing_threshold
from fastmetrics.metrics.spelling import read_metrics

EXAMPLE = "plot roc study.csv --label status --positive ill --score crp --score pct --mark -o figure.tiff --width 85mm"
MOST_SCORES = 10
THRESHOLD_HELP = "The cut-off to mark or to count at. A number, a grade or 'youden': once, or once per --score."
METHOD_HELP = "For the intervals of roc, comparison and groups, such as classic (as R) or bca. [default: robust]"
METRIC_HELP = "For comparison and groups [default: roc_auc]; for thresholds it may be repeated."


def plot(
    kind: Annotated[str, Argument(help=f"One of {', '.join(KINDS)}; pr is precision_recall.")],
    study: Models,
    score: options.Scores,
    destination: Annotated[Path, Option("--output", "-o", help="The file to write: .png, .tiff, .svg or .pdf.")],
    width: Annotated[str | None, Option(metavar="LENGTH", help="Such as 85mm, 8.5cm, 3.5in or 1200px.")] = None,
    height: Annotated[str | None, Option(metavar="LENGTH", help="[default: what the plot and legend need]")] = None,
    dpi: Annotated[int, Option(min=50, max=2400, metavar="N", help="Dots per inch, for PNG and TIFF.")] = 300,
    mark: Annotated[bool, Option("--mark", help="Mark each cut-off: Youden's, unless --threshold gives it.")] = False,
    threshold: Annotated[list[str] | None, Option(metavar="T", help=THRESHOLD_HELP)] = None,
    direction: options.Directions = None,
    metric: Annotated[list[str] | None, Option(metavar="M", help=METRIC_HELP)] = None,
    by: Annotated[list[str] | None, Option(metavar="COL", help="For groups: their column; may be repeated.")] = None,
    method: Annotated[str | None, Option(metavar="NAME", help=METHOD_HELP)] = None,
    cluster: options.Cluster = None,
    lang: options.Lang = options.Language.EN,
    seed: options.Seed = 0,
) -> None:
    """Draw a figure for a paper, with each score on its own complete rows."""
    kind = read_kind(kind)
    by = by or []
    metrics = metric or []
    study, score = study.named(score, cluster, *by)
    if len(score) > MOST_SCORES:
        raise InputError(f"A figure holds up to {MOST_SCORES} scores; draw the others in another.")
    typed = options.per_score("--threshold", threshold, score)
    needed_by = needing_threshold(read_metrics(metrics)) if kind in OF_ESTIMATES else None
    _refuse_ignored(
        kind,
        {
            "--mark": mark and kind not in MARKED,
            "--threshold": bool(typed) and kind not in (*MARKED, "confusion") and needed_by is None,
            "--metric": bool(metrics) and kind not in ("thresholds", *OF_ESTIMATES),
            "--by": bool(by) and kind != "groups",
            "--method": method is not None and kind not in WITH_INTERVALS,
            "--cluster": cluster is not None and kind not in ("calibration", *WITH_INTERVALS),
        },
    )
    _check_needs(kind, metrics, by)
    check_method(method)
    page = read_page(destination, width, height, dpi)
    check_destination(destination, *study.inputs)

    with drawing(page), study.on_own_rows(score, direction, by, cluster) as models:
        cutoffs = {}
        if mark or typed or kind == "confusion":
            cutoffs = _stated_or_chosen(typed, models)
        elif needed_by is not None:
            cutoffs = cutoffs_for(needed_by, typed, models)
        hint_if_outside(cutoffs, models)
        with output.busy("Drawing"):
            ax = draw(models, Drawing(kind, cutoffs, metrics, by, lang.value, read_plan(rng=seed, method=method)))
            contents, size = encoded(ax, page)
    with writing(destination) as file:
        file.write(contents)
    note_own_rows(models)
    print(size)


def _refuse_ignored(kind: str, is_ignored: Mapping[str, bool]) -> None:
    for flag, ignored in is_ignored.items():
        if ignored:
            raise InputError(f"{flag} has no effect on this {kind} plot; leave it out, or see fastmetrics plot --help.")


def _check_needs(kind: str, metrics: Sequence[str], by: Sequence[str]) -> None:
    if kind == "groups" and not by:
        raise InputError("The groups plot needs --by, the column of the groups.")
    if kind in OF_ESTIMATES and len(metrics) > 1:
        raise InputError(f"The {kind} plot shows one metric; give --metric once.")


def _stated_or_chosen(typed: Mapping[str, str], models: Mapping[str, Columns]) -> dict[str, float]:
    stated = stated_cutoffs(typed, models)
    chosen = [name for name, columns in models.items() if name not in stated and not has_two_results(columns)]
    if chosen:
        names = listing(chosen, len(chosen))
        warn(f"For {names} the cut-off is Youden's, chosen on these rows, which flatters it; say so in the caption.")
    return {name: stated[name] if name in stated else study_cutoff(columns) for name, columns in models.items()}
