"""Reads `name[:option=value,...][@where]`. The text is only split and looked up; nothing in it is evaluated."""

import difflib
import functools
import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import MISSING, Field, fields, replace
from typing import Any, TypeVar

from fastmetrics.errors import InputError, listing
from fastmetrics.metrics.catalog import BY_NAME
from fastmetrics.metrics.cell_metric import Best, CellMetric
from fastmetrics.metrics.metric import Metric
from fastmetrics.samples.goals import Limit
from fastmetrics.typing import Several

SomeMetric = TypeVar("SomeMetric", bound=Metric)
MetricLike = str | Metric
"""A metric's name, or what `threshold_metric` returned."""
MetricList = Several[MetricLike]

LONGEST = 200
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
F_BETA = re.compile(r"f([0-9]+\.?[0-9]*|\.[0-9]+)")
PLACES = ("best", "threshold", "k", "top")
OTHER_NAMES = {
    "pr_auc": "average_precision",
    "acc": "accuracy",
    "nll": "log_loss",
    "cross_entropy": "log_loss",
    "matthews_corrcoef": "mcc",
    "cohen_kappa": "kappa",
    "qwk": "kappa:weights=quadratic",
    "miou": "iou",
    "exact_match": "subset_accuracy",
    "recip_rank": "mrr",
    "hits": "hit_rate",
}
"""What other libraries call them. These are only suggested."""
LOOKALIKES = ("dcg", "map", "wer")
"""Other metrics, and no slips, though each is a letter away from one of ours."""
RESULT_KEYS = {
    *("tp", "fp", "tn", "fn", "n_pos", "n_neg", "n_rows", "n_omitted", "group", "threshold", "direction", "exact"),
    *("roc_auc_bounds", "best_youden", "best_f1"),
}
RESULT_SUFFIXES = ("_low", "_high", "_threshold")
KEYBOARD = "qwertyuiop asdfghjkl zxcvbnm"
TYPO_LIKENESS = 0.8  # any less, and one metric's short name passes for another's


class _MisspeltError(InputError):
    """One word of a metric is unknown. `read_metric` shows the whole text with the nearest word in its place."""

    def __init__(self, problem: str, word: str, known: Collection[str], choices: str) -> None:
        super().__init__(f"{problem} {choices}")
        self.problem, self.word, self.choices = problem, word, choices
        self.nearest = _plainly_meant(word.lower(), known)


def _plainly_meant(word: str, known: Collection[str]) -> str | None:
    """The known word of which this is another name, the only completion, or a slip of the keys."""
    word = re.sub(r"_score(_loss)?$", "", word)  # as scikit-learn's functions end
    if word in LOOKALIKES:
        return None
    if OTHER_NAMES.get(word, "").partition(":")[0] in known:
        return OTHER_NAMES[word]
    completions = [each for each in known if len(word) >= 4 and each.startswith(word)]
    if word in known or len(completions) == 1:
        return word if word in known else completions[0]
    close = difflib.get_close_matches(word, known, n=1, cutoff=TYPO_LIKENESS)
    return next(iter(close or [each for each in known if _is_one_slip(word, each)]), None)


def _is_one_slip(typed: str, word: str) -> bool:
    """Two letters swapped, or one key beside the right one: which leave little likeness in a short word."""
    slips = [got + meant for got, meant in zip(typed, word) if got != meant]
    if len(typed) != len(word) or len(word) < 3:
        return False
    if len(slips) == 2:
        return slips[0] == slips[1][::-1]
    return len(slips) == 1 and (slips[0] in KEYBOARD or slips[0][::-1] in KEYBOARD)


def read_metric(metric: object) -> Metric:
    if isinstance(metric, Metric):
        return metric
    if not isinstance(metric, str):
        raise InputError(
            f"There is no metric {metric!r}. Pass a name such as 'roc_auc', or what fm.threshold_metric returned."
        )
    if len(metric) > LONGEST:
        raise InputError(f"A metric's name has {len(metric):,} characters; the most is {LONGEST}.")
    try:
        return _parse(metric)
    except InputError as error:
        corrected = _corrected(metric)
        suggestion = f" Did you mean {corrected!r}?" if corrected else ""
        if isinstance(error, _MisspeltError):
            raise InputError(f"{error.problem}{suggestion} {error.choices}") from None
        raise InputError(f"In the metric {metric!r}: {error}{suggestion}") from None


def read_metrics(metrics: MetricLike | Iterable[MetricLike]) -> dict[str, Metric]:
    """One metric or several, by the key of each one's result. A dict gives those keys."""
    if isinstance(metrics, Mapping):
        _check_names(metrics)
        return {name: read_metric(metric) for name, metric in metrics.items()}
    listed: Any = [metrics] if is_one_metric(metrics) else metrics
    found: dict[str, Metric] = {}
    for metric in map(read_metric, listed):
        if found.setdefault(metric.key, metric) != metric:
            raise InputError(f"Two different metrics are named {metric.key!r}; give each a name of its own.")
    return found


def _check_names(names: Collection[Any]) -> None:
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"A metric is named {name!r}; pass a dict of text to metric, as {{'auc': 'roc_auc'}}.")
        if name in RESULT_KEYS or any(name == f"{other}{end}" for other in names for end in RESULT_SUFFIXES):
            raise InputError(f"A metric is named {name!r}, which results use for something else; choose another name.")


def is_one_metric(metrics: object) -> bool:
    return isinstance(metrics, str) or not hasattr(metrics, "__iter__")


