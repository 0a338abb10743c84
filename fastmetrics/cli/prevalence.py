"""What `--prevalence` means: the option `:prevalence=` of each metric that takes it, in a limit after the @ too."""

from collections.abc import Sequence
from typing import Any

from fastmetrics.errors import InputError, check_share, listing, mention
from fastmetrics.metrics.catalog import BY_NAME
from fastmetrics.metrics.cell_metric import Best
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import options_of, read_metric

TAKING_A_PREVALENCE = [name for name, kind in BY_NAME.items() if "prevalence" in options_of(kind)]
FREE_OF_PREVALENCE = (
    *("roc_auc", "gini", "ks", "eer"),
    *("sensitivity", "specificity", "fpr", "fnr"),
    *("youden", "balanced_accuracy", "corner_distance", "lr_pos", "lr_neg", "dor"),
)
"""These judge each class by itself, so they are the same in any population."""


def check_prevalence(prevalence: float | None) -> None:
    if prevalence is not None:
        check_share("prevalence", prevalence, example=0.02)


def predictive_values(prevalence: float | None) -> list[str]:
    """PPV and NPV in the population, if one is named."""
    return [] if prevalence is None else [carried(metric, prevalence) for metric in ("ppv", "npv")]


def with_population(metrics: Sequence[str] | None, prevalence: float | None) -> list[str]:
    """These metrics in the sample, where they have a value there; then in the population, where that differs."""
    given = list(metrics or ())
    if prevalence is None:
        return given
    in_sample = [metric for metric in given if _is_complete(metric)]
    return list(dict.fromkeys([*in_sample, *(carried(metric, prevalence) for metric in given)]))


def in_population(spelling: str, prevalence: float | None) -> Metric:
    """The metric that a verdict rests on. One that would stay at the sample's prevalence is refused."""
    if prevalence is None:
        return read_metric(spelling)
    metric = read_metric(carried(spelling, prevalence))
    where = getattr(metric, "where", None)
    limits = where.limits if isinstance(where, Best) else ()
    parts: list[Any] = [metric, *(limit.metric for limit in limits)]
    for part in parts:
        if part.name not in (*FREE_OF_PREVALENCE, *TAKING_A_PREVALENCE):
            raise InputError(
                mention(
                    "{name} depends on the prevalence, but only {taking_a_prevalence} can be taken at --prevalence. "
                    "To judge {spelling!r} in this sample, leave out --prevalence; another metric can carry its own, "
                    "as in ppv:prevalence={prevalence:g}.",
                    name=part.name,
                    taking_a_prevalence=listing(TAKING_A_PREVALENCE),
                    spelling=spelling,
                    prevalence=prevalence,
                )
            )
    return metric


def carried(spelling: str, prevalence: float) -> str:
    """With this prevalence wherever it takes one and has none of its own."""
    check_prevalence(prevalence)
    head, at, where = spelling.partition("@")
    limit, equals, bound = where.rpartition("=")
    return f"{_with_option(head, prevalence)}{at}{_with_option(limit, prevalence)}{equals}{bound}"


def _with_option(head: str, prevalence: float) -> str:
    name, has_options, options = head.partition(":")
    if name not in TAKING_A_PREVALENCE or "prevalence=" in options:
        return head
    return f"{head}{',' if has_options else ':'}prevalence={prevalence!r}"


def _is_complete(spelling: str) -> bool:
    """Not so `dcf`, which has no value until it gets a prevalence."""
    try:
        read_metric(spelling)
    except InputError:
        return False
    return True
