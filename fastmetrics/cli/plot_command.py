"""`fastmetrics plot`: the plots that a file of labels and scores can give, and what each is drawn from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

from fastmetrics.analysis.calibrating import calibration_of, observed_rates
from fastmetrics.analysis.estimating import intervals
from fastmetrics.analysis.markers import Cutoff, judge_at
from fastmetrics.analysis.measuring import curve_of, measure
from fastmetrics.analysis.studies import CutCohort, cohorts_of, cut
from fastmetrics.analysis.subgroups import with_keys
from fastmetrics.analysis.tabulating import tabulate
from fastmetrics.cli import options, output
from fastmetrics.cli.cutoffs import cutoffs_for, stated_cutoffs
from fastmetrics.cli.destinations import check_destination, writing
from fastmetrics.cli.figure_files import drawing_on, encoded, read_page
from fastmetrics.cli.notes import hint_if_backwards, hint_if_outside, note_own_rows
from fastmetrics.cli.study import Models
from fastmetrics.data.cohorts import Cohort
from fastmetrics.data.columns import Columns
from fastmetrics.data.reading import Data
from fastmetrics.errors import InputError, for_each_score, listing, mention, rows_in_words, warn
from fastmetrics.inference.plans import LEVEL, Plan, read_plan
from fastmetrics.metrics.metric import Metric, needing_threshold
from fastmetrics.metrics.spelling import read_metrics
from fastmetrics.results.curves import Curve
from fastmetrics.results.intervals import Interval
from fastmetrics.typing import Language

if TYPE_CHECKING:
    import pyarrow as pa
    from matplotlib.axes import Axes

MARKED = ("roc", "precision_recall", "det", "gains", "thresholds", "distributions")
"""Those that can mark a cut-point."""
OF_ESTIMATES = ("comparison", "groups")
KINDS = (*MARKED, "calibration", "decision_curve", "confusion", *OF_ESTIMATES)
WITH_INTERVALS = ("roc", *OF_ESTIMATES)
WITH_BANDS = ("roc", "precision_recall")
EXAMPLE = "plot roc study.csv --label status --positive ill --score crp --score pct --mark -o figure.tiff --width 85mm"
MOST_SCORES = 10
THRESHOLD_HELP = "The cut-off to mark or to count at. A number, a grade or 'youden': once, or once per --score."
METHOD_HELP = "For the intervals of roc, comparison and groups, such as classic (as R) or bca. [default: robust]"
BY_HELP = "Draw each group of this column by itself; may be repeated."
METRIC_HELP = "For comparison and groups [default: roc_auc]; for thresholds it may be repeated."


class Drawing(NamedTuple):
    kind: str
    cutoffs: Mapping[str, float]
    metrics: Sequence[str]
    by: Sequence[str]
    lang: Language
    plan: Plan
    band: bool = False
    width: float | None = None
    """In inches."""
    chosen: Sequence[str] = ()
    """The series whose cut-off was chosen on their own rows, which their intervals allow for."""

    @property
    def estimated(self) -> dict[str, Metric]:
        return read_metrics(self.metrics or "roc_auc")

    def data_of(self, name: str, columns: Columns) -> Data:
        """An undefined value is not drawn."""
        return Data.of(columns, self.cutoffs.get(name), "nan")


def read_kind(typed: str) -> str:
    kind = typed.lower().replace("-", "_")
    kind = {"pr": "precision_recall"}.get(kind, kind)
    if kind == "critical_difference":
        raise InputError("This plot needs results on several data sets; use fastmetrics benchmark with --plot.")
    if kind not in KINDS:
        raise InputError(
            mention("There is no plot {typed!r}; choose one of {kinds}.", typed=typed, kinds=", ".join(KINDS))
        )
    return kind


def draw(models: Mapping[str, Columns], drawing: Drawing) -> "Axes":
    from fastmetrics import plots
    from fastmetrics.present.plots.estimates import draw_estimates, draw_groups

    kind = drawing.kind
    if kind == "groups":
        (metric,) = drawing.estimated
        table, overall = _group_table(models, drawing)
        return draw_groups(table, metric, drawing.plan.level, overall, None, drawing.lang, drawing.width)
    if kind == "comparison":
        return draw_estimates(_intervals(models, drawing), None, drawing.lang, drawing.width)
    settings: dict[str, Any] = {"lang": drawing.lang}
    if kind in MARKED:
        settings["cutpoint"] = {name: models[name].scale.spelled(cutoff) for name, cutoff in drawing.cutoffs.items()}
    if kind == "thresholds" and drawing.metrics:
        settings["metrics"] = drawing.metrics
    if kind in WITH_BANDS:
        settings["band"] = drawing.band
    if kind == "roc":
        settings["interval"] = _intervals(models, drawing)
    return getattr(plots, kind)(_result(models, drawing), **settings)


def _result(models: Mapping[str, Columns], drawing: Drawing) -> Any:
    if drawing.kind == "calibration":
        return for_each_score(models, lambda name: _calibration(models[name]))
    curves = {name: curve_of(columns, "warn") for name, columns in models.items()}
    if drawing.kind == "confusion":
        return _tables(curves, drawing)
    return curves


def _tables(curves: Mapping[str, Curve], drawing: Drawing) -> dict[str, Any]:
    from fastmetrics.present.plots.cutpoints import cutpoint_label

    tables = {}
    for name, curve in curves.items():
        cutoff = drawing.cutoffs[name]
        tables[f"{name}: {cutpoint_label(curve, cutoff, drawing.lang)}"] = curve.at(curve._scale.spelled(cutoff))
    return tables


def _intervals(models: Mapping[str, Columns], drawing: Drawing) -> dict[str, Interval]:
    def interval_of(name: str) -> Interval:
        data, (key,) = drawing.data_of(name, models[name]), drawing.estimated
        if name not in drawing.chosen or needing_threshold(drawing.estimated) is None:
            return intervals(data, drawing.estimated, drawing.plan)[key]
        metrics = read_metrics(["roc_auc", "sensitivity", "specificity"]) | drawing.estimated
        cutoff = Cutoff(drawing.cutoffs[name], "youden", "")
        return judge_at(data, cutoff, metrics, drawing.plan._replace(for_table=True)).intervals[key]

    by_score = for_each_score(models, interval_of)
    if not drawing.metrics:
        hint_if_backwards({name: auc.estimate for name, auc in by_score.items()})
    return by_score


def _group_table(models: Mapping[str, Columns], drawing: Drawing) -> tuple["pa.Table", list[float]]:
    """With the value of all its score's rows for each line."""
    import pyarrow as pa

    from fastmetrics.present.phrases import say

    def table_of(name: str) -> "pa.Table":
        with_key, n_without_group = with_keys({name: models[name]})
        grouped = with_key[name]
        if n_without_group:
            warn(mention("The groups leave out {rows} with a missing --by value.", rows=rows_in_words(n_without_group)))
        table = tabulate(drawing.data_of(name, grouped), drawing.estimated, drawing.plan).table
        if len(models) == 1:
            return table
        table = table.rename_columns([*drawing.by, *table.column_names[len(drawing.by) :]])
        return table.add_column(0, say("score_key", drawing.lang), pa.array([name] * table.num_rows))

    tables = for_each_score(models, table_of)
    overall = []
    for name, table in tables.items():
        (value,) = measure(drawing.data_of(name, models[name]._replace(groups=None)), drawing.estimated).values()
        overall += [value] * table.num_rows
    return pa.concat_tables(tables.values(), promote_options="permissive"), overall


