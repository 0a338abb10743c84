"""Intervals and tests from influence values, against finite differences of peers, the bootstrap and simulations."""

import functools
import warnings
from dataclasses import dataclass

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import special, stats
from sklearn import metrics as sk

import fastmetrics as fm
from fastmetrics.engine.arithmetic import share
from fastmetrics.inference import progress
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.undefined import BOTH_CLASSES

WITH_A_DERIVATIVE = [
    *("average_precision", "roc_auc@fpr=0.2", "brier", "log_loss", "scaled_brier", "cost:fp=1,fn=5", "eer"),
    *("recall@fpr=0.1", "recall@precision=0.6", "precision@k=300", "lift@top=0.2", "ks", "f1@best"),
]
PROFIT = fm.threshold_metric(lambda tp, fp, tn, fn: 40 * tp - 3 * fp, name="profit")
ROUNDED = fm.threshold_metric(lambda tp, fp, tn, fn: np.round(tp / (tp + fn), 2), name="rounded")


def sample(rows, seed=0, prevalence=0.3, shift=1.2, models=2):
    rng = np.random.default_rng(seed)
    labels = rng.random(rows) < prevalence
    noise = (rng.normal(size=rows) + rng.normal(size=(models, rows))) / np.sqrt(2)
    return labels, *special.expit(noise + shift * labels - 1)


