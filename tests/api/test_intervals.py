import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from pytest import approx
from scipy import special, stats
from sklearn.calibration import calibration_curve

import fastmetrics as fm
from fastmetrics.inference import resamples
from fastmetrics.inference.resamples import in_order, units_of
from fastmetrics.metrics.spelling import read_metrics
from fastmetrics.results.attributes import STANDARD
from fastmetrics.samples.resampled import Resampled, SortedModel
from tests.columns import read_columns
from tests.oracles import exact as oracle
from tests.oracles.bootstrap import SPELLINGS, drawn_rows, value_on
from tests.strategies import cases, sample

LABELS, SCORES = sample(120)


@pytest.mark.filterwarnings("ignore:.*zero width")
@given(cases(weighted=False))
def test_delong_variance(route, case):
    labels, scores = np.r_[case.labels, 0, 1], np.r_[case.scores, case.scores[:2]]
    auc, covariance = oracle.delong(labels, [case.sign * np.unique(scores, return_inverse=True)[1]])
    result = fm.interval(labels, scores, direction=case.direction)
    assert (result.estimate, result.standard_error**2) == approx((auc[0], covariance[0, 0]), rel=1e-12, abs=1e-16)


def test_perfect_separation_is_exactly_one_and_warns():
    with pytest.warns(UserWarning, match="zero width"):
        result = fm.interval([1, 1, 0, 1, 1, 1, 0, 0, 1], [7, 9, 2, 4, 6, 8, 1, 3, 5], method="classic")
    assert (result.estimate, result.low, result.high, result.standard_error) == (1, 1, 1, 0)


@pytest.mark.parametrize("method", ["wilson", "exact"])
@pytest.mark.parametrize("hits", [0, 3, 20])
def test_proportions_match_scipy(method, hits):
    result = fm.Confusion(tp=hits, fn=20 - hits, fp=1, tn=1).interval("recall", method, confidence_level=0.9)
    assert (result.low, result.high) == approx(stats.binomtest(hits, 20).proportion_ci(0.9, method))


def test_predictive_values_at_a_prevalence():
    table, sens, spec, prevalence = fm.Confusion(tp=40, fn=10, fp=10, tn=90), 0.8, 0.9, 0.05
    ppv = sens * prevalence / (sens * prevalence + (1 - spec) * (1 - prevalence))
    npv = spec * (1 - prevalence) / (spec * (1 - prevalence) + (1 - sens) * prevalence)
    variances = (1 - sens) / sens / 50 + spec / (1 - spec) / 100, sens / (1 - sens) / 50 + (1 - spec) / spec / 100
    for name, value, variance in zip(("ppv", "npv"), (ppv, npv), variances):
        result = table.interval(name, "classic", prevalence=prevalence)
        expected = special.expit(stats.norm.interval(0.95, special.logit(value), variance**0.5))
        assert (result.estimate, result.low, result.high, result.method) == approx((value, *expected, "logit"))


def test_empty_cells():
    with pytest.warns(UserWarning, match="whole range"):
        assert fm.Confusion(tp=5, fn=1, fp=0, tn=9).interval("lr_pos", "classic").high == math.inf
    for method in ("wilson", "bootstrap"):
        with pytest.warns(fm.UndefinedMetricWarning, match="predicted positive"):
            assert fm.interval(LABELS, SCORES, "ppv", threshold=2, method=method, n_resamples=5).estimate == 0


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("clustered", [False, True])
def test_a_resample_equals_its_rows_repeated(route, weighted, clustered):
    scores, weights = SCORES.round(1), np.linspace(0.5, 2, 120) if weighted else None
    cluster = np.arange(120) % 37 if clustered else None
    columns = read_columns(LABELS, scores, sample_weight=weights, cluster=cluster)
    units = units_of(columns, False)
    times, model = units.draw(np.arange(3, dtype=np.uint64)), SortedModel(columns, units.of_row)
    assert times.sum(axis=1).tolist() == [37 if clustered else 120] * 3
    for index, taken in enumerate(times[:, units.of_row]):
        curve = fm.curve(LABELS, scores, sample_weight=taken * (weights if weighted else 1))
        for name, metric in read_metrics([*STANDARD, "roc_auc", "auprc", "ks", "gini", "brier", "log_loss"]).items():
            expected = getattr(curve.at(0.5) if name in STANDARD else curve, name)
            assert metric.read(Resampled(model, times)).values[index] == approx(expected, rel=1e-12), name


