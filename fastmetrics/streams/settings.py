"""The rules that hold over all the batches or partitions of one evaluation."""

from numbers import Integral
from typing import Any, NamedTuple

from fastmetrics.data.checking import read_columns
from fastmetrics.data.columns import Columns
from fastmetrics.data.labels import check_ignored, plain_label, read_ignored
from fastmetrics.data.predictions import labels_or_flags_error, predicted_labels
from fastmetrics.errors import InputError, Option, check_on_undefined
from fastmetrics.options import Options, check_from_logits, check_options
from fastmetrics.typing import Direction, NanPolicy, OnUndefined

MOST_BINS = 2**30


class Settings(NamedTuple):
    max_bins: int | None
    pos_label: Any
    direction: Direction
    nan_policy: NanPolicy
    on_undefined: OnUndefined
    from_logits: bool = False
    ignore_index: Any = None

    def stored(self) -> dict[str, Any]:
        """An optional one is written only where it is set, so that other files stay as the format first had them."""
        defaults = self._field_defaults
        return {
            name: value for name, value in self._asdict().items() if name not in defaults or value != defaults[name]
        }

    def options(self, data: Any = None, sample_weight: Any = None, frequency: Any = None) -> Options:
        return Options(
            data=data,
            pos_label=self.pos_label,
            direction=self.direction,
            from_logits=self.from_logits,
            sample_weight=sample_weight,
            frequency=frequency,
            nan_policy=self.nan_policy,
            on_undefined=self.on_undefined,
            ignore_index=self.ignore_index,
        )

    def read(self, y_true: Any, y_score: Any, sample_weight: Any, data: Any = None, frequency: Any = None) -> Columns:
        """One batch, which may be empty."""
        options = self.options(data, sample_weight, frequency)
        (batch,) = read_columns(y_true, {"y_score": y_score}, options, is_batch=True)
        if batch.scale.words:
            raise InputError(
                "y_score holds grades or limits such as '<0.5', whose order can differ from batch to batch. Pass "
                "numbers, such as an ordered categorical's codes, or pass all rows at once to fm.evaluate."
            )
        return batch

    def with_predictions(self, rows: Columns, name: str) -> Columns:
        """With the scores read as predicted labels, which only all batches together can tell. They are no flags."""
        predicted = None if rows.scale.logits else predicted_labels(rows.scores, rows.found, self.pos_label)
        is_open = predicted is not None and predicted.could_be_flags and rows.scale.direction == "higher"
        if predicted is not None and is_open and rows.scores.dtype.kind != "f":
            raise labels_or_flags_error(name, predicted)
        return rows.predicting(predicted)


def read_settings(
    max_bins: int | None,
    pos_label: Any,
    direction: Direction,
    nan_policy: NanPolicy,
    on_undefined: OnUndefined,
    from_logits: bool = False,
    ignore_index: Any = None,
) -> Settings:
    if max_bins is not None and not (isinstance(max_bins, Integral) and 2 <= max_bins <= MOST_BINS):
        raise InputError(
            Option("max_bins"), f" is {max_bins!r}; pass a whole number from 2 to {MOST_BINS:,}, or leave it out."
        )
    check_options(direction, nan_policy)
    check_on_undefined(on_undefined)
    check_from_logits(from_logits)
    plain_max_bins = None if max_bins is None else int(max_bins)
    check_ignored(ignore_index, pos_label)
    positive, ignored = plain_label(pos_label), read_ignored(ignore_index)
    return Settings(plain_max_bins, positive, direction, nan_policy, on_undefined, bool(from_logits), ignored)
