"""pandas' periods, intervals and mixed grades as categories. Only the distinct ones become Python objects."""

from typing import Any

import numpy as np

from fastmetrics.data.vectors import Vector, from_codes
from fastmetrics.typing import Array


def from_periods_or_intervals(series: Any, name: str) -> Vector:
    import pandas as pd

    keys = pd.Series(series, copy=False).array
    if isinstance(keys, pd.Categorical) and keys.ordered and len(keys.categories):  # as pd.cut makes
        return from_ordered_categories(keys, name)
    if isinstance(keys, pd.arrays.IntervalArray):
        codes, distinct = _factorize_intervals(keys)
    else:
        codes, distinct = keys.factorize()
    return from_codes(codes, list(distinct) or [None], keys.isna(), name)


def from_ordered_categories(series: Any, name: str) -> Vector:
    """For categories of a type that Arrow lacks, or of several."""
    import pandas as pd

    grades = pd.Categorical(series)
    codes = grades.codes.astype(np.intp)
    return from_codes(codes, _categories_as_printed(grades), grades.isna(), name)._replace(is_ordered=True)


def _categories_as_printed(keys: Any) -> list[Any]:
    """Beside a missing value, pandas gives intervals of integers float ends, and groups are named so."""
    count = len(keys.categories)
    codes = [*range(count), -1] if keys.isna().any() else list(range(count))
    return list(np.asarray(keys.from_codes(codes, dtype=keys.dtype))[:count])


def _factorize_intervals(intervals: Any) -> tuple[Array, Any]:
    """By their ends, since their own `factorize` makes an object of every row."""
    import pandas as pd

    left_codes, _ = pd.factorize(intervals.left, use_na_sentinel=False)
    right_codes, _ = pd.factorize(intervals.right, use_na_sentinel=False)
    codes, pairs = pd.factorize(left_codes * len(intervals) + right_codes)
    example_rows = np.empty(len(pairs), np.intp)
    example_rows[codes] = np.arange(len(intervals))
    return codes, intervals[example_rows]
