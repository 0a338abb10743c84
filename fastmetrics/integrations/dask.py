"""Exact evaluation of Dask frames and arrays.

`frame` is a Dask frame or a dict of Dask arrays, whose columns are then named; or a 2-D array, whose columns are
numbered; or `None`, and the columns are Dask arrays or series themselves.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastmetrics.api.accumulators import Accumulator
from fastmetrics.api.groups import DEFAULT_METRICS
from fastmetrics.errors import InputError, listing, needs
from fastmetrics.inputs.columns import Columns, NanPolicy, check_options, no_rows_error
from fastmetrics.inputs.labels import check_labels
from fastmetrics.inputs.scores import Direction, read_number
from fastmetrics.inputs.widening import common_scale, widened
from fastmetrics.integrations.dask_tasks import Job, Survey
from fastmetrics.metrics.catalog import names_in
from fastmetrics.metrics.definition import OnUndefined, check_on_undefined
from fastmetrics.metrics.summary import combine
from fastmetrics.results.evaluations import Evaluation, evaluation_of
from fastmetrics.streams.ranges import pivots_of

with needs('"dask[dataframe]"'):
    import dask
    import dask.array as da
    import dask.dataframe as dd

__all__ = ["by_group", "evaluate"]

MERGED_AT_ONCE = 8


def evaluate(
    frame: Any,
    label: Any,
    score: Any,
    *,
    weight: Any = None,
    threshold: float = 0.5,
    max_bins: int | None = None,
    pos_label: Any = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> Evaluation:
    """`fastmetrics.evaluate` by a shuffle on score ranges or, with `max_bins`, by a tree of merges."""
    Accumulator(max_bins, pos_label, direction=direction, nan_policy=nan_policy, on_undefined=on_undefined)  # checks
    job, threshold = Job(pos_label, direction, nan_policy), read_number(threshold, "threshold")
    parts = _parts(frame, label, score, weight, None)
    if max_bins is not None:
        level = [dask.delayed(job.accumulate)(max_bins, on_undefined, *part) for part in parts]
        while len(level) > 1:
            level = [
                dask.delayed(_merged)(*level[at : at + MERGED_AT_ONCE]) for at in range(0, len(level), MERGED_AT_ONCE)
            ]
        result: Evaluation = level[0].compute().compute(threshold)
        return result
    filled, n_omitted = _survey(job, parts, earlier=np.empty(0, bool))
    sample = np.concatenate([widened(each.sample, job.scale) for each in filled])
    shares = np.concatenate([np.full(len(each.sample), float(each.rows)) for each in filled])
    pivots = pivots_of(sample, len(parts), shares)
    ranges = _shuffled([dask.delayed(job.by_range)(pivots, *part) for part in parts], job, len(pivots) + 1)
    summaries = dask.compute(*(dask.delayed(job.summarise)(each, threshold) for each in ranges))
    summary = combine([each for each in summaries if each is not None], job.totals)
    return evaluation_of(summary, job.totals, threshold, direction, n_omitted, on_undefined)


def by_group(
    frame: Any,
    label: Any,
    score: Any,
    groups: Any,
    metrics: str | Iterable[str] = DEFAULT_METRICS,
    threshold: float = 0.5,
    *,
    weight: Any = None,
    pos_label: Any = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> pa.Table:
    """`fastmetrics.by_group` by a shuffle on the groups. Each group must fit on one worker."""
    check_options(direction, nan_policy)
    check_on_undefined(on_undefined)
    job, question = Job(pos_label, direction, nan_policy), (names_in(metrics), read_number(threshold, "threshold"))
    parts = _parts(frame, label, score, weight, groups)
    filled, n_omitted = _survey(job, parts)
    if filled[0].no_keys is None:
        raise InputError("groups is None; name the column of group keys.")
    job.empty["key"] = pd.concat([each.no_keys for each in filled])
    shuffled = _shuffled([dask.delayed(job.by_key)(len(parts), *part) for part in parts], job, len(parts))
    tables = dask.compute(*(dask.delayed(job.tabulate)(each, *question, on_undefined) for each in shuffled))
    table = pa.concat_tables([each for each in tables if each is not None], promote_options="permissive")
    return table.sort_by("group").replace_schema_metadata({"n_omitted": str(n_omitted)})


def _parts(frame: Any, *wanted: Any) -> list[list[Any]]:
    """For each partition, its piece of each wanted column."""
    named = [each for each in wanted if each is not None]
    if isinstance(frame, dd.DataFrame | Mapping):
        known = list(frame.columns if isinstance(frame, dd.DataFrame) else frame)
        if absent := [name for name in named if not isinstance(name, str | int) or name not in known]:
            raise InputError(f"The frame has no column {listing(absent)}. Its columns are {listing(known, 30)}.")
    if isinstance(frame, dd.DataFrame):
        partitions = frame[list(dict.fromkeys(named))].to_delayed()
        return [[None if name is None else each[name] for name in wanted] for each in partitions]
    pieces = iter(
        _aligned(
            [
                each if frame is None else frame[:, each] if isinstance(frame, da.Array) else frame[each]
                for each in named
            ]
        )
    )
    columns = [None if each is None else next(pieces) for each in wanted]
    return [[each and each[index] for each in columns] for index in range(len(columns[0] or ()))]


def _aligned(columns: list[Any]) -> list[list[Any]]:
    if not all(isinstance(each, da.Array | dd.Series) for each in columns):
        raise InputError("The columns are not Dask arrays or series; for data in memory, use fastmetrics.evaluate.")
    arrays = [each.to_dask_array(lengths=True) if isinstance(each, dd.Series) else each for each in columns]
    arrays = [each.copy().compute_chunk_sizes() if np.isnan(each.size) else each for each in arrays]
    if len({each.shape[:1] for each in arrays}) > 1 or not arrays[0].ndim:
        raise InputError(f"The columns have the shapes {[each.shape for each in arrays]}; pass equal lengths.")
    chunks = arrays[1].chunks[0]
    return [list(each.rechunk((chunks, *each.shape[1:])).to_delayed().ravel()) for each in arrays]


def _merged(*accumulators: Accumulator) -> Accumulator:
    """A new one, since Dask may hand a task's input to it again."""
    return Accumulator(**accumulators[0]._settings).merge(*accumulators)


def _survey(job: Job, parts: list[list[Any]], **more_columns: Any) -> tuple[list[Survey], int]:
    """Apply the rules that span partitions, and complete the job. Returns the surveys that found rows."""
    surveys = dask.compute(*(dask.delayed(job.survey)(*part) for part in parts))
    check_labels(dict.fromkeys(label for each in surveys for label in each.found), job.pos_label)
    filled, n_omitted = [each for each in surveys if each.rows], sum(each.n_omitted for each in surveys)
    if not filled:
        raise no_rows_error(n_omitted)
    job.scale = common_scale([each.scale for each in filled], [each.sample for each in filled])
    job.totals = np.sum([each.totals for each in filled], axis=0)
    job.empty = job.frame(Columns(np.empty(0, bool), np.empty(0, job.scale.dtype), job.scale), [], **more_columns)
    return filled, n_omitted


def _shuffled(frames: list[Any], job: Job, targets: int) -> list[Any]:
    whole = dd.from_delayed(frames, meta=job.empty, verify_meta=False)
    return list(whole.set_index("target", divisions=[*range(targets), targets - 1]).to_delayed())