@pytest.mark.parametrize("stratified", [False, True])
@pytest.mark.parametrize("tile", [2, 8, 1024])
def test_draws_are_multinomial_and_hold_both_classes(stratified, tile, monkeypatch):
    monkeypatch.setattr("fastmetrics.tuning.TILE_UNITS", tile)
    units = units_of(read_columns([1, 1] + [0] * 19, np.arange(21)), stratified)
    times = units.draw(np.random.default_rng(0).integers(2**64, size=2000, dtype=np.uint64))
    positives = times[:, :2].sum(axis=1)
    assert (positives.min(), positives.max() > 2) == ((2, False) if stratified else (1, True))
    assert stats.chisquare(times[:, 2:].sum(axis=0)).pvalue > 0.001
    assert times[:, 2:].var() == approx(0.94, abs=0.04)
    assert (times.sum(axis=1) == 21).all()


def test_large_draws_vary_as_a_multinomial_inside_and_across_tiles():
    rows, resamples = 40_000, 1500
    units = units_of(read_columns(*sample(rows)), False)
    times = units.draw(np.random.default_rng(0).integers(2**64, size=resamples, dtype=np.uint64))
    assert (times.sum(axis=1) == rows).all()
    assert stats.chisquare(times.sum(axis=0)).pvalue > 0.001
    assert np.bincount(times.ravel())[:5] / times.size == approx(stats.binom.pmf(range(5), rows, 1 / rows), rel=0.004)
    for some in (slice(100), slice(units.tiles[1]), slice(None, None, 2), slice(10_000, 35_000)):
        share = len(range(rows)[some]) / rows
        assert times[:, some].sum(axis=1).var() == approx(rows * share * (1 - share), rel=0.12)


@pytest.mark.parametrize("stratified", [False, True])
@pytest.mark.parametrize(("method", "theirs"), [("bca", "BCa"), ("bootstrap", "percentile")])
def test_bootstrap_matches_scipy(method, theirs, stratified):
    def rows(labels, scores, axis=-1):
        positives = labels.sum(-1)
        ranks = (stats.rankdata(scores, axis=-1) * labels).sum(-1)
        return (ranks - positives * (positives + 1) / 2) / (positives * (labels.shape[-1] - positives))

    def pairs(pos, neg, axis=-1):
        return (pos[..., :, None] > neg[..., None, :]).mean(axis=(-1, -2))

    labels, scores = LABELS[:70].astype(int), SCORES[:70] + 0.15 * LABELS[:70]  # skewed, so that BCa differs
    data, statistic = ((scores[labels == 1], scores[labels == 0]), pairs) if stratified else ((labels, scores), rows)
    expected = stats.bootstrap(
        data, statistic, paired=not stratified, method=theirs, n_resamples=150_000, batch=9999, random_state=0
    )
    found = fm.interval(labels, scores, method=method, stratified=stratified, n_resamples=500_000, rng=0)
    assert (found.low, found.high) == approx(tuple(expected.confidence_interval), abs=0.15 * expected.standard_error)


def test_the_grouped_jackknife_agrees_with_the_full_one(monkeypatch):
    def ends(groups):
        monkeypatch.setattr(resamples, "JACKKNIFE_GROUPS", groups)
        return fm.interval(*sample(3000), "average_precision", method="bca", rng=0)

    grouped, full = ends(1000), ends(3000)
    assert (grouped.low, grouped.high) == approx((full.low, full.high), abs=0.05 * full.standard_error)


