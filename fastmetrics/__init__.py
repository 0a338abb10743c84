"""Exact, fast evaluation of binary classifiers and diagnostic tests.

The names in `__all__`, `fastmetrics.plots` and the modules of `fastmetrics.integrations` are public. All else is not.
"""

from fastmetrics.api.curves import average_precision, curve, evaluate, roc_auc
from fastmetrics.api.points import accuracy, confusion_matrix, f1, npv, ppv, precision, recall, sensitivity, specificity
from fastmetrics.api.youden_table import youden_index
from fastmetrics.errors import InputError, UndefinedMetricWarning
from fastmetrics.results.curves import Curve
from fastmetrics.results.evaluations import Evaluation
from fastmetrics.results.two_by_two import Confusion, Cutpoint
from fastmetrics.threads import set_num_threads

__version__ = "0.1.0"

__all__ = [
    "Confusion",
    "Curve",
    "Cutpoint",
    "Evaluation",
    "InputError",
    "UndefinedMetricWarning",
    "accuracy",
    "average_precision",
    "confusion_matrix",
    "curve",
    "evaluate",
    "f1",
    "npv",
    "ppv",
    "precision",
    "recall",
    "roc_auc",
    "sensitivity",
    "set_num_threads",
    "specificity",
    "youden_index",
]
