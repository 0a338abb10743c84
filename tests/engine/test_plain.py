"""The plain engine, the compiled one, and any mix of their steps give the same answers."""

import ast
import importlib
import inspect
import warnings
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import fastmetrics as fm
from fastmetrics.engine import resampling
from fastmetrics.engine.arithmetic import stable_order
from tests.engines import mixed, plain

RNG = np.random.default_rng(0)
ROWS = 6000
LABELS = RNG.random(ROWS) < 0.3
NORMAL = RNG.normal(size=ROWS) + LABELS
RISKS = 1 / (1 + np.exp(-NORMAL))
GROUPS = RNG.integers(40, size=ROWS)
SCORES = {
    "risks": RISKS,
    "float32 of both signs": NORMAL.astype(np.float32),
    "ties longer than a strip": (RISKS > 0.6) * 0.5 + 0.25,
    "integers": (NORMAL * 20).astype(np.int64),
}
WEIGHTS = {
    "no weights": {},
    "weights of any size": {"sample_weight": 10.0 ** RNG.uniform(-30, 30, ROWS)},
    "weights": {"sample_weight": RNG.random(ROWS)},
    "frequencies": {"frequency": RNG.integers(1, 4, ROWS)},
}
METRICS = ["roc_auc", "average_precision", "f1@best", "recall@fpr=0.1", "eer"]


def on_each_engine(job):
    """Pairs of its result on the compiled engine, and on the plain one or a mix."""
    with warnings.catch_warnings(action="ignore"):
        compiled, others = job(), []
        for engine in (plain(), mixed(0), mixed(1)):
            with engine:
                others.append(job())
    return [(compiled, other) for other in others]


def flattened(result):
    if hasattr(result, "to_pydict") or hasattr(result, "to_dict"):
        result = result.to_pydict() if hasattr(result, "to_pydict") else result.to_dict()
    if not isinstance(result, dict | list | tuple):
        return [result]
    return [leaf for part in (result.values() if isinstance(result, dict) else result) for leaf in flattened(part)]


def check_agreement(job):
    for compiled, other in on_each_engine(job):
        for expected, found in zip(flattened(compiled), flattened(other), strict=True):
            assert type(found) is type(expected)
            assert found == (pytest.approx(expected, 1e-12, 1e-12, nan_ok=True) if type(found) is float else expected)


@pytest.mark.compiled
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("scores", SCORES)
def test_counts_are_equal_to_the_last_bit(scores, weights):
    def counts():
        curve = fm.curve(LABELS, SCORES[scores], **WEIGHTS[weights])
        return [curve.thresholds.tobytes(), curve.tp.tobytes(), curve.fp.tobytes()]

    for compiled, other in on_each_engine(counts):
        assert other == compiled


@pytest.mark.compiled
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("scores", SCORES)
@pytest.mark.long(keep=4)
def test_results_agree_and_a_seed_draws_the_same_resamples(scores, weights):
    rows, options = (LABELS, SCORES[scores]), WEIGHTS[weights]
    models = {"a": SCORES[scores], "b": np.roll(SCORES[scores], 1)}
    check_agreement(
        lambda: [
            fm.evaluate(*rows, metrics=METRICS, **options),
            fm.by_group(*rows, GROUPS, METRICS, **options),
            fm.by_group(*rows, GROUPS, "roc_auc", intervals=True, **options),
            fm.interval(*rows, METRICS, method="bootstrap", n_resamples=20, **options),
            fm.interval(*rows, "average_precision", cluster=GROUPS, n_resamples=20, **options),
            fm.compare(LABELS, models, cluster=GROUPS, **options),
        ]
    )


@pytest.mark.compiled
@pytest.mark.parametrize("rows", [60, ROWS])
def test_calibration_agrees(rows):
    check_agreement(lambda: fm.calibration(LABELS[:rows], RISKS[:rows]))


@pytest.mark.compiled
def test_matrices_agree():
    matrix = NORMAL.reshape(150, 40)
    mostly_zeros = sparse.csr_array(matrix.round(1) * (np.abs(matrix) > 1))
    check_agreement(
        lambda: [
            fm.by_column(LABELS.reshape(matrix.shape), matrix, METRICS),
            fm.screen(GROUPS[:150] % 3, mostly_zeros),
        ]
    )


@pytest.mark.parametrize("tile", [4, 2048, 1 << 16])
def test_draws_follow_splitmix(engine, tile):
    """Against the generator in Python's integers. Its first word from the state 0 is the published one."""

    def word(seed, states_on):
        state = (seed + states_on * 0x9E3779B97F4A7C15) % 2**64
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        state = (state ^ state >> 27) * 0x94D049BB133111EB % 2**64
        return state ^ state >> 31

    assert word(0, 1) == 0xE220A8397B1DCDAF
    seeds, edges = [2**64 - 1, 7], [0, tile, tile + 700]
    wanted = [[min(2500, 40 * tile), 1025], [3, 0]]
    expected = np.zeros((2, edges[-1]), np.uint8)
    for row, seed in enumerate(seeds):
        first_state = 0
        for start, stop, draws in zip(edges, edges[1:], wanted[row]):
            bits = 16 if stop - start == tile else 32
            for draw in range(draws):
                states_on, part = divmod(draw % 1024, 64 // bits)
                number = word(seed, first_state + draw // 1024 * 1024 + states_on) >> bits * part & 2**bits - 1
                expected[row, start + (number % tile if bits == 16 else number * (stop - start) >> 32)] += 1
            first_state += -(-draws // 1024) * 1024
    times = np.empty_like(expected)
    resampling.draw(np.array(seeds, np.uint64), np.array(edges), np.array(wanted), tile, times)
    np.testing.assert_array_equal(times, expected)


@pytest.mark.parametrize("word", [np.uint32, np.uint64])
def test_the_stable_order_is_numpys(word):
    levels = RNG.integers(np.iinfo(word).max, size=50, dtype=word)
    keys = RNG.choice(levels, 500) ^ RNG.integers(3, size=500, dtype=word)
    np.testing.assert_array_equal(stable_order(keys), keys.argsort(kind="stable"))


def marked_steps():
    for path in Path(fm.__file__).parent.rglob("*.py"):
        for node in ast.parse(path.read_text("utf-8")).body:
            for mark in getattr(node, "decorator_list", []):
                if isinstance(mark, ast.Call) and getattr(mark.func, "id", None) == "taken_over":
                    yield pytest.param(mark.args[0].value, node, id=node.name)


@pytest.mark.parametrize(("module", "step"), list(marked_steps()))
def test_a_compiled_step_takes_the_arguments_of_its_plain_one(module, step):
    compiled = getattr(importlib.import_module(f"fastmetrics.engine.compiled.{module}"), step.name.lstrip("_"))
    assert list(inspect.signature(compiled).parameters) == [each.arg for each in step.args.args]