def design(kind, rows):
    rng = np.random.default_rng(1)
    options = {
        "weights": {"sample_weight": rng.lognormal(0, 0.6, rows)},
        "clusters": {"cluster": rng.integers(rows // 8, size=rows)},
        "frequencies": {"frequency": rng.integers(1, 4, rows)},
        "stratified": {"stratified": True},
    }
    return {name: value for word in kind.split() for name, value in options.get(word, {}).items()}


def ends(found):
    return found.estimate, found.low, found.high


@pytest.fixture
def no_resampling(monkeypatch):
    monkeypatch.setattr("fastmetrics.inference.plans.Plan.seeds", lambda plan: pytest.fail("resampled"))


@pytest.mark.parametrize("kind", ["plain", "weights", "frequencies", "weights stratified", "clusters stratified"])
def test_standard_errors_are_those_of_the_bootstrap(kind):
    labels, first, second = sample(2500)
    options = design(kind, len(labels))
    metrics = [*WITH_A_DERIVATIVE, PROFIT, ROUNDED]
    found = fm.interval(labels, first, metrics, **options)
    drawn = fm.interval(labels, first, metrics, method="bootstrap", n_resamples=600, **options)
    for key, each in found.items():
        is_rough = "@" in key or key in ("ks", "eer", "rounded")  # both methods know a slope or a maximum only roughly
        assert each.method == "influence"
        assert each.standard_error == approx(drawn[key].standard_error, rel=0.4 if is_rough else 0.12), key
    for metric in ["average_precision", "f1", "log_loss", "calibration_slope", "oe_ratio", PROFIT]:
        compare = functools.partial(fm.compare, labels, {"a": first, "b": second}, metric, n_resamples=400, **options)
        one, other = (compare(method=method).pair("a", "b") for method in ("robust", "bootstrap"))
        assert one.method == "influence"
        assert one.standard_error == approx(other.standard_error, rel=0.12), metric


@pytest.mark.parametrize("kind", ["plain", "weights clusters"])
def test_delong_is_the_case_of_the_auc(kind):
    labels, scores, _ = sample(300)
    options = design(kind, 300)
    found, delong = (fm.interval(labels, scores, method=method, **options) for method in ("influence", "delong"))
    almost_whole = fm.interval(labels, scores, "roc_auc@fpr=0.99999999", method="influence", **options)
    assert found.standard_error == delong.standard_error

    # Beside the AUC, each cluster counts as it does when it is left out, which is more for a large one.
    _, clusters = np.unique(options.get("cluster", np.arange(300)), return_inverse=True)
    shares = np.bincount(clusters, options.get("sample_weight"))
    shares = shares / shares.sum()
    left_out = np.linalg.norm(shares / (1 - shares)) * (1 - 1 / len(shares)) / np.linalg.norm(shares)
    assert almost_whole.standard_error == approx(delong.standard_error * left_out, rel=1e-3)


def test_a_loss_has_the_paired_t_test():
    labels, first, second = sample(4000)
    found = fm.compare(labels, {"a": first, "b": second}, "brier").pair("a", "b")
    expected = stats.ttest_rel((labels - first) ** 2, (labels - second) ** 2)
    assert (found.statistic, found.p_value) == approx((expected.statistic, expected.pvalue), rel=2e-3)


def test_average_precision_has_the_jackknifes_error(route):
    labels, scores, _ = sample(200)
    scores = scores.round(2)
    left_out = [sk.average_precision_score(np.delete(labels, row), np.delete(scores, row)) for row in range(200)]
    found = fm.interval(labels, scores, "average_precision", method="influence")
    assert found.standard_error == approx(np.std(left_out) * np.sqrt(199), rel=0.02)


@pytest.mark.parametrize("kind", ["plain", "weights frequencies", "clusters"])
def test_a_slice_a_column_and_a_model_have_the_intervals_that_they_have_alone(kind, engine):
    labels, first, second = sample(900)
    groups = np.digitize(np.arange(900), [60, 500])  # the first is small, and so resampled
    options = design(kind, 900) | {"n_resamples": 50}
    metrics = [*WITH_A_DERIVATIVE, "roc_auc", "recall", "mcc", "calibration_intercept", "oe_ratio"]
    by_group = fm.by_group(labels, first, groups, metrics, intervals=True, **options).to_pylist()
    by_column = fm.by_column(labels, np.c_[first, second], metrics, intervals=True, **options).to_pylist()
    rows_and_scores = [*((groups == group, first) for group in range(3)), (groups >= 0, first), (groups >= 0, second)]
    for row, (rows, scores) in zip(by_group + by_column, rows_and_scores, strict=True):
        own = {name: value[rows] if np.ndim(value) else value for name, value in options.items()}
        for key, alone in fm.interval(labels[rows], scores[rows], metrics, **own).items():
            assert (row[key], row[f"{key}_low"], row[f"{key}_high"]) == approx(ends(alone), rel=1e-6), key

    compared = fm.compare(labels, {"a": first, "b": second}, "ks", by=groups, **options)
    assert compared.method == "influence, bias_corrected_bootstrap"
    lows = [row["low"] for row in compared.models.to_pylist() if row["model"] == "a"]
    assert lows == approx([row["ks_low"] for row in by_group])


def test_a_class_has_the_intervals_of_itself_against_the_rest():
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=600)
    scores = special.softmax(rng.normal(size=(600, 3)) + np.eye(3)[classes], axis=1)
    row = fm.by_class(classes, scores, ["average_precision", "recall"], intervals=True).to_pylist()[1]
    assert row["average_precision_low"] == approx(fm.interval(classes == 1, scores[:, 1], "average_precision").low)
    hits = scores.argmax(axis=1)[classes == 1] == 1
    wilson = stats.binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    assert (row["recall_low"], row["recall_high"]) == approx(tuple(wilson))
    with pytest.raises(fm.InputError, match="intervals=True"):
        fm.by_class(classes, scores, cluster=classes)


def error_by_differences(value_of, weights):
    """From a peer's value under each row's weight nudged."""
    nudges = 1e-6 * np.eye(len(weights))
    sums = weights * np.array([value_of(weights + nudge) - value_of(weights - nudge) for nudge in nudges]) / 2e-6
    return np.sqrt(len(sums)) * sums.std(ddof=1)


@pytest.mark.parametrize(
    ("metric", "average", "peer"),
    [
        ("accuracy", None, sk.accuracy_score),
        ("balanced_accuracy", None, sk.balanced_accuracy_score),
        ("kappa", None, sk.cohen_kappa_score),
        ("mcc", None, sk.matthews_corrcoef),
        ("log_loss", None, sk.log_loss),
        ("accuracy@k=2", None, sk.top_k_accuracy_score),
        ("f1", "macro", sk.f1_score),
        ("f1", "weighted", sk.f1_score),
        ("f1", "micro", sk.f1_score),
        ("roc_auc", "weighted", lambda *rows, **options: sk.roc_auc_score(*rows, multi_class="ovr", **options)),
    ],
)
def test_an_average_over_classes_has_the_derivative_of_scikit_learns(metric, average, peer):
    rng = np.random.default_rng(0)
    classes, weights = rng.choice(3, 90, p=[0.45, 0.3, 0.25]), rng.uniform(0.5, 2, 90)
    scores = special.softmax(rng.normal(size=(90, 3)) + np.eye(3)[classes], axis=1)
    given = scores if metric in ("log_loss", "accuracy@k=2", "roc_auc") else scores.argmax(axis=1)
    options = {"average": average} if average else {}
    expected = error_by_differences(lambda each: peer(classes, given, sample_weight=each, **options), weights)
    found = fm.interval(classes, scores, metric, sample_weight=weights, method="influence", **options)
    has_few_per_curve = average in ("macro", "weighted")  # for which each curve's variance is raised by n / (n - 1)
    assert found.standard_error == approx(expected, rel=0.03 if has_few_per_curve else 1e-5)


@pytest.mark.parametrize("average", ["macro", "weighted", "micro", "samples"])
def test_an_average_over_labels_has_the_bootstraps_error(average):
    rng = np.random.default_rng(0)
    labels = rng.random((1200, 4)) < [0.1, 0.2, 0.4, 0.5]
    scores = special.expit(rng.normal(size=(1200, 1)) + rng.normal(size=(1200, 4)) + labels)
    scores[rng.random(scores.shape) < 0.05] = np.nan
    options = {"average": average, "nan_policy": "omit", "on_undefined": "nan"} | design("weights clusters", 1200)
    found = fm.interval(labels, scores, ["average_precision", "f1"], **options)
    drawn = fm.interval(labels, scores, ["average_precision", "f1"], method="bootstrap", n_resamples=600, **options)
    for key, each in found.items():
        assert each.method == "influence"
        assert each.standard_error == approx(drawn[key].standard_error, rel=0.12)


def test_a_mean_over_groups_has_the_error_of_a_mean():
    labels, scores, _ = sample(2000, prevalence=0.5)
    groups = np.arange(2000) // 20
    values = [sk.roc_auc_score(labels[groups == group], scores[groups == group]) for group in range(100)]
    found = fm.interval(labels, scores, "roc_auc", per=groups, average="macro")
    assert (found.method, found.n_groups) == ("influence", 100)
    assert found.standard_error == approx(stats.sem(values))


@dataclass(frozen=True)
class AboveTheMean(Metric):
    """Its second question depends on the answer to its first."""

    name = "above_the_mean"
    needs = BOTH_CLASSES

    def compute(self, sample):
        rows = sample.totals().sum(axis=1)
        mean = share(sample.total_loss(lambda scores, scale: (scores, scores)), rows)
        return sample.sum_over_steps(lambda steps: steps.positives * (steps.scores - mean[steps.owners]) ** 2) / rows


def test_a_new_metric_needs_no_code_for_its_interval():
    labels, scores, _ = sample(200)

    def value_of(weights):
        return np.average(labels * (scores - np.average(scores, weights=weights)) ** 2, weights=weights)

    found = fm.interval(labels, scores, AboveTheMean())
    assert found.method == "influence"
    assert found.standard_error == approx(error_by_differences(value_of, np.ones(200)), rel=0.01)


def test_a_metric_without_a_derivative_is_resampled_or_refused():
    labels, scores, _ = sample(400)
    assert fm.interval(labels, scores, "ece", n_resamples=20).method == "widened_bootstrap"
    with pytest.raises(fm.InputError, match="no influence values"):
        fm.interval(labels, scores, "ece", method="influence")


@pytest.mark.parametrize("kind", ["distinct", "tied", "perfect", "ten positives", "small slices"])
def test_many_rows_are_never_resampled(kind, no_resampling):
    labels, scores, other = sample(120_000, prevalence=1e-4 if kind == "ten positives" else 0.3)
    scores = {"tied": scores.round(1), "perfect": (labels + scores) / 2}.get(kind, scores)
    groups = np.arange(len(labels)) // (40 if kind == "small slices" else len(labels))
    table = fm.by_group(labels, scores, groups, WITH_A_DERIVATIVE, intervals=True)
    for key in WITH_A_DERIVATIVE:
        low, value, high = (table[name].to_numpy() for name in (f"{key}_low", key, f"{key}_high"))
        assert ((low <= value) & (value <= high) & (low < high))[table["n_pos"].to_numpy() >= 2].all(), key
    assert fm.compare(labels, {"a": scores, "b": other}, "recall@fpr=0.01").method == "influence"


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_the_weights_changes_nothing(scale):
    labels, scores, _ = sample(600)
    weights = design("weights", 600)["sample_weight"]
    metrics = [key for key in WITH_A_DERIVATIVE if "@k=" not in key]
    found, expected = (fm.interval(labels, scores, metrics, sample_weight=weights * each) for each in (scale, 1))
    for key in metrics:
        assert ends(found[key]) == approx(ends(expected[key]), rel=1e-6), key


@pytest.mark.parametrize("metric", WITH_A_DERIVATIVE)
def test_a_copy_of_a_model_does_not_differ(metric):
    labels, scores, _ = sample(600)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The interval .* zero width")
        found = fm.compare(labels, {"a": scores, "b": scores.copy()}, metric).pair("a", "b")
    assert (found.difference, found.p_value) == (0, 1)


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "recall@fpr=0.1", "ks", "log_loss"])
@pytest.mark.parametrize("rows", [80, 600])
def test_a_test_at_a_margin_agrees_with_the_interval(metric, rows):
    labels, first, second = sample(rows, shift=2.5)
    models = {"a": first, "b": second}
    options = {"confidence_level": 0.9, "n_resamples": 400}
    found = fm.compare(labels, models, metric, **options)
    for pair in ("ab", "ba"):
        difference = found.pair(*pair)
        loss = difference.high if metric == "log_loss" else -difference.low
        for margin in (0.98 * loss, 1.02 * loss) if loss > 0 else ():
            tested = fm.compare(labels, models, metric, alternative="better", margin=margin, **options).pair(*pair)
            assert (tested.p_value <= 0.05) == (margin > loss)


