"""Held rows in new parts, each for a range of some key: a score, a slice, a query or a cluster.

A sample of the keys chooses the ranges. A key with too many rows for one part has several to itself.
"""

import functools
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


def regrouped(
    tree: held.Tree, keys: Any, cuts: Sequence[int] = (), filled: float = FILLED
) -> tuple[held.Tree, list[KeyRange]]:
    """The arrays of `tree` by their keys, and the ranges that have rows, lowest first. `cuts` start ranges too.

    Rows keep their order within a part. The same keys always give the same parts.
    """
    shelf = keys.layout.shelf
    pivots, n_parts = _choose_ranges(keys, cuts, filled * shelf.part_rows)
    arrays = held.held_in(tree)
    turns = Parts(range(len(keys.layout.sizes)))
    tasks = held.tasks_of(functools.partial(_by_target, pivots, n_parts), keys, arrays, turns)
    handles, sizes = shelf.deal(tasks, int(n_parts.sum()))

    used = np.flatnonzero(sizes)
    layout = Layout(shelf, [sizes[part] for part in used])
    records = Parts([handles[part] for part in used], are_handles=True)
    moved = [array.like(layout, _array_of, records, name) for name, array in enumerate(arrays)]
    edges = used.searchsorted(np.append(0, n_parts.cumsum())).tolist()
    ends = pairwise([None, *pivots, None])
    ranges = [KeyRange(range(*parts), *its_ends) for parts, its_ends in zip(pairwise(edges), ends)]
    return held.with_arrays(tree, arrays, moved), [each for each in ranges if each.parts]


def one_part_each(tree: Any, ranges: Sequence[KeyRange], of_long: Callable[[Any], Any]) -> tuple[Any, Parts]:
    """The first part of each range; and what `of_long` makes of all the rows of a long one, or else `None`."""
    in_place = [of_long(held.some_parts(tree, each.parts)) if each.is_long else None for each in ranges]
    return held.some_parts(tree, [each.parts[0] for each in ranges]), Parts(in_place)


def row_numbers(layout: Layout) -> Any:
    """Through all the parts."""
    starts = np.cumsum([0, *layout.sizes]).tolist()
    dtype = np.uint32 if starts[-1] < 2**32 else np.uint64
    return HeldArray(layout, _count_from, Parts(list(pairwise(starts))), dtype, dtype=dtype)


def put_back(values: Any, numbers: Any, layout: Layout) -> Any:
    """Values of regrouped rows, where their `row_numbers` stood."""
    starts = np.cumsum([0, *layout.sizes])
    handles, _ = layout.shelf.deal(held.tasks_of(functools.partial(_by_home, starts), values, numbers), len(starts) - 1)
    arrived = Parts(handles, are_handles=True)
    return held.kept(_in_order, *(held.stored(layout, arrived, name) for name in (0, 1)), Parts(starts.tolist()))(0)


def _count_from(ends: tuple[int, int], dtype: Any) -> Array:
    return np.arange(*ends, dtype=dtype)


def _by_home(starts: Array, values: Array, numbers: Array) -> tuple[Record, Array]:
    """The numbers rise, so the rows stand by target already."""
    return {0: values, 1: numbers}, np.diff(numbers.searchsorted(starts.astype(numbers.dtype)))


def _in_order(values: Array, numbers: Array, start: int) -> Record:
    ordered = np.empty_like(values)
    put(values, (numbers - start).astype(np.uint32, copy=False), ordered)
    return {0: ordered}


def _array_of(record: Record, name: int) -> Array:
    return record[name]


def _choose_ranges(keys: HeldArray, cuts: Sequence[int], part_rows: float) -> tuple[Array, Array]:
    """The rising keys that start all ranges but the first, and the parts that each range gets."""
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


def _by_target(pivots: Array, n_parts: Array, keys: Array, arrays: list[Array], turn: int) -> tuple[Record, Array]:
    """The parts of a long range share its rows evenly, and take turns at the odd ones."""
    moved, sizes = in_order_of_codes(arrays, ranges_of(keys, pivots), len(n_parts))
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
def put(values: Array, places: Array, out: Array) -> None:
    out[places] = values
