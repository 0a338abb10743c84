"""`compare_groups`: differences between independent groups of rows."""

from typing import Any, NamedTuple

import numpy as np

from fastmetrics.api.comparisons import read_pairs, read_question
from fastmetrics.api.contests import Request
from fastmetrics.data.groups import group_codes
from fastmetrics.data.images import cluster_or_images
from fastmetrics.data.keys import read_grouped
from fastmetrics.data.nesting import outer_of_each
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, SmallSampleWarning, check_choice, check_on_undefined, listing, warn
from fastmetrics.inference.bootstrap import read_plan
from fastmetrics.inference.design import Clusters, Slices, design_of
from fastmetrics.inference.effective import hits_and_judged
from fastmetrics.inference.estimates import Estimate, Estimates, Outcome, adjusted, unstacked
from fastmetrics.inference.estimation import estimate_groups
from fastmetrics.inference.independent import Logits, Proportions, TwoSidedErrors, can_be_tested
from fastmetrics.inference.methods import FAMILIES, choose_method, is_robust
from fastmetrics.inference.shortfalls import FEWEST_TO_TEST, warn_if_counts
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.cell_metric import Proportion
from fastmetrics.metrics.metric import Metric, needing_threshold
from fastmetrics.metrics.spelling import MetricLike, read_metric
from fastmetrics.results.comparisons import Comparison, NamedDifference, is_named
from fastmetrics.results.differences import Omnibus, difference_of
from fastmetrics.results.group_tables import figures_of, key_columns_of, refuse_undefined
from fastmetrics.samples.grouped import NumberedGroups
from fastmetrics.typing import (
    Adjustment,
    Alternative,
    Column,
    Direction,
    GroupComparisonMethod,
    Label,
    ModelName,
    NanPolicy,
    OnUndefined,
    Seed,
    Table,
    Threshold,
)

MOST_GROUPS_IN_ALL_PAIRS = 200
METHODS = (None, *FAMILIES, "delong", "delong_t", "bootstrap", "bca")


