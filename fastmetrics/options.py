"""`Options`: the usual options, which every function of labels and scores takes."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any, NamedTuple, TypedDict

from fastmetrics.errors import check_choice, check_on_undefined
from fastmetrics.typing import Average, Column, Direction, Label, NanPolicy, OnUndefined, Table

DIRECTIONS = ("higher", "lower")
NAN_POLICIES = ("raise", "omit")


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

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "Options":
        """Of a public function, from its `locals()`. So none can take an option and forget to pass it on."""
        options = tuple.__new__(cls, _pick_options(arguments))
        check_on_undefined(options.on_undefined)
        return options

    @property
    def takes_rows_as_given(self) -> bool:
        return takes_rows_as_given(self.data, self.sample_weight, self.frequency, self.nan_policy)


_pick_options = itemgetter(*Options._fields)


class UsualOptions(TypedDict, total=False):
    """The same with their types, for the signatures of overloads."""

    data: Table | None
    pos_label: Label | None
    direction: Direction
    from_logits: bool
    sample_weight: Column | None
    frequency: Column | None
    nan_policy: NanPolicy
    on_undefined: OnUndefined


class MatrixOptions(UsualOptions, total=False):
    average: Average | None
    classes: Column | None
    per: Column | Table | None


def takes_rows_as_given(data: object, sample_weight: object, frequency: object, nan_policy: object) -> bool:
    """Whether each row counts once, so that clean arrays can go to a kernel unread."""
    return data is None and sample_weight is None and frequency is None and nan_policy in NAN_POLICIES


def check_options(direction: object, nan_policy: object) -> None:
    check_choice("direction", direction, DIRECTIONS)
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
