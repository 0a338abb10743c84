"""An Arrow table as a section."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from fastmetrics.results.display import Section, Verbatim

if TYPE_CHECKING:
    import pyarrow as pa

ROWS_AT_A_TIME = 10_000


class _Rows(Sequence[Any]):
    """Made only when they are read, so that showing the top of a long table costs little."""

    def __init__(self, table: "pa.Table", verbatim: set[int]) -> None:
        self._table = table
        self._verbatim = verbatim

    def __len__(self) -> int:
        return self._table.num_rows

    def __getitem__(self, index: Any) -> Any:
        part = self._table[index] if isinstance(index, slice) else self._table.slice(range(len(self))[index], 1)
        columns = [column.to_pylist() for column in part.columns]
        for position in self._verbatim:
            columns[position] = list(map(Verbatim, columns[position]))
        rows = list(zip(*columns))
        return rows if isinstance(index, slice) else rows[0]

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), ROWS_AT_A_TIME):
            yield from self[start : start + ROWS_AT_A_TIME]


def section_of_table(title: str, table: "pa.Table", n_keys: int) -> Section:
    """The first `n_keys` columns tell the rows apart. They and any thresholds are shown in full."""
    thresholds = [position for position, name in enumerate(table.column_names) if name.endswith("threshold")]
    return Section(title, table.column_names, _Rows(table, {*range(n_keys), *thresholds}), n_keys)
