"""`read`: from the arguments of a call to `Data`, on which every later stage works."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from fastmetrics.data.batches import Kind, Labelled
from fastmetrics.data.checking import read_columns
from fastmetrics.data.columns import Columns
from fastmetrics.data.gains import no_queries_error
from fastmetrics.data.groups import Slices, group_codes, outer_of_each
from fastmetrics.data.keys import Keys
from fastmetrics.data.labelled import on_common_cells, read_scored
from fastmetrics.data.labels import TooManyLabels
from fastmetrics.data.masks import is_mask, shape_of
from fastmetrics.data.matrices import width_of
from fastmetrics.data.predicted_classes import NoClasses, read_predicted
from fastmetrics.data.predictions import GLANCE_ROWS
from fastmetrics.data.shapes import (
    Given,
    are_predicted_cells,
    refuse_channels_of_flags,
    refuse_one_hot_masks,
    whole_images,
    with_a_row_per_cell,
    with_vectors_unpacked,
)
from fastmetrics.data.tables import ColumnPicker, column_names
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.errors import InputError, check_choice, listing, naming
from fastmetrics.options import Options
from fastmetrics.typing import ModelName, OnUndefined

MOST_MODELS = 200
WEIGHTING_OF_AVERAGE: dict[str, Literal["rows", "uniform", "positives"]] = {
    "rows": "rows",
    "macro": "uniform",
    "weighted": "positives",
}
"""What each `average` beside `per` weights the groups by."""


@dataclass
class Data:
    """One model or several, checked. A lone model may have no name, and is then held under `None`."""

    models: Mapping[Any, Any]
    """`Columns` for one score per row, and `Labelled` for a matrix."""
    thresholds: Mapping[Any, float] = field(default_factory=dict)
    """Those that were stated, on each model's own scale. A matrix holds its own."""
    on_undefined: OnUndefined = "warn"
    average: str | None = None
    is_per: bool = False
    """Whether a value is the mean over the rows' groups. Otherwise each group is a slice."""
    has_images: bool = False
    """Whether the clusters are the images of masks, which the user did not name."""
    n_rows_in_all: int | None = None
    """Where these are some of the slices of held rows, the rows of all."""

    @classmethod
    def of(cls, rows: Columns, threshold: float | None = None, on_undefined: OnUndefined = "warn") -> "Data":
        """One model whose rows are checked already."""
        return cls({None: rows}, {} if threshold is None else {None: threshold}, on_undefined)

    @property
    def model(self) -> Any:
        """The first model, which is often the only one."""
        return next(iter(self.models.values()))

    @property
    def is_matrix(self) -> bool:
        return isinstance(self.model, Labelled)

    @property
    def rows(self) -> Columns:
        """The first model's rows, with their weights, groups and clusters."""
        model = self.model
        return model.rows if isinstance(model, Labelled) else model

    @functools.cached_property
    def slices(self) -> Slices:
        return Slices.of(self.rows.slices if self.is_per else self.rows.groups)

    @property
    def is_averaged(self) -> bool:
        """Whether a value is a mean over labels, classes or groups."""
        return self.is_per or self.is_matrix

    def threshold_of(self, name: Any, needed_by: str | None) -> float:
        """The stated threshold or, if the metric `needed_by` takes one, the default; which must then exist."""
        if name in self.thresholds:
            return self.thresholds[name]
        with naming(name):
            return threshold_for(self.models[name], None, needed_by)