def studies(number, cases, controls, aucs, seed=0):
    """Of normal scores, side by side."""
    rng = np.random.default_rng(seed)
    labels = np.tile(np.arange(cases + controls) < cases, number)
    noise = (rng.normal(size=len(labels)) + rng.normal(size=(len(aucs), len(labels)))) / np.sqrt(2)
    scores = noise + np.sqrt(2) * special.ndtri(aucs)[:, None] * labels
    return labels, scores, np.arange(number).repeat(cases + controls)


def coverage(table, key, true):
    return np.mean((table[f"{key}_low"].to_numpy() <= true) & (true <= table[f"{key}_high"].to_numpy()))


@pytest.mark.filterwarnings("ignore::fastmetrics.SmallSampleWarning")
@pytest.mark.parametrize(("cases", "controls", "auc"), [(14, 22, 0.99), (50, 100, 0.98)])
def test_a_model_that_is_worse_by_the_margin_seldom_passes(cases, controls, auc):
    labels, (old, new), study = studies(3000, cases, controls, np.array([auc, auc - 0.05]))
    found = fm.compare(labels, {"new": new, "old": old}, by=study, alternative="better", margin=0.05)
    assert np.mean(found.pairs["p_value"].to_numpy() <= 0.05) <= 0.06


def test_a_high_auc_on_five_ratings_is_covered():
    cuts, shift = np.array([-0.5, 0.4, 1.1, 1.9]), np.sqrt(2) * special.ndtri(0.955)
    labels, (latent,), study = studies(3000, 25, 200, np.array([0.955]))
    of_cases, of_controls = (np.diff(special.ndtr(np.r_[-np.inf, cuts - mean, np.inf])) for mean in (shift, 0))
    true = of_cases @ (of_controls.cumsum() - of_controls / 2)
    table = fm.by_group(labels, cuts.searchsorted(latent), study, "roc_auc", intervals=True)
    assert coverage(table, "roc_auc", true) >= 0.92


