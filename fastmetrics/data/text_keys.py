"""Long columns with many distinct texts, such as user ids, which stay in Arrow."""

import functools
from collections.abc import Sequence
from typing import Any

from fastmetrics import tuning
from fastmetrics.changeover import taken_over
from fastmetrics.typing import Array

SAMPLE_ROWS = 2048


class Texts(Sequence[str]):
    """Distinct texts that stay in Arrow until one is read."""

    def __init__(self, array: Any) -> None:
        self.array = array

    @functools.cached_property
    def _listed(self) -> list[str]:
        return self.array.to_pylist()

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, index: Any) -> Any:
        return self._listed[index]


def number_many_texts(column: Any) -> tuple[Array, Texts] | None:
    """Each row's code, and the texts by first appearance; `None` for any other kind of column."""
    import pyarrow as pa

    is_text = column.type in (pa.string(), pa.large_string(), pa.string_view())
    if not is_text or len(column) < tuning.TASK_ROWS or column.null_count:
        return None
    sample = column[:SAMPLE_ROWS].cast(pa.large_string())
    if len(sample.unique()) < len(sample) / 2:
        return None
    return _number_texts(column)


@taken_over("text_keys")
def _number_texts(column: Any) -> tuple[Array, Texts]:
    return numbered_by_arrow(column)


def numbered_by_arrow(column: Any) -> tuple[Array, Texts]:
    import pyarrow as pa

    coded = column.cast(pa.large_string()).combine_chunks().dictionary_encode()
    return coded.indices.to_numpy(), Texts(coded.dictionary)
