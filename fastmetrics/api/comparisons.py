"""`compare`: differences between models on the same rows."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.api.averages import Averaged, is_matrix_call, replicate_averages
from fastmetrics.api.intervals import settled
from fastmetrics.api.t_tests import compare_folds, compare_independent  # noqa: F401 (pickles of 0.1.0 look here)
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, check_choice, check_on_undefined, listing
from fastmetrics.inputs.columns import Columns, read_models
from fastmetrics.inputs.labelled import Labelled, on_common_cells, read_labelled
from fastmetrics.inputs.models import for_each_model, name_models
from fastmetrics.inputs.predictions import warn_if_predicted_labels
from fastmetrics.inputs.scores import read_number, read_threshold
from fastmetrics.metrics.cell_metric import Proportion
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import MetricLike, read_metric
from fastmetrics.results.comparisons import Comparison, NamedDifference, Omnibus, difference_of
from fastmetrics.results.intervals import warn_if_degenerate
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
from fastmetrics.uncertainty import paired
from fastmetrics.uncertainty.bootstrap import Plan, read_plan
from fastmetrics.uncertainty.inference import Estimate, Question, adjusted
from fastmetrics.uncertainty.methods import choose_method, choose_resampling


@with_shared_parameters
def compare(
    y_true: Matrix,
    y_score: Table | Sequence[str],
    metric: MetricLike = "roc_auc",
    *,
    method: ComparisonMethod | None = None,
    adjust: Adjustment | None = "holm",
    baseline: ModelName | None = None,
    alternative: Alternative = "two-sided",
    margin: float = 0.0,
    threshold: Thresholds | Mapping[Any, Thresholds] = 0.5,
    average: Average | None = None,
    classes: Column | None = None,
    confidence_level: float = 0.95,
    n_resamples: int = 2000,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = None,
    progress: bool = False,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction | Mapping[Any, Direction] = "higher",
    sample_weight: Column | None = None,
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
    method : {"delong", "mcnemar", "bootstrap", "bca"}, optional
        By default DeLong's for the AUC, McNemar's for accuracy, sensitivity and specificity at a given threshold, and
        the percentile bootstrap for all else and whenever there are weights or clusters.
    adjust : {"holm", "bh"} or None, default "holm"
        How the p-values allow for the number of pairs: by Holm's method, Benjamini and Hochberg's, or not at all.
    baseline : model name, optional
        Compare each model with this one only. By default all pairs are compared, in the order given.
    alternative : {"two-sided", "better", "worse"}, default "two-sided"
        What is claimed of the first model of each pair, in the metric's own direction.
    margin : float, default 0
        With ``alternative="better"``, tests non-inferiority: that the first model is not worse by this much.
    threshold : float, Cutpoint or dict, default 0.5
        For a metric of the 2x2 table that has no ``@``: one for all models, or a dict by model.
    {average}
    {classes}
    {resampling}
    {data}
    {pos_label}
    direction : {"higher", "lower"} or dict, default "higher"
        Which scores point to the positive class: the same for all models, or a dict by model.
    {sample_weight}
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
    wanted = read_metric(metric)
    scores = name_models(y_score, data)
    names = list(scores)
    question = _read_question(alternative, margin, wanted)
    pairs = _pairs(names, baseline)
    thresholds = for_each_model(threshold, names, "threshold", 0.5)
    directions = for_each_model(direction, names, "direction", "higher")
    arguments = {f"y_score[{name!r}]": (scores[name], way) for name, way in zip(names, directions)}

    if is_matrix_call(y_true, scores[names[0]], data, average, classes):
        read = partial(
            read_labelled,
            y_true,
            vector_kind="multiclass",
            classes=classes,
            cluster=cluster,
            data=data,
            pos_label=pos_label,
            sample_weight=sample_weight,
            nan_policy=nan_policy,
        )
        matrices = [
            read(matrix, name=argument, direction=way, threshold=cutoffs)
            for (argument, (matrix, way)), cutoffs in zip(arguments.items(), thresholds)
        ]
        verdict = _judge_matrices(matrices, wanted, average, method, plan, on_undefined)
    else:
        thresholds = list(map(read_threshold, thresholds))
        models = read_models(y_true, arguments, data, pos_label, sample_weight, nan_policy, cluster=cluster)
        if wanted.uses_call_threshold:
            for argument, model, model_threshold in zip(arguments, models, thresholds):
                warn_if_predicted_labels(model, model_threshold, pos_label, argument)
        verdict = _judge_vectors(models, wanted, thresholds, method, plan, on_undefined)
    contest, estimates, chosen_method, n_omitted = verdict

    # McNemar's exact test knows no margin, so Tango's score test stands in for it.
    test_name = "tango" if chosen_method == "mcnemar" and question.margin else chosen_method
    test_pairs = partial(
        _test_pairs, contest, names, question=question, adjust=adjust, method=test_name, n_omitted=n_omitted
    )
    differences = test_pairs(pairs)
    _warn_of_degenerate_intervals(names, estimates, differences)
    return Comparison(
        metric=wanted.key,
        method=test_name,
        confidence_level=plan.level,
        alternative=alternative,
        margin=question.margin,
        adjust=adjust,
        n_omitted=n_omitted,
        omnibus=_omnibus(contest),
        _leaderboard=_best_first(names, estimates, wanted),
        _pairs=differences,
        _reversed_pairs=test_pairs([(second, first) for first, second in pairs]),
    )


class _Verdict(NamedTuple):
    contest: paired.Contest
    estimates: list[Estimate]
    """Each model's, by the user's rule where the metric is undefined."""
    method: str
    n_omitted: int


def _judge_vectors(
    models: list[Columns],
    metric: Metric,
    thresholds: list[float],
    method: str | None,
    plan: Plan,
    on_undefined: OnUndefined,
) -> _Verdict:
    method = choose_method(method, metric, models[0], paired=True)
    contest = _hold_contest(models, metric, thresholds, method, plan)
    estimates = [
        settled(estimate, metric, model, threshold, on_undefined)
        for estimate, model, threshold in zip(contest.estimates, models, thresholds)
    ]
    return _Verdict(contest, estimates, method, models[0].n_omitted)


def _judge_matrices(
    models: list[Labelled],
    metric: Metric,
    average: Average | None,
    method: str | None,
    plan: Plan,
    on_undefined: OnUndefined,
) -> _Verdict:
    models = on_common_cells(models)
    averages = [Averaged(model, {metric.key: metric}, average, on_undefined) for model in models]
    method = choose_resampling(method)
    replicates = replicate_averages(averages, plan, bca=method == "bca")
    contest = paired.of_replicates([of_model[metric.key] for of_model in replicates], plan.level)
    return _Verdict(contest, contest.estimates, method, models[0].rows.n_omitted)


def _hold_contest(
    models: list[Columns], metric: Metric, thresholds: list[float], method: str, plan: Plan
) -> paired.Contest:
    if method == "delong":
        return paired.by_delong(models, plan.level)
    if method == "mcnemar":
        assert isinstance(metric, Proportion)
        return paired.by_mcnemar(models, metric, thresholds, plan.level)
    return paired.by_bootstrap(models, metric, thresholds, plan, bca=method == "bca")


def _test_pairs(
    contest: paired.Contest,
    names: list[ModelName],
    pairs: list[tuple[int, int]],
    *,
    question: Question,
    adjust: Adjustment | None,
    method: str,
    n_omitted: int,
) -> tuple[NamedDifference, ...]:
    """One family of tests, whose p-values are adjusted together."""
    contrasts = [contest.contrast(first, second, question) for first, second in pairs]
    adjusted_p_values = adjusted([outcome.p_value for _, outcome in contrasts], adjust)
    return tuple(
        (names[first], names[second], difference_of(estimate, outcome, p_adjusted, method, n_omitted))
        for (first, second), (estimate, outcome), p_adjusted in zip(pairs, contrasts, adjusted_p_values)
    )


def _best_first(
    names: list[ModelName], estimates: list[Estimate], metric: Metric
) -> tuple[tuple[ModelName, Estimate], ...]:
    """NumPy's sort, unlike Python's, puts NaN last."""
    order = np.argsort([-metric.sign * estimate.value for estimate in estimates], kind="stable")
    return tuple((names[index], estimates[index]) for index in order)


def _omnibus(contest: paired.Contest) -> Omnibus | None:
    joint = contest.joint
    return None if joint is None else Omnibus(statistic=joint.statistic, df=joint.df, p_value=joint.p_value)


def _warn_of_degenerate_intervals(
    names: list[ModelName], estimates: list[Estimate], differences: tuple[NamedDifference, ...]
) -> None:
    for name, estimate in zip(names, estimates):
        warn_if_degenerate(repr(name), estimate.low, estimate.high)
    for first, second, difference in differences:
        warn_if_degenerate(f"{first!r} minus {second!r}", difference.low, difference.high)


def _read_question(alternative: Alternative, margin: float, metric: Metric) -> Question:
    check_choice("alternative", alternative, ("two-sided", "better", "worse"))
    lowest, highest = metric.bounds
    span = highest - lowest
    if not 0 <= read_number(margin, "margin") < span:
        raise InputError(f"margin is {margin!r}; pass a difference in {metric.name} from 0 to below {span:g}.")
    if margin and alternative != "better":
        raise InputError("margin tests non-inferiority, which is one-sided; pass alternative='better' with it.")
    return Question(alternative, float(margin), metric.sign)


def _pairs(names: list[ModelName], baseline: ModelName | None) -> list[tuple[int, int]]:
    """In the order given, never the leaderboard's: a one-sided test must not be chosen by its result."""
    if baseline is None:
        return list(combinations(range(len(names)), 2))
    if baseline not in names:
        raise InputError(f"baseline is {baseline!r}; name one of the models {listing(names)}.")
    return [(index, names.index(baseline)) for index, name in enumerate(names) if name != baseline]
