"""From what a method knows of the models to the `Comparison` that the user holds."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastmetrics.errors import SmallSampleWarning, warn
from fastmetrics.inference.estimates import Estimate, Question, adjusted, unstacked
from fastmetrics.inference.paired import Contest, Contrast
from fastmetrics.inference.rounding import DOUBLE_ROUNDING, tied_if_near
from fastmetrics.inference.shortfalls import FEWEST_TO_TEST
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.metric import Metric
from fastmetrics.results.comparisons import Comparison, NamedDifference
from fastmetrics.results.differences import Omnibus, difference_of, warn_of_no_variance
from fastmetrics.results.intervals import degeneracy_of
from fastmetrics.typing import Adjustment, ModelName

if TYPE_CHECKING:
    import pyarrow as pa

Pair = tuple[int, int]


class Request(NamedTuple):
    """What the user asks of a comparison, checked."""

    metric: Metric
    names: list[ModelName]
    pairs: list[Pair]
    question: Question
    adjust: Adjustment | None
    level: float


class Setting(NamedTuple):
    """What is known of the data on which a contest was held."""

    n_omitted: int
    is_robust: bool
    have_equal_scores: Callable[[int, int], Array | bool] = lambda first, second: True
    """By slice."""
    slices: "pa.Table | None" = None
    """Their keys."""
    is_too_small: Array | bool = False
    n_groups: int | None = None
    """The usable groups of an average over groups."""


def comparison_of(contest: Contest, request: Request, setting: Setting) -> Comparison:
    # McNemar's exact test knows no margin, so Tango's score test stands in for it.
    if contest.method == "mcnemar" and request.question.margin:
        contest = contest._replace(method="tango")
    contrasts = [_contrast(contest, pair, request.question, setting) for pair in request.pairs]
    reversed_pairs = [(second, first) for first, second in request.pairs]
    reversed_contrasts = [_contrast(contest, pair, request.question, setting) for pair in reversed_pairs]
    _warn_of_gaps(contest, contrasts, request, setting)
    return Comparison(
        metric=request.metric.key,
        method=contest.method,
        confidence_level=request.level,
        alternative=request.question.alternative,
        margin=request.question.margin,
        adjust=request.adjust,
        n_omitted=setting.n_omitted,
        omnibus=_omnibus(contest, contrasts),
        _leaderboard=_best_first(contest.estimates, request),
        _pairs=_differences(contrasts, request.pairs, contest.method, request, setting),
        _reversed_pairs=_differences(reversed_contrasts, reversed_pairs, contest.method, request, setting),
        n_groups=setting.n_groups,
        _slices=setting.slices,
    )


def _contrast(contest: Contest, pair: Pair, question: Question, setting: Setting) -> Contrast:
    """With NaN for a test that has nothing to go on."""
    estimate, outcome, lacks_variance, discordance = contest.contrast(*pair, question)
    if np.any(lacks_variance):
        # Models that vary, and always together, are identical. Those that never vary may both be perfect by chance.
        vary_together = contest.estimates[pair[0]].standard_error > 0
        are_copies = not question.margin and setting.have_equal_scores(*pair)
        are_identical = (estimate.value == 0) & (vary_together | are_copies)
        lacks_variance = lacks_variance & ~are_identical & ~np.asarray(setting.is_too_small)
    has_no_test = np.asarray(lacks_variance | setting.is_too_small)
    has_no_interval = has_no_test & setting.is_robust
    estimate = estimate.where(~has_no_interval)._replace(value=estimate.value)
    return Contrast(estimate, outcome.where(~has_no_test), lacks_variance, discordance)


def _differences(
    contrasts: Sequence[Contrast], pairs: Sequence[Pair], method: str, request: Request, setting: Setting
) -> tuple[NamedDifference, ...]:
    """By slice and then by pair: one family of tests, whose p-values are adjusted together."""
    p_values = np.stack([each.outcome.p_value for each in contrasts])
    p_adjusted = np.reshape(adjusted(p_values.ravel(), request.adjust), p_values.shape).tolist()
    by_pair = []
    for (first, second), contrast, adjusted_by_slice in zip(pairs, contrasts, p_adjusted):
        figures = zip(
            unstacked(contrast.estimate), unstacked(contrast.outcome), adjusted_by_slice, _discordant(contrast)
        )
        names = request.names[first], request.names[second]
        by_pair.append(
            [
                (*names, difference_of(estimate, outcome, p_value, method, setting.n_omitted, discordant))
                for estimate, outcome, p_value, discordant in figures
            ]
        )
    return tuple(difference for of_slice in zip(*by_pair) for difference in of_slice)


def _discordant(contrast: Contrast) -> Sequence[tuple[int, int] | None]:
    if contrast.discordance is None:
        return [None] * len(contrast.estimate.value)
    return list(zip(map(int, contrast.discordance.first), map(int, contrast.discordance.second)))


def _best_first(estimates: Sequence[Estimate], request: Request) -> tuple[tuple[ModelName, Estimate], ...]:
    """Within each slice. NumPy's sort, unlike Python's, puts NaN last."""
    values = np.stack([each.value for each in estimates], axis=1)
    merits = tied_if_near(request.metric.merit(values), DOUBLE_ROUNDING * np.abs(values))
    by_model = list(map(unstacked, estimates))
    return tuple(
        (request.names[model], by_model[model][index])
        for index, order in enumerate(np.argsort(-merits, axis=1, kind="stable").tolist())
        for model in order
    )


def _omnibus(contest: Contest, contrasts: Sequence[Contrast]) -> Omnibus | None:
    joint = contest.joint
    if joint is None:
        return None
    if any(np.any(each.lacks_variance) for each in contrasts):
        joint = joint._replace(statistic=np.nan, p_value=np.nan)
    return Omnibus(statistic=joint.statistic, df=joint.df, p_value=joint.p_value, method=contest.method)


def _warn_of_gaps(contest: Contest, contrasts: Sequence[Contrast], request: Request, setting: Setting) -> None:
    if setting.slices is not None:
        _warn_of_untested_slices(contrasts)
        return
    names = [f"{request.names[first]!r} minus {request.names[second]!r}" for first, second in request.pairs]
    untested = [name for name, contrast in zip(names, contrasts) if np.any(contrast.lacks_variance)]
    if untested:
        warn_of_no_variance(untested)
        return
    estimates = [*contest.estimates, *(contrast.estimate for contrast in contrasts)]
    for name, estimate in zip([*map(repr, request.names), *names], estimates):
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