def test_a_seed_fixes_the_result_at_any_thread_count(capsys):
    results = []
    for threads in (1, 3):
        fm.set_num_threads(threads)
        results.append(
            fm.interval(*sample(5000), ["f1", "ece", "auprc", "roc_auc", "tpr"], rng=7, progress=threads > 1)
        )
    fm.set_num_threads(None)
    assert results[0] == results[1] == pickle.loads(pickle.dumps(results[0]))
    assert [each.method for each in results[0].values()] == [
        "score",
        "widened_bootstrap",
        "influence",
        "logit",
        "wilson",
    ]
    assert "Resampling" in capsys.readouterr().err


def test_copies_of_a_patient_add_no_information():
    copies = fm.interval(LABELS.repeat(5), SCORES.repeat(5), cluster=np.arange(120).repeat(5).astype(str), rng=0)
    assert copies.standard_error == approx(fm.interval(LABELS, SCORES).standard_error, rel=0.06)


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_cutpoint_interval_matches_a_plain_loop(direction):
    scores, rng, chosen = SCORES.round(2), np.random.default_rng(0), []
    for rows in rng.integers(120, size=(1500, 120)):
        pos, neg, levels = (
            scores[rows][LABELS[rows] == 1],
            scores[rows][LABELS[rows] == 0],
            np.unique(scores[rows])[::-1],
        )
        at = levels[np.argmax((pos >= levels[:, None]).sum(1) * len(neg) - (neg >= levels[:, None]).sum(1) * len(pos))]
        labels, called = np.delete(LABELS, rows), np.delete(scores, rows) >= at
        chosen.append((at, called[labels == 1].mean(), 1 - called[labels == 0].mean()))
    sign, (thresholds, sensitivity, specificity) = (1 if direction == "higher" else -1), np.array(chosen).T
    result = fm.cutpoint_interval(LABELS, sign * scores, direction=direction, rng=0)
    assert (result.low, result.high) == approx(np.quantile(sign * thresholds, [0.025, 0.975]), abs=0.03)
    assert (result.oob_sensitivity, result.oob_specificity) == approx(
        (sensitivity.mean(), specificity.mean()), abs=0.02
    )


@pytest.mark.parametrize("strategy", ["quantile", "uniform"])
def test_calibration_matches_scikit_learn(strategy):
    table = fm.curve(LABELS, SCORES.round(2)).calibration(7, strategy)
    observed, mean = calibration_curve(LABELS, SCORES.round(2), n_bins=7, strategy=strategy)
    assert table["observed_rate"].to_pylist() + table["mean_score"].to_pylist() == approx([*observed, *mean])
    assert sum(table["count"].to_pylist()) == 120


