"""The types of the public arguments, and of an array."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Direction = Literal["higher", "lower"]
NanPolicy = Literal["raise", "omit"]
OnUndefined = Literal["warn", "nan", "raise"]
Alternative = Literal["two-sided", "better", "worse"]
IntervalMethod = Literal[
    "robust", "classic", "delong", "wilson", "exact", "log", "logit", "score", "influence", "bootstrap", "bca"
]
ComparisonMethod = Literal["robust", "classic", "delong", "delong_t", "mcnemar", "influence", "bootstrap", "bca"]
GroupComparisonMethod = Literal["robust", "classic", "delong", "delong_t", "influence", "bootstrap", "bca"]
Adjustment = Literal["holm", "bh"]
Combination = Literal["series", "parallel"]
Language = Literal["en", "zh"]


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> Any: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class Table(Protocol):
    """An Arrow table, a pandas or Polars frame, or a dict of columns."""

    def __getitem__(self, name: Any, /) -> Any: ...


Item = TypeVar("Item", covariant=True)


class Several(Protocol[Item]):
    """A list, tuple or set, but not one string, whose `__contains__` takes only text."""

    def __contains__(self, value: object, /) -> bool: ...

    def __iter__(self) -> Iterator[Item]: ...


class SparseMatrix(Protocol):
    def tocsc(self) -> Any: ...


class HasThreshold(Protocol):
    @property
    def threshold(self) -> float: ...


class ArrowDataset(Protocol):
    def to_batches(self) -> Any: ...


DataSource: TypeAlias = Table | ArrowStream | ArrowDataset | str | PathLike[str] | Sequence[str | PathLike[str]]
"""A table, or where to read one: a path, a pattern, a list of them, or a query or stream of another library."""
Column: TypeAlias = ArrayLike | Sequence[object] | ArrowArray | ArrowStream
"""One value per row, in an array, a list, a series or a tensor; or with `data=`, the name of a column."""
Matrix: TypeAlias = Column | Table | SparseMatrix
"""A row per case and a column per label or score: an array, a tensor, a table or a sparse matrix; or column names."""
Average = Literal["macro", "weighted", "micro", "samples", "rows"]
Label: TypeAlias = Hashable
ModelName: TypeAlias = Hashable
Threshold: TypeAlias = float | np.floating[Any] | np.integer[Any] | str | HasThreshold
"""A number, or a `Cutpoint`."""
Thresholds: TypeAlias = Threshold | ArrayLike | Sequence[Threshold] | ArrowStream | Mapping[Any, Threshold]
"""One threshold, or one for each column of a matrix."""
Seed: TypeAlias = "int | Sequence[int] | np.random.Generator | np.random.SeedSequence | np.random.BitGenerator | None"
