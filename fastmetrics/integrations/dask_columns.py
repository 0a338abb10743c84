"""Pairs the rows of Dask columns, partition by partition.

Dask plans each collection on its own. Two series of one frame can thus be cut into different partitions and, after a
shuffle, come in different orders. Series of one frame are therefore joined again before anything is planned.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from fastmetrics.errors import InputError, listing, needs, warn

with needs('"dask[dataframe]"'):
    import dask
    import dask.array as da
    import dask.dataframe as dd
    from dask.dataframe.dask_expr._expr import Blockwise, are_co_aligned
    from dask.dataframe.dask_expr._shuffle import SetIndex, SortValues

UNORDERED_SHUFFLE = re.compile("diskshuffle|shuffle-barrier")
"""In the names of the tasks of shuffles that leave rows in their order of arrival."""
PAIRING_ADVICE = "Pass one frame and the names of its columns, or persist the frame before taking columns from it."


def parts_of(frame: Any, *wanted: Any) -> list[list[Any]]:
    """For each partition, its piece of each wanted column, or `None` where `None` is wanted."""
    named = [each for each in wanted if each is not None]
    if isinstance(frame, dd.DataFrame | Mapping):
        if any(map(dask.is_dask_collection, named)):
            raise InputError(
                "With a frame, columns are given by name. Add the series or array to the frame, or pass None as the "
                "frame and every column as a series or an array."
            )
        known = list(frame.columns if isinstance(frame, dd.DataFrame) else frame)
        absent = [name for name in named if not isinstance(name, str | int) or name not in known]
        if absent:
            raise InputError(f"The frame has no column {listing(absent)}. Its columns are {listing(known, 30)}.")
    if isinstance(frame, dd.DataFrame):
        columns = _blocks_of_partitions(frame[list(dict.fromkeys(named))].to_delayed(), named)
    else:
        source = frame.T if isinstance(frame, da.Array) else frame
        columns = _paired_blocks([each if source is None else source[each] for each in named])
    parts = []
    for blocks in zip(*columns):
        remaining = iter(blocks)
        parts.append([None if each is None else next(remaining) for each in wanted])
    return parts


def _blocks_of_partitions(partitions: list[Any], names: Sequence[Any]) -> list[list[Any]]:
    split = [dask.delayed(_columns_of)(partition, names) for partition in partitions]
    return [[columns[at] for columns in split] for at in range(len(names))]


def _columns_of(partition: pd.DataFrame, names: Sequence[Any]) -> list[pd.Series]:
    """In one task, since pandas can miss a column when threads look up names in one frame at once."""
    return [partition[name] for name in names]


def _paired_blocks(columns: list[Any]) -> list[list[Any]]:
    if not all(isinstance(each, da.Array | dd.Series) for each in columns):
        raise InputError("The columns are not Dask arrays or series; for data in memory, use fastmetrics.evaluate.")
    if any(each.ndim == 0 for each in columns):
        raise InputError("A column is a single value; pass one value for each row.")
    blocks = [_blocks_of_column(each) for each in columns]
    shuffles = [_shuffles_behind(each) for each in blocks]
    if _share_partitions(columns):
        return _joined_blocks(columns, max(map(len, shuffles)))
    if any(each != shuffles[0] for each in shuffles):
        shuffled = [column for column, its_shuffles in zip(columns, shuffles) if its_shuffles]
        if not all(map(_is_sorted, shuffled)):
            raise _unpaired_error()
        warn(
            "The columns are sorted separately and paired by position, which is right only if the sort key has no "
            f"ties. {PAIRING_ADVICE}"
        )
    return _cut_alike(columns, blocks)


def _share_partitions(columns: list[Any]) -> bool:
    if not all(isinstance(each, dd.Series) for each in columns):
        return False
    return len({each.npartitions for each in columns}) == 1 and are_co_aligned(*(each.expr for each in columns))


def _joined_blocks(columns: list[Any], shuffles_needed: int) -> list[list[Any]]:
    meta = _side_by_side(*(each._meta for each in columns))
    frame = dd.map_partitions(_side_by_side, *columns, meta=meta, enforce_metadata=False, align_dataframes=False)
    partitions = frame.to_delayed()
    # The optimiser may still read or shuffle the frame once for each series. The plan as written does so once for all.
    inputs = frame.optimize(fuse=False).expr.dependencies()
    read_apart = len({each.npartitions for each in inputs}) > 1
    if read_apart or len(_shuffles_behind(partitions)) > shuffles_needed:
        partitions = frame.to_delayed(optimize_graph=False)
    return _blocks_of_partitions(partitions, list(range(len(columns))))


def _side_by_side(*pieces: Any) -> pd.DataFrame:
    """By position, since an index may repeat."""
    _check_lengths([len(piece) for piece in pieces], "In one partition, the columns")
    return pd.DataFrame({at: pd.Series(piece).reset_index(drop=True) for at, piece in enumerate(pieces)})


def _check_lengths(lengths: list[int], subject: str) -> None:
    if len(set(lengths)) > 1:
        raise InputError(f"{subject} have {listing(lengths)} rows; pass equal lengths.")


def _blocks_of_column(column: Any) -> list[Any]:
    if isinstance(column, dd.Series):
        return list(column.to_delayed())
    if column.ndim > 1:
        column = column.rechunk(dict.fromkeys(range(1, column.ndim), -1))
    # Optimising each array alone would give each its own copy of the tasks that they share.
    return list(column.to_delayed(optimize_graph=False).ravel())


def _shuffles_behind(blocks: list[Any]) -> set[str]:
    names = {str(key[0] if isinstance(key, tuple) else key) for key in blocks[0].dask}
    return {name for name in names if UNORDERED_SHUFFLE.search(name)}


def _is_sorted(column: Any) -> bool:
    """Whether the column is a series whose rows were last moved by a sort."""
    if not isinstance(column, dd.Series):
        return False
    step = column.expr
    while isinstance(step, Blockwise) and step.dependencies():
        step = step.dependencies()[0]
    return isinstance(step, SetIndex | SortValues)


def _unpaired_error() -> InputError:
    return InputError(
        "The columns come from separate shuffles, such as a merge or a group-by, and Dask keeps no row order through "
        f"one, so their rows cannot be paired. {PAIRING_ADVICE}"
    )


def _cut_alike(columns: list[Any], blocks: list[list[Any]]) -> list[list[Any]]:
    """Every column in the partitions of the scores, which are the second."""
    (lengths,) = dask.compute([_lengths_of(column, its_blocks) for column, its_blocks in zip(columns, blocks)])
    _check_lengths([sum(each) for each in lengths], "The columns")
    return [_recut(its_blocks, its_lengths, lengths[1]) for its_blocks, its_lengths in zip(blocks, lengths)]


def _lengths_of(column: Any, blocks: list[Any]) -> list[Any]:
    if isinstance(column, da.Array) and not np.isnan(column.shape[0]):
        return list(column.chunks[0])
    return [dask.delayed(len)(block) for block in blocks]


def _recut(blocks: list[Any], lengths: list[int], new_lengths: list[int]) -> list[Any]:
    if lengths == new_lengths:
        return blocks
    starts = np.cumsum([0, *lengths])
    recut = []
    for start, stop in pairwise(np.cumsum([0, *new_lengths])):
        first = min(starts.searchsorted(start, "right"), len(blocks)) - 1
        last = max(starts.searchsorted(stop), first + 1)
        pieces = []
        for at in range(first, last):
            rows = slice(int(max(start - starts[at], 0)), int(stop - starts[at]))
            pieces.append(dask.delayed(_rows_of)(blocks[at], lengths[at], rows))
        recut.append(dask.delayed(_concatenate)(pieces))
    return recut


def _rows_of(block: Any, expected_length: int, rows: slice) -> Any:
    if len(block) != expected_length:
        raise InputError("A column's partitions changed size between two computations; persist it first.")
    return block.iloc[rows] if isinstance(block, pd.Series) else block[rows]


def _concatenate(pieces: list[Any]) -> Any:
    if isinstance(pieces[0], pd.Series):
        return pd.concat(pieces, ignore_index=True)
    if any(np.ma.isMaskedArray(piece) for piece in pieces):
        return np.ma.concatenate(pieces)
    return np.concatenate(pieces)
