"""`Options`: the usual options, which every function of labels and scores takes."""

import sys
from collections.abc import Mapping
from operator import itemgetter
from typing import Any, NamedTuple, TypedDict

from fastmetrics.errors import InputError, check_choice, check_on_undefined
from fastmetrics.typing import Average, Column, DataSource, Direction, Label, NanPolicy, OnUndefined, Table

DIRECTIONS = ("higher", "lower")
NAN_POLICIES = ("raise", "omit")
NEAREST_CALLERS = 6  # enough to see past our own function and a user's wrapper of it


class Options(NamedTuple):
    """As the user gave them. `docstrings.py` says what each means."""

    data: Any = None
    pos_label: Any = None
    direction: Any = "higher"
    """One for all models, or a dict by model."""
    from_logits: bool | None = False
    sample_weight: Any = None
    frequency: Any = None
    nan_policy: NanPolicy = "raise"
    on_undefined: OnUndefined = "warn"
    ignore_index: Any = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "Options":
        """Of a public function, from its `locals()`. So none can take an option and forget to pass it on."""
        options = tuple.__new__(cls, _pick_options(arguments))
        check_on_undefined(options.on_undefined)
        check_from_logits(options.from_logits)
        refuse_a_mean_over_batches()
        return options

    @property
    def takes_rows_as_given(self) -> bool:
        return takes_rows_as_given(self.data, self.sample_weight, self.frequency, self.nan_policy, self.ignore_index)


_pick_options = itemgetter(*Options._fields)


class UsualOptions(TypedDict, total=False):
    """The same with their types, for the signatures of overloads."""

    data: DataSource | None
    pos_label: Label | None
    direction: Direction
    from_logits: bool
    sample_weight: Column | None
    frequency: Column | None
    nan_policy: NanPolicy
    on_undefined: OnUndefined
    ignore_index: Label | None


class MatrixOptions(UsualOptions, total=False):
    average: Average | None
    classes: Column | None
    class_axis: int | None
    per: Column | Table | None
    memory_limit: int | str | None


def takes_rows_as_given(
    data: object, sample_weight: object, frequency: object, nan_policy: object, ignore_index: object
) -> bool:
    """Whether each row counts once, so that clean arrays can go to a kernel unread."""
    return (
        data is None
        and sample_weight is None
        and frequency is None
        and ignore_index is None
        and nan_policy in NAN_POLICIES
    )


def refuse_a_mean_over_batches() -> None:
    """Keras calls a function of `compile(metrics=...)` on each batch, and reports their mean for the epoch."""
    if "keras" not in sys.modules:
        return
    frame: Any = sys._getframe()
    for _ in range(NEAREST_CALLERS):
        frame = frame.f_back or frame
        if frame.f_globals.get("__name__") == "keras.src.metrics.reduction_metrics":
            raise InputError(
                "Keras would average this over the batches, which gives a wrong value. In place of compile(metrics=), "
                "pass fit(callbacks=[fastmetrics.integrations.keras.Metrics((x_val, y_val), ['roc_auc'])])."
            )


def check_options(direction: object, nan_policy: object) -> None:
    check_choice("direction", direction, DIRECTIONS)
    check_choice("nan_policy", nan_policy, NAN_POLICIES)


def check_from_logits(from_logits: object) -> None:
    """From a configuration file it may come as "False", which is true."""
    if isinstance(from_logits, str):
        raise InputError(f"from_logits is the text {from_logits!r}; pass True or False.")