class Models(dict[ModelName, Any]):
    """Several models' scores, or their columns of `data`, by name."""

    def __init__(self, scores: Iterable[tuple[ModelName, Any]], argument: str = "y_score") -> None:
        super().__init__(scores)
        self.argument = argument

    @classmethod
    def named_in(cls, y_score: Any, data: Any, fewest: int = 2, argument: str = "y_score") -> "Models":
        """Names of mixed types become text."""
        is_list = data is not None and isinstance(y_score, list | tuple)
        listed = is_list and all(isinstance(name, str | int) for name in y_score)
        names = list(y_score) if listed else column_names(y_score)
        if names is None:
            raise InputError("y_score must name the models; pass a dict of scores, or a list of columns with data=.")
        has_repeats = len(set(map(str, names))) < len(names)
        if has_repeats or not fewest <= len(names) <= MOST_MODELS:
            raise InputError(
                f"The models are {listing(names) or 'none'}; pass {fewest} to {MOST_MODELS}, each named once."
            )
        alike = len(set(map(type, names))) == 1 and isinstance(names[0], str | int | float)
        keys = names if alike else [str(name) for name in names]
        scores = names if listed else [y_score[name] for name in names]
        return cls(zip(keys, scores), argument)

    def by_argument(self) -> dict[str, Any]:
        """Each as a message calls it."""
        return {f"{self.argument}[{name!r}]": scores for name, scores in self.items()}

    def each(self, option: Any, argument: str, default: Any) -> list[Any]:
        """An option given once for all models, or as a dict by model, where those left out take the default."""
        if not isinstance(option, Mapping):
            return [option] * len(self)
        if not set(option) <= set(self):
            raise InputError(f"{argument} has entries for {listing(option)}, but the models are {listing(self)}.")
        return [option.get(name, default) for name in self]


def read(
    y_true: Any,
    y_score: Any,
    options: Options,
    *,
    threshold: Any = None,
    by: Keys | None = None,
    per: Keys | None = None,
    matrix: Kind | Literal["allowed"] | None = None,
    average: str | None = None,
    classes: Any = None,
    class_axis: int | None = None,
    cluster: Any = None,
    ranked_by: str | None = None,
    for_inference: bool = False,
    own_rows: bool = False,
    is_batch: bool = False,
) -> Data:
    """`y_score` is one model's scores, or `Models`. They share their rows, unless each has its `own_rows`.

    `matrix` says whether the scores may be a matrix or predicted classes or, where they must be, what a vector of
    labels then means. `ranked_by` names a metric of queries, which makes the labels gains. `for_inference` says that
    intervals or tests follow, whose units in masks are whole images. `is_batch` is as for `read_columns`.
    """
    if isinstance(y_score, Models):
        names: list[Any] = list(y_score)
        scores = y_score.by_argument()
        thresholds = y_score.each(threshold, "threshold", None)
        directions = y_score.each(options.direction, "direction", "higher")
    else:
        names = [None]
        scores = {"y_score": y_score}
        thresholds = [threshold]
        directions = [options.direction]

    given = Given(y_true, scores, options, by, cluster)
    if matrix is not None and (class_axis is not None or not given.are_flat_arrays()):
        given = with_vectors_unpacked(given)
        if matrix != "shared" and per is None:
            if class_axis is None and threshold is None:
                refuse_one_hot_masks(given)
            if class_axis is None and classes is None and average is not None:
                refuse_channels_of_flags(given)
            are_said = matrix == "multiclass" or average is not None or classes is not None
            are_classes = are_said and is_mask(shape_of(given.labels))
            are_classes = are_classes or (ranked_by is None and are_predicted_cells(given, classes))
            given = with_a_row_per_cell(given, class_axis, are_classes, for_inference)

    def as_matrices() -> Data:
        kind: Kind = "shared" if matrix == "shared" else "multiclass"
        matrices = []
        for argument, direction, cutoffs in zip(scores, directions, thresholds):
            own = given._replace(options=given.options._replace(direction=direction))
            if kind == "multiclass" and _is_a_vector(own, argument):
                model = read_predicted(own, argument, classes, cutoffs, len(scores) == 1 and not for_inference)
            else:
                model = read_scored(
                    own, argument, vector_kind=kind, threshold=cutoffs, classes=classes, ranked_by=ranked_by
                )
            matrices.append(model)
        return Data(dict(zip(names, on_common_cells(matrices))), {}, options.on_undefined, average)

    def as_columns() -> Data:
        images = _images(y_true, options.data) if for_inference and cluster is None else None
        read_models = functools.partial(
            read_columns,
            given.labels,
            options=options,
            keys=per or by,
            slices=per and by,
            cluster=cluster if images is None else images,
            ranked_by=ranked_by,
            is_batch=is_batch,
        )
        if own_rows:
            pairs = zip(given.models.items(), directions)
            models = [read_models(dict([model]), directions=[direction])[0] for model, direction in pairs]
        else:
            models = read_models(given.models, directions=directions)
        if per is not None and images is not None and _groups_span_clusters(models[0]):
            models = [model._replace(clusters=None) for model in models]  # the groups are then the units
        stated = stated_thresholds(dict(zip(names, models)), thresholds)
        is_per, has_images = per is not None, images is not None
        return Data(dict(zip(names, models)), stated, options.on_undefined, average, is_per, has_images)

    if matrix is not None and (matrix != "allowed" or _is_matrix_call(given, average, classes, class_axis, per)):
        return as_matrices()
    if ranked_by is not None and per is None and (by is None or for_inference):
        raise no_queries_error(ranked_by)
    if matrix is None or per is not None:
        return as_columns()
    return _binary_or_classes(as_columns, as_matrices, given.labels)


