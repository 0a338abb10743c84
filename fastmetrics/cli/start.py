"""Keeps pyarrow from importing pandas, which would take longer than all else in a small job."""

import sys
from typing import Any


class _WithoutPandas:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name == "pandas":
            raise ImportError(name)


def spare_pandas() -> None:
    """pyarrow looks for pandas once, at its first conversion. Only a command's own process may be misled so.

    `to_pandas` looks again, and the reader calls it where a column's values need pandas.
    """
    import pyarrow as pa

    finder = _WithoutPandas()
    sys.meta_path.insert(0, finder)
    try:
        pa.array([0]).to_numpy()
    finally:
        sys.meta_path.remove(finder)
