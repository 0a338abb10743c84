"""`frequency=`: every result is that of the repeated rows."""

import dataclasses
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fastmetrics as fm
from fastmetrics.inference.bootstrap import replicate_models
from fastmetrics.inference.plans import read_plan
from fastmetrics.inference.resamples import units_of
from fastmetrics.metrics.spelling import read_metrics
from tests.columns import read_columns

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CALIBRATION = ["oe_ratio", "calibration_intercept", "calibration_slope", "scaled_brier", "ici", "ece"]
SPELLINGS = [
    *("roc_auc", "average_precision", "ks", "eer", "brier", "log_loss", "accuracy", "f1", "mcc", "kappa", "ppv", "npv"),
    *("lr_pos", "lr_neg", "youden@best", "f1@best", "recall@fpr=0.2", "fpr@recall=0.6", "roc_auc@fpr=0.3"),
    *("precision@k=17", "cost:fp=3,fn=6", "f1@threshold=0.3"),
    *CALIBRATION,
]
CLOSED_FORMS = ["roc_auc", "sensitivity", "specificity", "ppv", "accuracy", "lr_pos"]
SCORES = ["s", "t", "u"]
LABELS = ["y", "y2", "y3"]
TABLE = {"y_true": [1, 1, 0, 0], "y_score": [1, 0, 1, 0]}


def study(weighted=False, gaps=False, rows=60, most=6):
    """Rows with tied scores, of which some stand for nobody."""
    rng = np.random.default_rng(4)
    frame = pd.DataFrame({label: rng.integers(2, size=rows) for label in LABELS})
    for score, label in zip(SCORES, LABELS):
        frame[score] = (0.05 + 0.25 * frame[label] + 0.65 * rng.random(rows)).round(2)
    frame["class"] = rng.integers(3, size=rows)
    frame["site"] = rng.integers(3, size=rows)
    frame["patient"] = rng.integers(15, size=rows)
    frame["n"] = rng.integers(most, size=rows)
    options = {}
    if weighted:
        frame["w"] = rng.integers(5, size=rows) / 4
        options["sample_weight"] = "w"
    if gaps:
        frame.loc[::7, "s"] = np.nan
        options["nan_policy"] = "omit"
    return frame, options


def repeated(frame):
    return frame.loc[frame.index.repeat(frame["n"])].reset_index(drop=True)


def both_ways(call, frame, options):
    return call(data=frame, frequency="n", **options), call(data=repeated(frame), **options)


def assert_same(found, expected):
    """Down to the types, so that counts stay whole."""
    assert type(found) is type(expected)
    if isinstance(found, pa.Table):
        assert found.schema.equals(expected.schema, check_metadata=True)
        assert_same(found.to_pydict(), expected.to_pydict())
    elif dataclasses.is_dataclass(found):
        for field in dataclasses.fields(found):
            assert_same(getattr(found, field.name), getattr(expected, field.name))
    elif isinstance(found, dict):
        assert list(found) == list(expected)
        assert_same(list(found.values()), list(expected.values()))
    elif isinstance(found, np.ndarray):
        assert found.dtype == expected.dtype
        assert_same(found.tolist(), expected.tolist())
    elif isinstance(found, list | tuple):
        for mine, theirs in zip(found, expected, strict=True):
            assert_same(mine, theirs)
    elif isinstance(found, float):
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-12, nan_ok=True)
    else:
        assert found == expected


def call(function, *arguments, **fixed):
    return lambda **options: function(*arguments, **fixed, **options)


def accumulated(max_bins):
    def accumulate(data, nan_policy="raise", **options):
        accumulator = fm.Accumulator(max_bins, nan_policy=nan_policy)
        for site in range(3):
            accumulator.update("y", "s", data=data[data["site"] == site], **options)
        restored = fm.Accumulator()
        restored.load_state_dict(accumulator.state_dict())
        return restored.compute(metrics=SPELLINGS)

    return accumulate


def compare_matrices(data, **options):
    models = {"a": data[SCORES].to_numpy(), "b": data[SCORES[::-1]].to_numpy()}
    return fm.compare(LABELS, models, average="micro", data=data, **CLUSTERED, **options)