def stated_thresholds(models: Mapping[Any, Columns], thresholds: Sequence[Any]) -> dict[Any, float]:
    """Those that are given, each on its model's scale."""
    stated = {}
    for (name, model), cutoff in zip(models.items(), thresholds):
        if cutoff is not None:
            with naming(name):
                stated[name] = threshold_for(model, cutoff, None)
    return stated


def _binary_or_classes(as_columns: Callable[[], Data], as_classes: Callable[[], Data], labels: Any) -> Data:
    """Three labels or more beside whole numbers or text are predicted classes. A glance may spare the first attempt."""
    if type(labels) is np.ndarray and labels.dtype.kind in "iu" and len(set(labels.flat[:GLANCE_ROWS].tolist())) > 3:
        with suppress(NoClasses):
            return as_classes()
    try:
        return as_columns()
    except TooManyLabels as error:
        try:
            return as_classes()
        except NoClasses:
            raise error from None


def read_rows(y_true: Any, y_score: Any, options: Options) -> Columns:
    """`read(...).rows`, for a call that takes nothing but one score per row and the usual options."""
    return read_columns(y_true, {"y_score": y_score}, options)[0]


def _is_a_vector(given: Given, argument: str) -> bool:
    """One column beside one column of labels is a matrix, with one label."""
    width = width_of(given.models[argument], given.options.data)
    return width is None or (width == 1 and width_of(given.labels, given.options.data) is None)


def _is_matrix_call(given: Given, average: object, classes: object, class_axis: object, per: Keys | None) -> bool:
    """The options that do not go with the scores' shape are refused."""
    widths = [width_of(scores, given.options.data) or 1 for scores in given.models.values()]
    if per is not None:
        if classes is not None or class_axis is not None or max(widths) > 1:
            raise InputError("per takes one score per row, with no matrix and no classes; pass one column at a time.")
        check_choice("With per, average", average, (None, *WEIGHTING_OF_AVERAGE))
        return False
    if isinstance(average, str) and average == "rows":
        raise InputError("average='rows' weights groups by their rows; pass the groups as per=.")
    label_shape: Sequence[int] = getattr(given.labels, "shape", ())
    if len(label_shape) == 2 and label_shape[1] > 1 and min(widths) == 1:
        raise InputError(
            f"y_true has shape {tuple(label_shape)}, but y_score is not a matrix; pass a column of scores for each "
            "label, or one column of y_true."
        )
    return given.are_cells or max(widths) > 1 or average is not None or classes is not None


def _images(y_true: Any, data: Any) -> Any:
    shape = shape_of(ColumnPicker(data).pick(y_true, "y_true"))
    return whole_images(shape) if is_mask(shape) else None


def _groups_span_clusters(rows: Columns) -> bool:
    assert rows.groups is not None and rows.clusters is not None
    codes, keys = group_codes(rows.groups)
    _, n_spanning = outer_of_each(codes, len(keys), rows.clusters.values)
    return n_spanning > 0
