"""Exact evaluation of Dask frames and arrays.

`frame` is a Dask frame or a dict of Dask arrays, whose columns are then named; or a 2-D array, whose columns are
numbered; or `None`, and the columns are Dask arrays or series themselves.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

import pyarrow as pa

from fastmetrics.analysis.holding import DASK_LIMIT, Inquiry, read_within
from fastmetrics.analysis.measuring import evaluation
from fastmetrics.analysis.streaming import evaluate_store
from fastmetrics.analysis.tabulating import DEFAULT_METRICS, tabulate
from fastmetrics.data.keys import Keys
from fastmetrics.data.reading import Data
from fastmetrics.data.scores import read_threshold
from fastmetrics.data.thresholds import threshold_if_any
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, listing, needs
from fastmetrics.files.origins import Partitions
from fastmetrics.integrations.dask.columns import parts_of
from fastmetrics.metrics.metric import Metric, needing_threshold
from fastmetrics.metrics.spelling import MetricLike, read_metrics
from fastmetrics.results.evaluations import Evaluation
from fastmetrics.samples.streamed import sample_of_rows
from fastmetrics.streams.settings import Settings, read_settings
from fastmetrics.streams.store import Store, read_outline
from fastmetrics.typing import Direction, Label, NanPolicy, OnUndefined, Threshold

with needs('"dask[dataframe]"'):
    import dask
    import dask.array as da
    import dask.dataframe as dd

    from fastmetrics.streams.cluster import merged

__all__ = ["by_group", "evaluate"]

_Vector: TypeAlias = dd.Series | da.Array
_Column: TypeAlias = str | int | _Vector
_Frame: TypeAlias = dd.DataFrame | da.Array | Mapping[str, _Vector] | Mapping[int, _Vector] | None
_Keys: TypeAlias = _Column | Sequence[_Column] | Mapping[str, _Column] | dd.DataFrame


@with_shared_parameters
def evaluate(
    frame: _Frame,
    label: _Column,
    score: _Column,
    *,
    weight: _Column | None = None,
    threshold: Threshold | None = None,
    metrics: MetricLike | Iterable[MetricLike] = (),
    max_bins: int | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
) -> Evaluation:
    """`fastmetrics.evaluate` by a shuffle on score ranges or, with `max_bins`, by a tree of merges.

    Parameters
    ----------
    frame : Dask frame, dict of Dask arrays or series, 2-D Dask array, or None
        What holds the columns. With `None`, the columns are Dask arrays or series themselves.
    label, score : column
        A name, a number in a 2-D array or, without a frame, a Dask array or series.
    {threshold}
    metrics : str or list of str, optional
        Each written ``name[:option=value,...][@where]``, or made by `fastmetrics.threshold_metric`.
        They are read as ``result[name]``.
    max_bins : int, optional
        Reduce the scores to this many bins, which needs one pass and no shuffle.
    weight : column, optional
        A weight for each row.
    pos_label : label, optional
        The positive class. Needed unless the labels are 0 and 1, or -1 and 1.
    direction : {"higher", "lower"}, default "higher"
        Which end of the scores means positive.
    from_logits : bool, default False
        Whether the scores are logits. Thresholds, losses and calibration then speak of their sigmoid.
    nan_policy : {"raise", "omit"}, default "raise"
        What to do with a row that has a missing value.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        What to do when a metric has nothing to be computed from.
    {ignore_index}

    Returns
    -------
    Evaluation
        As `fastmetrics.evaluate` gives it.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> from fastmetrics.integrations.dask import evaluate
    >>> frame = dd.from_dict({"y": [0, 1, 0, 1], "s": [0.1, 0.35, 0.4, 0.8], "ward": [1, 1, 2, 2]}, npartitions=2)
    >>> result = evaluate(frame, "y", "s", metrics=["recall@fpr=0"])
    >>> result.roc_auc, result["recall@fpr=0"]
    (0.75, 0.5)
    """
    settings = read_settings(max_bins, pos_label, direction, nan_policy, on_undefined, from_logits, ignore_index)
    wanted = read_metrics(metrics)
    if max_bins is None:
        with _read(settings, wanted, frame, label, score, weight, threshold) as data:
            return evaluation(sample_of_rows(data.rows), data.thresholds.get(None), wanted, on_undefined)
    if threshold is not None:
        read_threshold(threshold)  # before any pass over the data
    binned = [dask.delayed(_in_bins)(settings, *part) for part in parts_of(frame, label, score, weight)]
    store = merged(binned, _merge).compute()
    outline = read_outline(store.outline(), settings)
    return evaluate_store(store, threshold_if_any(outline, threshold, needing_threshold(wanted)), wanted)


@with_shared_parameters
def by_group(
    frame: _Frame,
    label: _Column,
    score: _Column,
    groups: _Keys,
    metrics: MetricLike | Iterable[MetricLike] = DEFAULT_METRICS,
    threshold: Threshold | None = None,
    *,
    weight: _Column | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
) -> pa.Table:
    """`fastmetrics.by_group` by a shuffle on the groups.

    Parameters
    ----------
    frame : Dask frame, dict of Dask arrays or series, 2-D Dask array, or None
        What holds the columns. With `None`, the columns are Dask arrays or series themselves.
    label, score : column
        A name, a number in a 2-D array or, without a frame, a Dask array or series.
    groups : column, list, dict or Dask frame
        Each row's group key. For several keys, a list or a dict of columns, or a frame of them.
    metrics : str or iterable of str
        Each written ``name[:option=value,...][@where]``, or made by `fastmetrics.threshold_metric`.
    {threshold}
    weight : column, optional
        A weight for each row.
    pos_label : label, optional
        The positive class. Needed unless the labels are 0 and 1, or -1 and 1.
    direction : {"higher", "lower"}, default "higher"
        Which end of the scores means positive.
    from_logits : bool, default False
        Whether the scores are logits. Thresholds, losses and calibration then speak of their sigmoid.
    nan_policy : {"raise", "omit"}, default "raise"
        What to do with a row that has a missing value.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        What to do when a metric has nothing to be computed from.
    {ignore_index}

    Returns
    -------
    pyarrow.Table
        One row for each group, with the columns and the metadata that `fastmetrics.by_group` gives.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> from fastmetrics.integrations.dask import by_group
    >>> frame = dd.from_dict({"y": [0, 1, 0, 1], "s": [0.1, 0.35, 0.4, 0.8], "ward": [1, 1, 2, 2]}, npartitions=2)
    >>> by_group(frame, "y", "s", "ward", "roc_auc")["roc_auc"].to_pylist()
    [1.0, 1.0]
    """
    settings = read_settings(None, pos_label, direction, nan_policy, on_undefined, from_logits, ignore_index)
    wanted = read_metrics(metrics)
    with _read(settings, wanted, frame, label, score, weight, threshold, _named_keys(groups)) as data:
        return tabulate(data, wanted).table


def _read(
    settings: Settings,
    metrics: Mapping[str, Metric],
    frame: _Frame,
    label: _Column,
    score: _Column,
    weight: _Column | None,
    threshold: Threshold | None,
    keys: Mapping[str, _Column] | None = None,
) -> AbstractContextManager[Data]:
    """As `data=` reads a frame. Here the columns may come apart, and are first paired into tables."""
    key_columns = {name: f"key {name}" for name in keys or ()}
    names = ["label", "score", "weight", *key_columns.values()]

    def tables() -> list[Any]:
        parts = parts_of(frame, label, score, weight, *(keys or {}).values())
        return [dask.delayed(_table_of)(names, *part) for part in parts]

    options = settings.options(Partitions(tables), sample_weight=None if weight is None else "weight")
    by = Keys.if_given("groups", key_columns or None)
    return read_within(DASK_LIMIT, Inquiry(metrics), "label", "score", options, threshold=threshold, by=by)


def _table_of(names: Sequence[str], *columns: Any) -> dict[str, Any]:
    return dict(zip(names, columns))


def _in_bins(settings: Settings, *part: Any) -> Store:
    store = Store(settings)
    store.add(settings.read(*part))
    store.fold()
    return store


def _merge(first: Store, second: Store) -> Store:
    """A new one, since Dask may hand a task's input to it again."""
    both = first.copy()
    both.absorb(second)
    return both


def _named_keys(groups: _Keys) -> dict[str, _Column]:
    """Each key's column, by the name that it has in a table of several keys."""
    if isinstance(groups, dd.DataFrame | Mapping):
        names = [str(name) for name in groups]
        keys = [groups[name] for name in groups]
    elif isinstance(groups, list | tuple):
        names = [_name_of(key, number) for number, key in enumerate(groups, start=1)]
        keys = list(groups)
    else:
        names = ["group"]
        keys = [groups]
    if any(key is None for key in keys):
        raise InputError("groups is None; name the column of group keys.")
    if not names or len(set(names)) < len(names):
        raise InputError(f"The keys in groups are {listing(names) or 'none'}; pass one or more, each named once.")
    return dict(zip(names, keys))


def _name_of(key: _Column, number: int) -> str:
    """An array's own name is only that of its tasks."""
    name = key.name if isinstance(key, dd.Series) else key
    return str(name) if isinstance(name, str | int) and name != "" else f"group_{number}"
