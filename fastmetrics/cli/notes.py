"""Notes on the terminal, worded so that each fact comes once."""

import re
from collections.abc import Iterable, Mapping

from fastmetrics.data.columns import Columns
from fastmetrics.errors import listing, warn

UNDEFINED = re.compile(r"(?P<metric>\S+) is undefined (?P<why>because .*)")


def rows_in_words(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def note_omitted(models: Mapping[str, Columns]) -> None:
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


def each_fact_once(messages: Iterable[str]) -> list[str]:
    """Without repeats, and with one sentence for all the metrics that are undefined for one reason."""
    metrics_by_fact: dict[str, list[str]] = {}
    for message in dict.fromkeys(messages):
        if found := UNDEFINED.fullmatch(message):
            metrics_by_fact.setdefault(found["why"], []).append(found["metric"])
        else:
            metrics_by_fact[message] = []
    return [
        f"{', '.join(metrics)} {'is' if len(metrics) == 1 else 'are'} undefined {fact}" if metrics else fact
        for fact, metrics in metrics_by_fact.items()
    ]
