"""The Mann-Whitney test of one curve: how often shuffled labels would put the AUC as far from 0.5.

With ties its distribution is skewed and lumpy, and in small samples its tails are short, so the normal one will not do.
It is counted exactly where that is quick, and else taken from the double saddlepoint (Skovgaard, 1987).
"""

import math
from typing import NamedTuple

import numpy as np

from fastmetrics.samples.sample import Sample
from fastmetrics.typing import Array

MOST_LEVELS = 4096
"""Of ranks. More are rounded to so many, which moves the statistic by a 4,000th of its standard deviation."""
FEW_UNTIED = 5
"""Rows that the smaller class expects outside the largest tie."""
LEVELS_OF_UNTIED = 16
MOST_WORK = 15_000_000
"""Additions in the exact count, which then takes some milliseconds."""
WORK_OF_A_CALL = 3000
NEAR_THE_MEAN = 0.1
"""Standard deviations. There the saddlepoint's formula is 0 / 0."""
MOST_NEWTON_STEPS = 200


class Levels(NamedTuple):
    """The distinct midranks on a scale of whole numbers, with the rows at each and those of the smaller class."""

    ranks: Array
    sizes: Array
    drawn: Array

    @classmethod
    def of(cls, sizes: Array, drawn: Array, rows_per_step: float) -> "Levels":
        ranks = ((sizes.cumsum() - sizes / 2) / rows_per_step).astype(np.int64)
        starts = np.flatnonzero(np.diff(ranks, prepend=-1))
        return cls(ranks[starts], np.add.reduceat(sizes, starts), np.add.reduceat(drawn, starts))

    @property
    def centred(self) -> Array:
        return self.ranks - np.average(self.ranks, weights=self.sizes)


def rank_sum_p_value(sample: Sample) -> float:
    """Two-sided, for one curve of whole counts with both classes."""
    positives, negatives = np.concatenate(sample.walk(lambda steps: (steps.positives, steps.negatives)), axis=1)
    sizes, drawn = positives + negatives, min(positives, negatives, key=np.sum)
    if len(sizes) == 1:
        return 1.0
    rows = sizes.sum()
    levels = Levels.of(sizes, drawn, rows / MOST_LEVELS if len(sizes) > MOST_LEVELS else 0.5)
    p_value = _exact(levels)

    # Beside a great tie the sum comes in lumps, one for each untied row, which the saddlepoint would smooth over.
    untied = rows - sizes.max()
    if p_value is None and untied < rows / 4 and drawn.sum() * untied / rows < FEW_UNTIED:
        p_value = _exact(Levels.of(sizes, drawn, untied / LEVELS_OF_UNTIED))
    if p_value is None:
        ranks = levels.centred / np.gcd.reduce(np.diff(levels.ranks))
        distance = abs(levels.drawn @ ranks) - 0.5
        p_value = sum(_tail(side * ranks, levels.sizes, int(drawn.sum()), distance) for side in (1, -1))
    return min(p_value, 1.0)


