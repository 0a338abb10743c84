"""Notes and hints on the terminal. They name flags, and each fact comes once."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING
from warnings import WarningMessage

import numpy as np

from fastmetrics.analysis.markers import BACKWARDS_AUC
from fastmetrics.cli.cutoffs import spelled
from fastmetrics.data.columns import Columns
from fastmetrics.errors import Message, joined, listing, mention, message_of, warn
from fastmetrics.metrics.undefined import Undefined
from fastmetrics.present.messages import for_terminal, in_flags
from fastmetrics.results.rounding import rounded

if TYPE_CHECKING:
    from fastmetrics.files.scan import Scan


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
        Message(
            mention("{used:,} for {names}", used=used, names=listing(names, len(names))),
            mention(" ({omitted:,} omitted)", omitted=omitted) if omitted else "",
        )
        for (used, omitted), names in scores_by_counts.items()
    ]
    warn(mention("Each score uses its own complete rows: {counts}.", counts=joined("; ", counts)))


def notes_of(caught: Iterable[WarningMessage], lang: str = "en") -> list[str]:
    """Without repeats, and with one sentence for all the metrics that are undefined for one reason."""
    metrics_by_fact: dict[tuple[bool, str], dict[str, None]] = {}
    for each in caught:
        subject, *rest = in_flags(message_of(each.message), lang).parts
        if isinstance(subject, Undefined):
            metrics_by_fact.setdefault((False, Message(*rest)), {}).update(dict.fromkeys(subject.metrics))
        else:
            metrics_by_fact[each.category is Hint, for_terminal(message_of(each.message), lang)] = {}
    notes = []
    for (is_hint, fact), metrics in metrics_by_fact.items():
        opening = Message(mention("Hint: " if is_hint else "Note: "), Undefined(tuple(metrics)) if metrics else "")
        notes.append(for_terminal(opening, lang) + fact)
    return notes


def hint_if_backwards(aucs: Mapping[str, float]) -> None:
    backwards = [
        mention("of {name!r} is {auc}", name=name, auc=rounded(auc))
        for name, auc in aucs.items()
        if auc < BACKWARDS_AUC
    ]
    if backwards:
        warn(
            mention(
                "the AUC {values}, well under the 0.5 of guessing. Check that --positive names the condition, and "
                "whether --direction should be the other way.",
                values=joined(" and ", backwards),
            ),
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
            warn(
                mention(
                    "at the grade {threshold!r}, every row of {name!r} gets the same result.",
                    threshold=spelled(threshold, scale),
                    name=name,
                ),
                Hint,
            )
        else:
            low, high = scale.as_thresholds(ends)
            warn(
                mention(
                    "the threshold {threshold:g} is outside the range of {name!r} ({low:g} to {high:g}), so every row "
                    "gets the same result. Choose another with --threshold.",
                    threshold=threshold,
                    name=name,
                    low=low,
                    high=high,
                ),
                Hint,
            )