def test_youdens_index_is_no_surer_than_its_sensitivity():
    scores = np.r_[np.arange(101, 110), 98.5, np.arange(100)]
    for method in ("robust", "influence"):
        found = fm.interval(np.arange(110) < 10, scores, "youden@best", method=method)
        assert found.low <= stats.binomtest(10, 10).proportion_ci(method="wilson").low


@pytest.mark.parametrize("auc", [0.5, 0.8, 0.99])
def test_maxima_and_limits_are_covered(auc):
    shift = np.sqrt(2) * special.ndtri(auc)
    truth = {
        "ks": 2 * special.ndtr(shift / 2) - 1,
        "eer": special.ndtr(-shift / 2),
        "recall@fpr=0.05": special.ndtr(shift + special.ndtri(0.05)),
    }
    labels, (scores,), study = studies(600, 100, 200, np.array([auc]))
    table = fm.by_group(labels, scores, study, list(truth), intervals=True)
    for key, true in truth.items():
        assert 0.92 <= coverage(table, key, true) < 0.995, key


def test_a_mean_of_many_average_precisions_allows_for_their_bias():
    rng = np.random.default_rng(0)
    labels = rng.random((1000, 300)) < 0.03
    found = fm.interval(labels, rng.random(labels.shape), "average_precision", average="macro")
    assert found.low <= 0.03 <= found.high  # the prevalence, since the scores are noise
    assert found.estimate - 0.03 > 4 * found.standard_error


