"""Errors and notes as a command's user reads them, on the terminal or in a report: with flags, in their language."""

import shlex

from fastmetrics.errors import Message, Option, Worded
from fastmetrics.metrics.undefined import Undefined
from fastmetrics.present.translating import in_language, metric_label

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


def in_flags(message: Message, lang: str = "en") -> Message:
    """Metrics that are `Undefined` stay a part of their own, by which notes are merged."""
    translated: Message = in_language(message, lang)
    return translated.reworded(_as_typed)


def _as_typed(option: Option) -> str:
    flag = FLAGS.get(option.name, "--" + option.name.replace("_", "-"))
    if not flag or option.value is None or option.value is True or option.name == "nan_policy":
        return flag
    return f"{flag} {shlex.quote(str(option.value))}"


def for_terminal(message: Message, lang: str) -> Message:
    parts = in_flags(message, lang).parts
    return Message(*(in_language(part.said, lang) if isinstance(part, Undefined) else part for part in parts))


def for_page(message: Message, lang: str) -> str:
    """In English too, metrics have their titles."""
    parts = for_terminal(message, lang).parts
    return "".join(metric_label(part, lang) if isinstance(part, Worded) else str(part) for part in parts)
