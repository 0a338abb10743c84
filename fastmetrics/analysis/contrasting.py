"""`contrast`: the differences between models on the same rows, or between the groups of one model."""

import functools
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress, cycle, repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics.analysis.curves import Curves, Scope
from fastmetrics.analysis.estimating import Approach, approach_of, asked_method, estimates_of, method_of
from fastmetrics.analysis.independent import between_groups
from fastmetrics.analysis.measuring import scope_of
from fastmetrics.analysis.requests import Findings, Pair, Request, Test, read_pairs
from fastmetrics.analysis.slicing import in_each_part, in_each_slice
from fastmetrics.data.groups import key_columns_of
from fastmetrics.data.reading import Data
from fastmetrics.errors import SmallSampleWarning, mention, warn
from fastmetrics.inference.estimates import NO_ESTIMATE, NO_OUTCOME, Estimate, Question, TooFewUnits, unstacked
from fastmetrics.inference.methods import INFLUENCE, choose_for_average, is_robust
from fastmetrics.inference.paired import Contest, Contrast, by_discordance
from fastmetrics.inference.plans import Plan, check_tests
from fastmetrics.inference.shortfalls import FEWEST_TO_TEST, Finding
from fastmetrics.metrics.cell_metric import Proportion
from fastmetrics.metrics.metric import Metric
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.differences import warn_of_no_variance
from fastmetrics.results.group_tables import refuse_taken_names
from fastmetrics.results.intervals import degeneracy_of
from fastmetrics.typing import Array, ModelName

if TYPE_CHECKING:
    import pyarrow as pa

RESULT_COLUMNS = frozenset(
    {"model", "estimate", "low", "high", "first", "second", "pair", "difference", "standard_error", "statistic", "df"}
    | {"p", "p_value", "p_adjusted", "method", "only_first", "only_second"}
)


def contrast(data: Data, request: Request, plan: Plan) -> Comparison:
    metrics = {request.metric.key: request.metric}
    if len(data.models) == 1:
        scope = scope_of(data, metrics, for_inference=True)
        assert isinstance(scope, Curves)
        result = request.answered(between_groups(scope, request, plan), plan.level, data.rows.n_omitted)
        return replace(result, _of_groups=True)

    n_pairs = len(read_pairs(list(data.models), request.baseline))
    slices = _keys_of_slices(data)
    check_tests(n_pairs, data.slices.size, are_resampled=data.is_averaged)
    found = _joined(in_each_part(data, metrics, plan, functools.partial(_of_slices, request)))
    if slices is not None and not data.is_averaged:
        _warn_of_untested_slices(found.tests, n_pairs)
    found = found._replace(method=found.method or choose_for_average(plan.method), slices=slices)
    return request.answered(found, plan.level, data.rows.n_omitted)


def _of_slices(request: Request, data: Data, plan: Plan) -> Findings:
    if data.is_averaged and data.slices.are_named:
        return _slice_by_slice(data, request, plan)
    return _between_models(scope_of(data, {request.metric.key: request.metric}, for_inference=True), request, plan)


def _joined(found: Sequence[Findings]) -> Findings:
    """The slices of each in turn."""
    if len(found) == 1:
        return found[0]
    n_groups = [each.n_groups for each in found if each.n_groups is not None]
    return Findings(
        method=", ".join(sorted({name for each in found for name in each.method.split(", ")} - {""})),
        names=found[0].names,
        estimates=Estimate(*np.concatenate([each.estimates for each in found], axis=1)),
        tests=[test for each in found for test in each.tests],
        reversed_tests=[test for each in found for test in each.reversed_tests],
        joint=None,
        n_groups=sum(n_groups) if n_groups else None,
    )


