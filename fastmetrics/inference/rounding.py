"""Figures that are equal but for rounding. A rank or a test must not tell them apart."""

import numpy as np

from fastmetrics.typing import Array

DOUBLE_ROUNDING = 1e-12
SINGLE_ROUNDING = 2 * float(np.finfo(np.float32).eps)


def rounding_of(figures: Array) -> float:
    """The share of itself by which each figure may be off. Those computed in float32 show it even when widened."""
    finite = figures[np.isfinite(figures)]
    with np.errstate(over="ignore"):
        fit_single = (finite.astype(np.float32) == finite).all()
    are_whole = (finite == np.floor(finite)).all()
    return SINGLE_ROUNDING if fit_single and not are_whole else DOUBLE_ROUNDING


def tied_if_near(values: Array, slack: Array) -> Array:
    """In each row, values that lie within their slack of each other become the least of them."""
    order = values.argsort(axis=1)
    rising, rising_slack = np.take_along_axis(values, order, axis=1), np.take_along_axis(slack, order, axis=1)
    with np.errstate(invalid="ignore"):
        is_near = np.diff(rising, axis=1) < rising_slack[:, 1:] + rising_slack[:, :-1]
    first_of_tie = np.zeros(values.shape, np.intp)
    first_of_tie[:, 1:] = np.where(is_near, 0, np.arange(1, values.shape[1]))
    np.maximum.accumulate(first_of_tie, axis=1, out=first_of_tie)
    tied = np.empty_like(values)
    np.put_along_axis(tied, order, np.take_along_axis(rising, first_of_tie, axis=1), axis=1)
    return tied
