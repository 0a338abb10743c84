"""What users stored with 0.1.0 opens whole and keeps working. Only public names are used here."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as peer
from sklearn.linear_model import LogisticRegression

import fastmetrics as fm
from fastmetrics.integrations import sklearn as drop_ins
from tests.oracles import exact as oracle

FOLDER = Path(__file__).parent / "released-0.1.0"
ATTRIBUTES = json.loads((FOLDER / "interface.json").read_text())["attributes"]
ROWS = {name: np.array(values) for name, values in json.loads((FOLDER / "rows.json").read_text()).items()}
LABELS, SCORES, WEIGHTS = ROWS["labels"], ROWS["scores"], ROWS["weights"]
STORED = 150  # the rows that the accumulators and the torch metrics hold
AUCS, COVARIANCE = oracle.delong(LABELS, [SCORES, ROWS["rival"], ROWS["third"]])


@pytest.fixture(params=["as stored", "pickled again"])
def load(request):
    def opened(name):
        value = pickle.loads((FOLDER / f"{name}.pickle").read_bytes())
        return value if request.param == "as stored" else pickle.loads(pickle.dumps(value))

    return opened


def cells_at(threshold, scores=SCORES, weights=None, direction="higher"):
    called = scores >= threshold if direction == "higher" else scores <= threshold
    weights = np.ones(len(LABELS), int) if weights is None else weights
    cases = ((1, True), (0, True), (0, False), (1, False))
    return tuple(weights[np.equal(LABELS, label) & (called == call)].sum().item() for label, call in cases)


def best_youden():
    value, thresholds = oracle.best(oracle.curve(oracle.rows_of(LABELS, SCORES)), "youden")
    return float(value), thresholds


def sensitivity_at_specificity(scores, least):
    fpr, tpr, _ = peer.roc_curve(LABELS, scores, drop_intermediate=False)
    return tpr[fpr <= 1 - least + 1e-12].max()


def assert_threshold_metrics(result, cells):
    for name, value in oracle.metrics(*cells).items():
        assert getattr(result, name) == pytest.approx(float(value)), name


RESULTS = {
    "Evaluation": ["evaluation", "evaluation-binned"],
    "Curve": ["curve", "curve-weighted", "curve-float16", "curve-binned"],
    "Confusion": ["confusion"],
    "Cutpoint": ["cutpoint"],
    "Interval": ["interval"],
    "CutpointInterval": ["cutpoint-interval"],
    "Comparison": ["comparison"],
    "Difference": ["difference"],
    "Omnibus": ["omnibus"],
}


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind, names in RESULTS.items() for name in names])
def test_a_result_has_every_attribute_and_prints(load, kind, name):
    result = load(name)
    assert isinstance(result, getattr(fm, kind))
    assert [attribute for attribute in ATTRIBUTES[kind] if not hasattr(result, attribute)] == []
    assert repr(result)
    assert "<table" in result._repr_html_()
    assert json.dumps(result.to_dict())


def test_evaluation(load):
    result = load("evaluation")
    assert result.roc_auc == pytest.approx(AUCS[0])
    assert result.gini == pytest.approx(2 * AUCS[0] - 1)
    assert result.average_precision == pytest.approx(peer.average_precision_score(LABELS, SCORES))
    assert result.ks == pytest.approx(stats.ks_2samp(SCORES[LABELS == 1], SCORES[LABELS == 0]).statistic)
    assert (result.threshold, result.direction, result.exact) == (0.4, "higher", True)
    assert tuple(result.confusion) == cells_at(0.4)
    assert_threshold_metrics(result, cells_at(0.4))
    assert result.best_youden.value == pytest.approx(best_youden()[0])
    assert tuple(result.best_f1.confusion) == cells_at(result.best_f1.threshold)
    assert result == load("evaluation")


def test_binned_results(load):
    result, curve = load("evaluation-binned"), load("curve-binned")
    low, high = result.roc_auc_bounds
    assert not result.exact and not curve.exact
    assert low <= AUCS[0] <= high
    assert 0 < high - low < 0.2
    assert low <= curve.roc_auc <= high
    assert list(zip(curve.tp, curve.fp, curve.tn, curve.fn)) == [cells_at(level) for level in curve.thresholds]


@pytest.mark.parametrize(
    ("name", "scores", "weights", "direction"),
    [
        ("curve", SCORES, None, "higher"),
        ("curve-weighted", SCORES, WEIGHTS, "higher"),
        ("curve-lower", SCORES, None, "lower"),
        ("curve-float16", SCORES.astype(np.float16), None, "higher"),
    ],
    ids=["plain", "weighted", "lower", "float16"],
)
def test_curve(load, name, scores, weights, direction):
    curve = load(name)
    sign = 1 if direction == "higher" else -1
    ranked = sign * scores.astype(float)
    fpr, tpr, thresholds = peer.roc_curve(LABELS, ranked, sample_weight=weights, drop_intermediate=False)
    assert curve.direction == direction
    assert len(curve) == curve.table().num_rows == len(thresholds) - 1
    np.testing.assert_array_equal(curve.thresholds, sign * thresholds[1:])
    np.testing.assert_allclose([curve.fpr, curve.tpr], [fpr[1:], tpr[1:]])
    assert curve.roc_auc == pytest.approx(peer.roc_auc_score(LABELS, ranked, sample_weight=weights))
    assert curve.average_precision == pytest.approx(peer.average_precision_score(LABELS, ranked, sample_weight=weights))
    assert curve.best("youden").value == pytest.approx((tpr - fpr)[1:].max())
    partial = peer.roc_auc_score(LABELS, ranked, sample_weight=weights, max_fpr=0.2)
    assert curve.partial_auc(specificity=(0.8, 1), standardize=True) == pytest.approx(partial)
    for threshold in np.unique(SCORES)[5::10].tolist():  # float16 holds some of these as a little less
        assert tuple(curve.at(threshold)) == cells_at(threshold, scores, weights, direction)
    if direction == "higher":
        tp, fp, tn, fn = cells_at(0.25, scores, weights)
        assert curve.brier == pytest.approx(peer.brier_score_loss(LABELS, ranked, sample_weight=weights))
        assert curve.net_benefit([0.25])["model"][0].as_py() == pytest.approx((tp - fp / 3) / (tp + fp + tn + fn))
        assert sum(curve.calibration(4)["count"].to_pylist()) == pytest.approx(tp + fp + tn + fn)


def test_confusion(load):
    confusion = load("confusion")
    tp, fp, tn, fn = cells_at(0.4)
    assert confusion == fm.Confusion(tp, fp, tn, fn)
    assert (confusion.n_omitted, confusion.on_undefined) == (1, "nan")
    assert_threshold_metrics(confusion, (tp, fp, tn, fn))
    found = confusion.interval("sensitivity", "wilson")
    assert (found.low, found.high) == pytest.approx(stats.binomtest(tp, tp + fn).proportion_ci(method="wilson"))


def test_cutpoint(load):
    cutpoint = load("cutpoint")
    value, thresholds = best_youden()
    assert (cutpoint.metric, cutpoint.threshold, list(cutpoint.ties)) == ("youden", thresholds[0], thresholds)
    assert cutpoint.value == pytest.approx(value)
    assert tuple(cutpoint.confusion) == cells_at(thresholds[0])


def test_intervals(load):
    interval, error = load("interval"), COVARIANCE[0, 0] ** 0.5
    assert (interval.metric, interval.method, interval.confidence_level) == ("roc_auc", "delong", 0.9)
    assert (interval.estimate, interval.standard_error) == pytest.approx((AUCS[0], error))
    assert (interval.low, interval.high) == pytest.approx(stats.norm.interval(0.9, AUCS[0], error))

    cutpoint = load("cutpoint-interval")
    stored = json.loads((FOLDER / "cutpoint-interval.json").read_text())
    assert cutpoint.threshold == best_youden()[1][0]
    assert {name: getattr(cutpoint, name) for name in stored} == stored


def test_comparisons(load):
    comparison = load("comparison")
    contrasts = np.array([[1, -1, 0], [1, 0, -1]])
    gaps, spread = contrasts @ AUCS, contrasts @ COVARIANCE @ contrasts.T
    assert comparison.models["model"].to_pylist() == ["first", "second", "third"]
    assert comparison.models["estimate"].to_pylist() == pytest.approx(AUCS)
    assert comparison.pairs.num_rows == 3
    assert comparison.pair("second", "first").difference == pytest.approx(-gaps[0])
    for difference in (load("difference"), comparison.pair("first", "second")):
        assert difference.difference == pytest.approx(gaps[0])
        assert difference.p_value == pytest.approx(2 * stats.norm.sf(abs(gaps[0]) / spread[0, 0] ** 0.5))
    for omnibus in (load("omnibus"), comparison.omnibus):
        assert omnibus.statistic == pytest.approx(gaps @ np.linalg.solve(spread, gaps))
        assert omnibus.p_value == pytest.approx(stats.chi2.sf(omnibus.statistic, 2))


@pytest.mark.parametrize("form", ["accumulator", "state"])
@pytest.mark.parametrize(
    "kind",
    ["empty", "rows", "small-batches", "weighted", "text-labels", "lower", "roomy-bins", "bins", "bins-computed"],
)
def test_accumulator(load, tmp_path, form, kind):
    def opened():
        if form == "accumulator":
            return load(f"accumulator-{kind}")
        accumulator = fm.Accumulator()
        accumulator.load_state_dict(load(f"state-{kind}"))
        return accumulator

    def assert_holds(accumulator, rows):
        result, mass = accumulator.compute(), WEIGHTS[rows] if kind == "weighted" else np.ones(len(rows))
        low, high = result.roc_auc_bounds
        assert result.exact == (not kind.startswith("bins"))
        assert low - 1e-12 <= peer.roc_auc_score(LABELS[rows], SCORES[rows], sample_weight=mass) <= high + 1e-12
        assert (result.n_pos, result.n_neg) == (mass @ LABELS[rows], mass @ (1 - LABELS[rows]))
        assert accumulator.curve().roc_auc == pytest.approx(result.roc_auc)

    accumulator = opened()
    held = np.arange(0 if kind == "empty" else STORED)
    if len(held):
        assert_holds(opened(), held)
        assert opened().compute().n_omitted == (2 if kind == "lower" else 0)

    labels = np.where(LABELS, "ill", "well") if kind == "text-labels" else LABELS
    scores = -SCORES if kind == "lower" else SCORES
    for rows in np.array_split(np.arange(len(held), len(LABELS)), 5):
        accumulator.update(labels[rows], scores[rows], WEIGHTS[rows] if kind == "weighted" else None)
    everything = np.arange(len(LABELS))
    assert_holds(accumulator, everything)

    accumulator.merge(opened()).save(tmp_path / "saved.fm")
    assert_holds(fm.Accumulator.load(tmp_path / "saved.fm"), np.concatenate([everything, held]))

    assert repr(accumulator).startswith("Accumulator")
    accumulator.reset()
    accumulator.update(labels, scores, WEIGHTS if kind == "weighted" else None)
    assert_holds(accumulator, everything)


SCORERS = {
    "plain": lambda risk: peer.roc_auc_score(LABELS, risk),
    "loss": lambda risk: -peer.brier_score_loss(LABELS, risk),
    "threshold": lambda risk: peer.f1_score(LABELS, risk >= 0.3),
    "limited": lambda risk: sensitivity_at_specificity(risk, 0.8),
    "max-fpr": lambda risk: peer.roc_auc_score(LABELS, risk, max_fpr=0.2),
    "pos-label": lambda risk: peer.average_precision_score(LABELS, 1 - risk, pos_label=0),
    "of-roc-auc": lambda risk: peer.roc_auc_score(LABELS, risk),
    "of-f1": lambda risk: peer.f1_score(LABELS, risk >= 0.3),
    "of-drop-in": lambda risk: peer.roc_auc_score(LABELS, risk),
}


@pytest.mark.parametrize("kind", SCORERS)
def test_scorer(load, kind):
    scorer, features = load(f"scorer-{kind}"), SCORES[:, None]
    model = LogisticRegression().fit(features, LABELS)
    assert scorer(model, features, LABELS) == pytest.approx(SCORERS[kind](model.predict_proba(features)[:, 1]))
    assert repr(scorer)


def test_functions_and_classes_pickled_by_name(load):
    for module, stored in ((fm, load("public-names")), (drop_ins, load("drop-in-names"))):
        assert [name for name, value in stored.items() if value is not getattr(module, name)] == []


BOOSTED = {
    "plain": ("average_precision", lambda risk: peer.average_precision_score(LABELS, risk)),
    "limited": ("sensitivity", lambda risk: sensitivity_at_specificity(risk, 0.8)),
}


@pytest.mark.parametrize("kind", BOOSTED)
def test_xgboost_metric(load, kind):
    xgboost = pytest.importorskip("xgboost")
    name, expected = BOOSTED[kind]
    features = SCORES[:, None]
    model = xgboost.XGBClassifier(n_estimators=2, n_jobs=1, eval_metric=load(f"xgboost-{kind}"))
    model.fit(features, LABELS, eval_set=[(features, LABELS)], verbose=False)
    history = model.evals_result()["validation_0"][f"prefer_high_{name}"]
    assert history[-1] == pytest.approx(expected(model.predict_proba(features)[:, 1]), abs=1e-6)


@pytest.mark.parametrize("kind", BOOSTED)
def test_lightgbm_metric(load, kind):
    lightgbm = pytest.importorskip("lightgbm")
    name, expected = BOOSTED[kind]
    features, history = SCORES[:, None], {}
    rows = lightgbm.Dataset(features, LABELS)
    settings = {"objective": "binary", "metric": "None", "verbose": -1, "num_threads": 1}
    recording = [lightgbm.record_evaluation(history)]
    model = lightgbm.train(settings, rows, 2, [rows], feval=load(f"lightgbm-{kind}"), callbacks=recording)
    assert history["training"][name][-1] == pytest.approx(expected(model.predict(features)))


@pytest.mark.filterwarnings("ignore:.*was called before the ``update``")  # torchmetrics stores no count of updates
@pytest.mark.parametrize("form", ["pickle", "state dict"])
@pytest.mark.parametrize(("kind", "max_bins"), [("exact", None), ("binned", 256)])
def test_torch_metric(load, form, kind, max_bins):
    pytest.importorskip("torchmetrics")
    import torch

    from fastmetrics.integrations.torch import BinaryMetrics

    def restored(state):
        metric = BinaryMetrics(["roc_auc", "average_precision", "f1"], 0.4, max_bins)
        metric.persistent(True)
        metric.load_state_dict(state)
        return metric

    def batch(rows):
        return [torch.tensor(array[rows]) for array in (SCORES, LABELS, WEIGHTS)]

    def assert_of_rows(values, rows):
        labels, scores, weights = LABELS[rows], SCORES[rows], WEIGHTS[rows]
        expected = {
            "roc_auc": peer.roc_auc_score(labels, scores, sample_weight=weights),
            "average_precision": peer.average_precision_score(labels, scores, sample_weight=weights),
            "f1": peer.f1_score(labels, scores >= 0.4, sample_weight=weights),
        }
        assert {name: value.item() for name, value in values.items()} == pytest.approx(expected)

    if form == "pickle":
        metric = load(f"torch-{kind}")
    else:
        metric = restored(torch.load(FOLDER / f"torch-state-{kind}.pt", weights_only=True))
    assert_of_rows(metric.compute(), slice(STORED))
    metric.update(*batch(slice(STORED, 170)))
    assert_of_rows(metric(*batch(slice(170, None))), slice(170, None))
    for copy in (metric, metric.clone(), restored(metric.state_dict())):
        assert_of_rows(copy.compute(), slice(None))
    metric.reset()
    metric.update(*batch(slice(50)))
    assert_of_rows(metric.compute(), slice(50))