def read_cell_metric(metric: object) -> CellMetric:
    """A metric of one 2x2 table, without an @."""
    found = read_metric(metric)
    if not isinstance(found, CellMetric):
        raise InputError(f"{found.key!r} is taken over all thresholds; name one of {', '.join(_cell_names())}.")
    if found.where is not None:
        raise InputError(f"{found.key!r} says where it is taken, but the threshold is given here; leave out the @.")
    return found


@functools.lru_cache(1024)
def _parse(text: str) -> Metric:
    head, has_place, where = text.lower().partition("@")
    metric = _with_options(head)
    return replace(place(metric, where) if has_place else metric, spelling=text)


def _with_options(head: str) -> Metric:
    name, has_options, listed = head.partition(":")
    given = listed.split(",") if has_options else []
    if name not in BY_NAME and (beta := F_BETA.fullmatch(name)):
        name, given = "fbeta", [f"beta={beta[1]}", *given]
    if name not in BY_NAME:
        raise _MisspeltError(f"There is no metric {name!r}.", name, BY_NAME, f"The metrics are {', '.join(BY_NAME)}.")
    kind = BY_NAME[name]
    known = options_of(kind)
    options: dict[str, Any] = {}
    for pair in given:
        option, _, value = pair.partition("=")
        if option not in known:
            choices = f"Its options are {listing(known)}." if known else "It takes none."
            raise _MisspeltError(f"{name} has no option {option!r}.", option, known, choices)
        if option in options:
            raise InputError(f"{option} is given twice; give it once.")
        options[option] = _option_value(known[option], value)
    for option, declared in known.items():
        if option not in options and declared.default is MISSING:
            raise InputError(f"{name} needs the option {option}; write {name}:{option}= and its value.")
    return kind(**options)


def options_of(kind: type[Metric]) -> dict[str, Field[Any]]:
    return {each.name: each for each in fields(kind) if not each.kw_only}


def _option_value(option: Field[Any], text: str) -> Any:
    if option.type in (str, str | None):
        return text
    number = _number(text, option.name)
    if option.type is int and not number.is_integer():
        raise InputError(f"{option.name} is {text!r}; pass a whole number.")
    return int(number) if option.type is int else number


def _number(text: str, word: str) -> float:
    if not NUMBER.fullmatch(text) or math.isinf(float(text)):
        raise InputError(f"{word} needs a number, as in {word}=0.1, but has {text!r}.")
    return float(text)


def place(metric: SomeMetric, where: str) -> SomeMetric:
    """The metric taken where the text after the @ says."""
    if not isinstance(where, str) or "@" in where:
        raise InputError(f"A metric takes one @, followed by text such as best or fpr=0.01, but here by {where!r}.")
    where = where.lower()
    if where == "best":
        return metric.taken_at("best", None)
    word, _, value = where.rpartition("=") if "=" in where else (where, "", "")
    if word == "best":
        raise InputError("@best takes no value; write @best alone.")
    name = word.partition(":")[0]
    if word not in PLACES and name not in BY_NAME and not F_BETA.fullmatch(name):
        choices = "After @ comes best, threshold=, k=, top=, or a threshold metric with its limit, such as fpr=0.01."
        raise _MisspeltError(f"There is no place {name!r} to take a metric at.", name, (*PLACES, *BY_NAME), choices)
    number = _number(value, word)
    if word == "k" and number <= 0:
        raise InputError(f"k is {value}; pass a number of rows above 0.")
    if word == "top" and not 0 < number <= 1:
        raise InputError(f"top is {value}; pass a share of the rows above 0 and up to 1, or a number of rows as k=.")
    if word == "threshold" and value.lstrip("+-").isdigit():
        number = int(value)  # exact beside 64-bit integer scores
    if word in PLACES or not isinstance(metric, CellMetric):
        return metric.taken_at(word, number)
    return metric.placed(Best((_limit(word, number),)))


def _limit(spelling: str, bound: float) -> Limit:
    metric = _with_options(spelling)
    if not isinstance(metric, CellMetric):
        raise InputError(f"{metric.name} is taken over all thresholds, so it is no limit; name one such as fpr.")
    metric.placed(Best())  # refuses one that cannot be taken at a chosen threshold
    low, high = metric.bounds
    if not low <= bound <= high:
        raise InputError(f"{metric.name} runs from {low:g} to {high:g}, so {bound:g} is no limit for it.")
    return Limit(metric, metric.sign, bound)


def _cell_names() -> list[str]:
    return [name for name, kind in BY_NAME.items() if issubclass(kind, CellMetric) and name == kind.name]


def _corrected(text: str) -> str | None:
    """The nearest text that can be read: with the usual slips undone, and each unknown word replaced."""
    text = re.sub(r"\s", "", text).lower().replace("_at_", "@")
    text = re.sub(r"[<>=]=?", "=", text)
    text = re.sub(r"\((.*)\)", r":\1", text)
    text = re.sub(r"@([0-9]+)$", r"@k=\1", text)
    text = re.sub(r"(@\w+):([0-9.]+)$", r"\1=\2", text)
    text = re.sub(r"([0-9.]+)%", lambda percent: f"{percent[1]}e-2", text)
    for _ in range(4):
        try:
            return _parse(text).spelling
        except _MisspeltError as error:
            if error.nearest is None:
                return None
            text = re.sub(rf"(?<![^:,@]){re.escape(error.word)}(?![^:,@=])", error.nearest, text, count=1)
        except InputError:
            return None
    return None
