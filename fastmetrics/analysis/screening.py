"""Many markers against many classes."""

from typing import TYPE_CHECKING

import numpy as np

from fastmetrics.data.classified import ClassBatch, Classified
from fastmetrics.data.groups import as_column
from fastmetrics.engine.rank_sums import count_pairs
from fastmetrics.errors import InputError, UndefinedMetricWarning, warn
from fastmetrics.inference.ranks import areas_and_p_values, benjamini_hochberg
from fastmetrics.typing import Array, OnUndefined

if TYPE_CHECKING:
    import pyarrow as pa

MOST_TESTS = 250_000_000  # about 10 GB of table


def screened(classified: Classified, on_undefined: OnUndefined) -> "pa.Table":
    areas, p_values = _test_all(classified)
    _report_undefined(np.isnan(areas), classified, on_undefined)
    figures = {"roc_auc": areas, "p_value": p_values, "p_adjusted": benjamini_hochberg(p_values)}
    return _table(classified, figures)


def _test_all(classified: Classified) -> tuple[Array, Array]:
    """The areas and the p-values, with a row per class."""
    tested = len(classified.classes)
    width = classified.matrix.width
    if tested * width > MOST_TESTS:
        raise InputError(
            f"{tested:,} classes and {width:,} columns make over {MOST_TESTS:,} tests, the most in one table. "
            "Check that classes holds classes and not measurements, or pass one class at a time as pos_label."
        )
    areas = np.empty((tested, width))
    p_values = np.empty((tested, width))

    def test(batch: ClassBatch) -> None:
        for whole, part in zip((areas, p_values), areas_and_p_values(count_pairs(batch))):
            whole[:, batch.span] = part.T[:tested]

    classified.each(test)
    return areas, p_values


def _report_undefined(is_undefined: Array, classified: Classified, on_undefined: OnUndefined) -> None:
    if on_undefined == "nan" or not is_undefined.any():
        return
    code, column = np.unravel_index(is_undefined.argmax(), is_undefined.shape)
    problem = (
        f"roc_auc is undefined for {np.count_nonzero(is_undefined):,} of {is_undefined.size:,} tests, which have no "
        f"rows in the class or none outside it; the first is class {classified.classes[code]!r} in column "
        f"{classified.names[column]!r}"
    )
    if on_undefined == "raise":
        raise InputError(f"{problem}. Drop such columns, or pass on_undefined='nan'.")
    warn(f"{problem}. They are NaN.", UndefinedMetricWarning)


def _table(classified: Classified, figures: dict[str, Array]) -> "pa.Table":
    """Each class is a chunk of the column ``column``, so that the names are held once."""
    import pyarrow as pa

    classes = as_column(classified.classes)
    names = as_column(classified.names)
    keys = {
        "class": classes.take(np.arange(len(classes), dtype=np.int32).repeat(len(names))),
        "column": pa.chunked_array([names] * len(classes)),
    }
    columns = keys | {name: values.reshape(-1) for name, values in figures.items()}
    return pa.table(columns, metadata={"n_omitted": str(classified.n_omitted)})
