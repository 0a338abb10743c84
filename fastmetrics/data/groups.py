"""Group keys, one or several to a row, as consecutive codes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from fastmetrics import threads
from fastmetrics.changeover import taken_over
from fastmetrics.data.arrow_arrays import arrow_array_of
from fastmetrics.data.held import is_held, summed
from fastmetrics.data.text_keys import Texts
from fastmetrics.data.vectors import Vector, gathered
from fastmetrics.errors import InputError
from fastmetrics.typing import Array

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Combinations:
    """The categories of a vector of several keys: a sorted sequence of tuples, held as one column per key."""

    names: list[str]
    levels: list[Any]
    """For each key, its distinct values, sorted."""
    positions: list[Array]
    """For each key, the position in its levels that each combination has."""

    def __len__(self) -> int:
        return len(self.positions[0])

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        return tuple(levels[positions[index]] for levels, positions in zip(self.levels, self.positions))

    def take(self, chosen: Array) -> "Combinations":
        return Combinations(self.names, self.levels, [positions[chosen] for positions in self.positions])


class Slices(NamedTuple):
    """Parts of the rows that are judged apart. By default all rows are one."""

    codes: Array | None = None
    size: int = 1
    keys: Any = None

    @classmethod
    def of(cls, groups: Vector | None) -> "Slices":
        if groups is None:
            return ALL_ROWS
        codes, keys = (groups.values, cast(Any, groups.categories)) if is_held(groups.values) else group_codes(groups)
        return cls(codes, len(keys), keys)

    @property
    def are_named(self) -> bool:
        """Whether they are slices of a call. One that is held by itself has a key, and needs no codes."""
        return self.codes is not None or self.keys is not None

    def n_rows(self, flags: Array) -> Array:
        """The flagged rows of each slice."""
        if self.codes is None:
            return np.array([summed(np.count_nonzero, flags)])
        return np.bincount(self.codes[flags], minlength=self.size)

    def total(self, flags: Array, weights: Array | None) -> Array:
        if weights is None:
            return self.n_rows(flags)
        if self.codes is None:
            return summed(lambda own, chosen: own[chosen].sum(keepdims=True), weights, flags)
        return np.bincount(self.codes[flags], weights[flags], self.size)

    def rows(self) -> list[Array]:
        """The row numbers of each slice."""
        assert self.codes is not None
        stops = np.bincount(self.codes, minlength=self.size).cumsum()
        return np.split(self.codes.argsort(kind="stable"), stops[:-1])


ALL_ROWS = Slices()


def combine_keys(keys: Mapping[str, Vector], name: str) -> Vector:
    """One vector for several keys of equal length. A row that lacks any of them is missing."""
    vectors = list(keys.values())
    if len(vectors) == 1:
        return vectors[0]
    gaps = [vector.missing for vector in vectors if vector.missing is not None]
    if not gaps:
        codes, combinations = _combine(list(keys), vectors)
        return Vector(name, codes, categories=cast(list[Any], combinations))
    missing = np.logical_or.reduce(gaps)
    codes = np.zeros(len(missing), np.uint32)
    codes[~missing], combinations = _combine(list(keys), [vector.take(~missing) for vector in vectors])
    return Vector(name, codes, missing, categories=cast(list[Any], combinations))


def _combine(names: list[str], vectors: list[Vector]) -> tuple[Array, Combinations]:
    """Adds a key at a time and keeps only the combinations that occur, so that the codes never overflow."""
    codes, first_levels = group_codes(vectors[0])
    levels = [first_levels]
    positions: list[Array] = [np.arange(len(first_levels))]
    for vector in vectors[1:]:
        next_codes, next_levels = group_codes(vector)
        pair_numbers = codes.astype(np.int64) * len(next_levels) + next_codes
        codes, pairs = _factorize(pair_numbers)
        earlier, latest = np.divmod(pairs, len(next_levels))
        positions = [*(each[earlier] for each in positions), latest]
        levels.append(next_levels)
    return codes, Combinations(names, levels, positions)


def group_codes(keys: Vector, in_order: bool = True) -> tuple[Array, Any]:
    """Each row's position among the distinct keys, and those keys. Many texts are sorted only if asked `in_order`."""
    codes, distinct = _factorize(keys.values)
    if keys.categories is None:
        return codes, distinct
    if isinstance(keys.categories, Combinations):
        return codes, keys.categories.take(distinct)
    if isinstance(keys.categories, Texts):
        import pyarrow.compute as pc

        texts = keys.categories.array.take(distinct)
        if not in_order:
            return codes, Texts(texts)
        by_text = pc.sort_indices(texts)  # by UTF-8 bytes, which is Python's order too
        return _recoded(codes, by_text.to_numpy()), Texts(texts.take(by_text))
    names = [keys.categories[code] for code in distinct.tolist()]
    try:
        order = sorted(range(len(names)), key=names.__getitem__)
    except TypeError:
        raise InputError(f"{keys.name} mixes keys that cannot be sorted; convert them all to text.") from None
    return _recoded(codes, order), [names[index] for index in order]


