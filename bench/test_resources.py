"""Memory, each measurement in a process of its own."""

import functools

import pytest

from bench.child import in_child
from bench.data import MILLION, scaled


@functools.cache
def extra_memory(function, size, **variables):
    code = f"""
import fastmetrics as fm
from bench import child, data
labels, scores = data.draw({size})
fm.{function}(labels[:300_000], scores[:300_000])
print(child.extra_bytes(lambda: fm.{function}(labels, scores)))
"""
    return int(in_child(code, **variables))


@pytest.mark.parametrize("function", ["roc_auc", "evaluate"], ids=["memory_of_auc", "memory_of_evaluate"])
def test_extra(race, function):
    size = scaled(10 * MILLION)
    per_row = extra_memory(function, size) / size
    race.record(f"Extra memory of `{function}`, 10M", f"{per_row:.2f} bytes a row", "scores + 2 = 6 bytes", per_row / 6)


@pytest.mark.parametrize(
    ("title", "call", "n_models"),
    [
        ("an interval of average precision", 'fm.interval(y, a, "average_precision")', 1),
        (
            "comparing two, with weights and clusters",
            'fm.compare(y, {"a": a, "b": b}, "average_precision", sample_weight=w, cluster=c)',
            2,
        ),
        (
            "an interval of the calibration slope, with weights and clusters",
            'fm.interval(y, a, "calibration_slope", sample_weight=w, cluster=c)',
            1,
        ),
    ],
    ids=["memory_of_interval", "memory_of_comparison", "memory_of_calibration"],
)
def test_memory_of_influence(race, title, call, n_models):
    size = scaled(10 * MILLION)
    code = f"""
import numpy as np
import fastmetrics as fm
from bench import child, data
labels, scores = data.draw({size})
rows = labels, scores, scores[::-1].copy(), scores + np.float64(0.5), np.arange({size}) // 10
def call(y, a, b, w, c):
    return {call}
call(*(each[:300_000] for each in rows))
print(child.extra_bytes(lambda: call(*rows)))
"""
    per_row = int(in_child(code)) / size / n_models
    race.record(f"Extra memory of {title}, 10M", f"{per_row:.1f} bytes a row and model", "24 bytes", per_row / 24)


def test_memory_of_plain_engine(race):
    size = scaled(10 * MILLION)
    plain = extra_memory("evaluate", size, NUMBA_DISABLE_JIT="1") / size
    compiled = extra_memory("evaluate", size) / size
    title = "Extra memory of `evaluate`, 10M, plain engine"
    race.record(title, f"{plain:.2f} bytes a row", f"compiled {compiled:.2f} bytes", plain / max(compiled, 1))


def memory_of_matrix(call):
    """What the call adds and the size of its input, both in MB."""
    code = f"""
import fastmetrics as fm
from bench import child, data
from fastmetrics.integrations.sklearn import average_precision_score
def call(labels, scores):
    return {call}
labels, scores = data.multilabel(20_000, {scaled(527)})
call(labels[:, :4].copy(), scores[:, :4].copy())
print(child.extra_bytes(lambda: call(labels, scores)), labels.nbytes + scores.nbytes)
"""
    return [int(count) / 1e6 for count in in_child(code).split()]


def test_memory_of_macro_ap(race):
    for part, title, call in (
        (None, "macro average precision", "fm.measure(labels, scores, 'auprc', average='macro')"),
        ("drop_in", "the drop-in `average_precision_score`", "average_precision_score(labels, scores)"),
    ):
        extra, given = memory_of_matrix(call)
        race.record(f"Extra memory of {title}", f"{extra:.0f} MB", f"input {given:.0f} MB", extra / given, part=part)


@pytest.mark.huge
def test_growth_memory(race):
    small, large = (extra_memory("roc_auc", scaled(size * MILLION)) for size in (10, 100))
    title = "Extra memory of `roc_auc`, rows, 10,000,000 and 100,000,000"
    race.record(title, f"{large / 1e6:.0f} MB", f"{small / 1e6:.0f} MB", large / max(small, 1), table="growth")
