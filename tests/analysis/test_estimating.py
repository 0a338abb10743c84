"""One question has one answer: a metric's interval is the same from every function, and from call to call."""

import numpy as np
import pytest
from scipy import special

import fastmetrics as fm
from fastmetrics.inference import plans

RNG = np.random.default_rng(3)
Y = np.arange(90) % 3 == 0
A, B = (1 / (1 + np.exp(0.6 - 1.2 * Y - RNG.normal(size=90))) for _ in range(2))
DESIGNS = {
    "rows": {},
    "weights": {"sample_weight": RNG.uniform(0.5, 2, 90)},
    "clusters": {"cluster": np.arange(90) // 5},
    "frequencies": {"frequency": RNG.integers(1, 4, 90)},
}
METRICS = [
    "roc_auc",
    "average_precision",
    "ks",
    "brier",
    "sensitivity",
    "ppv",
    "f1",
    "lr_pos",
    "recall@fpr=0.2",
    "oe_ratio",
]
FEW = {"n_resamples": 20}


def ends(found):
    return pytest.approx((found.estimate, found.low, found.high), rel=1e-9)


def row_of(table, model):
    (row,) = [row for row in table.to_pylist() if row["model"] == model]
    return row["estimate"], row["low"], row["high"]


@pytest.mark.parametrize("method", [None, "classic"])
@pytest.mark.parametrize("design", DESIGNS)
def test_every_function_gives_a_metric_the_same_interval(design, method):
    options = {"method": method, **DESIGNS[design], **FEW}
    one_group = np.zeros(90, int)
    listed = fm.interval(Y, B, METRICS, **options)
    (grouped,) = fm.by_group(Y, B, one_group, METRICS, intervals=True, **options).to_pylist()
    for metric in METRICS:
        expected = ends(listed[metric])
        alone = fm.interval(Y, B, metric, **options)
        assert (alone.estimate, alone.low, alone.high) == expected, metric
        assert (grouped[metric], grouped[f"{metric}_low"], grouped[f"{metric}_high"]) == expected, metric
        for by in (None, one_group):
            assert row_of(fm.compare(Y, {"a": A, "b": B}, metric, by=by, **options).models, "b") == expected, metric


def test_a_slice_has_the_interval_of_its_own_rows():
    site = np.arange(90) % 2
    last = fm.by_group(Y, A, site, "brier", intervals=True, **FEW).to_pylist()[-1]
    alone = fm.interval(Y[site == 1], A[site == 1], "brier", **FEW)
    assert (last["brier"], last["brier_low"], last["brier_high"]) == ends(alone)


@pytest.mark.parametrize("design", DESIGNS)
def test_calibration_gives_the_intervals_of_its_metrics(design):
    found = fm.calibration(Y, A, **DESIGNS[design])
    for metric in ("oe_ratio", "calibration_intercept", "calibration_slope"):
        assert getattr(found, metric) == fm.interval(Y, A, metric, **DESIGNS[design])


def test_a_mean_has_the_same_interval_beside_another_model():
    users = {"per": np.arange(90) // 6, **FEW}
    assert row_of(fm.compare(Y, {"a": A, "b": B}, **users).models, "b") == ends(fm.interval(Y, B, **users))
    labels, scores, macro = np.c_[Y, ~Y], np.c_[A, 1 - B], {"average": "macro", **FEW}
    compared = fm.compare(labels, {"a": np.c_[B, A], "b": scores}, **macro)
    assert row_of(compared.models, "b") == ends(fm.interval(labels, scores, **macro))


def test_logits_have_the_intervals_of_their_probabilities():
    logits = {"a": special.logit(A), "b": special.logit(B)}
    site = np.arange(90) % 2
    for metric in ("recall", "brier", "calibration_slope"):
        found = fm.interval(Y, logits["a"], metric, from_logits=True, **FEW)
        assert (found.estimate, found.low, found.high) == ends(fm.interval(Y, A, metric, **FEW))
        paired = fm.compare(Y, logits, metric, from_logits=True, **FEW).pair("a", "b")
        assert paired.low == pytest.approx(fm.compare(Y, {"a": A, "b": B}, metric, **FEW).pair("a", "b").low)
        apart = fm.compare_groups(Y, logits["a"], site, metric, from_logits=True, **FEW).pair(0, 1)
        assert apart.low == pytest.approx(fm.compare_groups(Y, A, site, metric, **FEW).pair(0, 1).low)
    cut = fm.cutpoint_interval(Y, logits["a"], from_logits=True, **FEW)
    assert (cut.estimate, cut.low, cut.high) == ends(fm.cutpoint_interval(Y, A, **FEW))
    of_logits, expected = fm.calibration(Y, logits["a"], from_logits=True), fm.calibration(Y, A)
    assert (of_logits.ici, of_logits.ece) == pytest.approx((expected.ici, expected.ece))
    assert of_logits.smooth.to_pandas().to_numpy() == pytest.approx(expected.smooth.to_pandas().to_numpy())


@pytest.mark.parametrize(
    "call",
    [
        lambda s: fm.interval(Y, s, "recall"),
        lambda s: fm.compare(Y, {"a": A, "b": s}, "recall", threshold={"a": 0.4}),
        lambda s: fm.compare_groups(Y, s, np.arange(90) % 2, "recall"),
        lambda s: fm.benchmark(
            {"y": Y, "s": s}, model=np.arange(90) % 2, dataset=[0] * 90, label="y", score="s", metric="f1"
        ),
    ],
)
def test_scores_that_are_no_probabilities_have_no_default_threshold(call):
    with pytest.raises(fm.InputError, match="needs a threshold"):
        call(special.logit(B))


def test_a_table_gives_the_interval_of_its_rows():
    table = fm.evaluate(Y, A).confusion
    for row in table.intervals().to_pylist():
        of_rows, of_table = fm.interval(Y, A, row["metric"]), table.interval(row["metric"])
        assert of_rows == of_table
        assert (row["estimate"], row["low"], row["high"]) == ends(of_rows)


@pytest.mark.parametrize("method", [None, "classic"])
@pytest.mark.parametrize(
    "spellings",
    [
        ("f1", "f1@threshold=0.5", "fbeta:beta=1"),
        ("lr_pos", "lr_pos@threshold=0.5"),
        ("recall", "tpr", "sensitivity@threshold=0.5"),
        ("roc_auc", "roc_auc@fpr=1"),
    ],
)
def test_the_spelling_changes_nothing(spellings, method):
    first, *others = (fm.interval(Y, A, spelling, method=method, **FEW) for spelling in spellings)
    for other in others:
        assert (other.low, other.high, other.method) == (first.low, first.high, first.method)


def test_the_default_is_the_robust_method():
    for metric in METRICS:
        assert fm.interval(Y, A, metric, **FEW) == fm.interval(Y, A, metric, method="robust", **FEW)
        default, robust = (fm.compare(Y, {"a": A, "b": B}, metric, method=m, **FEW) for m in (None, "robust"))
        assert default.pair("a", "b") == robust.pair("a", "b")


@pytest.mark.parametrize(
    ("metric", "alone", "paired"),
    [
        ("roc_auc", "delong", "delong"),
        ("sensitivity", "wilson", "mcnemar"),
        ("lr_pos", "log", "bootstrap"),
        ("f1", "bootstrap", "bootstrap"),
        ("ks", "bootstrap", "bootstrap"),
    ],
)
def test_classic_picks_the_method_of_r(metric, alone, paired):
    assert fm.interval(Y, A, metric, method="classic", **FEW) == fm.interval(Y, A, metric, method=alone, **FEW)
    classic, named = (fm.compare(Y, {"a": A, "b": B}, metric, method=m, **FEW) for m in ("classic", paired))
    assert classic.pair("a", "b") == named.pair("a", "b")


@pytest.mark.parametrize("method", [None, "classic"])
def test_two_samples_are_compared_as_two_groups_are(method):
    apart = fm.compare_independent((Y, A), (Y[:60], B[:60]), method=method)
    together = fm.compare_groups(np.r_[Y, Y[:60]], np.r_[A, B[:60]], [0] * 90 + [1] * 60, method=method)
    assert apart.to_dict() == pytest.approx(together.pair(0, 1).to_dict())
    assert apart.method == ("delong" if method else "logit")


def test_without_rng_the_seed_is_zero():
    assert fm.interval(Y, A, "brier", **FEW) == fm.interval(Y, A, "brier", rng=0, **FEW)
    assert fm.cutpoint_interval(Y, A, **FEW) == fm.cutpoint_interval(Y, A, rng=0, **FEW)


def test_a_generator_moves_on_from_call_to_call():
    generator = np.random.default_rng(5)
    first, second = (fm.interval(Y, A, "brier", rng=generator, **FEW) for _ in range(2))
    assert first == fm.interval(Y, A, "brier", rng=5, **FEW)
    assert second.standard_error != first.standard_error


def test_many_rows_get_fewer_resamples_unless_they_are_asked_for(monkeypatch):
    assert [plans.resamples_for(rows) for rows in (250_000, 10**6, 10**8)] == [2000, 500, 200]
    monkeypatch.setattr(plans, "MOST_DRAWN_ROWS", 90 * 200)
    assert fm.interval(Y, A, "brier") == fm.interval(Y, A, "brier", n_resamples=200)
    assert fm.interval(Y, A, "brier") != fm.interval(Y, A, "brier", n_resamples=300)