def _exact(levels: Levels) -> float | None:
    """`None` if it would take long. The largest tie takes whatever rows the others leave, so it costs nothing."""
    ranks, sizes, drawn = levels
    n_drawn = int(drawn.sum())
    chance = n_drawn / sizes.sum()
    largest = sizes.argmax()
    others, other_sizes = np.delete(ranks, largest), np.delete(sizes, largest).astype(np.int64)
    step = np.gcd.reduce(others - others[0]) or 1
    steps = (others - others[0]) // step
    likely_rows = max(chance * other_sizes.sum(), n_drawn - drawn[largest])
    most_rows = int(min(n_drawn, other_sizes.sum(), likely_rows + 6 * math.sqrt(likely_rows) + 10))  # more add nothing
    most_taken = np.minimum(other_sizes, most_rows)
    most_steps = most_rows * int(steps[-1])
    if int(most_taken.sum()) * ((most_rows + 1) * (most_steps + 1) + WORK_OF_A_CALL) > MOST_WORK:
        return None

    # Rows are drawn independently, and the draws with the right total are kept.
    chances = np.zeros((most_rows + 1, most_steps + 1))
    chances[0, 0] = 1
    for level, size, most in zip(steps.tolist(), other_sizes.tolist(), most_taken.tolist()):
        of_each_number = _binomial(np.arange(most + 1), size, chance)
        before = chances[:, : most_rows * level + 1].copy()
        chances *= of_each_number[0]
        for taken in range(1, most + 1):
            reached = chances[taken:, taken * level : most_rows * level + 1]
            reached += of_each_number[taken] * before[: len(reached), : reached.shape[1]]
    rows = np.arange(most_rows + 1)[:, None]
    chances *= _binomial(n_drawn - rows, sizes[largest], chance)

    centred = levels.centred
    sums = n_drawn * centred[largest] + rows * (others[0] - ranks[largest]) + step * np.arange(most_steps + 1)
    is_as_far = np.abs(sums) >= abs(drawn @ centred) * (1 - 1e-9) - 1e-9
    return float(chances[is_as_far].sum() / chances.sum())


def _binomial(taken: Array | int, size: Array | int, chance: float) -> Array:
    """`scipy.stats` has this, but takes long to import."""
    from scipy.special import betaln

    left = np.maximum(size - taken, 0)
    log_ways = -betaln(taken + 1, left + 1) - np.log1p(size)
    return np.where(taken <= size, np.exp(log_ways + taken * math.log(chance) + left * math.log1p(-chance)), 0)


def _tail(ranks: Array, sizes: Array, n_drawn: int, distance: float) -> float:
    """The chance that the drawn rows' ranks sum to more than `distance`. They are centred, and whole steps apart."""
    from scipy.special import expit, logit, ndtr

    chance = n_drawn / sizes.sum()
    order = np.argsort(-ranks)
    highest = np.diff(np.minimum(sizes[order].cumsum(), n_drawn), prepend=0)
    room = highest @ ranks[order] - distance
    if room <= 1:  # for the greatest sum alone, or for none
        of_highest = _binomial(highest, sizes[order], chance).prod() / _binomial(n_drawn, sizes.sum(), chance)
        return float(of_highest) if room > 0 else 0.0
    variance_of_rows = n_drawn * (1 - chance)
    deviation = math.sqrt(chance * (1 - chance) * (sizes @ ranks**2))
    if distance < NEAR_THE_MEAN * deviation:
        return float(ndtr(-distance / deviation))

    # A logistic regression on the ranks finds the chances under which these rows and this sum are the expected ones.
    terms = np.array([np.ones(len(ranks)), ranks / deviation])
    wanted = np.array([n_drawn, distance / deviation])
    untilted = np.logaddexp(0, logit(chance))

    def gain(tilt: Array) -> float:
        return tilt @ wanted - sizes @ (np.logaddexp(0, logit(chance) + tilt @ terms) - untilted)

    tilt = np.zeros(2)
    for _ in range(MOST_NEWTON_STEPS):
        chances = expit(logit(chance) + tilt @ terms)
        curvature = terms * (sizes * chances * (1 - chances)) @ terms.T
        short_by = wanted - terms @ (sizes * chances)
        step = np.linalg.solve(curvature, short_by)
        if step @ short_by < 1e-10:
            break
        longest_move = 2 + np.abs(tilt @ terms).max()  # lest all chances round to 0 or 1
        step *= min(1, longest_move / np.abs(step @ terms).max())
        while gain(tilt + step) < gain(tilt):
            step /= 2
        tilt += step
    by_likelihood = math.sqrt(2 * gain(tilt))
    by_wald = (
        2 * deviation * math.sinh(tilt[1] / deviation / 2) * math.sqrt(np.linalg.det(curvature) / variance_of_rows)
    )
    return float(ndtr(-by_likelihood - math.log(by_wald / by_likelihood) / by_likelihood))
