"""A threshold metric from the user's own formula."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any, Literal, Self

import numpy as np

from fastmetrics.errors import InputError, check_choice
from fastmetrics.metrics.catalog import BY_NAME
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.spelling import F_BETA, RESULT_KEYS, place
from fastmetrics.samples.steps import Cells

Formula = Callable[[Any, Any, Any, Any], Any]

FREE_NAMES = {
    *("auc", "auroc", "ap", "tar", "far", "frr", "dice", "iou", "jaccard", "subset_accuracy", "normalized_entropy"),
    *("ndcg", "mrr", "hit_rate"),
}
"""Built-in names that users' formulas may bear too, as those in stored pickles do."""


@dataclass(frozen=True, kw_only=True)
class CustomMetric(CellMetric):
    """Nothing is assumed of the formula: it sees the cells unscaled, and a search tries every threshold."""

    bounds = (-math.inf, math.inf)
    is_smooth = False

    name: str
    better: str
    function: Formula
    takes_arrays: bool

    def formula(self, cells: Cells) -> Any:
        if self.takes_arrays:
            values = self.function(*(np.array(cell) for cell in cells))  # copies, in case the formula writes to them
        else:
            values = np.vectorize(lambda *table: self.function(*map(np.float64, table)), otypes=[float])(*cells)
        return np.asarray(values, float) + np.zeros(np.shape(cells.tp))

    def at(self, where: str) -> Self:
        """The same metric, taken where the text says.

        Parameters
        ----------
        where : str
            What would follow the ``@`` in a metric's name, such as ``"best"``, ``"fpr=0.01"`` or ``"k=100"``.

        Returns
        -------
        metric
            It serves wherever a name does, and its results are named ``name@where``.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> profit = fm.threshold_metric(lambda tp, fp, tn, fn: 40 * tp - 3 * fp, name="profit")
        >>> fm.measure([1, 0, 1, 0], [0.9, 0.8, 0.3, 0.1], [profit.at("best")])
        {'profit@best': 77.0}
        """
        return replace(place(self, where), spelling=f"{self.key}@{where}")

    def __repr__(self) -> str:
        return f"<threshold metric {self.key!r}, {self.better} is better>"

    def __reduce__(self) -> tuple[Any, ...]:
        """As the calls that made it."""
        if self.where is None:
            return partial(threshold_metric, name=self.name, better=self.better), (self.function,)  # type: ignore[arg-type]
        unplaced = CustomMetric(name=self.name, better=self.better, function=self.function, takes_arrays=False)
        return methodcaller("at", self.key.removeprefix(f"{self.name}@")), (unplaced,)


def threshold_metric(formula: Formula, *, name: str, better: Literal["higher", "lower"] = "higher") -> CustomMetric:
    """Make a metric of the 2x2 table from a formula of your own.

    Parameters
    ----------
    formula : callable
        Takes ``tp, fp, tn, fn`` and returns the value; NaN means undefined. The cells are counts, or sums of weights,
        in float64. They come as arrays, so NumPy's operations are the quickest. A formula that only works on single
        numbers, as with ``if`` or ``max``, is called once per table.
    name : str
        The key or column of its results. It cannot be that of a built-in metric.
    better : {"higher", "lower"}, default "higher"
        Which way is good, for ``at("best")``, rankings and early stopping.

    Returns
    -------
    metric
        It serves wherever a metric's name does, and ``metric.at(where)`` takes what would follow the ``@``. It can
        be pickled if `formula` can.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> profit = fm.threshold_metric(lambda tp, fp, tn, fn: 40 * tp - 3 * fp, name="profit", better="higher")
    >>> fm.measure([1, 0, 1, 0], [0.9, 0.8, 0.3, 0.1], [profit, profit.at("best")])
    {'profit': 37.0, 'profit@best': 77.0}
    """
    check_choice("better", better, ("higher", "lower"))
    if not isinstance(name, str) or not name.strip() or "@" in name:
        raise InputError(f"name is {name!r}; pass text without an @, such as 'profit'.")
    if name in BY_NAME.keys() - FREE_NAMES or name in RESULT_KEYS or F_BETA.fullmatch(name):
        raise InputError(f"name is {name!r}, which results use for something else; choose another.")
    return CustomMetric(name=name, better=better, function=formula, takes_arrays=_takes_arrays(formula))


def _takes_arrays(formula: Formula) -> bool:
    """Whether the formula gives for several tables at once what it gives for each alone."""
    tables = np.array([[5.0, 2, 9, 3], [1, 7, 4, 6], [8, 3, 2, 1]])
    with np.errstate(all="ignore"):
        try:
            one_by_one = [float(formula(*table)) for table in tables]
        except (TypeError, ValueError) as error:
            raise InputError(f"formula must take tp, fp, tn, fn and return one number, but: {error}.") from None
        try:
            at_once = np.broadcast_to(formula(*tables.T.copy()), len(tables))
            return bool(np.allclose(at_once, one_by_one, equal_nan=True))
        except (TypeError, ValueError):
            return False
