"""Many markers against many classes."""

from fastmetrics.api.labels import by_column  # noqa: F401 (pickles of 0.1.0 look here)
