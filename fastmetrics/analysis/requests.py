"""`Request`: what the user asks of a comparison, and the `Comparison` that answers it."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastmetrics.data.scores import read_number
from fastmetrics.errors import InputError, check_choice, listing
from fastmetrics.inference.estimates import Estimate, Outcome, Question, adjusted, unstacked
from fastmetrics.inference.rounding import DOUBLE_ROUNDING, tied_if_near
from fastmetrics.metrics.metric import Metric
from fastmetrics.results.comparisons import Comparison, NamedDifference
from fastmetrics.results.differences import Omnibus, difference_of
from fastmetrics.typing import Adjustment, Alternative, ModelName

if TYPE_CHECKING:
    import pyarrow as pa

Pair = tuple[int, int]


class Test(NamedTuple):
    """Of one pair in one slice, in plain numbers."""

    pair: Pair
    estimate: Estimate
    outcome: Outcome
    discordant: tuple[int, int] | None = None


class Findings(NamedTuple):
    """What a method found of some models, or of independent groups."""

    method: str
    names: list[ModelName]
    estimates: Estimate
    """Each figure has a row per slice and a column per name."""
    tests: Sequence[Test]
    """By slice, and then by pair."""
    reversed_tests: Sequence[Test]
    joint: Outcome | None
    n_groups: int | None = None
    slices: "pa.Table | None" = None


class Request(NamedTuple):
    metric: Metric
    baseline: ModelName | None
    question: Question
    adjust: Adjustment | None

    def answered(self, found: Findings, level: float, n_omitted: int) -> Comparison:
        joint = found.joint
        return Comparison(
            metric=self.metric.key,
            method=found.method,
            confidence_level=level,
            alternative=self.question.alternative,
            margin=self.question.margin,
            adjust=self.adjust,
            n_omitted=n_omitted,
            omnibus=None if joint is None else Omnibus(joint.statistic, joint.df, joint.p_value, found.method),
            _leaderboard=self._best_first(found),
            _pairs=self._differences(found.tests, found, n_omitted),
            _reversed_pairs=self._differences(found.reversed_tests, found, n_omitted),
            n_groups=found.n_groups,
            _slices=found.slices,
        )

    def _best_first(self, found: Findings) -> tuple[tuple[ModelName, Estimate], ...]:
        """Within each slice. NumPy's sort, unlike Python's, puts NaN last."""
        values = found.estimates.value
        merits = tied_if_near(self.metric.merit(values), DOUBLE_ROUNDING * np.abs(values))
        order = np.argsort(-merits, axis=1, kind="stable")
        in_order = Estimate(*(np.take_along_axis(each, order, axis=1).ravel() for each in found.estimates))
        return tuple((found.names[index], each) for index, each in zip(order.ravel().tolist(), unstacked(in_order)))

    def _differences(self, tests: Sequence[Test], found: Findings, n_omitted: int) -> tuple[NamedDifference, ...]:
        """All are one family, whose p-values are adjusted together."""
        p_adjusted = adjusted([test.outcome.p_value for test in tests], self.adjust)
        names = found.names
        return tuple(
            (names[first], names[second], difference_of(estimate, outcome, p_value, found.method, n_omitted, counts))
            for ((first, second), estimate, outcome, counts), p_value in zip(tests, p_adjusted)
        )


def read_request(
    metric: Metric,
    baseline: ModelName | None = None,
    alternative: Alternative = "two-sided",
    margin: float = 0.0,
    adjust: Adjustment | None = "holm",
) -> Request:
    check_choice("adjust", adjust, ("holm", "bh", None))
    check_choice("alternative", alternative, ("two-sided", "better", "worse"))
    lowest, highest = metric.bounds
    span = highest - lowest
    if not 0 <= read_number(margin, "margin") < span:
        raise InputError(f"margin is {margin!r}; pass a difference in {metric.name} from 0 to below {span:g}.")
    if margin and alternative != "better":
        raise InputError("margin tests non-inferiority, which is one-sided; pass alternative='better' with it.")
    return Request(metric, baseline, Question(alternative, float(margin), metric.sign), adjust)


def read_requests(
    metrics: Mapping[str, Metric],
    baseline: ModelName | None,
    alternative: Alternative,
    margin: float | Mapping[str, float],
    adjust: Adjustment | None,
) -> dict[str, Request]:
    """By the key of each metric. The margin is one for all, or a dict with one for each."""
    if not metrics:
        raise InputError("metric is an empty list; name one or more, such as 'roc_auc'.")
    margins = margin if isinstance(margin, Mapping) else dict.fromkeys(metrics, margin)
    if set(margins) != set(metrics):
        raise InputError(
            f"margin has entries for {listing(margins) or 'no metric'}; give one for each of {listing(metrics)}."
        )
    return {key: read_request(metric, baseline, alternative, margins[key], adjust) for key, metric in metrics.items()}


def read_pairs(names: list[ModelName], baseline: ModelName | None) -> list[Pair]:
    """In the order given, never the leaderboard's: a one-sided test must not be chosen by its result."""
    if baseline is None:
        return list(combinations(range(len(names)), 2))
    if baseline not in names:
        raise InputError(f"baseline is {baseline!r}; name one of the models {listing(names)}.")
    return [(index, names.index(baseline)) for index, name in enumerate(names) if name != baseline]
