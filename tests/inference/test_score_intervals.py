"""Robust intervals of a 2x2 table, against peers and slow oracles."""

import itertools
import math

import numpy as np
import pytest
from scipy import optimize, stats

import fastmetrics as fm
from fastmetrics.inference.proportions import table_interval
from fastmetrics.metrics.spelling import read_cell_metric
from fastmetrics.samples.steps import Cells

pytestmark = pytest.mark.filterwarnings("error")
Z = stats.norm.isf(0.025)
TABLES = [(45, 10, 90, 5), (90, 0, 200, 10), (10, 3, 17, 0), (0, 4, 9, 6), (3, 40, 5000, 9), (12, 0, 30, 0)]
SCORED = ["lr_pos", "lr_neg", "dor", "youden", "balanced_accuracy", "f1", "f2", "mcc", "kappa", "lift"]
SCORED += ["corner_distance", "ppv:prevalence=0.02", "npv:prevalence=0.02"]
LABELS = np.arange(120) % 3 == 0
SCORES = LABELS + np.random.default_rng(0).normal(size=120)


def ends(table, metric, **options):
    found = fm.Confusion(*table).interval(metric, "robust", **options)
    return found.low, found.high


def pearson_at_likeliest(table, rates_of, span):
    """Chi-squared at the likeliest (tpr, fpr) on a line, which a general optimiser finds."""
    tp, fp, tn, fn = table
    hits, rows = np.array([tp, fp]), np.array([tp + fn, fp + tn])
    fit = optimize.minimize_scalar(
        lambda x: -stats.binom.logpmf(hits, rows, rates_of(x)).sum(), bounds=span, options={"xatol": 1e-13}
    )
    rates = np.array(rates_of(fit.x))
    return ((hits - rows * rates) ** 2 / (rows * rates * (1 - rates))).sum()


def test_koopmans_own_example():
    assert ends((36, 16, 64, 4), "lr_pos") == pytest.approx((2.94, 7.15), abs=0.005)


@pytest.mark.parametrize("table", TABLES)
def test_each_end_is_where_the_score_test_rejects(table):
    rows = sum(table)
    for ratio in {*ends(table, "lr_pos")} - {0, math.inf}:
        found = pearson_at_likeliest(table, lambda x, r=ratio: (r * x, x), (0, min(1, 1 / ratio)))
        assert found == pytest.approx(Z**2, rel=1e-4)
    for odds in {*ends(table, "dor")} - {0, math.inf}:
        found = pearson_at_likeliest(table, lambda x, r=odds: (r * x / (1 - x + r * x), x), (0, 1))
        assert found == pytest.approx(Z**2, rel=1e-4)
    for gap in {*ends(table, "youden")} - {-1, 1}:
        found = pearson_at_likeliest(table, lambda x, d=gap: (x + d, x), (max(0, -gap), min(1, 1 - gap)))
        assert found * (rows - 1) / rows == pytest.approx(Z**2, rel=1e-4)