def _between_models(scope: Scope, request: Request, plan: Plan) -> Findings:
    metric = request.metric
    names = list(scope.data.models)
    pairs = read_pairs(names, request.baseline)
    approach = approach_of(scope, metric.key, plan, paired=True)
    method = approach.method
    n_resampled = int(np.broadcast_to(approach.is_resampled, scope.data.slices.size).sum())
    check_tests(len(pairs), n_resampled, are_resampled=True)
    contest = _hold_contest(scope, metric, approach, plan)
    # McNemar's exact test knows no margin, so Tango's score test stands in for it.
    name = "tango" if method == "mcnemar" and request.question.margin else contest.method

    robust = is_robust(asked_method(scope, metric, plan, paired=True))
    if isinstance(scope, Curves):
        estimates = [scope.settled(each, metric.key, model) for model, each in enumerate(contest.estimates)]
        contest = contest._replace(estimates=estimates)
        findings = (Finding(metric, contest.method, each.value.item()) for each in estimates)
        scope.warn_of_doubts(findings if robust else (), paired=True)

    first, second = np.transpose(pairs)
    contrasts = _contrast(contest, first, second, request.question, scope, robust)
    if not scope.data.slices.are_named:
        _warn_of_gaps(contest, contrasts, names, pairs)
    joint = contest.joint
    if joint is not None and np.any(contrasts.lacks_variance):
        joint = joint._replace(statistic=np.nan, p_value=np.nan)
    return Findings(
        method=name,
        names=names,
        estimates=Estimate(*np.stack(contest.estimates, axis=-1)),
        tests=_by_slice(contrasts, first, second),
        reversed_tests=_by_slice(_contrast(contest, second, first, request.question, scope, robust), second, first),
        joint=joint,
        n_groups=contest.n_groups,
    )


def _slice_by_slice(data: Data, request: Request, plan: Plan) -> Findings:
    """Of an average. A slice with too few units keeps its values, and has no tests."""
    names, key = list(data.models), request.metric.key
    pairs = read_pairs(names, request.baseline)

    def untested(scope: Scope) -> Findings:
        values = np.array([[scope.values(model)[key] for model in range(len(names))]])
        tests, reversed_tests = (
            [Test(pair, NO_ESTIMATE._replace(value=np.subtract(*values[0, pair]).item()), NO_OUTCOME) for pair in some]
            for some in (pairs, [(second, first) for first, second in pairs])
        )
        return Findings("", names, Estimate(values, *np.full((3, *values.shape), np.nan)), tests, reversed_tests, None)

    def of_slice(scope: Scope) -> Findings:
        if scope.data.rows.n_people >= FEWEST_TO_TEST:
            with suppress(TooFewUnits):
                return _between_models(scope, request, plan._replace(progress=False, warns=False))
        warn(
            "There are too few rows, groups or clusters for a test, so p is NaN. Merge such slices.", SmallSampleWarning
        )
        return untested(scope)

    found = in_each_slice(data, {key: request.metric}, of_slice, for_inference=True, progress=plan.progress)
    joined = _joined(found)
    return joined._replace(joint=None, n_groups=(joined.n_groups or 0) if data.is_per else None)


def _keys_of_slices(data: Data) -> "pa.Table | None":
    if not data.slices.are_named:
        return None
    import pyarrow as pa

    key_columns = key_columns_of(data.slices.keys)
    refuse_taken_names(key_columns, RESULT_COLUMNS)
    return pa.table(key_columns)


def _hold_contest(scope: Scope, metric: Metric, approach: Approach, plan: Plan) -> Contest:
    method, derivation, is_resampled = approach
    if derivation is None and not is_resampled.any():
        assert isinstance(scope, Curves) and isinstance(metric, Proportion)
        return by_discordance(scope.models, scope.slices, metric, scope.thresholds, method, plan.level)
    if derivation is None:
        return _by_resampling(scope, metric, approach, plan)

    derived = functools.partial(derivation.contrast, method=method, level=plan.level)
    if not is_resampled.any():
        has_joint_test = derivation.is_delong and not scope.data.slices.are_named
        joint = derivation.joint_test(method) if has_joint_test else None
        return Contest(method, _own_estimates(scope, metric, approach, plan), derived, joint, derivation.n_groups)
    small = _by_resampling(scope, metric, approach, plan)
    return small._replace(
        method=f"{method}, {small.method}",
        contrast=lambda *pairs: derived(*pairs).replaced(is_resampled, small.contrast(*pairs)),
    )


def _by_resampling(scope: Scope, metric: Metric, approach: Approach, plan: Plan) -> Contest:
    """The differences come from resamples that the models share."""
    method = approach.resampling
    if isinstance(scope, Curves):
        (draws,) = scope.resample(scope.metrics, plan, chosen=approach.is_resampled).values()
        estimates = _own_estimates(scope, metric, approach, plan)
    else:  # the resamples of an average are the same for a model alone
        (draws,) = scope.resample(scope.metrics, plan).values()
        estimates = [draws.estimates(model, method, plan.level).estimate for model in range(len(scope.data.models))]
    of_pairs = functools.partial(draws.contrast, method=method, level=plan.level)
    return Contest(draws.name_of(method), estimates, of_pairs, n_groups=draws.n_groups)


