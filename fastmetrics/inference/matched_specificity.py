"""A yes/no model's sensitivity, minus that of a scored model at the same specificity.

A true difference is plausible if, at some threshold of the scored model, both the two specificities are plausibly equal
and the two sensitivities plausibly differ by it. Each is Tango's score statistic of a paired proportion, and the test
takes the threshold at which their chi-square is least. That allows for the specificity being estimated, and needs no
slope of the ROC curve.
"""

from typing import NamedTuple

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.engine.arithmetic import share
from fastmetrics.inference.design import Clusters, Design, design_of
from fastmetrics.inference.discordance import Discordance
from fastmetrics.inference.effective import effective_discordance
from fastmetrics.inference.estimates import (
    NO_ESTIMATE,
    NO_OUTCOME,
    Estimate,
    Outcome,
    Question,
    critical_value,
    furthest_inside,
    standardised,
    wald_test,
)
from fastmetrics.inference.shortfalls import FEWEST_TO_TEST
from fastmetrics.typing import Array

METHOD = "profile_score"
STEPS = np.geomspace(1e-6, 2, 600)
"""From the matched point to those that are tried, in TPR + FPR. Each is 2.5% further than the last."""
KNOTS = 2.0 ** np.arange(1, 12)
"""In standard errors of the difference in specificity."""
ROUNDING = 1e-12
MOST_CORRELATION = 0.95


class Match(NamedTuple):
    specificity: float
    sensitivity: float
    scored_sensitivity: float
    estimate: Estimate
    outcome: Outcome


class _Profile(NamedTuple):
    """The discordant rows of each class, at each point of the curve that is tried."""

    observed: float
    positives: Discordance
    negatives: Discordance
    correlation: float
    """Between the two classes' differences, which clusters that hold both bring about."""
    df: float | None

    def statistic(self, difference: Array) -> Array:
        """The signed root of the least chi-square, for each of these true differences."""
        null = difference[:, None]
        of_positives = standardised(self.positives.difference - null, self.positives._error_at(null))
        of_negatives = _against_no_difference(self.negatives)
        beyond_negatives = (of_positives - self.correlation * of_negatives) ** 2 / (1 - self.correlation**2)
        return np.sign(self.observed - difference) * np.sqrt((of_negatives**2 + beyond_negatives).min(axis=1))

    def interval(self, level: float) -> Estimate:
        critical = critical_value(level, self.df)
        start = np.full(2, self.observed)
        low, high = furthest_inside(lambda ends: np.abs(self.statistic(ends)) <= critical, start, [-1.0, 1.0])
        return Estimate(self.observed, low, high, (high - low) / (2 * critical))

    def test(self, question: Question) -> Outcome:
        (statistic,) = self.statistic(np.array([question.null]))
        return wald_test(statistic, 1.0, question._replace(margin=0.0), self.df)


def match(says_yes: Array, scored: Columns, question: Question, level: float) -> Match:
    """Of one slice. Tied scores enter pro rata, as on the ROC curve."""
    labels = scored.labels
    if labels.all() or not labels.any():
        return Match(np.nan, np.nan, np.nan, NO_ESTIMATE, NO_OUTCOME)
    design = design_of(scored, labels)
    steps, called = _called_shares(says_yes, scored, design)
    tpr, fpr = called[0] + called[1], called[2] + called[3]
    own_tpr, own_fpr = called[0, -1], called[2, -1]

    # Where the curve rises straight up at this specificity, its top counts, as in sensitivity@specificity=.
    last = np.searchsorted(fpr, own_fpr * (1 + ROUNDING), side="right") - 1
    scored_tpr = np.interp(own_fpr, fpr[last : last + 2], tpr[last : last + 2])
    figures = float(1 - own_fpr), float(own_tpr), float(scored_tpr)
    observed = float(own_tpr - scored_tpr)
    if design.people.min() < FEWEST_TO_TEST or design.units.min() < 2:
        return Match(*figures, NO_ESTIMATE._replace(value=observed), NO_OUTCOME)

    calls = steps <= last
    of_pos = effective_discordance(design, says_yes, calls)
    of_neg = effective_discordance(design_of(scored, ~labels), says_yes, calls)

    def discordant(cells: Array) -> tuple[Discordance, Discordance]:
        both_pos, scored_pos, both_neg, scored_neg = cells
        positives = _counted(own_tpr - both_pos, scored_pos, of_pos.rows)
        return positives, _counted(own_fpr - both_neg, scored_neg, of_neg.rows)

    # Among the corners of a staircase the least chi-square is too small, so the curve is joined through a few knots.
    along, start = tpr + fpr, own_fpr + scored_tpr
    tried = start + np.concatenate([-STEPS[::-1], [0], STEPS])
    cells = _cells_at(tried, along, called)
    knots = _knots(_against_no_difference(discordant(cells)[1]))
    profile = _Profile(
        observed,
        *discordant(_cells_at(tried, tried[knots], cells[:, knots])),
        _correlation(design, says_yes.astype(float) - calls),
        None if of_pos.df is None or of_neg.df is None else min(of_pos.df.item(), of_neg.df.item()),
    )
    return Match(*figures, profile.interval(level), profile.test(question))


def _cells_at(places: Array, along: Array, cells: Array) -> Array:
    return np.array([np.interp(places, along, cell) for cell in cells])


def _against_no_difference(discordance: Discordance) -> Array:
    return standardised(discordance.difference, discordance._error_at(0.0))


def _knots(of_negatives: Array) -> Array:
    """The matched point, and on either side the nearest at which the specificities are each of `KNOTS` apart."""
    middle = len(STEPS)
    stricter, more_lenient = np.abs(of_negatives[middle::-1]), np.abs(of_negatives[middle:])
    before, after = (
        np.maximum.accumulate(side).searchsorted(np.minimum(KNOTS, side.max())) for side in (stricter, more_lenient)
    )
    return np.unique([0, *(middle - before), middle, *(middle + after), 2 * middle])


def _counted(only_first: Array, only_second: Array, rows: Array) -> Discordance:
    """From shares of a class, which rounding may have put below 0."""
    return Discordance(np.maximum(only_first, 0) * rows, only_second * rows, rows)


def _called_shares(says_yes: Array, scored: Columns, design: Design) -> tuple[Array, Array]:
    """Each row's step of the curve, from 1, and the share of its class that each cell has called up to every step.

    The cells are the positives with a yes and with a no, and then the negatives.
    """
    distinct, steps = np.unique(scored.scores, return_inverse=True)
    steps = len(distinct) - steps if scored.scale.direction == "higher" else steps + 1
    cells = 2 * ~scored.labels + ~says_yes
    size = len(distinct) + 1
    called = np.bincount(cells * size + steps, design.weights, 4 * size).reshape(4, size).cumsum(axis=1)
    return steps, called / design.totals[0].repeat(2)[:, None]


def _correlation(design: Design, differences: Array) -> float:
    """Of the two classes' mean differences, from their deviations summed by cluster."""
    if not isinstance(design, Clusters):
        return 0.0
    in_class = np.array([design.first_side, ~design.first_side])
    deviations = in_class * (differences - design.summarise(differences).means.T)
    (covariance,) = design.covariances(lambda rows: deviations[:, rows], n_values=2)
    correlation = share(covariance[0, 1], np.sqrt(covariance.diagonal()).prod())
    return float(np.clip(correlation, -MOST_CORRELATION, MOST_CORRELATION))