@pytest.mark.parametrize("table", TABLES)
def test_intervals_that_follow_from_others(table):
    tp, fp, tn, fn = table
    assert ends(table, "lr_neg") == pytest.approx(ends((fn, tn, fp, tp), "lr_pos"))
    assert ends(table, "balanced_accuracy") == pytest.approx((np.array(ends(table, "youden")) + 1) / 2)
    overlap = np.array(stats.binomtest(tp, tp + fp + fn).proportion_ci(method="wilson"))
    assert ends(table, "f1") == pytest.approx(2 * overlap / (1 + overlap))
    assert ends(table, "ppv", prevalence=0.2) == pytest.approx([1 - 1 / (1 + r / 4) for r in ends(table, "lr_pos")])
    assert ends(table, "npv", prevalence=0.2)[::-1] == pytest.approx([1 / (1 + r / 4) for r in ends(table, "lr_neg")])


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("name", ["mcc", "kappa", "lift", "f2", "corner_distance"])
def test_propagation_finds_the_extremes_on_the_whole_sphere(table, name):
    tp, fp, tn, fn = table
    points = np.random.default_rng(1).normal(size=(3, 100_000))
    z = Z * points / np.linalg.norm(points, axis=0)
    rows = np.array([[tp + fn], [tn + fp], [sum(table)]])
    seen = np.array([[tp], [tn], [tp + fn]]) / rows
    tpr, tnr, ill = (seen + z**2 / (2 * rows) + z * np.sqrt(seen * (1 - seen) / rows + (z / rows) ** 2 / 4)) / (
        1 + z**2 / rows
    )
    values = read_cell_metric(name).of_cells(Cells(ill * tpr, (1 - ill) * (1 - tnr), (1 - ill) * tnr, ill * (1 - tpr)))
    assert ends(table, name) == pytest.approx((values.min(), values.max()), rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("name", SCORED)
def test_every_small_table_at_once(name):
    metric = read_cell_metric(name)
    tables = np.array(list(itertools.product([0, 1, 2, 7, 10**9], repeat=4)))
    cells = Cells.of(*tables.T)
    found = table_interval(metric, cells, "score", 0.95)
    assert ((metric.bounds[0] <= found.low) & (found.low <= found.high) & (found.high <= metric.bounds[1])).all()
    assert not ((found.value < found.low) | (found.value > found.high)).any()
    alone = table_interval(metric, cells.take(333), "score", 0.95)
    assert (alone.low, alone.high) == pytest.approx((found.low[333], found.high[333]))


@pytest.mark.parametrize("name", SCORED)
def test_coverage_with_ten_cases(name):
    metric = read_cell_metric(name)
    tp, fp = np.mgrid[:11, :41].reshape(2, -1)
    found = table_interval(metric, Cells.of(tp, fp, 40 - fp, 10 - tp), "score", 0.95)
    truth = metric.of_cells(Cells.of(8, 6, 34, 2))
    chance = stats.binom.pmf(tp, 10, 0.8) * stats.binom.pmf(fp, 40, 0.15)
    assert chance[(found.low <= truth) & (truth <= found.high)].sum() >= 0.92


def test_standard_error_of_youdens_index():
    found = fm.Confusion(45, 10, 90, 5).interval("youden")
    assert found.method == "score"
    assert found.standard_error == pytest.approx(math.sqrt(0.09 / 50 + 0.09 / 100))


@pytest.mark.parametrize(("name", "options"), [("lr_pos", {}), ("ppv", {"prevalence": 0.1})])
def test_the_classic_method_names_the_robust_method_at_an_empty_cell(name, options):
    with pytest.warns(fm.SmallSampleWarning, match='table is empty.*method="robust"') as caught:
        assert fm.Confusion(90, 0, 200, 10).interval(name, "classic", **options).low == 0
    assert len(caught) == 1


def test_a_named_method_serves_the_metrics_of_the_table_that_it_can():
    table = fm.Confusion(45, 10, 90, 5)
    rows = {row["metric"]: row for row in table.intervals(method="exact").to_pylist()}
    assert (rows["sensitivity"]["low"], rows["sensitivity"]["high"]) == pytest.approx(
        stats.binomtest(45, 50).proportion_ci()
    )
    assert rows["lr_pos"]["method"] == "score"


def test_the_whole_table():
    table = fm.Confusion(90, 0, 200, 10)
    found = table.intervals(0.02, confidence_level=0.9)
    assert found.column_names == ["metric", "estimate", "low", "high", "method"]
    assert {"youden", "kappa", "ppv"} <= set(found["metric"].to_pylist())
    for name, *row in zip(*found.to_pydict().values()):
        one = table.interval(name, "robust", confidence_level=0.9, prevalence=0.02 if name in ("ppv", "npv") else None)
        assert row == [one.estimate, one.low, one.high, one.method]


def test_undefined_entries():
    with pytest.warns(fm.UndefinedMetricWarning, match="ppv") as caught:
        rows = {row["metric"]: row for row in fm.Confusion(0, 0, 20, 5).intervals().to_pylist()}
    assert len(caught) == 1
    assert np.isnan([rows[name][end] for name in ("ppv", "lr_pos", "mcc") for end in ("estimate", "low", "high")]).all()
    assert fm.Confusion(0, 0, 20, 5, on_undefined="nan").intervals().num_rows == len(rows)
    with pytest.raises(ValueError, match="ppv"):
        fm.Confusion(0, 0, 20, 5, on_undefined="raise").intervals()


def test_floats_are_pointed_to_frequency():
    with pytest.raises(fm.InputError, match="frequency="):
        fm.Confusion(45.0, 10.0, 90.0, 5.0).intervals()


def test_ratio_as_epir_gives_it():
    assert ends((45, 5, 90, 10), "lr_pos") == pytest.approx((6.89694043, 36.3420181))


def test_groups_and_rows_give_the_interval_of_their_table():
    groups = np.arange(120) % 2
    by_group = fm.by_group(LABELS, SCORES, groups, ["kappa", "lr_pos"], 0.5, intervals=True).to_pylist()[0]
    labels, scores = LABELS[groups == 0], SCORES[groups == 0]
    for name in ("kappa", "lr_pos"):
        expected = ends(fm.confusion_matrix(labels, scores, threshold=0.5), name)
        found = fm.interval(labels, scores, name, threshold=0.5)
        assert (found.low, found.high) == expected
        assert (by_group[f"{name}_low"], by_group[f"{name}_high"]) == pytest.approx(expected)
