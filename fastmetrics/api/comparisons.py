"""`compare`: differences between models on the same rows."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any

from fastmetrics.api.averages import Averaged, is_matrix_call, replicate_averages
from fastmetrics.api.contests import Request, Setting, comparison_of
from fastmetrics.api.paired_models import compare_slices, compare_whole
from fastmetrics.api.per_group import PerGroup, is_per_call
from fastmetrics.data.columns import read_models
from fastmetrics.data.images import cluster_or_images, with_whole_groups
from fastmetrics.data.keys import read_grouped_models
from fastmetrics.data.labelled import Labelled, on_common_cells, read_labelled
from fastmetrics.data.models import for_each_model, name_models
from fastmetrics.data.scores import read_number
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, check_choice, check_on_undefined, listing
from fastmetrics.inference import paired
from fastmetrics.inference.bootstrap import Plan, read_plan
from fastmetrics.inference.estimates import Question
from fastmetrics.inference.evidence import evidence_of_rows
from fastmetrics.inference.methods import ROBUST_BOOTSTRAP, choose_resampling
from fastmetrics.metrics.metric import Metric, needing_threshold
from fastmetrics.metrics.spelling import MetricLike, read_metric
from fastmetrics.pickles import old_names_of
from fastmetrics.results.comparisons import Comparison
from fastmetrics.typing import (
    Adjustment,
    Alternative,
    Average,
    Column,
    ComparisonMethod,
    Direction,
    Label,
    Matrix,
    ModelName,
    NanPolicy,
    OnUndefined,
    Seed,
    Table,
    Thresholds,
)


@with_shared_parameters
def compare(
    y_true: Matrix,
    y_score: Table | Sequence[str],
    metric: MetricLike = "roc_auc",
    *,
    method: ComparisonMethod | None = None,
    by: Column | Table | None = None,
    adjust: Adjustment | None = "holm",
    baseline: ModelName | None = None,
    alternative: Alternative = "two-sided",
    margin: float = 0.0,
    threshold: Thresholds | Mapping[Any, Thresholds | None] | None = None,
    average: Average | None = None,
    classes: Column | None = None,
    per: Column | Table | None = None,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = None,
    progress: bool | None = None,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction | Mapping[Any, Direction] = "higher",
    from_logits: bool | None = None,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> Comparison:
    """Rank models on the same rows and test their differences.

    Parameters
    ----------
    {y_true}
    y_score : dict, table or list of column names
        The scores of each model, by its name. With `data`, a list names its columns.
    metric : str, default "roc_auc"
        Any metric. One that chooses a cut-point chooses it again for each model in every resample.
    method : {"robust", "classic", "delong", "delong_t", "mcnemar", "bootstrap", "bca"}, default "robust"
        "robust" picks the method that holds best in small samples, and the result names it. "classic" picks R's:
        DeLong's for the AUC, McNemar's for accuracy, sensitivity and specificity, and the percentile bootstrap for
        the others and whenever there are weights or clusters. Each model has the interval that `interval` gives it.
    by : array-like, column name, list, dict or table, optional
        Keys, as for `by_group`. The models are compared within each slice, and the p-values are adjusted over all
        slices. A slice with fewer than five rows of a class is not tested, unless the test is McNemar's exact one.
    adjust : {"holm", "bh"} or None, default "holm"
        How the p-values allow for the number of pairs: by Holm's method, Benjamini and Hochberg's, or not at all.
    baseline : model name, optional
        Compare each model with this one only. By default all pairs are compared, in the order given.
    alternative : {"two-sided", "better", "worse"}, default "two-sided"
        What is claimed of the first model of each pair, in the metric's own direction.
    margin : float, default 0
        With ``alternative="better"``, tests non-inferiority: that the first model is not worse by this much.
    threshold : float, Cutpoint or dict, optional
        For a metric of the 2x2 table that has no ``@``: one for all models, or a dict by model. By default 0.5 for
        scores within [0, 1] and under `from_logits`; other scores have none.
    {average}
    {classes}
    {per}
    {resampling}
    {data}
    {pos_label}
    direction : {"higher", "lower"} or dict, default "higher"
        Which scores point to the positive class: the same for all models, or a dict by model.
    {from_logits}
    {sample_weight}
    {frequency}
    nan_policy : {"raise", "omit"}, default "raise"
        Whether a row with a missing value is an error, or is left out for all models and counted.
    {on_undefined}

    Returns
    -------
    Comparison
        The models, best first, and the difference in each pair.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> y = [1, 1, 1, 0, 0, 0] * 10
    >>> models = {"old": [9, 4, 3, 6, 5, 1] * 10, "new": [9, 7, 3, 6, 2, 1] * 10}
    >>> gain = fm.compare(y, models).pair("new", "old")
    >>> round(gain.difference, 2), gain.p_value < 0.05
    (0.33, True)
    """
    check_on_undefined(on_undefined)
    plan = read_plan(confidence_level, n_resamples, stratified, rng, progress)
    check_choice("adjust", adjust, ("holm", "bh", None))
    if isinstance(from_logits, Mapping):
        raise InputError("from_logits holds for all models; pass True or False, and put their scores on one scale.")
    wanted = read_metric(metric)
    scores = name_models(y_score, data)
    names = list(scores)
    question = read_question(alternative, margin, wanted)
    pairs = read_pairs(names, baseline)
    thresholds = for_each_model(threshold, names, "threshold", None)
    directions = for_each_model(direction, names, "direction", "higher")
    arguments = {f"y_score[{name!r}]": (scores[name], way) for name, way in zip(names, directions)}

    request = Request(wanted, names, pairs, question, adjust, plan.level)

    is_per = is_per_call(per, scores[names[0]], data, average, classes, by)
    if not is_per and is_matrix_call(y_true, scores[names[0]], data, average, classes):
        if by is not None:
            raise InputError("by takes one score per row, and y_score holds matrices; compare each slice by itself.")
        read = partial(
            read_labelled,
            y_true,
            vector_kind="multiclass",
            classes=classes,
            cluster=cluster,
            data=data,
            pos_label=pos_label,
            from_logits=from_logits,
            sample_weight=sample_weight,
            frequency=frequency,
            nan_policy=nan_policy,
        )
        matrices = [
            read(matrix, name=argument, direction=way, threshold=cutoffs)
            for (argument, (matrix, way)), cutoffs in zip(arguments.items(), thresholds)
        ]
        return _compare_matrices(matrices, request, average, method, plan, on_undefined)

    units = cluster_or_images(cluster, y_true, data)
    if by is None and not is_per:
        models = read_models(
            y_true,
            arguments,
            data,
            pos_label,
            sample_weight,
            nan_policy,
            cluster=units,
            frequency=frequency,
            from_logits=from_logits,
        )
    else:
        keys_name = "per" if is_per else "by"
        models = read_grouped_models(
            y_true,
            arguments,
            per if is_per else by,
            data,
            pos_label,
            sample_weight,
            nan_policy,
            units,
            frequency,
            keys_name,
            from_logits,
        )
    needed_by = needing_threshold({wanted.key: wanted})
    thresholds = [threshold_for(model, given, needed_by) for model, given in zip(models, thresholds)]
    if is_per:
        rows = with_whole_groups(models[0]) if cluster is None else models[0]
        return PerGroup(rows, average, on_undefined).compare(models, thresholds, request, method, plan)
    if by is None:
        return compare_whole(models, thresholds, request, method, plan, on_undefined)
    return compare_slices(models, thresholds, request, method, plan, on_undefined)


def _compare_matrices(
    models: list[Labelled],
    request: Request,
    average: Average | None,
    method: str | None,
    plan: Plan,
    on_undefined: OnUndefined,
) -> Comparison:
    metric = request.metric
    models = on_common_cells(models)
    averages = [Averaged(model, {metric.key: metric}, average, on_undefined) for model in models]
    method = choose_resampling(method)
    replicates = [of_model[metric.key] for of_model in replicate_averages(averages, plan, bca=method == "bca")]
    rows = models[0].rows
    contest = paired.of_replicates([replicates], len(models), metric, method, [evidence_of_rows(rows)], plan.level)
    return comparison_of(contest, request, Setting(rows.n_omitted, is_robust=method == ROBUST_BOOTSTRAP))


def read_question(alternative: Alternative, margin: float, metric: Metric) -> Question:
    check_choice("alternative", alternative, ("two-sided", "better", "worse"))
    lowest, highest = metric.bounds
    span = highest - lowest
    if not 0 <= read_number(margin, "margin") < span:
        raise InputError(f"margin is {margin!r}; pass a difference in {metric.name} from 0 to below {span:g}.")
    if margin and alternative != "better":
        raise InputError("margin tests non-inferiority, which is one-sided; pass alternative='better' with it.")
    return Question(alternative, float(margin), metric.sign)


def read_pairs(names: list[ModelName], baseline: ModelName | None) -> list[tuple[int, int]]:
    """In the order given, never the leaderboard's: a one-sided test must not be chosen by its result."""
    if baseline is None:
        return list(combinations(range(len(names)), 2))
    if baseline not in names:
        raise InputError(f"baseline is {baseline!r}; name one of the models {listing(names)}.")
    return [(index, names.index(baseline)) for index, name in enumerate(names) if name != baseline]


__getattr__ = old_names_of(__name__)
