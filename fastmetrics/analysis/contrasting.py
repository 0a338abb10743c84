"""`contrast`: the differences between models on the same rows, or between the groups of one model."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics.analysis.curves import Curves, Scope
from fastmetrics.analysis.estimating import asked_method, estimates_of, method_of
from fastmetrics.analysis.independent import between_groups
from fastmetrics.analysis.measuring import scope_of
from fastmetrics.analysis.requests import Findings, Pair, Request, Test, read_pairs
from fastmetrics.data.reading import Data
from fastmetrics.errors import SmallSampleWarning, warn
from fastmetrics.inference.estimates import Estimate, Question, unstacked
from fastmetrics.inference.methods import RESAMPLING, is_robust
from fastmetrics.inference.paired import Contest, Contrast, by_delong, by_discordance
from fastmetrics.inference.plans import Plan, check_tests
from fastmetrics.inference.shortfalls import FEWEST_TO_TEST, Finding
from fastmetrics.metrics.cell_metric import Proportion
from fastmetrics.metrics.metric import Metric
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.differences import warn_of_no_variance
from fastmetrics.results.group_tables import key_columns_of, refuse_taken_names
from fastmetrics.results.intervals import degeneracy_of
from fastmetrics.typing import ModelName

if TYPE_CHECKING:
    import pyarrow as pa

RESULT_COLUMNS = frozenset(
    {"model", "estimate", "low", "high", "first", "second", "pair", "difference", "standard_error", "statistic", "df"}
    | {"p", "p_value", "p_adjusted", "method", "only_first", "only_second"}
)


def contrast(data: Data, request: Request, plan: Plan) -> Comparison:
    scope = scope_of(data, {request.metric.key: request.metric}, for_inference=True)
    if len(data.models) > 1:
        found = _between_models(scope, request, plan)
    else:
        assert isinstance(scope, Curves)
        found = between_groups(scope, request, plan)
    return request.answered(found, plan.level, data.rows.n_omitted)


def _between_models(scope: Scope, request: Request, plan: Plan) -> Findings:
    metric = request.metric
    names = list(scope.data.models)
    pairs = read_pairs(names, request.baseline)
    slices = _keys_of_slices(scope.data)
    method = method_of(scope, metric, plan, paired=True)
    check_tests(len(pairs), scope.data.slices.size, are_resampled=method in RESAMPLING)
    contest = _hold_contest(scope, metric, method, plan)
    # McNemar's exact test knows no margin, so Tango's score test stands in for it.
    name = "tango" if method == "mcnemar" and request.question.margin else contest.method

    robust = is_robust(asked_method(scope, metric, plan, paired=True))
    if isinstance(scope, Curves):
        estimates = [scope.settled(each, metric.key, model) for model, each in enumerate(contest.estimates)]
        contest = contest._replace(estimates=estimates)
        findings = (Finding(metric, contest.method, each.value.item()) for each in estimates)
        scope.warn_of_doubts(findings if robust else (), paired=True)

    contrasts = [_contrast(contest, pair, request.question, scope, robust) for pair in pairs]
    reversed_pairs = [(second, first) for first, second in pairs]
    reversed_contrasts = [_contrast(contest, pair, request.question, scope, robust) for pair in reversed_pairs]
    if slices is None:
        _warn_of_gaps(contest, contrasts, names, pairs)
    else:
        _warn_of_untested_slices(contrasts)
    joint = contest.joint
    if joint is not None and any(np.any(each.lacks_variance) for each in contrasts):
        joint = joint._replace(statistic=np.nan, p_value=np.nan)
    return Findings(
        method=name,
        names=names,
        estimates=Estimate(*np.stack(contest.estimates, axis=-1)),
        tests=_by_slice(contrasts, pairs),
        reversed_tests=_by_slice(reversed_contrasts, reversed_pairs),
        joint=joint,
        n_groups=contest.n_groups,
        slices=slices,
    )


def _keys_of_slices(data: Data) -> "pa.Table | None":
    if data.slices.codes is None:
        return None
    import pyarrow as pa

    key_columns = key_columns_of(data.slices.keys)
    refuse_taken_names(key_columns, RESULT_COLUMNS)
    return pa.table(key_columns)


def _hold_contest(scope: Scope, metric: Metric, method: str, plan: Plan) -> Contest:
    if method in RESAMPLING:
        return _by_resampling(scope, metric, method, plan)
    assert isinstance(scope, Curves)
    if metric.is_auc:
        return by_delong(scope.models, scope.design, metric, method, plan.level)
    assert isinstance(metric, Proportion)
    return by_discordance(scope.models, scope.slices, metric, scope.thresholds, method, plan.level)


def _by_resampling(scope: Scope, metric: Metric, method: str, plan: Plan) -> Contest:
    """The differences come from resamples that the models share. Each model has the interval that it has alone."""
    (draws,) = scope.resample(scope.metrics, plan).values()
    models = range(len(scope.data.models))
    if isinstance(scope, Curves):
        found = [estimates_of(scope, model, plan._replace(warns=False))[metric.key] for model in models]
    else:  # the resamples of an average are the same for a model alone
        found = [draws.estimates(model, method, plan.level) for model in models]
    of_pair = functools.partial(draws.contrast, method=method, level=plan.level)
    return Contest(draws.name_of(method), [each.estimate for each in found], of_pair, n_groups=draws.n_groups)


def _contrast(contest: Contest, pair: Pair, question: Question, scope: Scope, robust: bool) -> Contrast:
    """With NaN for a test that has nothing to go on."""
    estimate, outcome, lacks_variance, discordance = contest.contrast(*pair, question)
    first, second = (contest.estimates[model] for model in pair)
    is_too_small: Any = np.False_
    if isinstance(scope, Curves) and scope.is_sliced:
        with np.errstate(invalid="ignore"):  # a slice that is too small for an interval may still have a value
            of_values = first.value - second.value
        estimate = estimate._replace(value=np.where(np.isnan(estimate.value), of_values, estimate.value))
        if contest.method not in ("mcnemar", "effective_tango"):  # which count discordant rows, however few
            is_too_small = scope.design.people.min(axis=1) < FEWEST_TO_TEST
    if np.any(lacks_variance):
        # Models that vary, and always together, are identical. Those that never vary may both be perfect by chance.
        vary_together = first.standard_error > 0
        are_copies = not question.margin and scope.have_equal_scores(*pair)
        are_identical = (estimate.value == 0) & (vary_together | are_copies)
        lacks_variance = lacks_variance & ~are_identical & ~is_too_small
    has_no_test = np.asarray(lacks_variance | is_too_small)
    has_no_interval = has_no_test & robust
    estimate = estimate.where(~has_no_interval)._replace(value=estimate.value)
    return Contrast(estimate, outcome.where(~has_no_test), lacks_variance, discordance)


def _by_slice(contrasts: Sequence[Contrast], pairs: Sequence[Pair]) -> list[Test]:
    by_pair = [
        [Test(pair, *figures) for figures in zip(unstacked(each.estimate), unstacked(each.outcome), _discordant(each))]
        for pair, each in zip(pairs, contrasts)
    ]
    return [test for of_slice in zip(*by_pair) for test in of_slice]


def _discordant(contrast: Contrast) -> Sequence[tuple[int, int] | None]:
    if contrast.discordance is None:
        return [None] * len(contrast.estimate.value)
    return list(zip(map(int, contrast.discordance.first), map(int, contrast.discordance.second)))


def _warn_of_gaps(contest: Contest, contrasts: Sequence[Contrast], models: list[ModelName], pairs: list[Pair]) -> None:
    names = [f"{models[first]!r} minus {models[second]!r}" for first, second in pairs]
    untested = [name for name, contrast in zip(names, contrasts) if np.any(contrast.lacks_variance)]
    if untested:
        warn_of_no_variance(untested)
        return
    estimates = [*contest.estimates, *(contrast.estimate for contrast in contrasts)]
    for name, estimate in zip([*map(repr, models), *names], estimates):
        if message := degeneracy_of(name, estimate.low.item(), estimate.high.item()):
            warn(message)
            return


def _warn_of_untested_slices(contrasts: Sequence[Contrast]) -> None:
    is_untested = np.isnan([each.outcome.p_value for each in contrasts]).any(axis=0)
    if is_untested.any():
        warn(
            f"{np.count_nonzero(is_untested):,} of {is_untested.size:,} slices cannot be tested, so their p is NaN: "
            f"they have fewer than {FEWEST_TO_TEST} rows of a class, or show no variance. Merge them with others.",
            SmallSampleWarning,
        )