def keys_as_list(keys: Any) -> list[Any]:
    """The distinct keys of `group_codes` as Python values."""
    return keys.tolist() if isinstance(keys, np.ndarray) else list(keys)


def keys_between(keys: Any, start: int, stop: int) -> Any:
    """Some of the distinct keys of `group_codes`."""
    if isinstance(keys, Combinations):
        return keys.take(np.arange(start, stop))
    return Texts(keys.array[start:stop]) if isinstance(keys, Texts) else keys[start:stop]


def key_columns_of(keys: Any) -> dict[str, "pa.Array"]:
    if not isinstance(keys, Combinations):
        return {"group": as_column(keys)}
    each_key = zip(keys.names, keys.levels, keys.positions)
    return {name: as_column(levels).take(positions) for name, levels, positions in each_key}


def as_column(keys: Any) -> "pa.Array":
    import pyarrow as pa

    if isinstance(keys, Texts):
        return keys.array.cast(pa.string())
    try:
        return arrow_array_of(keys)
    except (pa.ArrowException, OverflowError):  # keys of mixed or foreign types
        return pa.array(map(str, keys))


def group_numbers(keys: Vector) -> tuple[Array, int]:
    """Each row's group and the number of groups, where their order does not matter. Many texts are then not sorted."""
    codes, distinct = _factorize(keys.values) if isinstance(keys.categories, Texts) else group_codes(keys)
    return codes, len(distinct)


def n_clusters(clusters: Vector) -> int:
    return group_numbers(clusters)[1]


def outer_of_each(inner: Array, size: int, outer: Array) -> tuple[Array, int]:
    """For each of the `size` inner codes an outer code of its rows, and how many inner codes have several."""
    outer_of_inner = np.zeros(size, outer.dtype)
    outer_of_inner[inner] = outer
    strays = inner[outer_of_inner[inner] != outer]
    return outer_of_inner, len(np.unique(strays))


def _recoded(codes: Array, order: Any) -> Array:
    """The codes once their categories have been put in this order."""
    new_code_of_old = np.argsort(order).astype(np.uint32)
    return new_code_of_old[codes]


def _factorize(values: Array) -> tuple[Array, Array]:
    if values.dtype.kind in "iu" and len(values):
        ends = threads.run(lambda rows: (int(values[rows].min()), int(values[rows].max())), threads.slices(len(values)))
        low = min(least for least, _ in ends)
        high = max(greatest for _, greatest in ends)
        if high - low < min(4 * len(values), 2**32):  # dense integers need no sort
            return _factorize_dense(values, low, high)
    import pyarrow as pa

    if values.dtype.kind == "f":
        values = values + 0.0  # -0.0 joins 0.0
    coded = pa.array(values).dictionary_encode()
    distinct = coded.dictionary.to_numpy(zero_copy_only=False)
    order = distinct.argsort()
    return _recoded(coded.indices.to_numpy(), order), distinct[order]


def _factorize_dense(values: Array, low: int, high: int) -> tuple[Array, Array]:
    values = np.ascontiguousarray(values)
    offsets = np.empty(len(values), np.uint32)
    present = np.zeros(high - low + 1, bool)
    origin = values.dtype.type(low)
    tasks = threads.slices(len(values))
    if not all(threads.run(lambda rows: _mark_keys(values[rows], origin, present, offsets[rows]), tasks)):
        raise InputError("The keys changed while they were being read. Pass a copy, or stop what writes them.")
    distinct = np.flatnonzero(present).astype(values.dtype) + origin  # a narrow type wraps round, and back
    if len(distinct) == len(present):
        return offsets, distinct
    code_of_offset = (present.cumsum() - 1).astype(np.uint32)
    return gathered(code_of_offset, offsets), distinct


@taken_over("grouping")
def _mark_keys(keys: Array, low: Any, present: Array, offsets: Array) -> bool:
    """Write each integer key's offset from the lowest, and flag it. False if one lies outside `present`."""
    offsets[:] = (keys - low).view(f"u{keys.itemsize}")  # a narrow type wraps round
    if offsets.max() >= len(present):
        return False
    present[offsets] = True
    return True
