"""The shelf of a Dask cluster: its workers, which spill to their own disks."""

import pickle
import sys
import zlib
from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import call, itemgetter
from typing import Any
from uuid import uuid4

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from fastmetrics.data.held import Record, Result, Task, pieces_by_target
from fastmetrics.errors import InputError

MERGED_AT_ONCE = 8


def has_cluster() -> bool:
    """Whether a client of `distributed` is the one that Dask computes with."""
    distributed = sys.modules.get("distributed")
    return distributed is not None and isinstance(
        getattr(dask.base.get_scheduler(), "__self__", None), distributed.Client
    )


class Cluster:
    """A `Shelf` whose handles are persisted tasks. What a lost worker held, Dask computes again."""

    def __init__(self, part_rows: int) -> None:
        self.part_rows = part_rows

    def run(self, tasks: Sequence[Task]) -> list[Any]:
        return list(dask.compute(*map(_delayed, tasks)))

    def keep(self, tasks: Sequence[Task]) -> list[Any]:
        return list(dask.persist(*map(_delayed, tasks)))

    def deal(self, tasks: Sequence[Task], n_targets: int) -> tuple[list[Any], list[int]]:
        sent = [_delayed(task._replace(work=partial(_parcels, source, task.work))) for source, task in enumerate(tasks)]
        parcels = dd.from_delayed(sent, meta=_packed({}), verify_meta=False)
        arrived = parcels.set_index("target", divisions=[*range(n_targets), n_targets - 1]).to_delayed()
        handles = self.keep([Task(_joined, [partition]) for partition in arrived])
        return handles, self.run([Task(_n_rows, [handle]) for handle in handles])

    def take_in(
        self, read: Callable[[Any], tuple[Record, Result]], partitions: Sequence[Any], merge: Callable[..., Result]
    ) -> tuple[list[Any], Result]:
        """A handle to the record that `read` makes of each partition, and what else it finds in them all."""
        found = self.keep([Task(read, [partition]) for partition in partitions])
        notes = [dask.delayed(itemgetter(1))(each) for each in found]
        checksums, note = dask.compute([dask.delayed(_checksum)(each) for each in found], merged(notes, merge))
        return self.keep([Task(partial(_unchanged, first), [each]) for each, first in zip(found, checksums)]), note


def merged(level: list[Any], merge: Callable[[Any, Any], Any]) -> Any:
    """The results of these tasks as one, by a tree of merges that keeps their order."""
    while len(level) > 1:
        starts = range(0, len(level), MERGED_AT_ONCE)
        level = [dask.delayed(reduce)(merge, level[at : at + MERGED_AT_ONCE]) for at in starts]
    return level[0]


def _delayed(task: Task) -> Any:
    return dask.delayed(call)(task.work, *task.handles, dask_key_name=f"{task.name}-{uuid4().hex}")


def _checksum(found: tuple[Record, Any]) -> int:
    return reduce(lambda so_far, array: zlib.crc32(np.ascontiguousarray(array).data, so_far), found[0].values(), 0)


def _unchanged(checksum: int, found: tuple[Record, Any]) -> Record:
    if _checksum(found) != checksum:
        raise InputError(
            "A worker was lost, and its part of the frame held other rows when it was read again, or the same in "
            "another order. Save the frame, and pass what was saved."
        )
    return found[0]


def _parcels(source: int, work: Callable[..., Any], *records: Record) -> pd.DataFrame:
    return _packed({target: (source, piece) for target, piece in pieces_by_target(*work(*records))})


def _packed(parcels: dict[int, tuple[int, Record]]) -> pd.DataFrame:
    """A row for each target. Dask shuffles a few large cells several times faster than many small rows."""
    cells = pa.array([pickle.dumps(each, pickle.HIGHEST_PROTOCOL) for each in parcels.values()], pa.large_binary())
    return pd.DataFrame({"target": np.array(list(parcels), np.int64), "parcel": pd.arrays.ArrowExtensionArray(cells)})


def _joined(frame: pd.DataFrame) -> Record:
    """Parcels arrive in any order."""
    pieces = [piece for _, piece in sorted(map(pickle.loads, frame["parcel"]), key=itemgetter(0))]
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in (pieces[0] if pieces else ())}


def _n_rows(record: Record) -> int:
    return len(next(iter(record.values()), ()))
