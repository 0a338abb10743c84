"""Reads a class per row with the class that a model predicts, as a `Labelled` without scores."""

from typing import Any

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.changeover import taken_over
from fastmetrics.data.arrays import to_vector
from fastmetrics.data.batches import Labelled
from fastmetrics.data.classes import distinct_classes, order_of_categories
from fastmetrics.data.groups import group_codes, keys_as_list
from fastmetrics.data.labelled import read_rows_of_classes
from fastmetrics.data.labels import read_ignored
from fastmetrics.data.matrices import CalledMatrix
from fastmetrics.data.shapes import Given
from fastmetrics.data.tables import ColumnPicker, check_aligned
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, Message, listing, mention, warn
from fastmetrics.options import Options
from fastmetrics.typing import Array

MOST_TALLIED = 1 << 10
"""Classes whose pairs are counted in one table. It needs as many rows as it has cells."""
SAMPLED_ROWS = 1 << 12
SURE_MARKS = (-100, -99, -999, 255, 65535)
"""Of `PADDING_MARKS`. The others, such as -1 and 99, are often classes, and no width of a matrix tells here."""


class NoClasses(InputError):
    """The second argument holds scores."""


def read_predicted(given: Given, name: str, classes: Any, threshold: Any, may_tally: bool) -> Labelled:
    """`may_tally` says that the rows need not be told apart later, so that equal ones may become one."""
    options = given.options
    picker = ColumnPicker(options.data)
    arguments = {"y_true": given.labels, name: given.models[name]}
    picked = {argument: picker.pick(value, argument) for argument, value in arguments.items()}
    labels, predictions = (to_vector(value, argument) for argument, value in picked.items())
    if len(labels.values) != len(predictions.values):
        raise InputError(
            f"y_true has {len(labels.values):,} rows but {name} has {len(predictions.values):,}; "
            "pass arrays of equal length."
        )
    _check_whole(predictions)
    _check_options(options, threshold, name)
    check_aligned(picked | given.of_rows())

    stated_order = labels.categories if labels.is_ordered else None
    known = order_of_categories(picked["y_true"], labels) or ()
    if may_tally and not given.of_rows() and (tallied := _tallied(labels, predictions)):
        labels, predictions, people = tallied
        given = given._replace(options=options._replace(frequency=people))
    rows = read_rows_of_classes(labels, predictions.missing, given, name)
    counted = slice(None) if len(rows.scores) == len(labels.values) else rows.scores
    (label_codes, found), (call_codes, called) = (_coded(each.take(counted)) for each in (labels, predictions))
    _check_alike(found, called, name)

    ignored = read_ignored(options.ignore_index)
    if classes is None:
        _refuse_padding(found, called)
        averaged = _in_order({*found, *_further_classes(found, called, set(known), ignored, name)})
    else:
        averaged = _read_named(classes, found, ignored)
        stated_order = _agreed_order(averaged, stated_order)
    names = list(dict.fromkeys([*averaged, *found, *called]))
    column_of = {label: column for column, label in enumerate(names)}

    def columns_of(codes: Array, distinct: list[Any]) -> Array:
        columns = np.zeros(len(labels.values), np.int32)
        columns[counted] = np.array([column_of[label] for label in distinct], np.int32).take(codes)
        return columns

    calls = columns_of(call_codes, called)
    return Labelled(
        "multiclass",
        CalledMatrix(name, calls, len(names)),
        columns_of(label_codes, found),
        names,
        rows,
        None,
        options.direction,
        options.nan_policy,
        threshold=np.nan,
        top_columns=calls,
        judged=None if len(averaged) == len(names) else np.arange(len(names)) < len(averaged),
        are_named=classes is not None,
        stated_order=stated_order,
    )


def _check_whole(predictions: Vector) -> None:
    values = predictions.values
    if values.dtype.kind != "f":
        return
    is_odd = (values != np.floor(values)) | np.isinf(values)
    if predictions.missing is not None:
        is_odd &= ~predictions.missing
    if is_odd.any():
        raise NoClasses(
            f"{predictions.name} holds scores such as {values[is_odd.argmax()]:.6g}, one to a row. ",
            mention(
                "{average} is for a matrix of scores, with a column per label or class, or for predicted classes, "
            ),
            mention("and so is {classes}. Pass one of those, or for two classes leave the option out."),
        )


def _check_options(options: Options, threshold: Any, name: str) -> None:
    of_scores = {
        "{threshold}": threshold is not None,
        "{pos_label}": options.pos_label is not None,
        "{from_logits}": bool(options.from_logits),
        "{direction}": options.direction == "lower",
    }
    for option, is_given in of_scores.items():
        if is_given:
            raise NoClasses(f"{name} holds predicted classes, so ", mention(option), " has no meaning; leave it out.")


def _coded(vector: Vector) -> tuple[Array, list[Any]]:
    """Each row's position among the distinct values, and those. They may be of mixed types, as beside a refusal."""
    if isinstance(vector.categories, list):
        codes, distinct = group_codes(vector._replace(categories=None))
        return codes, [vector.categories[code] for code in distinct.tolist()]
    codes, distinct = group_codes(vector)
    return codes, keys_as_list(distinct)


