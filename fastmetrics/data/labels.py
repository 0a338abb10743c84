"""Which rows are positive."""

import functools
from collections.abc import Collection
from decimal import Decimal
from typing import Any

import numpy as np

from fastmetrics import threads
from fastmetrics.data.scans import flag_equal
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, Option, listing, mention
from fastmetrics.typing import Array

NUMBERS = (int, float, np.bool_, np.integer, np.floating)
UNSIGNED = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}


class TooManyLabels(InputError):
    """For a binary evaluation. A reader that also takes classes tries those next."""


def plain_label(pos_label: Any) -> Any:
    """`pos_label` as a Python value."""
    if getattr(pos_label, "ndim", None) == 0:
        return pos_label.item()
    if isinstance(pos_label, Decimal):  # as decimal labels are read
        return float(pos_label)
    if isinstance(pos_label, list | dict | set) or hasattr(pos_label, "shape"):
        raise InputError(Option("pos_label"), f" is {pos_label!r}; pass the one label that means positive.")
    return pos_label


def read_ignored(ignore_index: Any) -> Any:
    """As a Python value."""
    try:
        return plain_label(ignore_index)
    except InputError:
        raise InputError(Option("ignore_index"), f" is {ignore_index!r}; pass the one label to leave out.") from None


def ignored_rows(labels: Vector, ignore_index: Any) -> Array | None:
    """The rows that have this label, if there are any."""
    if ignore_index is None:
        return None
    ignored, categories = read_ignored(ignore_index), labels.categories
    if categories is None:
        is_misspelt = not isinstance(ignored, NUMBERS) and len(labels.values) > 0
        code = ignored if _bits_of(ignored, labels.values.dtype) is not None else None
    else:
        code = categories.index(ignored) if ignored in categories else None
        is_misspelt = code is None and str(ignored) in categories
    if is_misspelt:
        held = "numbers" if categories is None else "text"
        raise InputError(Option("ignore_index"), f" is {ignored!r}, but {labels.name} holds {held}; write it alike.")
    if code is None:
        return None
    rows = labels.values == code if labels.missing is None else (labels.values == code) & ~labels.missing
    return rows if rows.any() else None


def all_ignored_error() -> InputError:
    return InputError(mention("There are no rows left once those of {ignore_index} are gone; check the labels."))


def check_ignored(ignore_index: Any, pos_label: Any) -> None:
    positive = 1 if pos_label is None else plain_label(pos_label)
    if ignore_index is not None and read_ignored(ignore_index) == positive:
        raise InputError(
            Option("ignore_index"), f" is {positive!r}, the positive label; pass another, or leave it out."
        )


def positive_bit(pos_label: Any) -> int | None:
    """Which of the labels 0 and 1 it names; `None` for any other."""
    return int(pos_label) if isinstance(pos_label, NUMBERS) and pos_label in (0, 1) else None


def is_inferable(found: Collection[Any]) -> bool:
    return set(found) <= {0, 1} or set(found) <= {-1, 1}


def check_labels(found: Collection[Any], pos_label: Any, name: str = "y_true") -> None:
    """The rules on labels, given the distinct ones found."""
    if len(found) > 2:
        raise TooManyLabels(
            f"{name} holds {len(found):,} labels ({listing(found)}), but a binary evaluation needs two. Map them to "
            f"two, for example with {name} == positive_label, and check that labels and scores are not swapped."
        )
    if pos_label is None:
        if not is_inferable(found):
            raise InputError(
                f"{name} holds the labels {listing(found)}; ", mention("pass {pos_label} to say which is positive.")
            )
    elif len(found) == 2 and pos_label not in found:
        raise InputError(
            Option("pos_label"), f" is {pos_label!r}, but {name} holds the labels {listing(found)}; pass one of them."
        )


def flag_positives(labels: Vector, pos_label: Any) -> tuple[Array, tuple[Any, ...]]:
    """One flag per row, and the distinct labels found."""
    pos_label = None if pos_label is None else plain_label(pos_label)
    positive = 1 if pos_label is None else pos_label
    values = labels.values
    categories = labels.categories
    if categories is not None:
        positive = categories.index(positive) if positive in categories else -1
    flags, found = _flag_by_bits(values, positive) or _flag_by_value(values, positive)
    if categories is not None:
        found = [categories[code] for code in found]
    check_labels(found, pos_label, labels.name)
    return flags, tuple(found)


@functools.lru_cache(256)
def _bits_of(label: Any, dtype: np.dtype[Any]) -> Any:
    """The label's bit pattern in an array of this dtype; `None` if no such array can hold it."""
    if not isinstance(label, int | float):
        return None
    try:
        with np.errstate(all="ignore"):
            stored = np.array(label, dtype)
    except (OverflowError, ValueError):
        return None
    return stored.view(UNSIGNED[dtype.itemsize])[()] if stored.item() == label else None


@functools.lru_cache(256)
def _label_of(bits: int, dtype: np.dtype[Any]) -> Any:
    return np.array(bits, UNSIGNED[dtype.itemsize]).view(dtype).item()


def _flag_by_bits(values: Array, positive: Any) -> tuple[Array, list[Any]] | None:
    """One pass, which serves unless the rows that are not positive differ among themselves."""
    wanted = _bits_of(positive, values.dtype)
    if wanted is None or not len(values):
        return None
    bits = values.view(wanted.dtype)
    flags = np.empty(len(values), bool)
    by_task = threads.run(lambda rows: flag_equal(bits[rows], wanted, flags[rows]), threads.slices(len(values)))
    if None in by_task:
        return None
    patterns = set().union(*filter(None, by_task))
    found = sorted([_label_of(pattern, values.dtype) for pattern in patterns])
    signed_zeros = values.dtype.kind == "f" and (positive == 0 or found.count(0) > 1)  # equal, with unequal bits
    return None if signed_zeros else (flags, found)


def _flag_by_value(values: Array, positive: Any) -> tuple[Array, list[Any]]:
    distinct = np.unique(values)
    found = distinct.tolist()
    if positive not in found:
        return np.zeros(len(values), bool), found
    return values == distinct[found.index(positive)], found
