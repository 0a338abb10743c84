"""Held rows in new parts, each for a range of some key: a score, a slice, a query or a cluster.

A sample of the keys chooses the ranges. A key with too many rows for one part has several to itself.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.changeover import taken_over
from fastmetrics.data import held
from fastmetrics.data.held import HeldArray, Layout, Parts, Record
from fastmetrics.typing import Array

FILLED = 0.6
"""The share of a part that is aimed at, which leaves room for the sample to be wrong."""
FILLED_BY_SCORES = 0.3
"""Less, since a formula over the steps of a curve takes more memory than its sort."""
SAMPLED_PER_PART = 128
MOST_SAMPLED = 1 << 20


class KeyRange(NamedTuple):
    """The keys from `start` to below `stop`, either of which may be open. Several parts all hold the key `start`."""

    parts: range
    start: Any
    stop: Any

    @property
    def is_long(self) -> bool:
        return len(self.parts) > 1


def regrouped(tree: held.Tree, keys: Any, cuts: Sequence[int] = ()) -> tuple[held.Tree, list[KeyRange]]:
    """The arrays of `tree` by their keys, and the ranges that have rows, lowest first. `cuts` start ranges too.

    Rows keep their order within a part. The same keys always give the same parts.
    """
    pivots, n_parts = _choose_ranges(keys, cuts, FILLED)
    return _dealt(tree, held.mapped(ranges_of, keys, pivots), pivots, n_parts)


def by_score(
    tree: held.Tree, scores: Any, with_way_back: bool
) -> tuple[held.Tree, list[KeyRange], Callable[[Any], Any] | None]:
    """The same for scores. The way back takes a value for each regrouped row, and gives them where the rows stood.

    It needs no row numbers: a row carries its part, and the part keeps each row's range.
    """
    pivots, n_parts = _choose_ranges(scores, (), FILLED_BY_SCORES)
    codes = held.mapped(ranges_of, scores, pivots)
    if not with_way_back:
        return *_dealt(tree, codes, pivots, n_parts), None
    layout = scores.layout
    codes = held.kept(_as_record, codes.astype(np.min_scalar_type(len(n_parts))))(0)
    home_numbers = np.arange(len(layout.sizes), dtype=np.min_scalar_type(len(layout.sizes)))
    (moved, homes), ranges = _dealt((tree, held.mapped(_for_each, codes, Parts(home_numbers))), codes, pivots, n_parts)

    def put_back(values: Any) -> Any:
        tasks = held.tasks_of(functools.partial(_by_home, home_numbers), values, homes)
        handles, _ = layout.shelf.deal(tasks, len(home_numbers))
        arrived = held.stored(layout, Parts(handles, are_handles=True), 0)
        return held.mapped(as_before_sorting, arrived, codes, len(n_parts))

    return moved, ranges, put_back


def _dealt(tree: held.Tree, codes: HeldArray, pivots: Array, n_parts: Array) -> tuple[held.Tree, list[KeyRange]]:
    """`codes` number each row's range."""
    shelf, arrays = codes.layout.shelf, held.held_in(tree)
    turns = Parts(range(len(codes.layout.sizes)))
    tasks = held.tasks_of(functools.partial(_by_target, n_parts), codes, arrays, turns, fills_memory=True)
    handles, sizes = shelf.deal(tasks, int(n_parts.sum()))

    used = np.flatnonzero(sizes)
    layout = Layout(shelf, [sizes[part] for part in used])
    records = Parts([handles[part] for part in used], are_handles=True)
    moved = [array.like(layout, operator.getitem, records, name) for name, array in enumerate(arrays)]
    edges = used.searchsorted(np.append(0, n_parts.cumsum())).tolist()
    ends = pairwise([None, *pivots, None])
    ranges = [KeyRange(range(*parts), *its_ends) for parts, its_ends in zip(pairwise(edges), ends)]
    return held.with_arrays(tree, arrays, moved), [each for each in ranges if each.parts]


def one_part_each(tree: Any, ranges: Sequence[KeyRange], of_long: Callable[[Any], Any]) -> tuple[Any, Parts]:
    """The first part of each range; and what `of_long` makes of all the rows of a long one, or else `None`."""
    in_place = [of_long(held.some_parts(tree, each.parts)) if each.is_long else None for each in ranges]
    return held.some_parts(tree, [each.parts[0] for each in ranges]), Parts(in_place)


def _as_record(values: Array) -> Record:
    return {0: values}


def _for_each(rows: Array, value: Any) -> Array:
    return np.full(len(rows), value)


def _by_home(home_numbers: Array, values: Array, homes: Array) -> tuple[Record, Array]:
    """The rows came home by home, so they stand by target already."""
    return _as_record(values), np.diff(homes.searchsorted(home_numbers), append=len(homes))


def _choose_ranges(keys: HeldArray, cuts: Sequence[int], filled: float) -> tuple[Array, Array]:
    """The rising keys that start all ranges but the first, and the parts that each range gets."""
    part_rows = filled * keys.layout.shelf.part_rows
    rate = min(SAMPLED_PER_PART / part_rows, MOST_SAMPLED / len(keys), 1.0)
    per_part = max(int(rate * part_rows), 1)
    seeds = Parts(range(len(keys.layout.sizes)))
    sample = np.sort(np.concatenate(held.each(functools.partial(_sample, rate), keys, seeds)))

    distinct, counts = np.unique(sample, return_counts=True)
    is_common = counts > per_part / 3
    common, counts = distinct[is_common], counts[is_common]
    starts = [sample[per_part::per_part], common, _next_keys(common), np.array(cuts, sample.dtype)]
    pivots = np.unique(np.concatenate(starts))
    n_parts = np.ones(len(pivots) + 1, np.int64)
    n_parts[pivots.searchsorted(common, "right")] = np.where(counts > 1.25 * per_part, -(-counts // per_part), 1)
    return pivots, n_parts


def _sample(rate: float, keys: Array, seed: int) -> Array:
    generator = np.random.default_rng(seed)
    return keys[generator.choice(len(keys), generator.binomial(len(keys), rate), replace=False)]


def _next_keys(keys: Array) -> Array:
    if keys.dtype.kind == "f":
        with np.errstate(over="ignore", under="ignore"):
            return np.asarray(np.nextafter(keys, keys.dtype.type(np.inf)))
    return np.asarray(keys[keys < np.iinfo(keys.dtype).max] + 1)


def _by_target(n_parts: Array, codes: Array, arrays: list[Array], turn: int) -> tuple[Record, Array]:
    """The parts of a long range share its rows evenly, and take turns at the odd ones."""
    moved, sizes = in_order_of_codes(arrays, codes, len(n_parts))
    sharing = n_parts.repeat(n_parts)
    return dict(enumerate(moved)), (sizes.repeat(n_parts) + (np.arange(len(sharing)) + turn) % sharing) // sharing


@taken_over("grouping")
def ranges_of(keys: Array, pivots: Array) -> Array:
    return pivots.searchsorted(keys, "right").astype(np.uint32)


@taken_over("grouping")
def in_order_of_codes(arrays: list[Array], codes: Array, size: int) -> tuple[list[Array], Array]:
    """The arrays, stably sorted by these codes below `size`; and the rows of each code."""
    order = codes.astype(np.min_scalar_type(size)).argsort(kind="stable")
    return [array.take(order) for array in arrays], np.bincount(codes, minlength=size)


@taken_over("grouping")
def as_before_sorting(values: Array, codes: Array, size: int) -> Array:
    """Undoes `in_order_of_codes`."""
    unsorted = np.empty_like(values)
    unsorted[codes.argsort(kind="stable")] = values
    return unsorted
