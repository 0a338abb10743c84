import gc
import hashlib
import io
import json
import tracemalloc
import warnings
from fractions import Fraction

import numpy as np
import openpyxl
import pyarrow.parquet as pq
import pytest
from pyarrow import feather
from pytest import approx

import fastmetrics as fm
from tests.files.test_reader import SAVED, TABLE
from tests.strategies import sample


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        at, pieces = (
            int(rng.integers(len(data))),
            [b"", b'"', b",", b"\n", b"\r", b";", b"%", b"\0", b"-", b"9", rng.bytes(1)],
        )
        piece = pieces[rng.integers(len(pieces))]
        data[at : at + (len(piece) if rng.random() < 0.6 else int(rng.integers(3)))] = piece
    return bytes(data)


def is_a_result(call, *arguments, **options):
    """False for an `InputError`; anything else that is raised fails the test."""
    with warnings.catch_warnings(action="ignore", category=fm.UndefinedMetricWarning):
        try:
            assert 0 <= call(*arguments, **options).roc_auc <= 1
        except fm.InputError:
            return False
    return True


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def workbook(file):
    book = openpyxl.Workbook()
    for row in (TABLE.column_names, *zip(*TABLE.to_pydict().values())):
        book.active.append(row)
    book.save(file)


FILES = {name: each.encode() if isinstance(each, str) else each for name, each in SAVED.items()}
FILES["parquet"] = written(lambda file: pq.write_table(TABLE, file))
FILES["arrow"] = written(lambda file: feather.write_feather(TABLE, file, "uncompressed"))
FILES["xlsx"] = written(workbook)


def fuzz_file(form, path, rounds):
    rng, options = np.random.default_rng(0), {"pos_label": "ill", "nan_policy": "omit"}
    for index in range(rounds):
        path.write_bytes(mutated(FILES[form], rng))
        yield is_a_result(fm.evaluate_file, path, "status", "risk", memory_limit=index % 2 or None, **options)


@pytest.mark.parametrize("form", FILES)
def test_a_damaged_file_gives_a_result_or_an_input_error(form, tmp_path):
    assert not all([*fuzz_file(form, tmp_path / "study", 60)])


def fuzz_state(max_bins, rounds):
    """The checksum is mended, so that the damage reaches the checks behind it."""

    def load(body):
        restored = fm.Accumulator()
        restored.load_state_dict({"format_version": 1, "data": body + hashlib.sha256(body).digest()})
        restored.update([0, 1], [0.2, 0.4])
        return restored.compute()

    accumulator, rng = fm.Accumulator(max_bins), np.random.default_rng(0)
    accumulator.update(*sample(9), np.ones(9))
    body = accumulator.state_dict()["data"][:-32]
    magic, header, arrays = body.split(b"\n", 2)
    for _ in range(rounds):
        yield is_a_result(load, mutated(body, rng))
    for name in json.loads(header):
        for value in (None, -1, 1e400, "x", [], [[]], {}, ["<f4"] * 3):
            yield is_a_result(
                load, b"\n".join([magic, json.dumps(json.loads(header) | {name: value}).encode(), arrays])
            )


@pytest.mark.parametrize("max_bins", [None, 4])
def test_a_damaged_state_gives_a_result_or_an_input_error(max_bins):
    assert set(fuzz_state(max_bins, 300)) == {False, True}


@pytest.mark.compiled
def test_memory_does_not_grow_over_many_calls():
    labels, scores = sample(50)
    accumulator = fm.Accumulator(16)

    def calls(count):
        for index in range(count):
            fm.roc_auc(labels, scores)
            accumulator.update(labels, scores)
            if index % 200 == 0:
                fm.evaluate(labels, scores, sample_weight=scores)
        accumulator.compute()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    calls(3000)
    tracemalloc.start()
    before, after = calls(3000), calls(100_000)
    tracemalloc.stop()
    assert after - before < 100_000  # less than a byte a call


def test_past_2_to_the_32_pairs():
    half = 200_000  # positive k beats k + 1 negatives
    labels, scores = np.tile([0, 1], half), np.arange(2 * half)
    expected = float(Fraction(half * (half + 1) // 2, half * half))
    assert (
        fm.roc_auc(labels, scores)
        == fm.evaluate(labels, scores).roc_auc
        == fm.interval(labels, scores).estimate
        == expected
    )


def test_past_2_to_the_31_accumulated_rows():
    accumulator = fm.Accumulator(8)
    accumulator.update([1, 1, 0, 0], [4, 2, 3, 1])
    for _ in range(40):
        accumulator.merge(accumulator)
    accumulator.update([1], [4])
    result, many = accumulator.compute(3), 2**40
    assert tuple(result.confusion) == (many + 1, many, many, many)
    assert result.roc_auc == approx(float(Fraction(3 * many + 2, 4 * many + 2)), rel=1e-15)