SINGLE = ["roc_auc", "average_precision", "accuracy", "precision", "recall", "f1", "specificity", "npv"]
CLUSTERED = {"cluster": "patient", "rng": 0, "n_resamples": 40}
CALLS = {
    **{name: call(getattr(fm, name), "y", "s") for name in [*SINGLE, "confusion_matrix", "curve", "calibration"]},
    "partial area": call(fm.roc_auc, "y", "s", max_fpr=0.3),
    "measure": call(fm.measure, "y", "s", SPELLINGS),
    "lower": call(fm.measure, "y", "s", ["roc_auc", "f1", "f1@best"], direction="lower"),
    "evaluate": call(fm.evaluate, "y", "s", metrics=SPELLINGS),
    "by_group": call(fm.by_group, "y", "s", "site", SPELLINGS),
    "group_auc": call(fm.group_auc, "y", "s", "site"),
    "by_column": call(fm.by_column, "y", SCORES, SPELLINGS),
    "by_label": call(fm.by_column, LABELS, SCORES, SPELLINGS),
    "by_class": call(fm.by_class, "class", SCORES, SPELLINGS),
    "class_confusion": call(fm.class_confusion, "class", SCORES),
    **{
        f"multilabel {average}": call(fm.measure, LABELS, SCORES, ["roc_auc", "f1", "brier"], average=average)
        for average in ("macro", "weighted", "micro", "samples")
    },
    "multiclass": call(fm.measure, "class", SCORES, ["roc_auc", "f1", "accuracy", "mcc"], average="weighted"),
    "accumulator": accumulated(None),
    "bins": accumulated(16),
    "robust interval": call(fm.interval, "y", "s", CLOSED_FORMS[:5], method="robust"),
    "delong": call(fm.interval, "y", "s", method="delong"),
    "clustered interval": call(fm.interval, "y", "s", CLOSED_FORMS, method="robust", **CLUSTERED),
    "clustered bootstrap": call(fm.interval, "y", "s", SPELLINGS, method="bootstrap", **CLUSTERED),
    "clustered bca": call(fm.interval, "y", "s", method="bca", **CLUSTERED),
    "clustered average": call(fm.interval, LABELS, SCORES, average="macro", **CLUSTERED),
    "clustered cutpoint": call(fm.cutpoint_interval, "y", "s", **CLUSTERED),
    "intervals by group": call(fm.by_group, "y", "s", "site", CLOSED_FORMS[:5], intervals=True),
    "compare": call(fm.compare, "y", SCORES, method="robust"),
    "compare by": call(fm.compare, "y", SCORES, by="site"),
    "compare clustered": call(fm.compare, "y", SCORES, method="robust", **CLUSTERED),
    "compare clustered rates": call(fm.compare, "y", SCORES, "sensitivity", method="robust", **CLUSTERED),
    "compare matrices": compare_matrices,
}
UNWEIGHTED_CALLS = {
    "interval": call(fm.interval, "y", "s", CLOSED_FORMS),
    "score interval": call(fm.interval, "y", "s", "lr_pos", method="robust"),
    "exact interval": call(fm.interval, "y", "s", "sensitivity", method="exact"),
    "compare": call(fm.compare, "y", SCORES),
    "compare rates": call(fm.compare, "y", SCORES, "sensitivity"),
    "robust rates": call(fm.compare, "y", SCORES, "specificity", method="robust"),
    "rates by": call(fm.compare, "y", SCORES, "accuracy", by="site"),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(("weighted", "gaps"), [(False, False), (False, True), (True, True)])
def test_the_result_is_that_of_the_repeated_rows(name, weighted, gaps):
    assert_same(*both_ways(CALLS[name], *study(weighted, gaps)))


@pytest.mark.parametrize("name", UNWEIGHTED_CALLS)
def test_closed_forms_count_people(name):
    assert_same(*both_ways(UNWEIGHTED_CALLS[name], *study(gaps=True)))


def test_independent_samples_each_have_their_frequencies():
    frame, _ = study()
    people = repeated(frame)
    other = frame["y2"], frame["t"]
    found = fm.compare_independent((frame["y"], frame["s"]), other, frequency=(frame["n"], None))
    assert_same(found, fm.compare_independent((people["y"], people["s"]), other))
    with pytest.raises(fm.InputError, match="must be a pair"):
        fm.compare_independent(other, other, frequency=frame["n"])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("limits", [{}, {"max_bins": 16}, {"memory_limit": "16MB"}])
def test_a_file_has_a_column_of_frequencies(tmp_path, weighted, limits):
    frame, _ = study(weighted, gaps=True)
    frame.to_csv(tmp_path / "counts.csv")
    repeated(frame).to_csv(tmp_path / "people.csv")
    options = {"weight": "w" if weighted else None, "nan_policy": "omit", "metrics": SPELLINGS, **limits}
    found = fm.evaluate_file(tmp_path / "counts.csv", "y", "s", frequency="n", **options)
    assert_same(found, fm.evaluate_file(tmp_path / "people.csv", "y", "s", **options))


def test_a_bad_count_in_a_file_is_located(tmp_path):
    path = tmp_path / "counts.csv"
    path.write_text("y,s,n\n1,0.9,4\n0,0.1,2.5\n")
    with pytest.raises(fm.InputError, match=r"3, column 'n': 2\.5 is no count"):
        fm.evaluate_file(path, "y", "s", frequency="n")


def test_a_table_of_counts_has_wilsons_interval():
    counts = [45, 5, 10, 90]
    table = fm.confusion_matrix(**TABLE, frequency=counts)
    for found in (
        fm.interval(**TABLE, metric="sensitivity", frequency=counts),
        table.interval("sensitivity"),
    ):
        assert (found.estimate, found.low, found.high) == pytest.approx((0.9, 0.7864, 0.9565), abs=1e-4)


def replicates_of(data, stratified, method="bootstrap", resamples=3000, **options):
    columns = read_columns("y", "s", data=data, **options)
    plan = read_plan(0.95, resamples, stratified, 0, False, method)
    return replicate_models([columns], [0.5], read_metrics(SPELLINGS), plan)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("stratified", [False, True])
def test_resamples_are_distributed_as_those_of_the_repeated_rows(weighted, stratified):
    from scipy.stats import ks_2samp

    for found, expected in zip(*both_ways(call(replicates_of, stratified=stratified), *study(weighted))):
        assert found.value == pytest.approx(expected.value)
        mine, theirs = found.resampled.round(9), expected.resampled.round(9)
        assert ks_2samp(mine, theirs, method="asymp", nan_policy="omit").pvalue > 1e-4


@pytest.mark.parametrize("stratified", [False, True])
@pytest.mark.parametrize(("most", "tolerance"), [(6, 1e-9), (100, 0.004)])
def test_the_jackknife_leaves_out_people(stratified, most, tolerance):
    bca = call(replicates_of, stratified=stratified, method="bca", resamples=2)
    for found, expected in zip(*both_ways(bca, *study(most=most))):
        assert found._acceleration() == pytest.approx(expected._acceleration(), abs=tolerance)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "resampled",
    [
        *(call(fm.interval, LABELS, SCORES, "f1", average=average) for average in ("macro", "micro", "samples")),
        call(fm.interval, "class", SCORES, average="weighted", stratified=True, method="bca"),
    ],
)
def test_averages_resample_people(resampled, weighted):
    found, expected = both_ways(call(resampled, rng=0), *study(weighted))
    assert found.estimate == pytest.approx(expected.estimate)
    assert found.standard_error == pytest.approx(expected.standard_error, rel=0.08)
    assert (found.low, found.high) == pytest.approx((expected.low, expected.high), abs=0.4 * expected.standard_error)


