"""Many distinct texts group the rows as the integers that they stand for do."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import fastmetrics as fm
from fastmetrics import tuning
from fastmetrics.data.arrays import to_vector
from fastmetrics.data.text_keys import Texts
from fastmetrics.engine.compiled import text_keys

ROWS = 1500
RNG = np.random.default_rng(0)
LABELS, SCORES, NUMBERS = RNG.random(ROWS) < 0.5, RNG.random(ROWS), RNG.integers(1200, size=ROWS)


@pytest.fixture(autouse=True)
def small_tables(monkeypatch, engine):
    monkeypatch.setattr(tuning, "TASK_ROWS", 256)
    monkeypatch.setattr(text_keys, "FIRST_SLOTS", 16)


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()], ids=str)
@pytest.mark.parametrize(
    "pattern", ["{}", "用户{}", "{}\0", "a long common start {}", "x" * 35 + "{}", "x" * 60 + "{}"]
)
def test_text_keys(kind, pattern):
    texts = ["" if number == 7 else pattern.format(number) for number in NUMBERS]
    whole = pa.array(["before", *texts], kind)
    keys = pa.chunked_array([whole[1:700], whole[:0], whole[700:]])
    assert isinstance(to_vector(keys, "keys").categories, Texts)

    distinct, positions = np.unique(np.array(texts, object), return_inverse=True)
    table = fm.by_group(LABELS, SCORES, keys, "roc_auc")
    assert table["group"].to_pylist() == distinct.tolist()
    assert table["n_pos"].to_pylist() == np.bincount(positions, LABELS).tolist()
    assert fm.group_auc(LABELS, SCORES, keys) == approx(fm.group_auc(LABELS, SCORES, positions))


@pytest.mark.parametrize("pattern", ["{}", "12 bytes{:04}", "13 bytes {:04}"])
def test_polars_text_after_slicing_and_with_a_gap(pattern):
    whole = pl.Series([f"{pattern.format(number)} and more" for number in NUMBERS]).str.strip_suffix(" and more")
    keys = pl.concat([whole[:700], whole[700:]], rechunk=False)
    assert fm.group_auc(LABELS, SCORES, keys) == approx(fm.group_auc(LABELS, SCORES, NUMBERS))
    with_gap = keys.scatter(5, None)
    expected = fm.group_auc(*(np.delete(column, 5) for column in (LABELS, SCORES, NUMBERS)))
    assert fm.group_auc(LABELS, SCORES, with_gap, nan_policy="omit") == approx(expected)


def test_text_keys_beside_others_and_after_omitted_rows():
    keys = {"user": pa.array([f"u{number:04}" for number in NUMBERS]), "odd": NUMBERS % 2}
    scores = np.where(NUMBERS % 5 == 0, np.nan, SCORES)
    table = fm.by_group(LABELS, scores, keys, nan_policy="omit")
    assert table["user"].to_pylist() == [f"u{number:04}" for number in np.unique(NUMBERS[NUMBERS % 5 != 0])]
    by_text = fm.interval(LABELS, SCORES, method="robust", cluster=keys["user"])
    assert by_text.low == approx(fm.interval(LABELS, SCORES, method="robust", cluster=NUMBERS).low)
