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
    result = fm.compare(
        LABELS, {"grade": graded(WORDS), "rival": RIVAL}, "recall", threshold={"grade": "moderate", "rival": 0.5}
    )
    found = result.pair("grade", "rival")
    assert found.only_first == np.sum(LABELS & (POSITIONS >= 2) & (RIVAL < 0.5))
    assert found.only_second == np.sum(LABELS & (POSITIONS < 2) & (RIVAL >= 0.5))
    gain = fm.compare(LABELS, {"grade": graded(WORDS), "rival": RIVAL}).pair("grade", "rival").difference
    assert gain == approx(sk.roc_auc_score(LABELS, POSITIONS) - sk.roc_auc_score(LABELS, RIVAL))


def compared(scores, metric, threshold, **options):
    models = {"grade": scores, "rival": RIVAL}
    return fm.compare(LABELS, models, metric, threshold={"grade": threshold, "rival": 0.5}, **options).pairs.to_pylist()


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


FALLING = {
    "integers": [4, 3, 2, 1],
    "floats": [0.5, 8.0, 2.0, 4.0],
    "digits": ["4", "3", "2", "1"],
    "mixed": [3, "2", 1, "worst"],
    "bounds": ["<1", "<5", "<10", "<50"],
}
AUC = sk.roc_auc_score(LABELS, POSITIONS)


@pytest.mark.parametrize("grades", FALLING.values(), ids=FALLING)
def test_the_stated_order_holds_over_that_of_the_numbers(grades):
    assert fm.roc_auc(LABELS, in_pandas(grades)) == approx(AUC)


def test_a_weight_in_a_falling_order_is_refused():
    with pytest.raises(fm.InputError, match="orders its categories as 4, 3, 2, 1"):
        fm.roc_auc(LABELS, RIVAL, sample_weight=in_pandas(FALLING["integers"]))


def test_a_number_of_a_falling_order_names_its_grade():
    scores = in_arrow([8.0, 4.0, 2.0, 1.0])
    assert fm.recall(LABELS, scores, "2") == approx(sk.recall_score(LABELS, POSITIONS >= 2))
    with pytest.raises(fm.InputError, match="pass '1'"):
        fm.recall(LABELS, scores, 1)


def test_numbers_in_rising_order_stay_numbers():
    assert fm.recall(LABELS, in_pandas([10, 20, 30, 40]), 25) == approx(sk.recall_score(LABELS, POSITIONS >= 2))


def test_predictions_in_the_labels_own_enum_are_no_grades():
    def named(flags):
        return pl.Series(np.where(flags, "ill", "well").tolist(), dtype=pl.Enum(["ill", "well"]))

    found = fm.f1(named(LABELS), named(POSITIONS >= 2), pos_label="ill")
    assert found == approx(sk.f1_score(LABELS, POSITIONS >= 2))


WRITERS = {
    "pandas Parquet": lambda grades, path: pd.DataFrame({"y": LABELS, "g": in_pandas(grades)}).to_parquet(path),
    "pandas Feather": lambda grades, path: pd.DataFrame({"y": LABELS, "g": in_pandas(grades)}).to_feather(path),
    "Polars Parquet": lambda grades, path: pl.DataFrame({"y": LABELS, "g": in_polars(grades)}).write_parquet(path),
    "Polars IPC": lambda grades, path: pl.DataFrame({"y": LABELS, "g": in_polars(grades)}).write_ipc(path),
}
routes = pytest.mark.parametrize("route_options", [{}, {"memory_limit": "64MB"}], ids=["whole", "streamed"])


@routes
@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("grades", [WORDS, FALLING["digits"], FALLING["bounds"], ["b", "B", "a;", "é"]], ids=str)
def test_a_file_keeps_the_stated_order(tmp_path, writer, grades, route_options):
    WRITERS[writer](grades, tmp_path / "study")
    assert fm.evaluate_file(tmp_path / "study", "y", "g", **route_options).roc_auc == approx(AUC)


def test_arrow_keeps_the_order_of_numbers(tmp_path):
    for grades in (FALLING["integers"], [10, 20, 30, 40]):
        WRITERS["pandas Feather"](grades, tmp_path / "study")
        assert fm.evaluate_file(tmp_path / "study", "y", "g").roc_auc == approx(AUC)


@routes
@pytest.mark.parametrize(("grades", "has_page"), [(WORDS, False), (DIGITS[::-1], False), (FALLING["integers"], True)])
def test_an_order_that_parquet_has_lost_needs_levels(tmp_path, grades, has_page, route_options):
    path = tmp_path / "study.parquet"
    pd.DataFrame({"y": LABELS, "g": in_pandas(grades)}).to_parquet(path, use_dictionary=has_page)
    with pytest.raises(fm.InputError, match="does not keep their order.* levels"):
        fm.evaluate_file(path, "y", "g", **route_options)
    assert fm.evaluate_file(path, "y", "g", levels=grades, **route_options).roc_auc == approx(AUC)


@pytest.mark.parametrize("orders", [(DIGITS, DIGITS[::-1]), (DIGITS[::-1], DIGITS)])
def test_parts_in_two_orders_are_refused(tmp_path, orders):
    for number, grades in enumerate(orders):
        WRITERS["pandas Parquet"](grades, tmp_path / f"{number}.parquet")
    with pytest.raises(fm.InputError, match="different orders"):
        fm.evaluate_file(tmp_path, "y", "g")
