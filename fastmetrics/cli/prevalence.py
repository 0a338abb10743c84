"""What `--prevalence` means: the option `:prevalence=` of the metrics that take it."""

from collections.abc import Sequence

from fastmetrics.errors import InputError, listing
from fastmetrics.metrics.catalog import BY_NAME
from fastmetrics.metrics.spelling import options_of


def with_population(metrics: Sequence[str] | None, prevalence: float | None) -> list[str]:
    """These metrics; then PPV, NPV and those of them that take a prevalence, at this one."""
    given = list(metrics or ())
    if prevalence is None:
        return given
    carried = [in_population(each, prevalence) for each in ("ppv", "npv", *given) if _takes_prevalence(each)]
    return list(dict.fromkeys([*given, *carried]))


def check_prevalence(prevalence: float | None) -> None:
    if prevalence is not None and not 0 < prevalence < 1:
        raise InputError(f"--prevalence is {prevalence:g}; pass a share between 0 and 1, such as 0.02 for 2%.")


def in_population(metric: str, prevalence: float) -> str:
    check_prevalence(prevalence)
    if not _takes_prevalence(metric):
        raise InputError(
            f"--prevalence has no effect on {metric!r}; leave it out, or give --metric one of "
            f"{listing(_names_with_prevalence())} without a prevalence of its own."
        )
    head, at, where = metric.partition("@")
    separator = "," if ":" in head else ":"
    return f"{head}{separator}prevalence={prevalence!r}{at}{where}"


def _takes_prevalence(metric: str) -> bool:
    name, _, options = metric.partition("@")[0].partition(":")
    return name in _names_with_prevalence() and "prevalence=" not in options


def _names_with_prevalence() -> list[str]:
    return [name for name, kind in BY_NAME.items() if "prevalence" in options_of(kind)]
