"""Pairs the rows of Dask columns, partition by partition.

Dask plans each collection on its own. Two series of one frame can thus be cut into different partitions and, after a
shuffle, come in different orders. Series of one frame are therefore joined again before anything is planned.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastmetrics.errors import InputError, listing, needs

with needs('"dask[dataframe]"'):
    import dask
    import dask.array as da
    import dask.dataframe as dd
    from dask.dataframe.dask_expr._collection import new_collection
    from dask.dataframe.dask_expr._expr import Blockwise, are_co_aligned
    from dask.dataframe.dask_expr._shuffle import SetIndex, SortValues

UNORDERED_SHUFFLE = re.compile("diskshuffle|shuffle-barrier")
"""In the names of the tasks of shuffles that leave rows in their order of arrival."""
PAIRING_ADVICE = "Pass one frame and the names of its columns, or persist the frame before taking columns from it."
ALIGNING_ADVICE = (
    "To pair the rows by an id, join the columns into one frame and pass that. To pair them by position, persist() "
    "them and pass their to_dask_array()."
)


class Survey(NamedTuple):
    """The rows of one partition of a column. Its index is told by hashes, whose sums wrap round."""

    length: int
    sum_of_hashes: int = 0
    sum_by_position: int = 0
    """Of each hash times its position in the partition."""
    has_own_index: bool = False
    """Whether it is other than the count from 0 that each partition of a file has."""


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
    sorts = [_last_sort(each) for each in columns]
    have_one_order = all(each == shuffles[0] for each in shuffles)
    if not have_one_order and any(its_shuffles and sort is None for its_shuffles, sort in zip(shuffles, sorts)):
        raise _unpaired_error()
    if not (have_one_order and shuffles[0]):
        _check_sorts(sorts)
    (surveys,) = dask.compute([_surveys_of(column, its_blocks) for column, its_blocks in zip(columns, blocks)])
    lengths = [[survey.length for survey in its_surveys] for its_surveys in surveys]
    _check_lengths([sum(each) for each in lengths], "The columns")
    _check_indexes([its_surveys for column, its_surveys in zip(columns, surveys) if isinstance(column, dd.Series)])
    # Every column goes into the partitions of the scores, which are the second.
    return [_recut(its_blocks, its_lengths, lengths[1]) for its_blocks, its_lengths in zip(blocks, lengths)]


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


def _last_sort(column: Any) -> Any:
    """The sort that last moved the rows of a series, if a sort did."""
    if not isinstance(column, dd.Series):
        return None
    step = column.expr
    while isinstance(step, Blockwise) and step.dependencies():
        step = step.dependencies()[0]
    return step if isinstance(step, SetIndex | SortValues) else None


def _check_sorts(sorts: list[Any]) -> None:
    """A sort leaves tied rows in no fixed order, so columns that are sorted apart can be paired only without ties."""
    by_name = {None if sort is None else sort._name: sort for sort in sorts}
    if len(by_name) == 1:
        return
    # Equal keys land in one partition.
    ties = [
        dask.delayed(_has_ties)(partition, sort.by if isinstance(sort, SortValues) else None)
        for sort in by_name.values()
        if sort is not None
        for partition in new_collection(sort).to_delayed()
    ]
    if any(dask.compute(*ties)):
        raise InputError(
            f"The columns are sorted separately on a key with ties, whose rows have no fixed order. {ALIGNING_ADVICE}"
        )


def _has_ties(partition: pd.DataFrame, by: Any) -> bool:
    return bool(partition.index.has_duplicates if by is None else partition.duplicated(by).any())


def _check_indexes(surveys: list[list[Survey]]) -> None:
    """As for pandas series in memory: the same labels in two orders may be meant to pair by either."""
    if not any(survey.has_own_index for its_surveys in surveys for survey in its_surveys):
        return
    order_of_labels: dict[int, int] = {}
    for labels, order in map(_fingerprints, surveys):
        if order_of_labels.setdefault(labels, order) != order:
            raise InputError(f"The series have the same index in different orders. {ALIGNING_ADVICE}")


def _fingerprints(surveys: list[Survey]) -> tuple[int, int]:
    """Of a whole index, whatever its partitions: one that ignores the order of its labels, and one that does not."""
    labels = order = start = 0
    for survey in surveys:
        labels += survey.sum_of_hashes
        order += survey.sum_by_position + start * survey.sum_of_hashes
        start += survey.length
    return labels % 2**64, order % 2**64


def _unpaired_error() -> InputError:
    return InputError(
        "The columns come from separate shuffles, such as a merge or a group-by, and Dask keeps no row order through "
        f"one, so their rows cannot be paired. {PAIRING_ADVICE}"
    )


def _surveys_of(column: Any, blocks: list[Any]) -> list[Any]:
    if isinstance(column, da.Array) and not np.isnan(column.shape[0]):
        return [Survey(length) for length in column.chunks[0]]
    return [dask.delayed(_survey)(block) for block in blocks]


def _survey(block: Any) -> Survey:
    if not isinstance(block, pd.Series):
        return Survey(len(block))
    hashes = pd.util.hash_pandas_object(block.index, index=False).to_numpy()
    by_position = hashes * np.arange(len(block), dtype=np.uint64)
    has_own_index = not block.index.equals(pd.RangeIndex(len(block)))
    return Survey(len(block), int(hashes.sum()), int(by_position.sum()), has_own_index)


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