def _own_estimates(scope: Scope, metric: Metric, approach: Approach, plan: Plan) -> list[Estimate]:
    """Each model has the interval that it has alone."""
    models = range(len(scope.data.models))
    if approach.method == "delong_t":
        approach = approach._replace(method="logit")
    elif (method := method_of(scope, metric, plan)) not in (approach.method, INFLUENCE):
        approach = Approach(method)
    quiet = plan._replace(warns=False)
    return [estimates_of(scope, model, quiet, {metric.key: approach})[metric.key].estimate for model in models]


def _contrast(
    contest: Contest, first: Array, second: Array, question: Question, scope: Scope, robust: bool
) -> Contrast:
    """With NaN for a test that has nothing to go on."""
    estimate, outcome, lacks_variance, discordance = contest.contrast(first, second, question)
    own = Estimate(*np.stack(contest.estimates, axis=1))
    is_too_small: Any = np.False_
    if isinstance(scope, Curves) and scope.is_sliced:
        with np.errstate(invalid="ignore"):  # a slice that is too small for an interval may still have a value
            of_values = own.value[first] - own.value[second]
        estimate = estimate._replace(value=np.where(np.isnan(estimate.value), of_values, estimate.value))
        if contest.method not in ("mcnemar", "effective_tango"):  # which count discordant rows, however few
            is_too_small = scope.design.people.min(axis=1) < FEWEST_TO_TEST
    if np.any(lacks_variance):
        # Models that vary, and always together, are identical. Those that never vary may both be perfect by chance.
        vary_together = own.standard_error[first] > 0
        are_copies = np.zeros_like(vary_together)
        for pair in np.flatnonzero(np.any(lacks_variance, axis=1)) if not question.margin else ():
            are_copies[pair] = scope.have_equal_scores(first[pair], second[pair])
        are_identical = (estimate.value == 0) & (vary_together | are_copies)
        lacks_variance = lacks_variance & ~are_identical & ~is_too_small
    has_no_test = np.asarray(lacks_variance | is_too_small)
    has_no_interval = has_no_test & robust
    estimate = estimate.where(~has_no_interval)._replace(value=estimate.value)
    return Contrast(estimate, outcome.where(~has_no_test), lacks_variance, discordance)


def _by_slice(contrasts: Contrast, first: Array, second: Array) -> list[Test]:
    estimates, outcomes = unstacked(contrasts.estimate), unstacked(contrasts.outcome)
    discordant: Iterable[tuple[int, int] | None] = repeat(None)
    if contrasts.discordance is not None:
        discordant = zip(*(each.T.ravel().astype(np.int64).tolist() for each in contrasts.discordance[:2]))
    return list(map(Test, cycle(zip(first.tolist(), second.tolist())), estimates, outcomes, discordant))


def _warn_of_gaps(contest: Contest, contrasts: Contrast, models: list[ModelName], pairs: list[Pair]) -> None:
    names = [
        mention("{first!r} minus {second!r}", first=models[first], second=models[second]) for first, second in pairs
    ]
    untested = list(compress(names, np.broadcast_to(contrasts.lacks_variance, (len(pairs), 1))[:, 0]))
    if untested:
        warn_of_no_variance(untested)
        return
    estimates = [*(unstacked(each)[0] for each in contest.estimates), *unstacked(contrasts.estimate)]
    for name, estimate in zip([*map(repr, models), *names], estimates):
        if message := degeneracy_of(name, estimate.low, estimate.high):
            warn(message)
            return


def _warn_of_untested_slices(tests: Sequence[Test], n_pairs: int) -> None:
    is_untested = np.isnan([test.outcome.p_value for test in tests]).reshape(-1, n_pairs).any(axis=1)
    if is_untested.any():
        warn(
            mention(
                "{untested:,} of {size:,} slices cannot be tested, so their p is NaN: they have fewer than "
                "{fewest_to_test} rows of a class, or show no variance. Merge them with others.",
                untested=np.count_nonzero(is_untested),
                size=is_untested.size,
                fewest_to_test=FEWEST_TO_TEST,
            ),
            SmallSampleWarning,
        )
