"""`evaluate_file`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fastmetrics.analysis.measuring import evaluation
from fastmetrics.analysis.streaming import evaluate_in_bins
from fastmetrics.data.lab_results import words_of_grades
from fastmetrics.data.scores import Scale, read_threshold, threshold_on
from fastmetrics.data.sizes import read_bytes
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, Option, message_of
from fastmetrics.files.request import Request
from fastmetrics.metrics.spelling import MetricLike, read_metrics
from fastmetrics.options import Options, check_options
from fastmetrics.results.evaluations import Evaluation
from fastmetrics.samples.streamed import sample_of_rows
from fastmetrics.typing import (
    Direction,
    Label,
    NanPolicy,
    OnUndefined,
    Threshold,
)

OWN_WORDS = {"y_true": "label", "y_score": "score", "sample_weight": "weight"}


@with_shared_parameters
def evaluate_file(
    path: str | os.PathLike[str],
    label: str,
    score: str,
    *,
    weight: str | None = None,
    frequency: str | None = None,
    threshold: Threshold | None = None,
    metrics: MetricLike | Iterable[MetricLike] = (),
    max_bins: int | None = None,
    memory_limit: int | str | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    encoding: str = "utf-8",
    sheet: str | None = None,
    no_header: bool = False,
    rest: bool = False,
    ignore_index: Label | Sequence[Label] | None = None,
    levels: Sequence[str] = (),
    test_positive: Label | Sequence[Label] = (),
    test_negative: Label | Sequence[Label] = (),
) -> Evaluation:
    r"""Evaluate columns of a file or a Parquet folder, with the options for its cells that `data=` lacks.

    Parameters
    ----------
    path : str or path
        The file or folder. Its format is told from its content.
    label, score : str
        The names of the columns of outcomes and of scores. ``"probability[1]"`` is an element of a column of lists.
    weight : str, optional
        The name of a column of weights. A row of weight zero is absent.
    frequency : str, optional
        The name of a column of counts: the number of people that each row stands for.
    {threshold}
    metrics : str or list of str, optional
        Further metrics, such as ``"recall@fpr=0.01"``. The result holds each under its name.
    max_bins : int, optional
        Bin the scores as an `Accumulator` does. Memory is then bounded, and no disk is used.
    memory_limit : int or str, optional
        Bytes, or text such as "256MB". Past it the rows spill to a temporary file, and the result stays exact.
        Beside `max_bins` it is not needed, since the bins bound the memory.
    {pos_label}
    {direction}
    {from_logits}
    {nan_policy}
    {on_undefined}
    encoding : str, default "utf-8"
        The encoding of a text file.
    sheet : str, optional
        A workbook's sheet, by name or number.
    no_header : bool, default False
        The table has no header, and its columns are named "1", "2", ...
    rest : bool, default False
        Every label but `pos_label` is negative, however many there are.
    ignore_index : label or list of labels, optional
        Rows with such a label are absent, as those marked -1 for "uncertain" should be.
    levels : list of str, optional
        The grades that the score holds, lowest first. They score 0, 1, 2 and so on.
    test_positive : str or list of str, optional
        The results of a qualitative test that are positive. They score 1.
    test_negative : str or list of str, optional
        Those that are negative, and score 0. Needed if more than one result is not positive.

    Returns
    -------
    Evaluation
        As `evaluate` gives for the same columns.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import fastmetrics as fm
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "study.csv")
    ...     _ = path.write_text("status,risk\nill,0.9\nwell,0.4\nill,0.3\nwell,0.1\n")
    ...     fm.evaluate_file(path, "status", "risk", pos_label="ill").roc_auc
    0.75
    """
    from fastmetrics.analysis.holding import Inquiry, read_file_within
    from fastmetrics.files.reader import Reader

    options = Options.among(locals() | {"data": None, "sample_weight": weight, "ignore_index": None})
    check_options(direction, nan_policy)
    if memory_limit is not None:
        read_bytes(memory_limit, "memory_limit")
    if threshold is not None and not isinstance(threshold, str):
        read_threshold(threshold)  # refuses a bad one before the file is read
    wanted = read_metrics(metrics)
    request = Request(
        Path(path),
        label,
        [score],
        options,
        encoding=encoding,
        sheet=sheet,
        no_header=no_header,
        rest=rest,
        levels=_as_list(levels),
        test_positive=_as_list(test_positive),
        test_negative=_as_list(test_negative),
        ignore=[] if ignore_index is None else _as_list(ignore_index),
        prefers_codes=not isinstance(threshold, str),
    )
    with _in_own_words():
        reader = Reader(request)
    with _in_own_words(), reader.scan.mentioning_omitted():
        if max_bins is None:
            with read_file_within(memory_limit, Inquiry(wanted), reader) as models:
                rows = models[score]
                given = None if threshold is None else threshold_for(rows, threshold, None)
                return evaluation(sample_of_rows(rows), given, wanted, on_undefined)
        stated = Scale(np.dtype(np.int32), direction, logits=from_logits, words=words_of_grades(_as_list(levels)))
        given = None if threshold is None else threshold_on(stated, threshold)
        return evaluate_in_bins(reader, given, max_bins, wanted)


@contextmanager
def _in_own_words() -> Iterator[None]:
    def own(option: Option) -> Option:
        return Option(OWN_WORDS[option.name]) if option.name in OWN_WORDS else option

    try:
        yield
    except InputError as error:
        error.args = (message_of(error).reworded(own),)
        raise


def _as_list(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
