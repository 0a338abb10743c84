"""Exact evaluation of Dask frames and arrays.

`frame` is a Dask frame or a dict of Dask arrays, whose columns are then named; or a 2-D array, whose columns are
numbered; or `None`, and the columns are Dask arrays or series themselves.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastmetrics.api.accumulators import evaluate_store
from fastmetrics.api.groups import DEFAULT_METRICS
from fastmetrics.errors import InputError, needs
from fastmetrics.inputs.columns import no_rows_error
from fastmetrics.inputs.labels import check_labels
from fastmetrics.inputs.scores import read_number
from fastmetrics.inputs.widening import common_scale, widened
from fastmetrics.integrations import dask_tasks as tasks
from fastmetrics.integrations.dask_columns import parts_of
from fastmetrics.integrations.measuring import Label
from fastmetrics.metrics.catalog import names_in
from fastmetrics.metrics.summary import combine
from fastmetrics.results.evaluations import Evaluation, evaluation_of
from fastmetrics.streams.ranges import pivots_of
from fastmetrics.streams.settings import Settings, read_settings
from fastmetrics.typing import Direction, NanPolicy, OnUndefined

with needs('"dask[dataframe]"'):
    import dask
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
    pos_label: Label | None = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> Evaluation:
    """`fastmetrics.evaluate` by a shuffle on score ranges or, with `max_bins`, by a tree of merges.

    Parameters
    ----------
    frame : Dask frame, dict of Dask arrays or series, 2-D Dask array, or None
        What holds the columns. With `None`, the columns are Dask arrays or series themselves.
    label, score : column
        A name, a number in a 2-D array, or a Dask array or series.
    threshold : float, default 0.5
        Scores that reach it are called positive.
    max_bins : int, optional
        Reduce the scores to this many bins, which needs one pass and no shuffle.
    weight : column, optional
        A weight for each row.
    pos_label : label, optional
        The positive class. Needed unless the labels are 0 and 1, or -1 and 1.
    direction : {"higher", "lower"}, default "higher"
        Which end of the scores means positive.
    nan_policy : {"raise", "omit"}, default "raise"
        What to do with a row that has a missing value.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        What to do when a metric has nothing to be computed from.

    Returns
    -------
    Evaluation
        As `fastmetrics.evaluate` gives it.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> frame = dd.from_dict({"y": [0, 1, 0, 1], "s": [0.1, 0.35, 0.4, 0.8], "ward": [1, 1, 2, 2]}, npartitions=2)
    >>> evaluate(frame, "y", "s").roc_auc
    0.75
    """
    settings = read_settings(max_bins, pos_label, direction, nan_policy, on_undefined)
    threshold, parts = read_number(threshold, "threshold"), parts_of(frame, label, score, weight, None)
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
    divided = [dask.delayed(job.by_range)(pivots, number, *part) for number, part in enumerate(parts)]
    ranges = _shuffled(divided, len(pivots) + 1)
    summaries, tallies = zip(*dask.compute(*(dask.delayed(job.summarise)(each, threshold) for each in ranges)))
    # A frame may hold other rows when it is computed again, so every figure comes from the second pass.
    tally = tallies[0]
    check_labels(tally.found, settings.pos_label)
    if not tally.totals.any():
        raise no_rows_error(tally.n_omitted)
    summary = combine([each for each in summaries if each is not None], tally.totals)
    return evaluation_of(summary, tally.totals, threshold, direction, tally.n_omitted, on_undefined)


def by_group(
    frame: Any,
    label: Any,
    score: Any,
    groups: Any,
    metrics: str | Iterable[str] = DEFAULT_METRICS,
    threshold: float = 0.5,
    *,
    weight: Any = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> pa.Table:
    """`fastmetrics.by_group` by a shuffle on the groups. Each group must fit on one worker.

    Parameters
    ----------
    frame : Dask frame, dict of Dask arrays or series, 2-D Dask array, or None
        What holds the columns. With `None`, the columns are Dask arrays or series themselves.
    label, score : column
        A name, a number in a 2-D array, or a Dask array or series.
    groups : column
        Each row's group key.
    metrics : str or iterable of str
        The metrics to take in each group.
    threshold : float, default 0.5
        Scores that reach it are called positive.
    weight : column, optional
        A weight for each row.
    pos_label : label, optional
        The positive class. Needed unless the labels are 0 and 1, or -1 and 1.
    direction : {"higher", "lower"}, default "higher"
        Which end of the scores means positive.
    nan_policy : {"raise", "omit"}, default "raise"
        What to do with a row that has a missing value.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        What to do when a metric has nothing to be computed from.

    Returns
    -------
    pyarrow.Table
        One row for each group.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> frame = dd.from_dict({"y": [0, 1, 0, 1], "s": [0.1, 0.35, 0.4, 0.8], "ward": [1, 1, 2, 2]}, npartitions=2)
    >>> by_group(frame, "y", "s", "ward", "roc_auc")["roc_auc"].to_pylist()
    [1.0, 1.0]
    """
    settings = read_settings(None, pos_label, direction, nan_policy, on_undefined)
    if groups is None:
        raise InputError("groups is None; name the column of group keys.")
    question = names_in(metrics), read_number(threshold, "threshold")
    parts = parts_of(frame, label, score, weight, groups)
    job, filled = _survey(settings, parts)
    key_type = pd.concat([each.no_keys for each in filled]).dtype
    shuffled = _shuffled([dask.delayed(job.by_key)(len(parts), key_type, *part) for part in parts], len(parts))
    tables = dask.compute(*(dask.delayed(job.tabulate)(each, *question) for each in shuffled))
    table = pa.concat_tables([each for each in tables if each is not None], promote_options="permissive")
    return table.sort_by("group").replace_schema_metadata({"n_omitted": str(job.n_omitted)})


def _survey(settings: Settings, parts: list[list[Any]]) -> tuple[tasks.Job, list[tasks.Survey]]:
    """Apply the rules that span partitions. Returns the job, and the surveys that found rows."""
    surveys = dask.compute(*(dask.delayed(tasks.survey)(settings, *part) for part in parts))
    check_labels(dict.fromkeys(label for each in surveys for label in each.found), settings.pos_label)
    filled, n_omitted = [each for each in surveys if each.rows], sum(each.n_omitted for each in surveys)
    if not filled:
        raise no_rows_error(n_omitted)
    scale = common_scale([each.scale for each in filled], [each.sample for each in filled])
    return tasks.Job(settings, scale, n_omitted), filled


def _shuffled(frames: list[Any], targets: int) -> list[Any]:
    whole = dd.from_delayed(frames, meta=tasks.parcels({}), verify_meta=False)
    return list(whole.set_index("target", divisions=[*range(targets), targets - 1]).to_delayed())
