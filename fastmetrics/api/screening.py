"""Many markers against many classes."""

from typing import TYPE_CHECKING

import numpy as np

from fastmetrics.data.classified import ClassBatch, Classified, read_classified
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.engine.rank_sums import count_pairs
from fastmetrics.errors import InputError, UndefinedMetricWarning, check_on_undefined, warn
from fastmetrics.inference.mann_whitney import areas_and_p_values, benjamini_hochberg
from fastmetrics.kernels.compiler import Array
from fastmetrics.pickles import old_names_of
from fastmetrics.results.group_tables import as_column
from fastmetrics.typing import Column, Direction, Label, Matrix, NanPolicy, OnUndefined, Table

if TYPE_CHECKING:
    import pyarrow as pa

MOST_TESTS = 250_000_000  # about 10 GB of table


@with_shared_parameters
def screen(
    classes: Column,
    matrix: Matrix,
    *,
    names: Column | None = None,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> "pa.Table":
    """Test every column as a marker of every class against the rest, such as genes against cell types.

    Parameters
    ----------
    classes : array-like of shape (n,) or column name
        Each row's class.
    matrix : array-like of shape (n, k), SciPy sparse matrix, table, or list of column names
        A column per marker. A sparse matrix is never made dense: its unstored cells are zeros.
    names : array-like of shape (k,), optional
        What to call the columns. By default a table's own names, or their numbers.
    {data}
    pos_label : label, optional
        The only class to test against the rest. By default each class is.
    {direction}
    from_logits : bool, default False
        As in the other functions. A column's ranks, and so its test, are the same either way.
    sample_weight : None
        Refused, since Mann and Whitney's test counts rows. `by_column` gives weighted areas.
    nan_policy : {"raise", "omit"}, default "raise"
        Whether a missing value is an error. If not, a missing cell is dropped from its own column only, and a row
        without a class from all.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        Where a column has no rows in a class or none outside it: NaN with a warning, NaN alone, or `InputError`.

    Returns
    -------
    pyarrow.Table
        By sorted class, then by column: ``class``, ``column``, ``roc_auc``, ``p_value`` (Mann-Whitney, two-sided and
        asymptotic, corrected for ties and continuity) and ``p_adjusted`` (Benjamini-Hochberg within the class).

    Examples
    --------
    >>> import fastmetrics as fm
    >>> table = fm.screen(["B", "B", "T", "T"], [[5, 0], [3, 1], [0, 1], [0, 4]], names=["CD19", "CD3"])
    >>> table.select(["class", "column", "roc_auc"]).to_pydict()
    {'class': ['B', 'B', 'T', 'T'], 'column': ['CD19', 'CD3', 'CD19', 'CD3'], 'roc_auc': [1.0, 0.125, 0.0, 0.875]}
    """
    check_on_undefined(on_undefined)
    if sample_weight is not None:
        raise InputError(
            "screen takes no sample_weight, because the Mann-Whitney test counts rows and its p-value would not hold. "
            "For weighted areas, use fm.by_column(classes == one_class, matrix, sample_weight=...)."
        )
    classified = read_classified(classes, matrix, names, data, pos_label, direction, nan_policy)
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


__getattr__ = old_names_of(__name__)