@with_shared_parameters
def compare_groups(
    y_true: Column,
    y_score: Column,
    groups: Column | Table,
    metric: MetricLike = "roc_auc",
    *,
    baseline: ModelName | None = None,
    method: GroupComparisonMethod | None = None,
    adjust: Adjustment | None = "holm",
    alternative: Alternative = "two-sided",
    margin: float = 0.0,
    threshold: Threshold | None = None,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = None,
    progress: bool | None = None,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> Comparison:
    """Test whether one model does equally well in independent groups, such as hospitals or age bands.

    A group with fewer than five rows of a class (for a proportion, in its denominator), or with no variance to go on,
    has NaN for its tests and stays out of the omnibus test and the adjustment. A cluster must lie within one group.

    Parameters
    ----------
    {rows}
    groups : array-like, column name, list, dict or table
        One key or several, as for `by_group`. With several a group is named by a tuple. If their types differ, the
        result's tables show them as text; `baseline` and `Comparison.pair` take either.
    metric : str, default "roc_auc"
        Any metric.
    baseline : key or tuple of keys, optional
        Compare each group with this one only. By default all pairs are compared, of at most 200 groups.
    method : {"robust", "classic", "delong", "delong_t", "bootstrap", "bca"}, default "robust"
        "robust" tests AUCs on the logit scale and proportions by Miettinen and Nurminen's score, and for other metrics
        combines the groups' own intervals. "delong" is the unpaired test of R's pROC. "delong_t" is the same with
        degrees of freedom from the classes. "classic" starts from the intervals that R gives each group.
    adjust : {"holm", "bh"} or None, default "holm"
        How the p-values allow for the number of pairs.
    alternative : {"two-sided", "better", "worse"}, default "two-sided"
        What is claimed of the first group of each pair, in the metric's own direction.
    margin : float, default 0
        With ``alternative="better"``, tests non-inferiority: that the first group is not worse by this much.
    {threshold}
    {resampling}
    {usual}

    Returns
    -------
    Comparison
        Its `models` are the groups, best first, and its `omnibus` tests that all are equal.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> y, site = [1, 1, 1, 0, 0, 0] * 20, ["north"] * 60 + ["south"] * 60
    >>> score = [9, 7, 3, 6, 2, 1] * 10 + [9, 4, 3, 6, 5, 1] * 10
    >>> gap = fm.compare_groups(y, score, site).pair("north", "south")
    >>> round(gap.difference, 2), gap.p_value < 0.05
    (0.33, True)
    """
    check_on_undefined(on_undefined)
    check_choice("For groups, method", method, METHODS)
    check_choice("adjust", adjust, ("holm", "bh", None))
    plan = read_plan(confidence_level, n_resamples, stratified, rng, progress)
    wanted = read_metric(metric)
    if method in ("delong", "delong_t") and not wanted.is_auc:
        raise InputError(f"method {method!r} compares AUCs; for {wanted.key} use 'robust', 'bootstrap' or 'bca'.")
    question = read_question(alternative, margin, wanted)
    units = cluster_or_images(cluster, y_true, data)
    columns = read_grouped(
        y_true,
        y_score,
        groups,
        data,
        pos_label,
        direction,
        sample_weight,
        nan_policy,
        units,
        frequency,
        from_logits=from_logits,
    )
    metrics = {wanted.key: wanted}
    cutoff = threshold_for(columns, threshold, needing_threshold(metrics))
    assert columns.groups is not None
    codes, keys = group_codes(columns.groups)
    names, pairs = _names_and_pairs(keys, baseline)
    sample = NumberedGroups(columns, codes, len(keys), cutoff)
    _refuse_shared_clusters(sample, are_images=cluster is None)

    if method == "classic" and choose_method(method, wanted, columns) == "delong":
        method = "delong"
    figures = figures_of(sample, metrics)
    if on_undefined == "raise":
        refuse_undefined(figures, key_columns_of(keys))
    found = estimate_groups(sample, metrics, "robust" if method == "delong_t" else method, plan)[wanted.key]
    estimate = found.estimate.where(~figures.undefined[wanted.key])._replace(value=figures.columns[wanted.key])
    judged = _judge(sample, wanted, found._replace(estimate=estimate), method, plan.level)
    warn_if_counts(columns)
    _warn_of_untested(names, judged.is_tested)
    return _comparison(judged, estimate, Request(wanted, names, pairs, question, adjust, plan.level), columns.n_omitted)


def _names_and_pairs(keys: Any, baseline: ModelName | None) -> tuple[list[ModelName], list[tuple[int, int]]]:
    size = len(keys)
    if size < 2:
        raise InputError("groups holds a single group; pass two or more, or use fm.interval for one.")
    if baseline is None and size > MOST_GROUPS_IN_ALL_PAIRS:
        raise InputError(
            f"{size:,} groups make {size * (size - 1) // 2:,} pairs; all pairs are compared for at most "
            f"{MOST_GROUPS_IN_ALL_PAIRS} groups. Pass baseline= to compare each with one, or use fm.by_group."
        )
    by_key = [column.to_pylist() for column in key_columns_of(keys).values()]
    names: list[Any] = by_key[0] if len(by_key) == 1 else list(zip(*by_key))
    shown = names
    if len({type(values[0]) for values in by_key}) > 1:  # a column of a table holds one type
        shown = [tuple(map(str, name)) for name in names]
    if baseline is None:
        return shown, read_pairs(shown, None)
    for name, as_shown in zip(names, shown):
        if is_named(name, baseline) or is_named(as_shown, baseline):
            return shown, read_pairs(shown, as_shown)
    raise InputError(f"baseline is {baseline!r}; name one of the groups {listing(names)}.")


def _refuse_shared_clusters(sample: NumberedGroups, are_images: bool) -> None:
    if sample.columns.clusters is None:
        return
    codes, keys = group_codes(sample.columns.clusters)
    _, n_shared = outer_of_each(codes, len(keys), sample.codes)
    if n_shared and are_images:
        raise InputError(
            f"{n_shared:,} of {len(keys):,} images have cells in more than one group, so the groups are not "
            "independent. Pass one group for each image, or use fm.by_group for each group's own interval."
        )
    if n_shared:
        raise InputError(
            f"{n_shared:,} of {len(keys):,} clusters have rows in more than one group, so the groups are not "
            "independent. Keep each cluster in one group. If the groups reuse each other's ids, make those distinct."
        )


class _Judged(NamedTuple):
    method: str
    groups: Logits | Proportions | TwoSidedErrors
    is_tested: Array


def _judge(sample: NumberedGroups, metric: Metric, found: Estimates, method: str | None, level: float) -> _Judged:
    own_method = found.methods[0]
    if own_method in ("wilson", "effective_wilson"):
        assert isinstance(metric, Proportion)
        return _judge_proportions(sample, metric, found)
    design = design_of(sample.columns, sample.columns.labels, Slices(sample.codes, sample.size))
    is_tested = can_be_tested(found, design.people)
    estimate = found.estimate.where(is_tested)
    value, error = estimate.value, estimate.standard_error
    if method in ("delong", "delong_t"):
        df = design.all_units - 1.0 if method == "delong" else found.df
        return _Judged(method, TwoSidedErrors(value, error, error, df), is_tested)
    if metric.is_auc and is_robust(method):
        return _Judged("logit", Logits.of_aucs(estimate, found.df, metric), is_tested)
    return _Judged(f"{own_method}_mover", TwoSidedErrors.recovered_from(estimate, found.df, level), is_tested)


def _judge_proportions(sample: NumberedGroups, metric: Proportion, found: Estimates) -> _Judged:
    _, in_denominator = hits_and_judged(sample.columns, metric, sample.threshold)
    design = design_of(sample.columns, in_denominator, Slices(sample.codes, sample.size))
    is_tested = (design.people[:, 0] >= FEWEST_TO_TEST) & (design.units[:, 0] >= 2) & ~np.isnan(found.estimate.low)
    value, _, _, error = found.estimate.where(is_tested)
    units = design.effective_units[:, 0]
    with np.errstate(invalid="ignore", divide="ignore"):
        rows = np.where(error > 0, value * (1 - value) / error**2, units)
    df = np.minimum(found.df, np.maximum(units - 1, 1)) if isinstance(design, Clusters) else found.df
    return _Judged("miettinen_nurminen", Proportions(value, np.where(is_tested, rows, np.nan), df), is_tested)


def _warn_of_untested(names: list[ModelName], is_tested: Array) -> None:
    untested = [names[index] for index in np.flatnonzero(~is_tested)]
    if untested:
        warn(
            f"{len(untested):,} of {len(names):,} groups cannot be tested, so their p is NaN: {listing(untested)}. "
            f"They have fewer than {FEWEST_TO_TEST} rows of a class, or show no variance. Merge them with others.",
            SmallSampleWarning,
        )


def _comparison(judged: _Judged, estimate: Estimate, request: Request, n_omitted: int) -> Comparison:
    omnibus = Omnibus(np.nan, None, np.nan, judged.method)
    if np.count_nonzero(judged.is_tested) >= 2:
        joint = judged.groups.omnibus(judged.is_tested)
        omnibus = Omnibus(joint.statistic, joint.df, joint.p_value, judged.method)
    best_first = np.argsort(-request.metric.merit(estimate.value), kind="stable").tolist()
    by_group = unstacked(estimate)
    first, second = np.transpose(request.pairs)
    return Comparison(
        metric=request.metric.key,
        method=judged.method,
        confidence_level=request.level,
        alternative=request.question.alternative,
        margin=request.question.margin,
        adjust=request.adjust,
        n_omitted=n_omitted,
        omnibus=omnibus,
        _leaderboard=tuple((request.names[group], by_group[group]) for group in best_first),
        _pairs=_differences(judged, estimate, first, second, request, n_omitted),
        _reversed_pairs=_differences(judged, estimate, second, first, request, n_omitted),
    )


def _differences(
    judged: _Judged, estimate: Estimate, first: Array, second: Array, request: Request, n_omitted: int
) -> tuple[NamedDifference, ...]:
    groups, question, ideal = judged.groups, request.question, request.metric.ideal
    low, high, outcome = groups.contrast(first, second, question, request.level)
    if ideal is not None and question.alternative != "two-sided":  # "better" then means nearer
        assert isinstance(groups, TwoSidedErrors)
        _, _, outcome = groups.distance_from(ideal).contrast(first, second, question, request.level)
    is_tested = judged.is_tested[first] & judged.is_tested[second]
    with np.errstate(invalid="ignore"):
        difference = estimate.value[first] - estimate.value[second]
    error = np.hypot(estimate.standard_error[first], estimate.standard_error[second])
    gaps = Estimate(difference, low, high, error).where(is_tested)._replace(value=difference)
    df = np.where(is_tested & np.isfinite(outcome.df), outcome.df, None)
    tests = Outcome(outcome.statistic, outcome.p_value, df).where(is_tested)
    figures = zip(first, second, unstacked(gaps), unstacked(tests), adjusted(tests.p_value, request.adjust))
    return tuple(
        (request.names[one], request.names[other], difference_of(gap, test, p_adjusted, judged.method, n_omitted))
        for one, other, gap, test, p_adjusted in figures
    )
