"""Exact, fast evaluation of binary classifiers and diagnostic tests.

The names in `__all__`, `fastmetrics.plots` and the modules of `fastmetrics.integrations` are public. All else is not.
"""

import importlib
from typing import TYPE_CHECKING, Any

from fastmetrics.exports import MODULE_OF, public
from fastmetrics.old_pickles import register_moved_modules

__version__ = "0.2.0"

__all__ = [
    "Accumulator",
    "Benchmark",
    "Calibration",
    "Comparison",
    "Confusion",
    "Curve",
    "Cutpoint",
    "CutpointInterval",
    "Difference",
    "Evaluation",
    "InputError",
    "Interval",
    "Omnibus",
    "Shown",
    "SmallSampleWarning",
    "UndefinedMetricWarning",
    "accuracy",
    "average_precision",
    "benchmark",
    "by_class",
    "by_column",
    "by_group",
    "calibration",
    "class_confusion",
    "compare",
    "compare_folds",
    "compare_groups",
    "compare_independent",
    "confusion_matrix",
    "curve",
    "cutpoint_interval",
    "evaluate",
    "evaluate_file",
    "f1",
    "group_auc",
    "interval",
    "measure",
    "npv",
    "ppv",
    "precision",
    "recall",
    "roc_auc",
    "screen",
    "sensitivity",
    "set_num_threads",
    "show",
    "specificity",
    "summary",
    "threshold_metric",
    "warmup",
    "youden_index",
]

register_moved_modules()

if TYPE_CHECKING:
    from fastmetrics import plots as plots
    from fastmetrics.api.accumulators import Accumulator
    from fastmetrics.api.benchmarking import benchmark
    from fastmetrics.api.calibrations import calibration
    from fastmetrics.api.comparisons import compare
    from fastmetrics.api.curves import average_precision, curve, evaluate, roc_auc
    from fastmetrics.api.cutpoint_intervals import cutpoint_interval
    from fastmetrics.api.files import evaluate_file
    from fastmetrics.api.group_comparisons import compare_groups
    from fastmetrics.api.groups import by_group, group_auc
    from fastmetrics.api.intervals import interval
    from fastmetrics.api.labels import by_class, by_column, class_confusion
    from fastmetrics.api.measuring import measure
    from fastmetrics.api.points import (
        accuracy,
        confusion_matrix,
        f1,
        npv,
        ppv,
        precision,
        recall,
        sensitivity,
        specificity,
    )
    from fastmetrics.api.precompile import warmup
    from fastmetrics.api.screening import screen
    from fastmetrics.api.summaries import summary
    from fastmetrics.api.t_tests import compare_folds, compare_independent
    from fastmetrics.api.youden_table import youden_index
    from fastmetrics.errors import InputError, SmallSampleWarning, UndefinedMetricWarning
    from fastmetrics.metrics.custom import threshold_metric
    from fastmetrics.present.tables.showing import Shown, show
    from fastmetrics.results.benchmarks import Benchmark
    from fastmetrics.results.calibrations import Calibration
    from fastmetrics.results.comparisons import Comparison
    from fastmetrics.results.curves import Curve
    from fastmetrics.results.differences import Difference, Omnibus
    from fastmetrics.results.evaluations import Evaluation
    from fastmetrics.results.intervals import CutpointInterval, Interval
    from fastmetrics.results.two_by_two import Confusion, Cutpoint
    from fastmetrics.threads import set_num_threads
else:

    def __getattr__(name: str) -> Any:
        if name == "plots":
            return importlib.import_module("fastmetrics.plots")
        if name not in MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        found = public(getattr(importlib.import_module(f"fastmetrics.{MODULE_OF[name]}"), name))
        globals()[name] = found
        return found


def __dir__() -> list[str]:
    return [*__all__, "plots", "__version__"]
