"""Notes and hints on the terminal. They name flags, and each fact comes once."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING
from warnings import WarningMessage

import numpy as np

from fastmetrics.analysis.markers import BACKWARDS_AUC
from fastmetrics.cli.cutoffs import spelled
from fastmetrics.data.columns import Columns
from fastmetrics.errors import Message, Option, listing, message_of, warn
from fastmetrics.metrics.undefined import Undefined

if TYPE_CHECKING:
    from fastmetrics.files.scan import Scan

FLAGS = {
    "y_true": "--label",
    "y_score": "--score",
    "pos_label": "--positive",
    "sample_weight": "--weight",
    "ignore_index": "--ignore",
    "nan_policy": "--drop-missing",
    "on_undefined": "",
    "in_python": "",
}
"""Every other flag is named after its argument. Advice on an argument without a flag is left out."""


class Hint(UserWarning):
    """An option was probably forgotten."""


@contextmanager
def noting_omitted(scan: "Scan") -> Iterator[None]:
    """However the work inside ends, the rows that were left out are mentioned."""
    with scan.mentioning_omitted():
        yield
    if scan.n_omitted:
        warn(scan.omission())


def note_own_rows(models: Mapping[str, Columns]) -> None:
    """Where each score is on its own complete rows. Scores with equal counts are named together."""
    if not any(columns.n_omitted for columns in models.values()):
        return
    scores_by_counts: dict[tuple[int, int], list[str]] = {}
    for name, columns in models.items():
        scores_by_counts.setdefault((columns.n_people, columns.n_omitted), []).append(name)
    counts = [
        f"{used:,} for {listing(names, len(names))}" + (f" ({omitted:,} omitted)" if omitted else "")
        for (used, omitted), names in scores_by_counts.items()
    ]
    warn(f"Each score uses its own complete rows: {'; '.join(counts)}.")


def in_flags(message: Message) -> Message:
    return message.reworded(_as_typed)


def _as_typed(option: Option) -> str:
    flag = FLAGS.get(option.name, "--" + option.name.replace("_", "-"))
    if not flag or option.value is None or option.value is True or option.name == "nan_policy":
        return flag
    return f"{flag} {shlex.quote(str(option.value))}"


def notes_of(caught: Iterable[WarningMessage]) -> list[str]:
    """Without repeats, and with one sentence for all the metrics that are undefined for one reason."""
    metrics_by_fact: dict[str, dict[str, None]] = {}
    for each in caught:
        message = in_flags(message_of(each.message))
        subject, *rest = message.parts
        if isinstance(subject, Undefined):
            metrics_by_fact.setdefault(Message(*rest), {}).update(dict.fromkeys(subject.metrics))
        else:
            metrics_by_fact[f"{'Hint' if each.category is Hint else 'Note'}: {message}"] = {}
    return [
        f"Note: {Undefined(tuple(metrics))}{fact}" if metrics else fact for fact, metrics in metrics_by_fact.items()
    ]


def hint_if_backwards(aucs: Mapping[str, float]) -> None:
    backwards = [f"of {name!r} is {auc:.3f}" for name, auc in aucs.items() if auc < BACKWARDS_AUC]
    if backwards:
        warn(
            f"the AUC {' and '.join(backwards)}, well under the 0.5 of guessing. Check that --positive names the "
            "condition, and whether --direction should be the other way.",
            Hint,
        )


def hint_if_outside(thresholds: Mapping[str, float], models: Mapping[str, Columns]) -> None:
    for name, threshold in thresholds.items():
        scale = models[name].scale
        ends = np.array([models[name].scores.min(), models[name].scores.max()])
        lowest_called, highest_called = scale.called(ends, threshold)
        if lowest_called != highest_called or scale.cutoff(threshold) in ends.tolist():
            continue
        if scale.is_graded:
            warn(f"at the grade {spelled(threshold, scale)!r}, every row of {name!r} gets the same result.", Hint)
        else:
            low, high = scale.as_thresholds(ends)
            warn(
                f"the threshold {threshold:g} is outside the range of {name!r} ({low:g} to {high:g}), so "
                "every row gets the same result. Choose another with --threshold.",
                Hint,
            )
