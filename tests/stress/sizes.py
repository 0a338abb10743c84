"""Settings under which an input of the stress test takes the paths of a far larger one."""

from contextlib import ExitStack, contextmanager
from unittest import mock

import fastmetrics as fm
from fastmetrics import tuning
from tests.engines import ENGINES
from tests.routes import ROUTES
from tests.stress.inputs import MOST_FEW_ROWS, log_uniform, pick

OTHER_SIZES = {
    "fastmetrics.data.classified.BATCH_ENTRIES": 130,
    "fastmetrics.data.matrices.BATCH_CELLS": 300,
    "fastmetrics.data.sparse.BATCH_ENTRIES": 70,
    "fastmetrics.engine.compiled.transposition.ENTRIES_PER_COUNT": 1,
    "fastmetrics.engine.compiled.text_keys.FIRST_SLOTS": 16,
    "fastmetrics.metrics.logit_rows.POOLED_FROM": 1,
    "fastmetrics.samples.whole.MOST_SELECTED": 1,
}
"""Those that no route sets. Each is used for half of the inputs."""


def smallest_sizes():
    """The least value that any route gives to each size that it shrinks."""
    smallest = {}
    for sizes, _ in ROUTES.values():
        for name, size in sizes.items():
            if size < smallest.get(name, getattr(tuning, name)):
                smallest[name] = size
    return smallest


def scaled_sizes(rng, rows):
    """As if there were up to millions of rows. Some sizes stay, so that long partitions and blocks are met too."""
    pretended_rows = log_uniform(rng, 1 << 17, 1 << 22)
    halvings = (pretended_rows // rows).bit_length()
    return {
        name: max(getattr(tuning, name) >> halvings, smallest)
        for name, smallest in smallest_sizes().items()
        if rng.random() < 0.75
    }


def choose_sizes(rng, rows):
    needs_no_help = rows >= 2 * tuning.TASK_ROWS
    if needs_no_help or rng.random() < 0.2:
        return {}
    if rows > MOST_FEW_ROWS:
        return scaled_sizes(rng, rows)
    sizes, _ = pick(rng, list(ROUTES.values()))
    return sizes


@contextmanager
def random_settings(rng, rows):
    """Gives the settings by name, for the report of a disagreement."""
    sizes = {f"fastmetrics.tuning.{name}": size for name, size in choose_sizes(rng, rows).items()}
    sizes |= {name: size for name, size in OTHER_SIZES.items() if rng.random() < 0.5}
    threads = pick(rng, [1, 2, 3])
    engine = pick(rng, ["compiled", "compiled", "plain", "mixed"])
    with ExitStack() as stack:
        stack.enter_context(ENGINES[engine]())
        for name, size in sizes.items():
            stack.enter_context(mock.patch(name, size))
        stack.callback(fm.set_num_threads, None)
        fm.set_num_threads(threads)
        yield {"engine": engine, "threads": threads} | sizes
