"""`fastmetrics plot`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fastmetrics.api.summaries import marker_threshold
from fastmetrics.cli import options, output
from fastmetrics.cli.cutoffs import read_cutoff_or_youden
from fastmetrics.cli.destinations import check_destination, writing
from fastmetrics.cli.figure_files import drawing, encoded, read_page
from fastmetrics.cli.hints import hint_if_outside
from fastmetrics.cli.plot_kinds import KINDS, MARKED, OF_ESTIMATES, Drawing, draw, read_kind
from fastmetrics.cli.study import Models
from fastmetrics.errors import InputError
from fastmetrics.inputs.columns import Columns
from fastmetrics.metrics.spelling import read_metric

EXAMPLE = "plot roc study.csv --label status --positive ill --score crp --score pct --mark -o figure.tiff --width 85mm"
MOST_SCORES = 10
THRESHOLD_HELP = "The cut-off to mark or to count at. A number, a grade or 'youden': once, or once per --score."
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
    _check_options(kind, bool(typed), mark, metrics, by, cluster)
    page = read_page(destination, width, height, dpi)
    check_destination(destination, *study.inputs)

    with drawing(page), study.opened_with_gaps(score, direction, by, cluster) as models:
        needs_cutoffs = mark or bool(typed) or kind == "confusion"
        cutoffs = _cutoffs(models, typed) if needs_cutoffs else {}
        with output.busy("Drawing"):
            ax = draw(models, Drawing(kind, cutoffs, metrics, by, lang.value, seed))
            contents, size = encoded(ax, page)
    with writing(destination) as file:
        file.write(contents)
    for name, columns in models.items():
        left_out = f"; {columns.n_omitted:,} left out for a missing value" if columns.n_omitted else ""
        output.note(f"{name!r} uses {columns.n_people:,} rows{left_out}.")
    print(size)


def _check_options(
    kind: str, has_threshold: bool, mark: bool, metrics: Sequence[str], by: Sequence[str], cluster: str | None
) -> None:
    """An option that this kind would ignore is refused."""
    wanted = [read_metric(metric) for metric in metrics]
    estimates_at_threshold = kind in OF_ESTIMATES and any(metric.uses_call_threshold for metric in wanted)
    is_ignored = {
        "--mark": mark and kind not in MARKED,
        "--threshold": has_threshold and not (kind in (*MARKED, "confusion") or estimates_at_threshold),
        "--metric": bool(metrics) and kind not in ("thresholds", *OF_ESTIMATES),
        "--by": bool(by) and kind != "groups",
        "--cluster": cluster is not None and kind not in ("roc", *OF_ESTIMATES),
    }
    for flag, ignored in is_ignored.items():
        if ignored:
            raise InputError(f"{flag} has no effect on this {kind} plot; leave it out, or see fastmetrics plot --help.")
    if kind == "groups" and not by:
        raise InputError("The groups plot needs --by, the column of the groups.")
    if kind in OF_ESTIMATES and len(metrics) > 1:
        raise InputError(f"The {kind} plot shows one metric; give --metric once.")
    if estimates_at_threshold and not has_threshold:
        raise InputError(f"{metrics[0]} is taken at a threshold; give --threshold.")


def _cutoffs(models: Mapping[str, Columns], typed: Mapping[str, str]) -> dict[str, float]:
    cutoffs = {}
    for name, columns in models.items():
        given = read_cutoff_or_youden(typed.get(name), columns.scale, name)
        cutoffs[name] = marker_threshold(columns, given)
        if given is None:
            output.note(f"The cut-off of {name!r} is Youden's, chosen on these rows, which flatters it somewhat.")
    hint_if_outside(cutoffs, models)
    return cutoffs
