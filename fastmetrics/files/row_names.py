"""R starts each row with a name that is its own, and gives that column no heading."""

import re
from itertools import pairwise

from fastmetrics.errors import InputError
from fastmetrics.files.categories import meaning
from fastmetrics.files.source import Match, has_text

Rows = list[list[str]]


def have_row_names(rows: Rows, names: list[str], separator: str) -> bool:
    longer = _possibly_named(rows, names)
    if not _mostly_overflow(longer, names):  # separators at the end, or a few remarks
        return False
    return not (separator == "," and _may_hold_decimal_commas(longer))


def refuse_doubtful_row_names(rows: Rows, names: list[str], matches: list[Match]) -> None:
    """Row names and an empty last column look just like a separator at the end of each row.

    The separator is believed if the other reading would leave a wanted column empty, or spoil the labels, which are
    the first wanted column.
    """
    longer = _possibly_named(rows, names)
    if not longer or _mostly_overflow(longer, names):
        return
    if any(_last_named(names) in match.positions for match in matches):
        return
    position = matches[0].positions[0]
    if _could_be_labels(longer, position) and not _could_be_labels(longer, position + 1):
        return
    raise InputError(
        "The rows have one cell more than the header, and their last is mostly empty, so it is unclear which heading "
        "belongs to which column. If each row starts with a row name, as R writes them, add a heading for those "
        "first, or write the file with row.names = FALSE. Otherwise add a heading at the end."
    )


def _possibly_named(rows: Rows, names: list[str]) -> Rows:
    """The rows with one cell too many, if those are most rows and each starts differently."""
    longer = [row for row in rows if len(row) == len(names) + 1]
    are_most = 2 * len(longer) > len(rows)
    start_differently = len({row[0] for row in longer}) == len(longer)
    return longer if are_most and start_differently else []


def _last_named(names: list[str]) -> int:
    return max(position for position, name in enumerate(names) if name.strip())


def _mostly_overflow(rows: Rows, names: list[str]) -> bool:
    """Whether most rows have text past the last heading."""
    first_unnamed = _last_named(names) + 1
    n_overflowing = sum(has_text(row[first_unnamed:]) for row in rows)
    return 2 * n_overflowing > len(rows)


def _could_be_labels(rows: Rows, position: int) -> bool:
    labels = {meaning(row[position]) for row in rows} - {None}
    return len(labels) <= 2


def _may_hold_decimal_commas(rows: Rows) -> bool:
    """Whether the extra cell could come from a number such as 0,91 that was not quoted."""
    columns = list(zip(*rows))
    row_numbers = tuple(str(number) for number in range(1, len(rows) + 1))
    if columns[0] == row_numbers:  # R's own
        columns = columns[1:]
    return any(
        all(re.fullmatch(r"-?\d+,\d+", f"{whole},{decimals}") for whole, decimals in zip(left, right))
        and not set(right) <= {"0", "1"}
        for left, right in pairwise(columns)
    )
