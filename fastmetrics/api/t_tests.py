"""Differences that Student's t tests: between independent samples, and between cross-validation folds."""

import math
from collections.abc import Sequence
from numbers import Number
from typing import Literal

import numpy as np

from fastmetrics.data.columns import read_columns
from fastmetrics.data.images import cluster_or_images
from fastmetrics.data.scores import read_fraction, read_numbers
from fastmetrics.data.tables import check_aligned
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, SmallSampleWarning, check_choice, check_on_undefined, warn
from fastmetrics.inference import delong
from fastmetrics.inference.auc_intervals import auc_estimates
from fastmetrics.inference.design import design_of
from fastmetrics.inference.estimates import (
    NO_ESTIMATE,
    NO_OUTCOME,
    Estimate,
    Estimates,
    Question,
    unstacked,
    wald_interval,
    wald_test,
)
from fastmetrics.inference.independent import Logits, can_be_tested
from fastmetrics.inference.methods import FAMILIES, is_robust
from fastmetrics.inference.rounding import rounding_of
from fastmetrics.inference.shortfalls import FEWEST_TO_TEST
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.families.areas import RocAuc
from fastmetrics.results.differences import Difference, difference_of, warn_of_no_variance
from fastmetrics.results.intervals import warn_if_degenerate
from fastmetrics.typing import (
    Column,
    Direction,
    Label,
    NanPolicy,
    OnUndefined,
    Table,
)


