"""The thresholds at which a limit can be promised for the population, by exact binomial tests.

A share of one class moves one way with the threshold, so all thresholds can be tested at the full level. Precision and
NPV need not. Their thresholds are tested in a fixed sequence, from few rows to many, which stops at its first failure
and so costs nothing either. Lest one early mistake end it, there are several starts. They share the level, and a
sequence that reaches the next start hands its share on (Wiens's fallback procedure).
"""

import functools
import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, takewhile
from typing import NamedTuple

import numpy as np

from fastmetrics.engine.values import Counts
from fastmetrics.errors import InputError, mention
from fastmetrics.metrics.cell_metric import CellMetric, Proportion
from fastmetrics.metrics.cutpoints import CutpointRule, NoThresholdError, limits_in_words
from fastmetrics.samples.goals import Limit
from fastmetrics.samples.steps import Cells
from fastmetrics.typing import Array

ROWS_OF = {
    "sensitivity": "positives",
    "fnr": "positives",
    "specificity": "negatives",
    "fpr": "negatives",
    "ppv": "rows called positive",
    "npv": "rows called negative",
}
"""The shares that can be promised, and what each is a share of."""
MOST_ROWS = 2**53
MOST_GROWTH = 10**6
"""Of the sample, in the search for one that would do."""


def with_guarantee(rule: CutpointRule, counts: Counts, level: float) -> CutpointRule:
    """The rule, among the thresholds that keep all its limits in the population for this share of samples."""
    _check_limits(rule.limits)
    check_counted(counts, "A guarantee")
    binding = [limit for limit in rule.limits if _least_share(limit) > 0]
    promises = [_Promise(limit, (1 - level) / len(binding), counts) for limit in binding]  # Bonferroni's shares
    spans = _shared_spans(promises, counts)
    if not spans:
        raise _cannot_promise(promises, counts, level)
    rows = [(_cells_at(counts, span[0]).called, _cells_at(counts, span[-1]).called) for span in spans]
    return rule._replace(limits=(*rule.limits, Limit(_CallsWithin(rows), 1, 1)))


def check_counted(counts: Counts, purpose: str) -> None:
    if counts.tp.dtype.kind == "f":
        raise InputError(
            f"{purpose} rests on counts of independent rows, and this curve has weights. ",
            mention("Make it without {sample_weight}; if the weights count people, pass them as {frequency}."),
        )


def _check_limits(limits: tuple[Limit, ...]) -> None:
    if not limits:
        raise InputError(
            "confidence_level promises a limit, and there is none; give one, as in 'recall@precision=0.95' or "
            "at_least={'sensitivity': 0.9}. For an interval of the best threshold, use fm.cutpoint_interval."
        )
    for metric, _, _ in limits:
        if not (isinstance(metric, Proportion) and metric.name in ROWS_OF and metric.counts_rows):
            assert isinstance(metric, CellMetric)
            raise InputError(
                f"A limit on {metric.key} cannot be promised. Limit precision or npv (without a prevalence), "
                "sensitivity, specificity, fpr or fnr, or leave out confidence_level."
            )


def _least_share(limit: Limit) -> float:
    """Of the rows that speak for the limit: an upper limit on a share is a lower one on the rest."""
    return limit.bound if limit.side > 0 else 1 - limit.bound


def _cells_at(counts: Counts, point: int) -> Cells:
    """The table that calls the first `point` distinct scores."""
    tp, fp = (counts.tp.item(point - 1), counts.fp.item(point - 1)) if point else (0, 0)
    return Cells(tp, fp, counts.fp.item(-1) - fp, counts.tp.item(-1) - tp)


def _first(is_so: Callable[[int], bool], start: int, stop: int) -> int:
    """The first number of which it is so, as it then is of all later ones; or else `stop`."""
    return bisect_left(range(stop), True, start, key=is_so)


def _p_value(hits: float, misses: float, least: float) -> float:
    """The chance of so many hits or more, if their share in the population is just `least`."""
    from scipy import special

    return float(special.betainc(hits, misses + 1, least)) if hits and least < 1 else 1.0


@functools.lru_cache(1024)
def _hits_needed(misses: int, least: float, risk: float) -> int:
    return _first(lambda hits: _p_value(hits, misses, least) <= risk, 0, MOST_ROWS)