@pytest.mark.parametrize("weighted", [False, True])
def test_out_of_bag_rates_count_the_people_not_drawn(weighted):
    found, expected = both_ways(call(fm.cutpoint_interval, "y", "s", rng=0), *study(weighted))
    assert found.threshold == expected.threshold
    assert found.oob_sensitivity == pytest.approx(expected.oob_sensitivity, abs=0.02)
    assert found.oob_specificity == pytest.approx(expected.oob_specificity, abs=0.02)


def test_two_rows_are_enough_if_they_stand_for_enough_people():
    assert fm.interval([1, 0], [0.9, 0.1], method="bootstrap", frequency=[2, 2], n_resamples=20).low == 1
    with pytest.raises(fm.InputError, match="there are 1 with a positive and 7 with a negative"):
        fm.interval([1, 0], [0.9, 0.1], method="bootstrap", frequency=[1, 7])


@pytest.mark.parametrize("stratified", [False, True])
def test_every_resample_has_both_classes_and_all_the_people(stratified):
    units = units_of(read_columns([0, 1], [0.1, 0.9], frequency=[10**15, 2]), stratified)
    negatives, positives = units.draw(np.arange(2000, dtype=np.uint64))[:, units.of_row].T
    assert (negatives + positives == 10**15 + 2).all()
    assert positives.min() == (2 if stratified else 1)
    assert positives.mean() == pytest.approx(2 if stratified else 2 / (1 - math.exp(-2)), rel=0.1)