@with_shared_parameters
def compare_independent(
    first: tuple[Column, Column],
    second: tuple[Column, Column],
    *,
    method: Literal["robust", "classic", "delong"] | None = None,
    confidence_level: float = 0.95,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: None = None,
    frequency: tuple[Column | None, Column | None] | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> Difference:
    """The difference of two AUCs taken on different people.

    Parameters
    ----------
    first, second : tuple
        The ``(y_true, y_score)`` of each sample, as arrays or as columns of `data`.
    method : {"robust", "classic", "delong"}, default "robust"
        "robust" tests on the logit scale, as `compare_groups` does, and needs five rows of each class. "classic" is
        "delong", the unpaired test of R's pROC.
    confidence_level : float, default 0.95
        The interval is two-sided.
    {data}
    {pos_label}
    {direction}
    from_logits : bool, default False
        It has no effect: logits rank the rows as their probabilities do.
    sample_weight : None
        Weights are refused; `compare_groups` takes them.
    frequency : tuple, optional
        For each sample, the number of people that each of its rows stands for, or `None` if each is one person.
    {nan_policy}
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        It has no effect: a sample with fewer than two rows of a class is always refused.

    Returns
    -------
    Difference
        First minus second, with Welch's degrees of freedom.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> hospital = [1, 1, 1, 0, 0, 0] * 10, [9, 7, 3, 6, 2, 1] * 10
    >>> clinic = [1, 1, 0, 0] * 10, [9, 4, 6, 1] * 10
    >>> round(fm.compare_independent(hospital, clinic).difference, 3)
    0.139
    """
    check_on_undefined(on_undefined)
    check_choice("method", method, (None, *FAMILIES, "delong"))
    level = read_fraction(confidence_level, "confidence_level")
    if sample_weight is not None:
        raise InputError("DeLong's test cannot take sample_weight; join the samples, and use fm.compare_groups.")
    if not all(isinstance(each, tuple | list) and len(each) == 2 for each in (first, second)):
        raise InputError("first and second must each be a pair; pass (y_true, y_score) for each sample.")
    samples = [
        read_columns(
            y_true,
            y_score,
            data,
            pos_label,
            direction,
            nan_policy=nan_policy,
            cluster=cluster_or_images(None, y_true, data),
            frequency=people,
            from_logits=from_logits,
        )
        for (y_true, y_score), people in zip((first, second), _frequency_of_each(frequency))
    ]
    designs = [design_of(sample, sample.labels) for sample in samples]
    for design in designs:
        delong.require_variance(design)
    of_first, of_second = map(delong.place, samples, designs)
    n_omitted = sum(sample.n_omitted for sample in samples)
    if is_robust(method):
        return _on_logit_scale([of_first, of_second], level, n_omitted)
    error, df = delong.unpaired(of_first, of_second)
    difference = (of_first.auc - of_second.auc).item()
    return _student(difference, error, df, level, method="delong", n_omitted=n_omitted, is_testable=error > 0)


def _on_logit_scale(samples: Sequence[delong.Placements], level: float, n_omitted: int) -> Difference:
    """The two samples as two groups."""
    found = Estimates.joined([auc_estimates(sample, RocAuc(), "logit", level) for sample in samples])
    first_auc, second_auc = found.estimate.value.tolist()
    difference = first_auc - second_auc
    if not can_be_tested(found, np.concatenate([sample.design.people for sample in samples])).all():
        warn(
            f"The difference cannot be tested, so its p is NaN: a sample has fewer than {FEWEST_TO_TEST} rows of a "
            "class, or shows no variance. Collect more rows.",
            SmallSampleWarning,
        )
        return difference_of(NO_ESTIMATE._replace(value=difference), NO_OUTCOME, math.nan, "logit", n_omitted)
    logits = Logits.of_aucs(found.estimate, found.df, RocAuc())
    low, high, outcomes = logits.contrast(np.array([0]), np.array([1]), Question(), level)
    estimate = Estimate(difference, low.item(), high.item(), math.hypot(*found.estimate.standard_error))
    (outcome,) = unstacked(outcomes)
    return difference_of(estimate, outcome, outcome.p_value, "logit", n_omitted)


def _frequency_of_each(frequency: tuple[Column | None, Column | None] | None) -> tuple[Column | None, Column | None]:
    if frequency is None:
        return None, None
    is_pair = isinstance(frequency, tuple | list) and len(frequency) == 2
    if not is_pair or any(isinstance(each, Number) for each in frequency):
        raise InputError("frequency must be a pair here; pass (counts of the first sample, counts of the second).")
    return frequency


def compare_folds(
    a: Column, b: Column, *, test_fraction: float | None = None, confidence_level: float = 0.95
) -> Difference:
    """A paired t-test of per-fold values.

    Parameters
    ----------
    a, b : array-like
        A metric of each model in each fold, the folds in the same order.
    test_fraction : float
        Required. The share of the rows in each test fold: 0.2 for five folds, however often they are repeated. Folds
        share their training rows, and Nadeau and Bengio's correction allows for that. 0 says that they share none.
    confidence_level : float, default 0.95
        The interval is two-sided.

    Returns
    -------
    Difference
        The mean of `a` minus `b`.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> gain = fm.compare_folds([0.80, 0.83, 0.79, 0.85], [0.78, 0.80, 0.80, 0.81], test_fraction=0.25)
    >>> round(gain.difference, 3), gain.df, gain.method
    (0.02, 3, 'nadeau_bengio')
    """
    first = read_numbers(a, "a").astype(float)
    second = read_numbers(b, "b").astype(float)
    folds = len(first)
    are_finite = np.isfinite(first).all() and np.isfinite(second).all()
    if folds != len(second) or folds < 2 or not are_finite:
        raise InputError(f"a has {len(first)} values and b {len(second)}; pass a finite one for each of 2+ folds.")
    check_aligned({"a": a, "b": b})
    if test_fraction is None:
        raise InputError(
            "Folds share their training rows, so the test needs test_fraction: the share of the rows in each test "
            "fold, as 0.2 for five folds. Pass 0 if they share none, as on separate data sets."
        )
    fraction = read_fraction(test_fraction, "test_fraction", zero=True)
    difference, variance = _mean_and_variance_of_gaps(first, second)
    test_to_training = fraction / (1 - fraction)
    error = math.sqrt(variance * (1 / folds + test_to_training))
    method = "nadeau_bengio" if fraction else "paired_t"
    is_testable = variance > 0 or difference == 0
    return _student(difference, error, folds - 1, confidence_level, method=method, n_omitted=0, is_testable=is_testable)


def _mean_and_variance_of_gaps(first: Array, second: Array) -> tuple[float, float]:
    """Each is 0 where it comes from rounding alone."""
    gaps = first - second
    slack = max(rounding_of(first), rounding_of(second)) * np.abs([first, second]).max()
    if np.abs(gaps).max() <= slack:
        return 0.0, 0.0
    return float(gaps.mean()), float(gaps.var(ddof=1)) if np.ptp(gaps) > 2 * slack else 0.0


def _student(
    difference: float, error: float, df: float, level: float, method: str, n_omitted: int, is_testable: bool
) -> Difference:
    estimate = wald_interval(difference, error, read_fraction(level, "confidence_level"), df)
    if is_testable:
        outcome = wald_test(difference, error, Question(), df)
        warn_if_degenerate("the difference", estimate.low, estimate.high)
    else:
        outcome = NO_OUTCOME._replace(df=df)
        warn_of_no_variance(["the difference"])
    return difference_of(estimate, outcome, outcome.p_value, method, n_omitted)
