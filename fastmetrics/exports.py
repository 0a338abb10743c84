"""Where each public name lives. A module is imported when one of its names is first used."""

from typing import TypeVar

Public = TypeVar("Public")

NAMES_BY_MODULE = {
    "api.accumulators": ("Accumulator",),
    "api.benchmarking": ("benchmark",),
    "api.calibrations": ("calibration",),
    "api.comparisons": ("compare",),
    "api.curves": ("average_precision", "curve", "evaluate", "roc_auc"),
    "api.cutpoint_intervals": ("cutpoint_interval",),
    "api.files": ("evaluate_file",),
    "api.group_comparisons": ("compare_groups",),
    "api.groups": ("by_group", "group_auc"),
    "api.intervals": ("interval",),
    "api.labels": ("by_class", "by_column", "class_confusion"),
    "api.measuring": ("measure",),
    "api.points": (
        "accuracy",
        "confusion_matrix",
        "f1",
        "npv",
        "ppv",
        "precision",
        "recall",
        "sensitivity",
        "specificity",
    ),
    "api.precompile": ("warmup",),
    "api.screening": ("screen",),
    "api.summaries": ("summary",),
    "api.t_tests": ("compare_folds", "compare_independent"),
    "api.youden_table": ("youden_index",),
    "errors": ("InputError", "SmallSampleWarning", "UndefinedMetricWarning"),
    "metrics.custom": ("threshold_metric",),
    "present.tables.showing": ("Shown", "show"),
    "results.benchmarks": ("Benchmark",),
    "results.calibrations": ("Calibration",),
    "results.comparisons": ("Comparison",),
    "results.curves": ("Curve",),
    "results.differences": ("Difference", "Omnibus"),
    "results.evaluations": ("Evaluation",),
    "results.intervals": ("CutpointInterval", "Interval"),
    "results.two_by_two": ("Confusion", "Cutpoint"),
    "threads": ("set_num_threads",),
}
MODULE_OF = {name: module for module, names in NAMES_BY_MODULE.items() for name in names}


def public(thing: Public) -> Public:
    """Pickles then name its public place, so that private modules can move. Every public class needs it."""
    thing.__module__ = "fastmetrics"
    return thing