@pytest.mark.parametrize("scale", [10**8, 5 * 10**13])
def test_huge_counts_are_right(scale):
    counts = [45 * scale + 1, 5 * scale, 10 * scale, 90 * scale]
    tp, fn, fp, tn = counts
    auc = float((Fraction(tp, tp + fn) + Fraction(tn, tn + fp)) / 2)
    error = math.sqrt((0.09 / 50 + 0.09 / 100) / scale) / 2
    result = fm.evaluate(**TABLE, frequency=counts)
    assert (result.confusion.tp, result.n_pos) == (tp, tp + fn)
    assert result.roc_auc == pytest.approx(auc, rel=1e-14)
    scale_free = [name for name in SPELLINGS if "k=" not in name and name not in CALIBRATION]
    expected = fm.measure(**TABLE, metrics=scale_free, sample_weight=counts)
    assert fm.measure(**TABLE, metrics=scale_free, frequency=counts) == pytest.approx(expected)
    curve = fm.curve(**TABLE, frequency=counts)
    assert curve.tp.tolist() == [tp, tp + fn]
    assert (curve.roc_auc, curve.best("mcc").value) == pytest.approx((auc, expected["mcc"]))
    assert result.confusion.kappa == pytest.approx(expected["kappa"])
    by_group = fm.by_group(**TABLE, groups=[0] * 4, metrics=scale_free, frequency=counts).to_pylist()[0]
    assert {name: by_group[name] for name in scale_free} == pytest.approx(expected)
    for method in ("delong", "robust", "bootstrap", "bca"):
        found = fm.interval(**TABLE, method=method, frequency=counts, rng=0)
        assert found.standard_error == pytest.approx(error, rel=0.06)
        assert found.high - found.low == pytest.approx(2 * 1.96 * error, rel=0.1)
    found = fm.interval(**TABLE, metric="sensitivity", frequency=counts)
    assert found.high - found.low == pytest.approx(2 * 1.96 * math.sqrt(0.09 / 50 / scale), rel=1e-3)
    for metric, difference in (("roc_auc", 0.4), ("sensitivity", -0.1)):
        paired = fm.compare(TABLE["y_true"], {"a": TABLE["y_score"], "b": [1] * 4}, metric, frequency=counts)
        pair = paired.pair("a", "b")
        assert pair.difference == pytest.approx(difference)
        assert pair.low < pair.difference < pair.high < pair.low + 1e-4


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([1, 2, 3, -1], "no count"),
        ([1, 2, 3, 0.5], "no count"),
        ([1, 2, 3, np.inf], "no count"),
        ([1, 2, 3, np.nan], "frequency has 1 missing"),
        ([1, 2, 3], "frequency has 3"),
        ([0, 0, 0, 0], "frequency is zero everywhere"),
        ([2**52] * 4, "the most is"),
        (list("abcd"), "frequency"),
    ],
)
@pytest.mark.parametrize("function", [fm.roc_auc, fm.interval, fm.confusion_matrix])
def test_bad_counts_are_refused(function, counts, message):
    with pytest.raises(fm.InputError, match=message):
        function(**TABLE, frequency=counts)
