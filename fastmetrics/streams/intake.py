"""Checked batches become the records of a shelf, and then `Columns` whose arrays are held.

A key becomes a 64-bit *id*: a whole number is its own, and any other key has a hash. Only slices keep their keys too.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastmetrics import threads
from fastmetrics.data.arrays import to_vector
from fastmetrics.data.columns import Columns, no_rows_error
from fastmetrics.data.groups import Combinations, combine_keys, group_codes, key_columns_of
from fastmetrics.data.held import HeldArray, Layout, Parts, Record, Shelf, stored
from fastmetrics.data.lab_results import OTHER_LABEL
from fastmetrics.data.scores import Scale
from fastmetrics.data.text_keys import Texts
from fastmetrics.data.vectors import Vector, gathered
from fastmetrics.data.weights import check_people
from fastmetrics.data.widening import common_scale, widened
from fastmetrics.errors import InputError, listing
from fastmetrics.streams.spill import Disk
from fastmetrics.streams.store import outline_of
from fastmetrics.typing import Array

BYTES_PER_ROW = 96  # at the worst: weighted float64 rows while they are sorted, and the last part is written
BYTES_PER_FURTHER_COLUMN = 32
FEWEST_ROWS = 1024
MOST_ROWS = 1 << 28
OF_EACH_ROW = ("labels", "weights", "frequencies", "gains")
KEYS = ("groups", "slices", "clusters")
HASHED_AT_ONCE = 1 << 13
OF_KEYS, OF_PLACES, OF_TEXTS = 0x243F6A8885A308D3, 0x13198A2E03707344, 0x452821E638D01377
"""A salt for each step of a hash, lest one step undo another. They are digits of pi."""
SLICE_IDS = "slice ids"

KeysOf = Callable[[str, Any], Vector]
"""From the name of a key of the slices and its Arrow column, the keys as a result shows them."""


def part_rows_for(memory_limit: int, n_columns: int) -> int:
    """`n_columns` counts the scores and the keys."""
    row_bytes = BYTES_PER_ROW + BYTES_PER_FURTHER_COLUMN * (n_columns - 1)
    return min(max(memory_limit // row_bytes, FEWEST_ROWS), MOST_ROWS)


class Survey(NamedTuple):
    """What some batches showed."""

    sizes: list[int]
    n_people: int
    n_omitted: int
    found: tuple[Any, ...]
    scales: Sequence[Scale] = ()
    """Of each model, once there are rows. Each holds all its scores exactly."""
    outlines: Sequence[Array] = ()
    types: Any = None
    """Of the arrays in `OF_EACH_ROW` that there are; and for each field in `KEYS`, what its keys are."""
    slice_ids: Any = None
    slice_keys: Any = None
    """A table with a row for each of those ids."""

    def plus(self, later: "Survey") -> "Survey":
        counted: dict[str, Any] = {
            "sizes": self.sizes + later.sizes,
            "n_people": self.n_people + later.n_people,
            "n_omitted": self.n_omitted + later.n_omitted,
            "found": tuple(dict.fromkeys(self.found + later.found)),
        }
        if not (self.scales and later.scales):
            return (self if self.scales else later)._replace(**counted)
        _check_keys_alike(self, later)
        by_model = list(zip(self.outlines, later.outlines))
        scales = [_common(pair, outlines) for pair, outlines in zip(zip(self.scales, later.scales), by_model)]
        outlines = [
            outline_of(np.concatenate([widened(each, scale) for each in pair])) for pair, scale in zip(by_model, scales)
        ]
        both = self._replace(**counted, scales=scales, outlines=outlines)
        if self.slice_ids is None or not (is_new := ~np.isin(later.slice_ids, self.slice_ids)).any():
            return both
        keys = pa.concat_tables([self.slice_keys, later.slice_keys.filter(is_new)], promote_options="permissive")
        return both._replace(slice_ids=np.append(self.slice_ids, later.slice_ids[is_new]), slice_keys=keys)


NOTHING = Survey([], 0, 0, ())


def _common(scales: Sequence[Scale], outlines: Sequence[Array]) -> Scale:
    first, later = scales
    if first == later:
        return first
    if not (first.words or later.words):
        return common_scale(scales, outlines)
    for unsure, known in (scales, scales[::-1]):  # predicted labels, of which one batch had only the positive
        if unsure.is_qualitative and unsure.words == ((0, OTHER_LABEL), *known.words[1:]):
            return known
    raise InputError(
        "y_score holds grades or limits such as '<0.5', whose order differs from one part of the rows to the next. "
        "Pass numbers, such as an ordered categorical's codes."
    )


def _check_keys_alike(first: Survey, later: Survey) -> None:
    for field in KEYS:
        if first.types.get(field) != later.types.get(field):
            raise InputError(
                f"A key holds {listing(first.types[field])} in one part of the rows, and {listing(later.types[field])} "
                "in another. Give it one type throughout."
            )


def record_of(models: Sequence[Columns], sliced_by: str) -> tuple[Record, Survey]:
    """Of one batch. `sliced_by` is the field in `KEYS` whose keys a result names."""
    rows = models[0]
    survey = Survey([len(rows.labels)], rows.n_people, rows.n_omitted, rows.found)
    if not len(rows.labels):
        return {}, survey
    record: dict[Any, Array] = {name: array for name in OF_EACH_ROW if (array := getattr(rows, name)) is not None}
    types: dict[str, Any] = {name: array.dtype for name, array in record.items()}
    record |= {position: model.scores for position, model in enumerate(models)}
    for field in KEYS:
        keys = getattr(rows, field)
        if keys is None:
            continue
        types[field] = _kinds_of(keys.values if keys.categories is None else keys.categories)
        if field == sliced_by:
            codes, distinct = group_codes(keys, in_order=False)
            record[field], record[SLICE_IDS] = codes.astype(np.min_scalar_type(len(distinct))), _ids_of(distinct)
            survey = survey._replace(slice_ids=record[SLICE_IDS], slice_keys=pa.table(key_columns_of(distinct)))
        else:
            record[field] = ids_of_rows(keys)
    outlines = [outline_of(model.scores) for model in models]
    return record, survey._replace(scales=[model.scale for model in models], outlines=outlines, types=types)


def ids_of_rows(keys: Vector) -> Array:
    return _ids_of(keys.values) if keys.categories is None else _ids_of(keys.categories)[keys.values]


def _ids_of(keys: Any) -> Array:
    """Equal keys have equal ids, in whatever batch and width of number they come."""
    if isinstance(keys, Combinations):
        ids = np.zeros(len(keys), np.int64)
        for levels, positions in zip(keys.levels, keys.positions):
            ids = _scrambled(ids, OF_KEYS) + _ids_of(levels)[positions]
        return ids
    if not isinstance(keys, np.ndarray):
        texts = keys.array if isinstance(keys, Texts) else pa.array(map(_as_text, keys))
        pieces = (texts[start : start + HASHED_AT_ONCE] for start in range(0, len(texts), HASHED_AT_ONCE))
        return np.concatenate([_hashes_of(piece.cast(pa.large_binary())) for piece in pieces])
    if keys.dtype.kind != "f":
        return keys.astype(np.int64, copy=False)
    with np.errstate(invalid="ignore"):
        whole = keys.astype(np.int64)
    return np.where(whole == keys, whole, keys.astype(np.float64).view(np.int64))


def _as_text(key: Any) -> str:
    return str(int(key) if isinstance(key, float) and key.is_integer() else key)


def _hashes_of(texts: Any) -> Array:
    """The sum of each byte times a random number for its place: a multilinear hash, which needs no loop."""
    _, offsets, content = texts.buffers()
    edges = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    characters = np.frombuffer(content, np.uint8)[edges[0] : edges[-1]]
    edges, lengths = edges - edges[0], np.diff(edges)
    factors = _scrambled(np.arange(lengths.max()), OF_PLACES)
    terms = factors[np.arange(len(characters)) - edges[:-1].repeat(lengths)] * (characters + np.int64(1))
    return _scrambled(np.diff(np.append(0, terms.cumsum())[edges]), OF_TEXTS)


def _scrambled(numbers: Array, salt: int) -> Array:
    from pandas.util import hash_array

    return np.asarray(hash_array(numbers ^ salt).view(np.int64))


def _kinds_of(keys: Any) -> list[str]:
    if isinstance(keys, Combinations):
        return [kind for levels in keys.levels for kind in _kinds_of(levels)]
    if isinstance(keys, np.ndarray):
        return ["numbers"]
    return ["text" if isinstance(keys, Texts) or isinstance(keys[0], str) else "other values"]


def spilled(batches: Iterable[Sequence[Columns]], sliced_by: str, disk: Disk) -> tuple[list[Any], Survey]:
    """A handle to each part, and their survey. A batch that is too long for one part is cut."""
    survey = NOTHING

    def records() -> Iterator[Record]:
        nonlocal survey
        for models in batches:
            n_rows = len(models[0].labels)
            for rows in threads.evenly(n_rows, max(round(n_rows / disk.part_rows), 1)):
                part = [model.take(rows) for model in models]
                record, found = record_of(part, sliced_by)
                survey = survey.plus(found._replace(n_omitted=0) if rows.start else found)
                yield record
            del models, part, record  # before the next batch is read

    return disk.keep_each(records()), survey


def held_models(
    shelf: Shelf, handles: Sequence[Any], survey: Survey, sliced_by: str, keys_of: KeysOf | None = None
) -> list[Columns]:
    """The rows of each model. The keys of the slices are numbered in their order."""
    filled = np.flatnonzero(survey.sizes).tolist()
    if not filled:
        raise no_rows_error(survey.n_omitted)
    check_people(survey.n_people)
    layout = Layout(shelf, [survey.sizes[part] for part in filled])
    column = partial(stored, layout, Parts([handles[part] for part in filled], are_handles=True))

    shared = {name: column(name, survey.types[name]) for name in OF_EACH_ROW if name in survey.types}
    shared |= {field: Vector(field, column(field, np.int64)) for field in KEYS if field in survey.types}
    if sliced_by in shared:
        codes, keys = _numbered(survey.slice_keys, keys_of or (lambda name, cells: to_vector(cells, name)))
        order = survey.slice_ids.argsort()
        number = partial(_slice_of_rows, survey.slice_ids[order], codes[order])
        numbers: Any = HeldArray(layout, number, column(sliced_by), column(SLICE_IDS), dtype=np.uint32)
        missing = numbers == len(keys) if codes.max() == len(keys) else None
        shared[sliced_by] = Vector(sliced_by, numbers, missing, categories=keys)

    models = []
    for position, (scale, outline) in enumerate(zip(survey.scales, survey.outlines)):
        scores: Any = HeldArray(layout, widened, column(position), scale, dtype=scale.dtype)
        scores.outline = outline
        models.append(Columns(scores=scores, scale=scale, n_omitted=survey.n_omitted, found=survey.found, **shared))
    return models


def _numbered(table: Any, keys_of: KeysOf) -> tuple[Array, Any]:
    """Each row's position among the sorted keys, and those keys. A row that lacks one comes after them all."""
    combined = combine_keys({name: keys_of(name, table[name]) for name in table.column_names}, "by")
    has_keys = np.ones(len(table), bool) if combined.missing is None else ~combined.missing
    present, keys = group_codes(combined.take(has_keys))
    codes = np.full(len(table), len(keys), np.uint32)
    codes[has_keys] = present
    return codes, keys


def _slice_of_rows(rising_ids: Array, their_codes: Array, own_codes: Array, own_ids: Array) -> Array:
    order = own_ids.argsort()  # a search for many rising ids stays in the cache
    codes = np.empty(len(own_ids), np.uint32)
    codes[order] = their_codes[rising_ids.searchsorted(own_ids[order])]
    return gathered(codes, own_codes.astype(np.uint32))
