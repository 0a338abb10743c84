"""Exact evaluation of Dask frames and arrays.

`frame` is a Dask frame or a dict of Dask arrays, whose columns are then named; or a 2-D array, whose columns are
numbered; or `None`, and the columns are Dask arrays or series themselves.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastmetrics.api.accumulators import evaluate_store
from fastmetrics.api.groups import DEFAULT_METRICS
from fastmetrics.errors import InputError, listing, needs
from fastmetrics.inputs.columns import NanPolicy, no_rows_error
from fastmetrics.inputs.labels import check_labels
from fastmetrics.inputs.scores import Direction, read_number
from fastmetrics.inputs.widening import common_scale, widened
from fastmetrics.integrations import dask_tasks as tasks
from fastmetrics.metrics.catalog import names_in
from fastmetrics.metrics.definition import OnUndefined
from fastmetrics.metrics.summary import combine
from fastmetrics.results.evaluations import Evaluation, evaluation_of
from fastmetrics.streams.ranges import pivots_of
from fastmetrics.streams.settings import Settings, read_settings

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
    settings = read_settings(max_bins, pos_label, direction, nan_policy, on_undefined)
    threshold, parts = read_number(threshold, "threshold"), _parts(frame, label, score, weight, None)
    if max_bins is not None:
        level = [dask.delayed(tasks.accumulate)(settings, *part) for part in parts]
        while len(level) > 1:
            starts = range(0, len(level), MERGED_AT_ONCE)
            level = [dask.delayed(tasks.merge)(*level[at : at + MERGED_AT_ONCE]) for at in starts]
        return evaluate_store(level[0].compute(), threshold)
    job, filled = _survey(settings, parts)
    sample = np.concatenate([widened(each.sample, job.scale) for each in filled])
    shares = np.concatenate([np.full(len(each.sample), float(each.rows)) for each in filled])
    pivots = pivots_of(sample, len(parts), shares)
    ranges = _shuffled([dask.delayed(job.by_range)(pivots, *part) for part in parts], len(pivots) + 1)
    summaries = dask.compute(*(dask.delayed(job.summarise)(each, threshold) for each in ranges))
    summary = combine([each for each in summaries if each is not None], job.totals)
    return evaluation_of(summary, job.totals, threshold, direction, job.n_omitted, on_undefined)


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
    settings = read_settings(None, pos_label, direction, nan_policy, on_undefined)
    if groups is None:
        raise InputError("groups is None; name the column of group keys.")
    question = names_in(metrics), read_number(threshold, "threshold")
    parts = _parts(frame, label, score, weight, groups)
    job, filled = _survey(settings, parts)
    key_type = pd.concat([each.no_keys for each in filled]).dtype
    shuffled = _shuffled([dask.delayed(job.by_key)(len(parts), key_type, *part) for part in parts], len(parts))
    tables = dask.compute(*(dask.delayed(job.tabulate)(each, *question) for each in shuffled))
    table = pa.concat_tables([each for each in tables if each is not None], promote_options="permissive")
    return table.sort_by("group").replace_schema_metadata({"n_omitted": str(job.n_omitted)})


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
    source = frame.T if isinstance(frame, da.Array) else frame
    pieces = iter(_aligned([each if source is None else source[each] for each in named]))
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


def _survey(settings: Settings, parts: list[list[Any]]) -> tuple[tasks.Job, list[tasks.Survey]]:
    """Apply the rules that span partitions. Returns the job, and the surveys that found rows."""
    surveys = dask.compute(*(dask.delayed(tasks.survey)(settings, *part) for part in parts))
    check_labels(dict.fromkeys(label for each in surveys for label in each.found), settings.pos_label)
    filled, n_omitted = [each for each in surveys if each.rows], sum(each.n_omitted for each in surveys)
    if not filled:
        raise no_rows_error(n_omitted)
    scale = common_scale([each.scale for each in filled], [each.sample for each in filled])
    return tasks.Job(settings, scale, np.sum([each.totals for each in filled], axis=0), n_omitted), filled


def _shuffled(frames: list[Any], targets: int) -> list[Any]:
    whole = dd.from_delayed(frames, meta=tasks.parcels({}), verify_meta=False)
    return list(whole.set_index("target", divisions=[*range(targets), targets - 1]).to_delayed())