def _is_number(label: Any) -> bool:
    return isinstance(label, int | float)


def _check_alike(found: list[Any], called: list[Any], name: str) -> None:
    if set(map(_is_number, found)).isdisjoint(map(_is_number, called)):
        raise NoClasses(
            f"y_true holds {listing(found, 3)}, but {name} holds {listing(called, 3)}. Write the classes alike in both."
        )
    if all(isinstance(call, bool) for call in called) and not set(found) <= {0, 1}:
        raise NoClasses(
            f"y_true holds {listing(found, 3)}, but {name} holds flags, which name no class. Write the classes alike "
            "in both."
        )


def _refuse_padding(found: list[Any], called: list[Any]) -> None:
    """A usual mark that is never predicted, far from labels that number the classes."""
    for mark in SURE_MARKS:
        if mark in found and mark not in called:
            end = mark // 2 if mark > 0 else np.inf
            if all(label == mark or (_is_number(label) and 0 <= label < end) for label in found):
                raise InputError(
                    f"y_true holds {mark}, which may be a class or mark rows to ignore. ",
                    mention("Pass it as {ignore_index}, or among {classes}."),
                )


def _further_classes(found: list[Any], called: list[Any], known: set[Any], ignored: Any, name: str) -> list[Any]:
    """Among the predictions that no label holds. A number is a class, as in scikit-learn, unless it is a mark."""
    labels = set(found)
    numbers = list(filter(_is_number, found))
    lowest = np.inf if not numbers else 0 if min(numbers) >= 0 else -np.inf
    further: list[Any] = []
    strays: list[Any] = []
    for label in called:
        if label not in labels and label != ignored:
            is_a_class = label in known or (_is_number(label) and label >= lowest)
            (further if is_a_class else strays).append(label)
    if strays:
        warn(
            Message(
                f"{name} holds {listing(strays)}, which no label does. Such predictions count as wrong, and as no ",
                mention("class of an average. To say which are classes, pass {classes}."),
            )
        )
    return further


def _in_order(classes: set[Any]) -> list[Any]:
    try:
        return sorted(classes)
    except TypeError:
        return sorted(classes, key=repr)


def _read_named(classes: Any, found: list[Any], ignored: Any) -> list[Any]:
    named = [label for label in distinct_classes(classes) or () if label != ignored]
    if set(named).isdisjoint(found):
        raise InputError(
            mention("{classes} must name each class once, and at least one that y_true holds: "), f"{listing(found)}."
        )
    return named


def _agreed_order(named: list[Any], of_labels: list[Any] | None) -> list[Any]:
    """Empty if ordered labels contradict it. Only weighted kappa minds that, and refuses."""
    place_of = {label: place for place, label in enumerate(of_labels or ())}
    places = [place_of[label] for label in named if label in place_of]
    return named if places in (sorted(places), sorted(places, reverse=True)) else []


def _tallied(labels: Vector, predictions: Vector) -> tuple[Vector, Vector, Array] | None:
    """A row for each pair of a label and a prediction, and how many had it; if there are few such pairs."""
    both = labels.values, predictions.values
    length = len(labels.values)
    are_plain = labels.missing is None and predictions.missing is None and all(each.dtype.kind in "iu" for each in both)
    if not are_plain or length < tuning.TASK_ROWS:
        return None
    for stride in (length // SAMPLED_ROWS + 1, 1):  # a sample mostly shows the range, and spares a pass
        low = min(int(each[::stride].min()) for each in both)
        high = max(int(each[::stride].max()) for each in both)
        side = 1 << (high - low).bit_length()
        if side > MOST_TALLIED or side * side > length or max(-low, high) >= 2**31:
            return None
        tasks = threads.evenly(length, min(threads.thread_count(), length // (side * side)))
        parts = threads.run(lambda rows: _count_pairs(both[0][rows], both[1][rows], low, side), tasks)  # noqa: B023
        if all(part is not None for part in parts):
            counts = np.array(parts).sum(axis=0, dtype=np.int64)
            pairs = np.flatnonzero(counts)
            actual, called = np.divmod(pairs, side)
            return labels._replace(values=actual + low), predictions._replace(values=called + low), counts[pairs]
    return None


@taken_over("grouping")
def _count_pairs(first: Array, second: Array, low: int, side: int) -> Array | None:
    """A square table, row after row, whose side is a power of 2. `None` if a value lies outside it."""
    counts = np.zeros(side * side, np.int64)
    step = max(tuning.TASK_ROWS, len(counts))  # so that the pairs' numbers stay in the cache
    for start in range(0, len(first), step):
        rows, columns = (each[start : start + step].astype(np.int64) - low for each in (first, second))
        if (rows | columns).view(np.uint64).max() >= side:
            return None
        counts += np.bincount(rows * side + columns, minlength=len(counts))
    return counts
