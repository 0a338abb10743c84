"""`Columns`: labels, scores and weights that have passed every check."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.data.arrays import to_vector, unmixed, unwrap_tensor
from fastmetrics.data.lab_results import read_results
from fastmetrics.data.labels import flag_positives
from fastmetrics.data.masks import Shape, are_contiguous_masks, mask_shape, one_score_of_two, to_cells
from fastmetrics.data.predictions import Predicted, labels_or_flags_error, predicted_labels
from fastmetrics.data.scores import Scale, numbers_of, read_scores, scale_for
from fastmetrics.data.tables import ColumnPicker, check_aligned, column_names, lists_columns
from fastmetrics.data.vectors import Vector, join
from fastmetrics.data.weights import MOST_PEOPLE, count_people, read_frequencies, read_weights, total_weights
from fastmetrics.errors import InputError, check_choice, listing
from fastmetrics.kernels.compiler import Array
from fastmetrics.kernels.input_checks import SAW_IRREGULAR, SAW_ONE, SAW_ZERO, screen
from fastmetrics.typing import Direction, NanPolicy

MOST_ROWS = 2**31 - 1
"""Row and group numbers travel in 31 bits of a sort key."""
WEIGHING = ("sample_weight", "frequency")
DIRECTIONS = ("higher", "lower")
NAN_POLICIES = ("raise", "omit")
PLAIN_SCORES = frozenset(map(np.dtype, ("f4", "f8")))
PLAIN_LABELS = PLAIN_SCORES | frozenset(map(np.dtype, ("?", "i1", "u1", "i4", "i8")))
SEEN_LABELS = {0: (), SAW_ZERO: (0,), SAW_ONE: (1,), SAW_ZERO | SAW_ONE: (0, 1)}


class Columns(NamedTuple):
    """Equal lengths, plain dtypes, nothing missing."""

    labels: Array
    """True for a positive row."""
    scores: Array
    scale: Scale
    weights: Array | None = None
    """Above zero. float64 for the user's weights; int64 where a row stands for that many equal rows."""
    groups: Vector | None = None
    n_omitted: int = 0
    found: tuple[Any, ...] = ()
    """The distinct labels as the user wrote them."""
    clusters: Vector | None = None
    """Rows that share a key are not independent."""
    calls: Array | None = None
    """Which rows are called positive, where no single threshold tells: by label, or by each row's best class."""
    frequencies: Array | None = None
    """The people that each row stands for, as the user gave them. `weights` holds what they weigh together."""
    predicted: Predicted | None = None
    """The two labels, if the scores hold nothing else."""

    @property
    def is_weighted(self) -> bool:
        """Whether the cells are sums of weights, and not whole counts."""
        return self.weights is not None and self.weights.dtype.kind == "f"

    @property
    def n_people(self) -> int:
        """The rows, each counted as often as its frequency."""
        return len(self.labels) if self.frequencies is None else int(self.frequencies.sum())

    def one_person_each(self) -> "Columns":
        """Each row with the weight of just one of its people."""
        if self.weights is None or self.frequencies is None:
            return self
        weights = self.weights / self.frequencies if self.is_weighted else np.ones_like(self.frequencies)
        return self._replace(weights=weights, frequencies=None)

    def take(self, rows: Any) -> "Columns":
        return self._replace(
            labels=self.labels[rows],
            scores=self.scores[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups.take(rows),
            clusters=None if self.clusters is None else self.clusters.take(rows),
            calls=None if self.calls is None else self.calls[rows],
            frequencies=None if self.frequencies is None else self.frequencies[rows],
        )

    def predicting(self, labels: Predicted | None) -> "Columns":
        """With the scores read as these predicted labels, if they are; so the positive one ranks first."""
        if labels is None or self.scale.logits:
            return self
        is_reversed = labels.direction == "lower" and not labels.could_be_flags
        return self._replace(
            predicted=labels, scale=replace(self.scale, direction="lower") if is_reversed else self.scale
        )

    def copy(self) -> "Columns":
        """Safe from later changes to the caller's arrays."""
        weights = None if self.weights is None else self.weights.copy()
        return self._replace(labels=self.labels.copy(), scores=self.scores.copy(), weights=weights)


def join_columns(parts: Sequence[Columns], scale: Scale) -> Columns:
    """Rows without weights weigh 1 beside rows with them."""
    weights = _join_weights(parts)
    frequencies = [part.frequencies for part in parts if part.frequencies is not None]
    scores = join([part.scores.astype(scale.dtype, copy=False) for part in parts])
    labels = join([part.labels for part in parts])
    if not frequencies or len(frequencies) < len(parts):
        return Columns(labels, scores, scale, weights)
    return Columns(labels, scores, scale, weights, frequencies=join(frequencies))


def _join_weights(parts: Sequence[Columns]) -> Array | None:
    dtypes = {part.weights.dtype for part in parts if part.weights is not None}
    if not dtypes:
        return None
    dtype = np.result_type(*dtypes)

    def weights_of(part: Columns) -> Array:
        if part.weights is None:
            return np.ones(len(part.labels), dtype)
        return part.weights.astype(dtype, copy=False)

    weights = join([weights_of(part) for part in parts])
    is_past_exact_counts = dtype.kind == "i" and weights.sum(dtype=np.float64) >= MOST_PEOPLE
    return weights.astype(np.float64) if is_past_exact_counts else weights


def check_size(rows: int, name: str) -> None:
    if rows > MOST_ROWS:
        raise InputError(
            f"{name} has {rows:,} rows; the most in memory is {MOST_ROWS:,}. Use evaluate_file or max_bins."
        )


def check_options(direction: object, nan_policy: object) -> None:
    check_choice("direction", direction, DIRECTIONS)
    check_choice("nan_policy", nan_policy, NAN_POLICIES)


def read_columns(
    y_true: Any,
    y_score: Any,
    data: Any = None,
    pos_label: Any = None,
    direction: Direction = "higher",
    sample_weight: Any = None,
    nan_policy: NanPolicy = "raise",
    groups: tuple[str, Any] | None = None,
    allow_empty: bool = False,
    cluster: Any = None,
    frequency: Any = None,
    from_logits: bool | None = False,
    are_scores: bool = False,
) -> Columns:
    """`groups` is the name of the argument that holds the group keys, and its value."""
    has_no_keys = groups is None and cluster is None
    counts_rows_once = sample_weight is None and frequency is None
    if has_no_keys and counts_rows_once and data is None and pos_label is None and not from_logits:
        plain = _read_plain(unwrap_tensor(y_true), unwrap_tensor(y_score), direction, nan_policy)
        if plain is not None:
            return plain
    models = {"y_score": (y_score, direction)}
    return read_models(
        y_true,
        models,
        data,
        pos_label,
        sample_weight,
        nan_policy,
        groups,
        allow_empty,
        cluster,
        frequency,
        from_logits,
        are_scores,
    )[0]


def are_plain(labels: Any, scores: Any) -> bool:
    """Whether these are NumPy vectors that a kernel can take as they are, to check their values."""
    return (
        type(labels) is type(scores) is np.ndarray
        and labels.ndim == scores.ndim == 1
        and 0 < len(labels) == len(scores) <= MOST_ROWS
        and labels.dtype in PLAIN_LABELS
        and scores.dtype in PLAIN_SCORES
        and labels.flags.c_contiguous
        and scores.flags.c_contiguous
    )


def _read_plain(labels: Any, scores: Any, direction: Direction, nan_policy: NanPolicy) -> Columns | None:
    """Labels of 0 and 1 and scores without NaN, checked in one pass. Anything else takes the general route."""
    if not are_plain(labels, scores):
        if are_contiguous_masks(labels, scores):
            return _read_plain(labels.ravel(), scores.ravel(), direction, nan_policy)
        return None
    if direction not in DIRECTIONS or nan_policy not in NAN_POLICIES:
        return None
    flags = None if labels.itemsize == 1 else np.empty(len(labels), bool)
    if len(labels) < tuning.TASK_ROWS:
        seen = screen(labels, scores, flags)
    else:
        tasks = threads.slices(len(labels))
        parts = threads.run(lambda at: screen(labels[at], scores[at], flags if flags is None else flags[at]), tasks)
        seen = int(np.bitwise_or.reduce(parts))
    if seen & SAW_IRREGULAR:
        return None
    flags = labels.view(bool) if flags is None else flags
    return Columns(flags, scores, scale_for(scores.dtype, direction, None, False), None, None, 0, SEEN_LABELS[seen])


def read_models(
    y_true: Any,
    models: Mapping[str, tuple[Any, Direction]],
    data: Any,
    pos_label: Any,
    sample_weight: Any,
    nan_policy: NanPolicy,
    groups: tuple[str, Any] | None = None,
    allow_empty: bool = False,
    cluster: Any = None,
    frequency: Any = None,
    from_logits: bool | None = False,
    are_scores: bool = False,
) -> list[Columns]:
    """Several scores for the same rows. A row that is missing anywhere, or weighs nothing, is dropped everywhere.

    Scores that hold only the two labels are predicted labels, unless the caller knows that they `are_scores`. One batch
    of several (`allow_empty`) cannot tell, so its reader calls `Columns.predicting` once it has seen them all.
    """
    given = {"y_true": y_true}
    for name, (y_score, direction) in models.items():
        check_options(direction, nan_policy)
        given[name] = y_score
    if sample_weight is not None:
        given["sample_weight"] = sample_weight
    if frequency is not None:
        given["frequency"] = frequency
    groups_name = None
    if groups is not None:
        groups_name, group_keys = groups
        given[groups_name] = group_keys
    if cluster is not None:
        given["cluster"] = cluster
    vectors, shape = _read_vectors(given, models, data)
    n_given = len(vectors["y_true"].values)
    if any(vectors[name].categories is not None for name in models):
        vectors["row"] = Vector("row", np.arange(n_given))  # so that a message can name a row after others have gone
    vectors, n_omitted = _complete_rows(vectors, nan_policy, shape)
    vectors, weights, frequencies = _weighed_rows(vectors)
    flags, found = flag_positives(vectors["y_true"], pos_label)
    keys = None if groups_name is None else vectors[groups_name]
    clusters = vectors.get("cluster")
    read = []
    for name, (_, direction) in models.items():
        results = read_results(vectors[name], found, pos_label, lambda row: f"row {vectors['row'].values[row]}")
        results = unmixed(results)
        scores, scale = read_scores(results, direction, bool(from_logits))
        columns = Columns(
            flags,
            scores,
            scale,
            weights,
            groups=keys,
            n_omitted=n_omitted,
            found=found,
            clusters=clusters,
            frequencies=frequencies,
        )
        may_be_labels = not (are_scores or from_logits or scale.words)
        predicted = _read_predicted(results, found, pos_label, direction) if may_be_labels else None
        read.append(columns if allow_empty else columns.predicting(predicted))
    if not (allow_empty or len(flags)):
        raise no_rows_error(
            n_omitted, zero_weights=n_omitted < n_given, name="sample_weight" if frequency is None else "frequency"
        )
    return read


def _read_predicted(scores: Vector, found: tuple[Any, ...], pos_label: Any, direction: Direction) -> Predicted | None:
    """Floats of 0 and 1 may also be probabilities, as a tree gives them, and then lack only a default threshold."""
    labels = predicted_labels(scores.values, found, pos_label)
    is_open = labels is not None and labels.could_be_flags and direction == "higher" and len(found) == 2
    if labels is not None and is_open and scores.values.dtype.kind != "f":
        raise labels_or_flags_error(scores.name, labels)
    return labels


def _weighed_rows(vectors: dict[str, Vector]) -> tuple[dict[str, Vector], Array | None, Array | None]:
    """The rows that weigh anything, their weights and their frequencies."""
    weights = frequencies = None
    any_zero = False
    if "sample_weight" in vectors:
        weights, any_zero = read_weights(vectors.pop("sample_weight"))
    if "frequency" in vectors:
        frequencies = read_frequencies(vectors.pop("frequency"))
        any_zero |= not frequencies.all()
    weights = total_weights(weights, frequencies)
    if weights is None or not any_zero:
        return vectors, weights, frequencies
    present = weights != 0
    return _take_rows(vectors, present), weights[present], None if frequencies is None else frequencies[present]


def no_rows_error(n_omitted: int, zero_weights: bool = False, name: str = "sample_weight") -> InputError:
    if zero_weights:
        return InputError(f"{name} is zero everywhere, which leaves no rows; give some rows a weight.")
    if n_omitted:
        return InputError(f"There are no rows left: all {n_omitted:,} have a missing value. Check the columns.")
    return InputError("There are no rows in y_true and y_score; pass at least one, and check any filter before.")


def _read_vectors(given: dict[str, Any], models: Iterable[str], data: Any) -> tuple[dict[str, Vector], Shape | None]:
    """By argument, and of equal length; and the shape that they had, if they were masks."""
    picker = ColumnPicker(data)
    picked = {name: picker.pick(value, name) for name, value in given.items()}
    for name in models:
        _refuse_several_columns(picked[name], name, data)
    shape = mask_shape(picked["y_true"], {name: picked[name] for name in models})
    if shape is None:
        vectors = {name: to_vector(value, name) for name, value in picked.items()}
    else:
        check_size(math.prod(shape), "y_true")
        vectors = {name: to_cells(value, name, shape) for name, value in picked.items()}
    length = len(vectors["y_true"].values)
    check_size(length, "y_true")
    for name, vector in vectors.items():
        if len(vector.values) != length:
            raise InputError(
                f"y_true has {length:,} rows but {name} has {len(vector.values):,}; pass arrays of equal length."
            )
    for name in vectors.keys() & WEIGHING:
        vectors[name] = unmixed(vectors[name])
    check_aligned(picked)
    return vectors, shape


def _refuse_several_columns(scores: Any, name: str, data: Any) -> None:
    """The names in a list, or a table's columns, would otherwise be counted as rows."""
    columns = list(scores) if lists_columns(scores, data) else column_names(scores)
    if columns is not None and len(columns) > 1:
        two_classes = f" For two classes, {one_score_of_two(name)}." if len(columns) == 2 else ""
        raise InputError(
            f"{name} has the {len(columns):,} columns {listing(columns)}, but this function takes one. For several "
            f"models use fm.compare or fm.by_column, and for a column per class fm.measure or fm.by_class.{two_classes}"
        )


def _complete_rows(
    vectors: dict[str, Vector], nan_policy: NanPolicy, shape: Shape | None
) -> tuple[dict[str, Vector], int]:
    """The rows without a gap, and the number omitted. A row of weight zero is absent, so its gaps do not count."""
    gaps = {name: vector.missing for name, vector in vectors.items() if vector.missing is not None}
    if not gaps:
        return vectors, 0
    present: Any = True
    for name in vectors.keys() & WEIGHING:
        present &= (numbers_of(vectors[name]) != 0) | gaps.get(name, False)
    if nan_policy == "raise":
        for name, gap in gaps.items():
            counted = gap & present
            if counted.any():
                raise missing_error(name, np.count_nonzero(counted), int(counted.argmax()), shape)
    incomplete = functools.reduce(np.logical_or, gaps.values())
    return _take_rows(vectors, ~incomplete), count_people(
        np.flatnonzero(incomplete & present), vectors.get("frequency")
    )


def _take_rows(vectors: dict[str, Vector], kept: Array) -> dict[str, Vector]:
    return {name: vector.take(kept) for name, vector in vectors.items()}


def missing_error(name: str, count: Any, first: int, shape: Shape | None = None) -> InputError:
    """`shape` is that of the mask whose cells the rows are."""
    values = "value" if count == 1 else "values"
    if shape is None:
        place = f"row {first}"
        dropped = "rows"
    else:
        place = f"index {tuple(map(int, np.unravel_index(first, shape)))}"
        dropped = "cells"
    return InputError(
        f"{name} has {count:,} missing {values} (NaN, null or masked), the first at {place} "
        f"(counting from 0). Fill them in, or pass nan_policy='omit' to drop those {dropped}."
    )