@pytest.mark.parametrize("metric", ["precision@recall=0.5", "recall@precision=0.5", "recall@precision=0.9", "dor"])
def test_a_mean_over_many_labels_allows_for_the_bias_of_limits_and_ratios(metric):
    rng = np.random.default_rng(0)
    labels = rng.random((1200, 300)) < 0.05
    scores = rng.normal(size=labels.shape) + labels
    cuts = np.linspace(-3, 8, 11_001)
    recall, fpr = special.ndtr(1 - cuts), special.ndtr(-cuts)
    precision = recall / (recall + 19 * fpr)
    true = {
        "precision@recall=0.5": precision[recall >= 0.5].max(),
        "recall@precision=0.5": recall[precision >= 0.5].max(),
        "recall@precision=0.9": recall[precision >= 0.9].max(),
        "dor": (special.ndtr(0.5) / special.ndtr(-0.5)) ** 2,
    }[metric]
    found = fm.interval(labels, scores, metric, threshold=0.5 if metric == "dor" else None, average="macro")
    assert found.low <= true <= found.high
    assert found.estimate - true > 2 * found.standard_error


def test_a_mean_over_many_labels_allows_for_the_row_at_which_a_limit_stops():
    rng = np.random.default_rng(0)
    labels = rng.random((1500, 800)) < 0.04
    scores = rng.normal(size=labels.shape) + 0.7 * labels
    fpr = special.ndtr(special.ndtri(0.9) - 0.7)
    true = 0.9 / (0.9 + 24 * fpr)
    found = fm.interval(labels, scores, "precision@recall=0.9", average="macro")
    assert found.low <= true <= found.high
    assert found.estimate - true > 4 * found.standard_error


