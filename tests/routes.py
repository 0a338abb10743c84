"""Settings under which a few dozen rows take the paths that millions do."""

from contextlib import contextmanager, nullcontext
from unittest import mock

import fastmetrics as fm
from fastmetrics import tuning
from tests.engines import ENGINES

ROUTES = {
    "small": ({"BLOCK_ROWS": tuning.BLOCK_ROWS}, 2),
    "blocks": (
        {
            "BLOCK_ROWS": 1,
            "PIECE_ROWS": 3,
            "TASK_ROWS": 4,
            "LONG_SEGMENT_ROWS": 20,
            "TALLY_SCORES": 1,
            "CHUNK_STEPS": 3,
            "SEARCH_STRIDE": 2,
        },
        2,
    ),
    "threads": (
        {
            "BLOCK_ROWS": 2,
            "TASK_ROWS": 2,
            "NUMPY_SORT_BYTES": 16,
            "PARTITION_ROWS": 6,
            "BUCKETED_ROWS": 7,
            "CACHED_ROWS": 8,
            "LONG_SEGMENT_ROWS": 5,
            "TILE_UNITS": 4,
            "HISTOGRAM_ROWS": 2,
            "RARE_SHARE": 1,
            "MOST_BESIDE_RARE": 1,
            "RARE_ROWS": 2,
            "RARE_CURVE_ROWS": 1,
            "TALLY_SCORES": 1,
        },
        3,
    ),
    "tally": ({"BLOCK_ROWS": 3, "TASK_ROWS": 4, "TALLY_SCORES": 64, "PAIRED_ROWS": 1}, 2),
}
ROUTES |= {"plain": ROUTES["blocks"], "mixed": ROUTES["threads"]}
"""These two also change the engine."""


@contextmanager
def route_settings(name):
    sizes, threads = ROUTES[name]
    fm.set_num_threads(threads)
    try:
        with mock.patch.multiple(tuning, **sizes), ENGINES.get(name, nullcontext)():
            yield
    finally:
        fm.set_num_threads(None)
