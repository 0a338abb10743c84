"""`read`: from the arguments of a call to `Data`, on which every later stage works."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from fastmetrics.data.batches import Kind, Labelled
from fastmetrics.data.checking import read_columns
from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import Slices, group_codes, outer_of_each
from fastmetrics.data.keys import Keys
from fastmetrics.data.labelled import on_common_cells, read_labelled
from fastmetrics.data.masks import is_mask, shape_of
from fastmetrics.data.matrices import width_of
from fastmetrics.data.scores import threshold_on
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
        return Slices.of(None if self.is_per else self.rows.groups)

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
    cluster: Any = None,
    for_inference: bool = False,
    own_rows: bool = False,
) -> Data:
    """`y_score` is one model's scores, or `Models`. They share their rows, unless each has its `own_rows`.

    `matrix` says whether the scores may be a matrix or, where they must be one, what a vector of labels then means.
    `for_inference` says that intervals or tests follow, whose units in masks are whole images.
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

    if matrix == "allowed":
        is_matrix = _is_matrix_call(y_true, next(iter(scores.values())), options.data, average, classes, by, per)
        matrix = "multiclass" if is_matrix else None
    if matrix is not None:
        read_matrix = functools.partial(read_labelled, y_true, vector_kind=matrix, classes=classes, cluster=cluster)
        matrices = [
            read_matrix(given, options._replace(direction=direction), name=argument, threshold=cutoffs)
            for (argument, given), direction, cutoffs in zip(scores.items(), directions, thresholds)
        ]
        return Data(dict(zip(names, on_common_cells(matrices))), {}, options.on_undefined, average)

    images = _images(y_true, options.data) if for_inference and cluster is None else None
    units = cluster if images is None else images
    if own_rows:
        models = [
            read_columns(y_true, {argument: given}, options, directions=[direction], keys=by, cluster=units)[0]
            for (argument, given), direction in zip(scores.items(), directions)
        ]
    else:
        models = read_columns(y_true, scores, options, directions=directions, keys=per or by, cluster=units)
    if per is not None and images is not None and _groups_span_clusters(models[0]):
        models = [model._replace(clusters=None) for model in models]  # the groups are then the units
    stated = {}
    for name, model, given in zip(names, models, thresholds):
        if given is not None:
            with naming(name):
                stated[name] = threshold_on(model.scale, given)
    return Data(dict(zip(names, models)), stated, options.on_undefined, average, per is not None, images is not None)


def read_rows(y_true: Any, y_score: Any, options: Options) -> Columns:
    """`read(...).rows`, for a call that takes nothing but one score per row and the usual options."""
    return read_columns(y_true, {"y_score": y_score}, options)[0]


def _is_matrix_call(
    y_true: Any, y_score: Any, data: Any, average: object, classes: object, by: Keys | None, per: Keys | None
) -> bool:
    """The options that do not go with the scores' shape are refused."""
    width = width_of(y_score, data)
    if per is not None:
        if by is not None:
            raise InputError("per averages over groups and by reports slices apart; pass one, and filter by the other.")
        if classes is not None or (width or 1) > 1:
            raise InputError("per takes one score per row, with no matrix and no classes; pass one column at a time.")
        check_choice("With per, average", average, (None, *WEIGHTING_OF_AVERAGE))
        return False
    if isinstance(average, str) and average == "rows":
        raise InputError("average='rows' weights groups by their rows; pass the groups as per=.")
    if width is not None and (width > 1 or average is not None):
        if by is not None:
            raise InputError("by takes one score per row, and y_score holds matrices; compare each slice by itself.")
        return True
    label_shape: Sequence[int] = getattr(y_true, "shape", ())
    if len(label_shape) == 2 and label_shape[1] > 1:
        raise InputError(
            f"y_true has shape {tuple(label_shape)}, but y_score is not a matrix; pass a column of scores for each "
            "label, or one column of y_true."
        )
    if average is not None or classes is not None:
        option = "classes" if average is None else "average"
        raise InputError(f"{option} is for a matrix of scores, with a column per label or class; leave it out.")
    return False


def _images(y_true: Any, data: Any) -> Any:
    """For masks, a key for each image. The cells of one image are alike, so intervals and tests draw on whole ones."""
    shape = shape_of(ColumnPicker(data).pick(y_true, "y_true"))
    if not is_mask(shape):
        return None
    if shape[0] == 1:
        raise InputError(
            f"y_true has shape {shape}: a single image, whose cells are not independent. An interval or a test needs "
            "several images along the first axis, or parts of this one that are independent as cluster=."
        )
    return np.arange(shape[0], dtype=np.int32)


def _groups_span_clusters(rows: Columns) -> bool:
    assert rows.groups is not None and rows.clusters is not None
    codes, keys = group_codes(rows.groups)
    _, n_spanning = outer_of_each(codes, len(keys), rows.clusters.values)
    return n_spanning > 0
