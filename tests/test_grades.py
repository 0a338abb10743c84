"""An ordered categorical gives the result of its positions, in every call that takes one score per row."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from sklearn import metrics as sk

import fastmetrics as fm

RNG = np.random.default_rng(0)
LABELS = RNG.random(200) < 0.5
POSITIONS = RNG.integers(0, 3, 200) + LABELS
RIVAL = RNG.random(200) + 0.3 * LABELS
SITES = RNG.integers(0, 2, 200)
USERS = RNG.integers(0, 6, 200)
WORDS = ["none", "mild", "moderate", "severe"]
DIGITS = ["1", "2", "3", "4"]


def in_pandas(grades):
    return pd.Series(pd.Categorical.from_codes(POSITIONS, grades, ordered=True))


def in_polars(grades):
    return pl.Series(np.array(grades)[POSITIONS].tolist(), dtype=pl.Enum(grades))


def in_arrow(grades):
    return pa.DictionaryArray.from_arrays(POSITIONS, grades, ordered=True)


containers = pytest.mark.parametrize("graded", [in_pandas, in_polars, in_arrow])


@containers
def test_groups_of_grades_agree_with_scikit_learn(graded):
    table = fm.by_group(LABELS, graded(WORDS), SITES, ["roc_auc", "recall"], "moderate")
    for row in table.to_pylist():
        labels, positions = LABELS[row["group"] == SITES], POSITIONS[row["group"] == SITES]
        assert row["roc_auc"] == approx(sk.roc_auc_score(labels, positions))
        assert row["recall"] == approx(sk.recall_score(labels, positions >= 2))


@containers
def test_grades_compare_with_a_measurement(graded):
    result = fm.compare(LABELS, {"grade": graded(WORDS), "rival": RIVAL}, "recall", threshold={"grade": "moderate"})
    found = result.pair("grade", "rival")
    assert found.only_first == np.sum(LABELS & (POSITIONS >= 2) & (RIVAL < 0.5))
    assert found.only_second == np.sum(LABELS & (POSITIONS < 2) & (RIVAL >= 0.5))
    gain = fm.compare(LABELS, {"grade": graded(WORDS), "rival": RIVAL}).pair("grade", "rival").difference
    assert gain == approx(sk.roc_auc_score(LABELS, POSITIONS) - sk.roc_auc_score(LABELS, RIVAL))


def compared(scores, metric, threshold, **options):
    models = {"grade": scores, "rival": RIVAL}
    return fm.compare(LABELS, models, metric, threshold={"grade": threshold}, **options).pairs.to_pylist()


def benchmarked(scores, metric, threshold):
    data = {"y": LABELS, "score": scores, "model": SITES, "task": USERS}
    found = fm.benchmark(
        data, model="model", dataset="task", label="y", score="score", metric=metric, threshold=threshold
    )
    return found.models.to_pylist()


SEEDED = {"n_resamples": 20, "rng": 0}
CALLS = {
    "measure": lambda s, metric, at: fm.measure(LABELS, s, metric, at),
    "measure per": lambda s, metric, at: fm.measure(LABELS, s, metric, at, per=USERS),
    "interval": lambda s, metric, at: fm.interval(LABELS, s, metric, threshold=at),
    "interval per": lambda s, metric, at: fm.interval(LABELS, s, metric, threshold=at, per=USERS, **SEEDED),
    "by_group": lambda s, metric, at: fm.by_group(LABELS, s, SITES, metric, at, intervals=True),
    "compare": compared,
    "compare by": lambda s, metric, at: compared(s, metric, at, by=SITES),
    "compare per": lambda s, metric, at: compared(s, metric, at, per=USERS, **SEEDED),
    "compare_groups": lambda s, metric, at: fm.compare_groups(LABELS, s, SITES, metric, threshold=at).to_dict(),
    "benchmark": benchmarked,
}
calls = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@calls
@pytest.mark.parametrize("grades", [WORDS, DIGITS], ids=["words", "digits"])
def test_a_grade_serves_as_the_threshold(call, grades):
    assert call(in_pandas(grades), "recall", grades[2]) == call(POSITIONS, "recall", 2)


@calls
@pytest.mark.parametrize(("metric", "threshold"), [("recall", 2), ("recall@threshold=2", 0.5)])
def test_a_number_that_spells_another_grade_is_refused(call, metric, threshold):
    with pytest.raises(fm.InputError, match="the grades are text"):
        call(in_pandas(DIGITS), metric, threshold)


def in_chunks(*dictionaries):
    """Every grade of each dictionary once, in a chunk of its own."""
    return pa.chunked_array(
        [pa.DictionaryArray.from_arrays(np.arange(len(grades)), grades, ordered=True) for grades in dictionaries]
    )


@pytest.mark.parametrize(
    "dictionaries",
    [
        (["none", "severe"], WORDS),
        (["moderate", "severe"], ["none", "mild", "moderate"]),
        (["mild", "moderate"], ["moderate", "severe"], ["none", "mild"]),
    ],
)
def test_chunks_that_hold_some_grades_each_settle_one_order(dictionaries):
    scores = in_chunks(*dictionaries)
    positions = [WORDS.index(grade) for grade in scores.to_pylist()]
    labels = np.arange(len(positions)) % 3 == 1
    assert fm.roc_auc(labels, scores) == approx(sk.roc_auc_score(labels, positions))
    assert fm.measure(labels, scores, "recall", "moderate") == sk.recall_score(labels, np.array(positions) >= 2)


@pytest.mark.parametrize("second", [["mild", "none"], ["none", "severe"]], ids=["clashing", "open"])
def test_chunks_that_settle_no_order_are_keys_but_no_scores(second):
    grades = in_chunks(["none", "mild"], second)
    with pytest.raises(fm.InputError, match="chunks of y_score order its grades"):
        fm.roc_auc([0, 1, 0, 1], grades)
    table = fm.by_group([1, 1, 1, 1], [0.1, 0.2, 0.3, 0.4], grades, "recall")
    assert set(table["group"].to_pylist()) == {"none", "mild", *second}
