"""Limits so small that a few rows are held, in many parts."""

from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
import pyarrow as pa
from pytest import approx


@contextmanager
def little_room(part_rows, most_targets=256):
    """Under `memory_limit=1`. No sample is then small enough to be resampled by default, held or not."""
    sizes = {
        "streams.intake.FEWEST_ROWS": part_rows,
        "streams.spill.MOST_TARGETS": most_targets,
        "files.columnar.BATCH_ROWS": part_rows // 2 + 1,
        "inference.methods.CHEAP_ROWS": 0,
    }
    with ExitStack() as patches:
        for name, size in sizes.items():
            patches.enter_context(mock.patch(f"fastmetrics.{name}", size))
        yield


def predictions(n_rows=3000, seed=0):
    """Half the rows are of one site, a third of one patient, and a quarter tie in `tied`."""
    rng = np.random.default_rng(seed)
    y = rng.random(n_rows) < 0.3
    logits = rng.normal(size=n_rows) + 1.2 * y - 1
    old, new = (1 / (1 + np.exp(-logits - noise * rng.normal(size=n_rows))) for noise in (0, 0.5))
    user = np.where(rng.random(n_rows) < 0.33, 0, rng.integers(n_rows // 10, size=n_rows))
    return pa.table(
        {
            "y": y.astype(np.int8),
            "old": old.astype(np.float32),
            "new": new,
            "nearly": old + rng.normal(size=n_rows) * 1e-4 * old * (1 - old),
            "tied": np.maximum(old, 0.2).round(2),
            "w": rng.exponential(size=n_rows),
            "people": rng.integers(4, size=n_rows),
            "site": np.where(rng.random(n_rows) < 0.5, "main", rng.choice(list("abcdefg"), n_rows)),
            "day": rng.integers(3, size=n_rows),
            "user": user,
            "patient": [f"p{each // 2}" for each in user],
            "query": rng.integers(n_rows // 12, size=n_rows),
            "gain": y * rng.integers(1, 4, size=n_rows),
        }
    )


def stream_of(table, n_rows=170):
    """It can be read only once."""
    return pa.RecordBatchReader.from_batches(table.schema, iter(table.to_batches(n_rows)))


def leaves(result):
    """Every name and figure of a result, in order."""
    if isinstance(result, pa.Table):
        return leaves([result.to_pydict(), result.schema.metadata, list(map(str, result.schema.types))])
    if hasattr(result, "to_dict"):
        return leaves(result.to_dict())
    if isinstance(result, dict):
        return leaves(list(result.items()))
    return [leaf for each in result for leaf in leaves(each)] if isinstance(result, list | tuple) else [result]


def assert_same(found, expected):
    """Finite differences leave noise in a standard error."""
    close = [
        approx(each, rel=1e-5, abs=1e-12, nan_ok=True) if isinstance(each, float) else each for each in leaves(expected)
    ]
    for place, (one, other) in enumerate(zip(leaves(found), close, strict=True)):
        assert one == other, f"{one} is not {other}, after {close[max(place - 8, 0) : place]}"
