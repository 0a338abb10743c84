"""Notes on the terminal, worded so that each fact comes once."""

import re
from collections.abc import Iterable, Mapping

from fastmetrics.errors import listing, warn
from fastmetrics.inputs.columns import Columns

UNDEFINED = re.compile(r"(?P<metric>\S+) is undefined (?P<why>because .*)")


def rows_in_words(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def counts_by_score(counts: Mapping[str, int]) -> str:
    """Such as "1 row for 'a', 'b'; 9 rows for 'c'", or just "9 rows" where all scores agree. Empty if all are 0."""
    scores_by_count: dict[int, list[str]] = {}
    for name, count in counts.items():
        scores_by_count.setdefault(count, []).append(name)
    return "; ".join(
        rows_in_words(count) + (f" for {listing(names, len(names))}" if len(names) < len(counts) else "")
        for count, names in scores_by_count.items()
        if count
    )


def note_omitted(models: Mapping[str, Columns]) -> None:
    """Where each score is on its own complete rows."""
    if omitted := counts_by_score({name: columns.n_omitted for name, columns in models.items()}):
        warn(f"Rows with a missing value were omitted: {omitted}.")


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
