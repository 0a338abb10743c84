"""`youden_index`, a replacement for the function of that name in github.com/donote/youden_index."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fastmetrics.analysis.measuring import curve_of
from fastmetrics.data.checking import read_columns
from fastmetrics.data.scores import read_number
from fastmetrics.data.thresholds import are_probabilities
from fastmetrics.engine.values import corners
from fastmetrics.errors import InputError
from fastmetrics.options import Options, check_from_logits
from fastmetrics.results.curves import Curve
from fastmetrics.typing import (
    Array,
    Column,
    Label,
)

if TYPE_CHECKING:
    import pandas as pd

METRIC_COLUMNS = {
    "ACC": "accuracy",
    "PPV": "ppv",
    "NPV": "npv",
    "Sens(Rec/TPR)": "sensitivity",
    "Spec": "specificity",
    "YoudenIdx": "youden",
    "F1": "f1",
}


def youden_index(
    y_true: Column, y_score: Column, pos_label: Label = 1, step: int | None = 5, *, from_logits: bool = False
) -> tuple[pd.DataFrame, float, float, float]:
    """A table of metrics at evenly spaced thresholds, with its best values and the AUC. It needs pandas.

    It replaces the function of that name in github.com/donote/youden_index; only the import changes. Unlike there, the
    table obeys `pos_label`, F1 is 0 where that gives NaN, and scores outside [0, 1] are refused.

    Parameters
    ----------
    y_true : array-like
        The labels, of two classes.
    y_score : array-like
        The probabilities of the positive class.
    pos_label : label, default 1
        The positive class.
    step : int or None, default 5
        The hundredths between two thresholds. With `None` they are the ROC's corners, rounded to two decimals.
    from_logits : bool, default False
        Whether the scores are logits. The thresholds are probabilities either way.

    Returns
    -------
    table : pandas.DataFrame
        A row per threshold. Despite their names, `TrueBen` and `PredBen` count the positives, and `TrueMal` and
        `PredMal` the negatives.
    youden, f1 : float
        The largest Youden index and the largest F1 in the table.
    auc : float
        The area under the whole ROC curve.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> table, youden, f1, auc = fm.youden_index([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1], step=20)
    >>> table["Thr"].tolist(), youden, f1, auc
    ([0.0, 0.2, 0.4, 0.6, 0.8], 0.5, 0.8, 0.75)
    """
    import pandas as pd

    check_from_logits(from_logits)
    options = Options(pos_label=pos_label, from_logits=from_logits)
    (columns,) = read_columns(y_true, {"y_score": y_score}, options, are_scores=True)
    whole = curve_of(columns, "warn")
    ends = np.sort(whole.thresholds[[0, -1]])
    if not are_probabilities(ends):
        raise InputError(
            f"youden_index takes its thresholds from 0 to 1, but the scores run from {ends[0]:.6g} to {ends[1]:.6g}. "
            "Use fm.curve(y_true, y_score).best('youden'), or for logits pass from_logits=True."
        )
    thresholds = _thresholds(whole, step)
    table = whole.table(thresholds, METRIC_COLUMNS.values())
    tp, fp, tn, fn = (table[name].to_numpy() for name in ("tp", "fp", "tn", "fn"))
    metrics = {column: table[name].to_numpy() for column, name in METRIC_COLUMNS.items()}
    margins = {"TrueBen": tp + fn, "TrueMal": fp + tn, "PredBen": tp + fp, "PredMal": tn + fn}
    cells = {"TP": tp, "FP": fp, "TN": tn, "FN": fn}
    frame = pd.DataFrame({"Thr": thresholds} | metrics | margins | cells)
    return frame, float(frame["YoudenIdx"].max()), float(frame["F1"].max()), whole.roc_auc


def _thresholds(whole: Curve, step: int | None) -> Array:
    if step is None or read_number(step, "step") == 0:
        at_corners = whole.thresholds[corners(whole.tp, whole.fp)].astype(np.float64)
        with np.errstate(over="ignore"):
            rounded = at_corners[at_corners < 1].round(2)
        return np.unique(np.append(rounded, 0.99))
    if not 1 <= step < np.inf:
        raise InputError(f"step is {step!r}; pass whole hundredths (5 means 0.05), or None for the ROC's corners.")
    return np.array(range(0, 100, int(step))) / 100
