"""What pickles name, and how older ones are opened.

Pickles name public classes and hold plain data, so private modules are free to move. Those of 0.1.0 name the module
that held each class then. `OLD_PATHS` lists them all, and is read only when an import or an attribute has failed.
"""

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, TypeVar

Public = TypeVar("Public")

PUBLIC = "fastmetrics"
OLD_PATHS = {  # old module: (today's module, the names that it held)
    "api.accumulators": (PUBLIC, "Accumulator"),
    "api.comparisons": (PUBLIC, "compare compare_folds compare_independent"),
    "api.curves": (PUBLIC, "average_precision curve evaluate roc_auc"),
    "api.files": (PUBLIC, "evaluate_file"),
    "api.groups": (PUBLIC, "by_group group_auc"),
    "api.intervals": (PUBLIC, "cutpoint_interval interval"),
    "api.points": (PUBLIC, "accuracy confusion_matrix f1 npv ppv precision recall sensitivity specificity"),
    "api.precompile": (PUBLIC, "warmup"),
    "api.screening": (PUBLIC, "by_column"),
    "api.youden_table": (PUBLIC, "youden_index"),
    "counts": ("fastmetrics.engine.values", "Counts"),
    "errors": (PUBLIC, "InputError UndefinedMetricWarning"),
    "inputs.columns": ("fastmetrics.data.columns", "Columns"),
    "inputs.scores": ("fastmetrics.data.scores", "Scale"),
    "integrations.lightgbm": ("fastmetrics.integrations.lightgbm", "_Metric"),
    "integrations.sklearn": ("fastmetrics.integrations.sklearn.scorers", "_Score"),
    "integrations.xgboost": ("fastmetrics.integrations.xgboost", "_Metric"),
    "results.comparisons": (PUBLIC, "Comparison Difference Omnibus"),
    "results.curves": (PUBLIC, "Curve"),
    "results.evaluations": (PUBLIC, "Evaluation"),
    "results.intervals": (PUBLIC, "CutpointInterval Interval"),
    "results.two_by_two": (PUBLIC, "Confusion Cutpoint"),
    "streams.bins": ("fastmetrics.streams.bins", "Bins"),
    "streams.settings": ("fastmetrics.streams.settings", "Settings"),
    "streams.store": ("fastmetrics.streams.store", "Store"),
    "threads": (PUBLIC, "set_num_threads"),
    "uncertainty.inference": ("fastmetrics.inference.estimates", "Estimate"),
}


def public(thing: Public) -> Public:
    """Pickles then name its public place. Every public class needs it."""
    thing.__module__ = PUBLIC
    return thing


def old_names_of(module: str) -> Callable[[str], Any]:
    """The `__getattr__` of a module of `OLD_PATHS`. One that still exists needs it once it has lost a name."""

    def find(name: str) -> Any:
        home, names = OLD_PATHS.get(module.removeprefix(f"{PUBLIC}."), ("", ""))
        if name not in names.split():
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(importlib.import_module(home), name)

    return find


class OldModules:
    """Imports the modules of `OLD_PATHS` that are gone. It is the last finder, so it sees only failed imports."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_old = name.startswith(f"{PUBLIC}.") and any(f"{PUBLIC}.{old}.".startswith(f"{name}.") for old in OLD_PATHS)
        return ModuleSpec(name, self, is_package=True) if is_old else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = old_names_of(module.__name__)


sys.meta_path.append(OldModules())


def accumulator_state(state: dict[str, Any]) -> dict[str, Any]:
    """0.1.0 pickled the accumulator's store as an object."""
    return state["_store"].__getstate__() if "_store" in state else state


def store_state(state: dict[str, Any]) -> dict[str, Any]:
    """0.1.0 pickled a store's attributes."""
    if "pickle_version" in state:
        return state
    scale = state["scale"]
    return state | {
        "settings": state["settings"].stored(),
        "scale": None if scale is None else (scale.dtype.name, scale.half),
        "batches": [(batch.labels, batch.scores, batch.weights) for batch in state["batches"]],
    }


def measure_state(state: dict[str, Any]) -> dict[str, Any]:
    """0.1.0 pickled the attributes of a scorer or a boosting metric, with a `max_fpr` of 1 for none."""
    return {name: value for name, value in state.items() if name != "max_fpr" or value != 1}


LATER_TORCH_STATES = ("ids", "calls")
"""Older state dicts and pickles lack these, which are then empty."""


def torch_metric_state(state: dict[str, Any]) -> dict[str, Any]:
    """0.1.0 pickled a torch metric's settings as an object, and lacked three attributes."""
    state = {"from_logits": False, "ignore_index": None, "_custom_metrics": {}} | state
    if "num_classes" in state:
        state.setdefault("class_axis", 1)  # the only one that there was
    if not isinstance(state["_settings"], dict):
        state["_settings"] = state["_settings"].stored()
    if state.pop("_may_warn_of_logits", False):  # later ones held a default, and this flag if it was not the user's
        state["from_logits" if "num_classes" in state else "threshold"] = None
    return state


def torch_row_counts(record: bytes) -> tuple[int, int]:
    """The rows that a binned torch matrix omitted, and those that do not sum to 1. Older states lack the second."""
    n_omitted, _, n_off_one = record.partition(b" ")
    return int(n_omitted), int(n_off_one or 0)


def softmax_as_log_odds(rows: Any) -> Any:
    """Older torch states binned a softmax itself. One that was rounded to 0 or 1 becomes the nearest that was not."""
    import numpy as np  # `import fastmetrics` does without it

    probabilities = rows.scores.clip(np.nextafter(0, 1), np.nextafter(1, 0))
    return rows._replace(scores=np.log(probabilities) - np.log1p(-probabilities))
