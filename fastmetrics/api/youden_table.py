"""`youden_index`, a replacement for the function of that name in github.com/donote/youden_index."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics.api.curves import curve
from fastmetrics.engine.counts import corners
from fastmetrics.errors import InputError
from fastmetrics.inputs.scores import read_number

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
    y_true: Any, y_score: Any, pos_label: Any = 1, step: int | None = 5
) -> tuple["pd.DataFrame", float, float, float]:
    """A table of metrics every `step` hundredths, its largest Youden index, its largest F1, and the AUC.

    With `step=None` the thresholds are the ROC's corners, rounded to two decimals. Despite their names,
    `TrueBen` and `PredBen` count the positives, and `TrueMal` and `PredMal` the negatives.
    """
    import pandas as pd

    whole = curve(y_true, y_score, pos_label=pos_label)
    if step is None or read_number(step, "step") == 0:
        levels = whole.thresholds[corners(whole.tp, whole.fp)].astype(np.float64)
        with np.errstate(over="ignore"):
            thresholds = np.unique(np.append(levels[levels < 1].round(2), 0.99))
    elif 1 <= step < np.inf:
        thresholds = np.array(range(0, 100, int(step))) / 100
    else:
        raise InputError(f"step is {step!r}; pass whole hundredths (5 means 0.05), or None for the ROC's corners.")
    table = whole.table(thresholds, METRIC_COLUMNS.values())
    tp, fp, tn, fn = (table[name].to_numpy() for name in ("tp", "fp", "tn", "fn"))
    frame = pd.DataFrame(
        {"Thr": thresholds}
        | {column: table[name].to_numpy() for column, name in METRIC_COLUMNS.items()}
        | {"TrueBen": tp + fn, "TrueMal": fp + tn, "PredBen": tp + fp, "PredMal": tn + fn}
        | {"TP": tp, "FP": fp, "TN": tn, "FN": fn}
    )
    return frame, float(frame["YoudenIdx"].max()), float(frame["F1"].max()), whole.roc_auc