class _Promise(NamedTuple):
    """One limit on one curve. Its hits are the rows that speak for the limit."""

    limit: Limit
    risk: float
    """The share of samples in which the promise may be false."""
    counts: Counts
    growth: float = 1
    """What the counts are multiplied by, to see what a larger sample would give."""

    def spans(self) -> list[range]:
        """The points at which the limit can be promised."""
        metric = self.limit.metric
        assert isinstance(metric, Proportion)
        last = len(self.counts.tp)

        def tally_of_point(point: int) -> tuple[float, float]:
            hits, misses = metric.hits_and_misses(_cells_at(self.counts, point))[:: self.limit.side]
            return self.growth * hits, self.growth * misses

        # Tests go the way in which the misses grow, or for a predictive value all its rows.
        (hits_of_none, misses_of_none), (hits_of_all, misses_of_all) = tally_of_point(0), tally_of_point(last)
        is_forward = misses_of_none <= misses_of_all and (hits_of_none <= hits_of_all or not metric.is_share_of_calls)

        def tally(step: int) -> tuple[float, float]:
            return tally_of_point(step if is_forward else last - step)

        if metric.is_share_of_calls:
            steps = list(self._sequences(tally, last + 1))
        else:
            steps = [range(_first(lambda step: self.p_value(*tally(step)) > self.risk, 0, last + 1))]
        return steps if is_forward else [range(last + 1 - span.stop, last + 1 - span.start) for span in steps]

    def p_value(self, hits: float, misses: float) -> float:
        return _p_value(hits, misses, _least_share(self.limit))

    def _sequences(self, tally: Callable[[int], tuple[float, float]], n_steps: int) -> Iterator[range]:
        """The steps that pass from each start, up to the next."""
        starts = self._starts(most_hits=tally(n_steps - 1)[0])

        def first_with(rows: int) -> int:
            return _first(lambda step: math.fsum(tally(step)) >= rows, 0, n_steps)

        firsts = [first_with(rows) for rows, _ in starts]
        risk = 0.0
        for (_, own_risk), first, stop in zip(starts, firsts, [*firsts[1:], n_steps]):
            risk += own_risk
            failure = self._first_failure(tally, first, stop, risk)
            yield range(first, failure)
            if failure < stop:
                risk = 0.0

    def _starts(self, most_hits: float) -> list[tuple[int, float]]:
        """The rows at each start, and its risk: the fewest rows that pass with 1, 3, 7, ... misses.

        Early starts get more of the risk, since they can hand it on, and one past the best threshold wastes it.
        """
        least = _least_share(self.limit)
        misses_per_hit = max(1 / least - 1, 1)  # under a low limit, misses are the usual rows
        doubling = (round(min((2**power - 1) * misses_per_hit, MOST_ROWS)) for power in count(1))

        def is_in_reach(misses: int) -> bool:
            return misses < MOST_ROWS and self.p_value(most_hits, misses) <= self.risk

        allowed = list(takewhile(is_in_reach, doubling)) or [0]
        shares = 1 / np.arange(1, len(allowed) + 1)
        risks = (self.risk * shares / shares.sum()).tolist()
        return [(_hits_needed(misses, least, risk) + misses, risk) for misses, risk in zip(allowed, risks)]

    def _first_failure(self, tally: Callable[[int], tuple[float, float]], step: int, stop: int, risk: float) -> int:
        """Hits only grow, so each leap passes all the steps whose misses the hits so far would already outweigh."""

        def leap(start: int) -> int:
            hits, _ = tally(start)
            return _first(lambda later: self.p_value(hits, tally(later)[1]) > risk, start, stop)

        while step < stop and (reached := leap(step)) > step:
            step = reached
        return step


def _shared_spans(promises: list[_Promise], counts: Counts) -> list[range]:
    """The points that keep every promise. Calling no row may be among them, but not alone."""
    shared = [range(len(counts.tp) + 1)]
    for promise in promises:
        spans = promise.spans()
        overlaps = (range(max(a.start, b.start), min(a.stop, b.stop)) for a in shared for b in spans)
        shared = [span for span in overlaps if span]
    return shared if any(span[-1] for span in shared) else []


@dataclass(frozen=True)
class _CallsWithin(CellMetric):
    """1 where the number of rows called lies in one of these ranges, and else 0."""

    rows: list[tuple[int, int]]

    def formula(self, cells: Cells) -> Array:
        return self.best_between(cells, cells)

    def best_between(self, start: Cells, end: Cells) -> Array:
        fewest, most = start.called, end.called
        return np.any([(most >= low) & (fewest <= high) for low, high in self.rows], axis=0).astype(float)


def _cannot_promise(promises: list[_Promise], counts: Counts, level: float) -> InputError:
    rows = int(counts.totals.sum())
    wanted = limits_in_words([promise.limit for promise in promises])
    problem = f"No threshold can promise {wanted} with {100 * level:g}% confidence from {rows:,} rows."
    if any(_least_share(promise.limit) >= 1 for promise in promises):
        return NoThresholdError(f"{problem} No number of rows can promise that none is ever wrong; loosen the limits.")

    def would_do(more_rows: int) -> bool:
        growth = 1 + more_rows / rows
        return bool(_shared_spans([promise._replace(growth=growth) for promise in promises], counts))

    enough = next(filter(would_do, (rows * 4**power for power in range(int(math.log(MOST_GROWTH, 4)) + 1))), None)
    if enough is None:
        fewest = [
            f"{_hits_needed(0, _least_share(limit), risk):,} {ROWS_OF[limit.metric.name]}"
            for limit, risk, *_ in promises
        ]
        return NoThresholdError(
            f"{problem} None clears that even in these rows, so more may not help; a perfect model would need "
            f"{' and '.join(fewest)}. Loosen the limits."
        )
    step = 10 ** max(len(str(enough)) - 3, 0)  # the answer is rough, so three digits will do
    needed = rows + step * _first(lambda steps: would_do(step * steps), 1, enough // step + 1)
    unit = 10 ** max(len(str(needed)) - 2, 0)
    return NoThresholdError(
        f"{problem} About {math.ceil(needed / unit) * unit:,} rows would, if their curve were like this one. "
        "Collect more, loosen the limits, or lower confidence_level."
    )