@pytest.mark.parametrize("metric", ["recall@precision=0.05", "specificity@npv=0.95"])
def test_a_mean_over_many_labels_reaches_the_value_of_calling_all_rows_or_none(metric):
    """With 5% positives, that just meets the limit in the population, and misses it in half of the samples."""
    rng = np.random.default_rng(0)
    labels = rng.random((1200, 300)) < 0.05
    found = fm.interval(labels, rng.normal(size=labels.shape) + labels, metric, average="macro")
    assert found.high == 1
    assert 1 - found.estimate > 4 * found.standard_error


def test_the_intercept_of_an_overconfident_model_has_the_sandwichs_error():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=3000)
    labels, scores = rng.random(3000) < special.expit(logits), special.expit(4 * logits)
    found = fm.calibration(labels, scores).calibration_intercept
    rates = special.expit(4 * logits + found.estimate)
    assert found.method == "sandwich"
    assert found.standard_error == approx(np.linalg.norm(labels - rates) / (rates * (1 - rates)).sum())
    assert found == fm.interval(labels, scores, "calibration_intercept")


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_a_slope_in_weighted_clusters_has_the_sandwichs_error(route, scale):
    labels, scores, _ = sample(240)
    weights, clusters = design("weights clusters", 240).values()
    terms = sm.add_constant(special.logit(scores))
    fit = sm.GLM(labels.astype(float), terms, sm.families.Binomial(), var_weights=weights).fit(tol=1e-12)
    by_cluster = np.array([np.bincount(clusters, pulls) for pulls in fit.model.score_obs(fit.params).T])
    sandwich = fit.cov_params() @ np.cov(by_cluster) @ fit.cov_params() * by_cluster.shape[1]
    found = fm.interval(labels, scores, "calibration_slope", sample_weight=weights * scale, cluster=clusters)
    assert found.standard_error == approx(np.sqrt(sandwich[1, 1]), rel=1e-5)


@pytest.mark.parametrize(("metric", "method"), [("f1", "bca"), ("average_precision", "bootstrap"), ("ece", None)])
def test_resampling_tallies_gives_what_resampling_rows_does(metric, method, monkeypatch):
    labels, scores, other = sample(40_000)
    if metric == "average_precision":
        scores, other = scores.round(1), other.round(1)

    def figures():
        found = fm.interval(labels, scores, metric, method=method, n_resamples=400)
        pair = fm.compare(labels, {"a": scores, "b": other}, metric, method=method, n_resamples=400 if method else 2)
        return found, pair.pair("a", "b")

    tallied, tallied_pair = figures()
    monkeypatch.setattr("fastmetrics.inference.tallies.FEWEST_ROWS", 10**9)
    of_rows, pair_of_rows = figures()
    assert tallied != of_rows
    assert (tallied.estimate, tallied_pair.difference) == approx((of_rows.estimate, pair_of_rows.difference), rel=1e-9)
    assert ends(tallied) == approx(ends(of_rows), abs=0.6 * of_rows.standard_error)
    assert tallied_pair.standard_error == approx(pair_of_rows.standard_error, rel=0.15)


def test_a_log_sees_long_work_only(capsys, monkeypatch):
    labels, scores, _ = sample(300)
    fm.interval(labels, scores, "ece")
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "SECONDS_PER_LINE", 0)
    fm.interval(labels, scores, "ece", progress=False)
    assert capsys.readouterr().err == ""
    fm.interval(labels, scores, "ece")
    assert capsys.readouterr().err.splitlines()[-1].startswith("Resampling: 100% after")