def test_net_benefit():
    curve = fm.curve([1, 1, 0, 0, 0], [0.9, 0.1, 0.3, 0.1, 0.1])
    expected = {"threshold": 0.2, "model": 0.75 / 5, "treat_all": 1.25 / 5, "treat_none": 0}
    assert curve.net_benefit([0.2]).to_pylist() == [approx(expected)]
    for ask in (fm.curve([0, 1], [0, 2]).calibration, lambda: curve.net_benefit([1])):
        with pytest.raises(fm.InputError, match=r"\[0, 1"):
            ask()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "ppv", "method": "wilson", "sample_weight": np.ones(120)}, "with weights; use 'bootstrap'"),
        ({"method": "wilson", "metric": "ppv", "cluster": np.arange(120)}, "with clusters"),
        ({"method": "wilson"}, "use 'delong'"),
        ({"y_true": np.arange(120) == 0}, "at least 2 rows of each class"),
        ({"cluster": np.zeros(120)}, "at least 2 clusters"),
        ({"confidence_level": 95}, r"\(0, 1\)"),
        ({"n_resamples": 10**9}, "1,000,000"),
        ({"rng": "a"}, "seed"),
        ({"metric": "brier", "y_score": SCORES * 9}, r"\[0, 1\]"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(fm.InputError, match=message):
        fm.interval(**{"y_true": LABELS, "y_score": SCORES} | options)


def test_weighted_counts_have_no_closed_form():
    with pytest.raises(fm.InputError, match="weighted counts"):
        fm.confusion_matrix(LABELS, SCORES, sample_weight=np.ones(120)).interval("ppv")


@pytest.mark.parametrize("metric", SPELLINGS, ids=str)
def test_any_metric_matches_a_plain_loop_over_the_same_resamples(metric):
    columns, _ = in_order(read_columns(LABELS, SCORES.round(2)))
    values = [value_on(columns.labels[rows], columns.scores[rows], metric) for rows in drawn_rows(columns, 25, seed=3)]
    found = fm.interval(LABELS, SCORES.round(2), metric, method="bootstrap", n_resamples=25, rng=3)
    assert found.estimate == approx(value_on(LABELS, SCORES.round(2), metric))
    assert (found.low, found.high) == approx(np.quantile(values, [0.025, 0.975]))
    assert found.standard_error == approx(np.std(values, ddof=1))


def test_a_threshold_in_the_name_gets_wilson_there():
    expected = stats.binomtest(int((SCORES[LABELS == 1] >= 0.3).sum()), int(LABELS.sum()))
    found = fm.interval(LABELS, SCORES, "recall@threshold=0.3", threshold=0.8)
    assert (found.method, found.metric) == ("wilson", "recall@threshold=0.3")
    assert (found.estimate, found.low, found.high) == approx(
        (expected.statistic, *expected.proportion_ci(0.95, "wilson"))
    )


def test_a_prevalence_in_the_name_gets_the_logit_interval():
    labels, scores = np.repeat([1, 1, 0, 0], [40, 10, 10, 90]), np.repeat([0.9, 0.1, 0.9, 0.1], [40, 10, 10, 90])
    ppv = 0.8 * 0.02 / (0.8 * 0.02 + 0.1 * 0.98)
    error = math.sqrt(0.2 / 0.8 / 50 + 0.9 / 0.1 / 100)
    ends = special.expit(stats.norm.interval(0.95, special.logit(ppv), error))
    found = fm.interval(labels, scores, "ppv:prevalence=0.02", method="logit")
    assert (found.estimate, found.low, found.high, found.method) == approx((ppv, *ends, "logit"))


@pytest.mark.parametrize(
    ("metric", "closed_form"),
    [
        ("accuracy@best", "wilson"),
        ("recall@fpr=0.1", "exact"),
        ("precision@k=40", "wilson"),
        ("lr_neg@top=0.5", "log"),
        ("ppv:prevalence=0.02@recall=0.8", "logit"),
        ("roc_auc@fpr=0.2", "delong"),
    ],
)
def test_a_chosen_cutpoint_or_a_partial_area_gets_no_closed_form(metric, closed_form):
    assert fm.interval(LABELS, SCORES, metric, n_resamples=20, rng=0).method.endswith("_bootstrap")
    with pytest.raises(fm.InputError, match="use 'bootstrap'"):
        fm.interval(LABELS, SCORES, metric, method=closed_form)


def test_cutpoint_interval_takes_a_limit_in_the_name():
    def strictest_of_best(labels, scores):
        allowed = [at for at in scores if (scores[labels == 0] >= at).mean() <= 0.1]
        return max(allowed, key=lambda at: ((scores[labels == 1] >= at).sum(), at))

    columns, _ = in_order(read_columns(LABELS, SCORES))
    chosen = [strictest_of_best(columns.labels[rows], columns.scores[rows]) for rows in drawn_rows(columns, 25, seed=3)]
    found = fm.cutpoint_interval(LABELS, SCORES, "recall@fpr=0.1", n_resamples=25, rng=3)
    assert found.threshold == strictest_of_best(LABELS, SCORES)
    assert (found.low, found.high) == (min(chosen), max(chosen))
    assert found.standard_error == approx(np.std(chosen, ddof=1))