def _calibration(columns: Columns) -> "pa.Table":
    return observed_rates(calibration_of(columns, LEVEL, "nan"), columns)


def plot(
    kind: Annotated[str, Argument(help=f"One of {', '.join(KINDS)}; pr is precision_recall.")],
    study: Models,
    score: options.Scores,
    destination: Annotated[Path, Option("--output", "-o", help="The file to write: .png, .tiff, .svg or .pdf.")],
    width: Annotated[str | None, Option(metavar="LENGTH", help="Such as 85mm, 8.5cm, 3.5in or 1200px.")] = None,
    height: Annotated[str | None, Option(metavar="LENGTH", help="[default: what the plot and legend need]")] = None,
    dpi: Annotated[int, Option(min=50, max=2400, metavar="N", help="Dots per inch, for PNG and TIFF.")] = 300,
    mark: Annotated[bool, Option("--mark", help="Mark each cut-off: Youden's, unless --threshold gives it.")] = False,
    band: Annotated[bool, Option("--band", help="For roc and pr: shade a pointwise 95% confidence band.")] = False,
    threshold: Annotated[list[str] | None, Option(metavar="T", help=THRESHOLD_HELP)] = None,
    direction: options.Directions = None,
    metric: Annotated[list[str] | None, Option(metavar="M", help=METRIC_HELP)] = None,
    by: Annotated[list[str] | None, Option(metavar="COL", help=BY_HELP)] = None,
    derive_on: options.DeriveOn = None,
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
        raise InputError(
            mention("A figure holds up to {most_scores} scores; draw the others in another.", most_scores=MOST_SCORES)
        )
    typed = options.per_score("--threshold", threshold, score)
    needed_by = needing_threshold(read_metrics(metrics)) if kind in OF_ESTIMATES else None
    has_cutoffs = kind in (*MARKED, "confusion") or needed_by is not None
    if band and cluster is not None:
        raise InputError("--band takes the rows as independent, so it would be too narrow with --cluster; drop --band.")
    _refuse_ignored(
        kind,
        {
            "--mark": mark and kind not in MARKED,
            "--band": band and kind not in WITH_BANDS,
            "--threshold": bool(typed) and not has_cutoffs,
            "--derive-on": derive_on is not None and not has_cutoffs,
            "--metric": bool(metrics) and kind not in ("thresholds", *OF_ESTIMATES),
            "--method": method is not None and kind not in WITH_INTERVALS,
            "--cluster": cluster is not None and kind not in ("calibration", *WITH_INTERVALS),
        },
    )
    _check_needs(kind, metrics, by)
    if kind == "groups" and derive_on is not None:  # cohorts have no overall value
        kind = "comparison"
    options.check_method(method)
    page = read_page(destination, width, height, dpi)
    check_destination(destination, *study.inputs)

    with drawing_on(page), study.on_own_rows(score, direction, by, cluster) as whole:
        chooses = mark or bool(typed) or derive_on is not None or kind == "confusion"
        whole.thresholds = stated_cutoffs(typed, whole.models)
        if not chooses and needed_by is not None:
            whole.thresholds = cutoffs_for(needed_by, typed, whole.models)
        hint_if_outside(whole.thresholds, whole.models)
        models, cutoffs, chosen = _series(whole, kind, chooses, derive_on)
        plan = read_plan(rng=seed, method=method)
        with output.busy("Drawing"):
            ax = draw(models, Drawing(kind, cutoffs, metrics, by, lang.value, plan, band, page.width, chosen))
            contents, size = encoded(ax, page)
    with writing(destination) as file:
        file.write(contents)
    note_own_rows(whole.models)
    print(size)


def _refuse_ignored(kind: str, is_ignored: Mapping[str, bool]) -> None:
    for flag, ignored in is_ignored.items():
        if ignored:
            raise InputError(
                mention(
                    "{flag} has no effect on this {kind} plot; leave it out, or see fastmetrics plot --help.",
                    flag=flag,
                    kind=kind,
                )
            )


def _check_needs(kind: str, metrics: Sequence[str], by: Sequence[str]) -> None:
    if kind == "groups" and not by:
        raise InputError("The groups plot needs --by, the column of the groups.")
    if kind in OF_ESTIMATES and len(metrics) > 1:
        raise InputError(mention("The {kind} plot shows one metric; give --metric once.", kind=kind))


def _series(
    whole: Cohort, kind: str, chooses: bool, derive_on: str | None
) -> tuple[dict[str, Columns], dict[str, float], list[str]]:
    """The rows of each curve or line, their cut-offs, and which of those were chosen on them.

    A forest plot parts the rows by itself.
    """
    is_forest = kind == "groups"
    parted = replace(whole, groups=None) if is_forest else whole
    cohorts = cut(parted, derive_on) if chooses else [CutCohort(each, {}) for each in cohorts_of(parted)]
    if chosen := [each.label_of(name) for each, own in cohorts for name in own if own[name].origin == "youden"]:
        advice = "For {names} the cut-off is Youden's, chosen on these rows, which flatters it; say so in the caption."
        warn(mention(advice, names=listing(chosen, len(chosen))))
    models, cutoffs = {}, {}
    for cohort, own in cohorts:
        for name, columns in cohort.models.items():
            if len(columns.labels):
                models[cohort.label_of(name)] = columns
                if (
                    cutoff := own[name].as_written(whole.models[name]) if own else whole.thresholds.get(name)
                ) is not None:
                    cutoffs[cohort.label_of(name)] = cutoff
    if len(models) > MOST_SCORES and kind != "comparison":
        problem = "--by makes {count:,} curves, and a figure holds up to {most}; merge groups, or use the groups plot."
        raise InputError(mention(problem, count=len(models), most=MOST_SCORES))
    return models, cutoffs, chosen
