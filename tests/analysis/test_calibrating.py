"""Calibration against R, and on awkward data. The figures of R come from this code, with rms:

i <- 1:400; p <- ((i * 37) %% 401) / 401; x <- qlogis(p); w <- 1 + i %% 5; exact <- glm.control(1e-14)
y <- as.numeric(((i * i * 13 + i * 7) %% 101) / 101 < 0.1 + 0.7 * p^2)
a <- glm(y ~ offset(x), binomial, control = exact); coef(a); confint.default(a)
b <- glm(y ~ x, binomial, control = exact); coef(b); confint.default(b)
val.prob(p, y, pl = FALSE)["Brier"]; mean(y)
k <- quantile(x, c(.05, .275, .5, .725, .95)); f <- lrm(y ~ rcs(x, k), eps = 1e-12)
mean(abs(predict(f, type = "fitted") - p))
s <- predict(f, data.frame(x = qlogis(c(1/401, .5, 400/401))), se.fit = TRUE)
plogis(s$linear.predictors + outer(s$se.fit, qnorm(c(.5, .025, .975))))
g <- glm(y ~ x, binomial, weights = w, control = exact); X <- cbind(1, x)
coef(g)[2]; sqrt((vcov(g) %*% crossprod(X * w * (y - fitted(g))) %*% vcov(g))[2, 2])
"""

import math
import pickle
from unittest import mock

import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx
from scipy.special import expit, logit
from scipy.stats import binomtest
from statsmodels.stats.proportion import proportion_confint

import fastmetrics as fm
from tests.oracles import calibration as oracle_calibration
from tests.oracles import exact as oracle

ROW = np.arange(1, 401)
RISKS = ROW * 37 % 401 / 401
LABELS = (ROW * ROW * 13 + ROW * 7) % 101 / 101 < 0.1 + 0.7 * RISKS**2
WEIGHTS = 1 + ROW % 5


def ends(interval):
    return [interval.estimate, interval.low, interval.high]


def fitted_figures(found):
    intervals = found.oe_ratio, found.calibration_intercept, found.calibration_slope
    return [*(end for each in intervals for end in ends(each)), found.ici, *found.smooth["low"].to_pylist()]


@pytest.mark.parametrize("pooled_from", [1, 10**6], ids=["from a fit on bins", "from scratch"])
def test_the_figures_are_those_of_r(pooled_from):
    with mock.patch("fastmetrics.metrics.logit_rows.POOLED_FROM", pooled_from):
        found = fm.calibration(LABELS, RISKS, method="classic")
    assert ends(found.calibration_intercept) == approx([-1.00525537826, -1.25730712129, -0.75320363523])
    assert ends(found.calibration_slope) == approx([0.55543845918, 0.40105428342, 0.70982263495])
    assert found.scaled_brier == approx(1 - 0.22419576060 / (0.3375 * 0.6625))
    assert found.ici == approx(0.16891360048, rel=1e-9)
    smooth = found.smooth.take([0, 50, 100]).to_pydict()
    assert smooth["observed_rate"] == approx([0.062064035424, 0.342236356111, 0.812103958524])
    assert smooth["low"] == approx([0.0033263581532, 0.2556458592093, 0.4083271594820], rel=1e-5)
    assert smooth["high"] == approx([0.56746487692, 0.44078806875, 0.96437264965], rel=1e-5)


@pytest.mark.parametrize("scale", [1e-30, 0.37, 1e30])
def test_weights_take_a_sandwich_that_ignores_their_scale(scale):
    found = fm.calibration(LABELS, RISKS, sample_weight=WEIGHTS * scale)
    slope = found.calibration_slope
    assert [slope.estimate, slope.standard_error] == approx([0.604179287986, 0.093571695734])
    assert fitted_figures(found) == approx(fitted_figures(fm.calibration(LABELS, RISKS, sample_weight=WEIGHTS)))


@pytest.mark.parametrize("weights", [None, 0.5 + ROW % 3])
def test_frequencies_are_repeated_rows(weights):
    found = fm.calibration(LABELS, RISKS, frequency=WEIGHTS, sample_weight=weights)
    repeated_weights = None if weights is None else weights.repeat(WEIGHTS)
    repeated = fm.calibration(LABELS.repeat(WEIGHTS), RISKS.repeat(WEIGHTS), sample_weight=repeated_weights)
    assert [found.ece, *fitted_figures(found)] == approx([repeated.ece, *fitted_figures(repeated)])


def test_the_error_of_the_ratio_is_the_jackknifes():
    left_out = (LABELS.sum() - LABELS) / (RISKS.sum() - RISKS)
    assert fm.calibration(LABELS, RISKS).oe_ratio.standard_error == approx(left_out.std() * 399**0.5, rel=0.01)


@pytest.mark.parametrize("seed", range(12))
def test_small_and_overconfident_samples_match_the_oracle(seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=40).round(seed % 3)
    labels = rng.random(40) < expit(truth)
    risks = expit(truth * (1 + seed % 4 * 2) - seed)
    rows = oracle.rows_of(labels, risks)
    expected = [oracle_calibration.intercept(rows), oracle_calibration.slope(rows), oracle_calibration.ici(rows)]
    found = fm.measure(labels, risks, ["calibration_intercept", "calibration_slope", "ici"])
    assert list(found.values()) == approx(expected)


@pytest.mark.parametrize(
    ("labels", "risks", "reason"),
    [
        ([0, 0, 1, 1], [0.1, 0.2, 0.7, 0.9], "separate"),
        ([1, 1, 0, 0], [0.1, 0.5, 0.5, 0.9], "separate"),
        ([0, 1, 0, 1], [0.3] * 4, "all the same"),
        ([0, 0, 0], [0.1, 0.2, 0.3], "no positive"),
        ([0, 1, 1, 0], [0.0, 1.0, 0.0, 1.0], "exactly 0 or 1"),
        ([1, 0, 1, 0, 1], [0.0, 0.2, 0.4, 0.6, 0.8], "opposite outcome"),
        ([0, 1, 0, 1, 0], [0.0, 0.2, 0.4, 0.6, 0.8], "contradict the trend"),
    ],
)
def test_a_slope_that_does_not_exist_is_nan_and_says_why(labels, risks, reason):
    with pytest.warns(Warning) as caught:
        found = fm.calibration(labels, risks)
    assert np.isnan(ends(found.calibration_slope)).all()
    assert any("calibration_slope" in str(each.message) and reason in str(each.message) for each in caught)
    assert not any(each.category is RuntimeWarning for each in caught)


def test_constant_scores_have_one_point():
    found = fm.calibration([0, 1, 0, 1], [0.3] * 4, on_undefined="nan")
    assert [found.ici, found.calibration_intercept.estimate] == approx([0.2, -logit(0.3)])
    assert found.smooth["observed_rate"].to_pylist() == approx([0.5])


def test_certain_rows_that_came_true_add_nothing_to_the_fits():
    found = fm.calibration(np.r_[LABELS, [0] * 60, [1] * 40], np.r_[RISKS, [0] * 60, [1] * 40])
    assert [found.calibration_slope.estimate, found.ici] == approx([0.55543845918, 0.16891360048 * 0.8])


def test_the_result_prints_and_pickles_through_public_names():
    found = fm.calibration(LABELS, RISKS)
    stored = pickle.dumps(found)
    assert b"fastmetrics." not in stored
    assert pickle.loads(stored).to_dict() == found.to_dict()
    assert "0.5554" in repr(found)


@pytest.mark.parametrize("strategy", ["quantile", "uniform"])
@pytest.mark.parametrize("weights", [None, WEIGHTS, WEIGHTS / 10])
def test_ece_has_the_bins_of_the_curve(strategy, weights):
    risks = RISKS.round(2).astype(np.float32)
    table = fm.curve(LABELS, risks, sample_weight=weights).calibration(10, strategy).to_pandas()
    expected = np.average(abs(table.observed_rate - table.mean_score), weights=table["count"])
    assert fm.measure(LABELS, risks, f"ece:strategy={strategy}", sample_weight=weights) == approx(expected)


def test_equal_weights_give_bins_the_intervals_of_counted_rows():
    (row,) = fm.curve(LABELS, RISKS, sample_weight=np.full(400, 0.01)).calibration(1).to_pylist()
    assert [row["low"], row["high"]] == approx(list(binomtest(135, 400).proportion_ci(method="wilson")))


@pytest.mark.parametrize("weight", [1.0, 1e-200, 1e200])
@pytest.mark.parametrize("people", [None, WEIGHTS])
def test_tied_rows_of_equal_weight_have_the_intervals_of_counted_rows(route, weight, people):
    risks = RISKS.round(1)
    counted = fm.curve(LABELS, risks, frequency=people).calibration(5, "uniform")
    weighted = fm.curve(LABELS, risks, frequency=people, sample_weight=np.full(400, weight))
    found = pickle.loads(pickle.dumps(weighted)).calibration(5, "uniform")
    assert found["low"].to_pylist() + found["high"].to_pylist() == approx(
        counted["low"].to_pylist() + counted["high"].to_pylist()
    )


def test_tied_rows_of_unequal_weight_have_the_effective_size_of_their_bin():
    risks = RISKS.round(1)
    table = fm.curve(LABELS, risks, sample_weight=WEIGHTS / 7).calibration(2, "uniform")
    for row, inside in zip(table.to_pylist(), (risks <= 0.5, risks > 0.5), strict=True):
        size = WEIGHTS[inside].sum() ** 2 / (WEIGHTS[inside] ** 2).sum()
        assert (row["low"], row["high"]) == approx(
            proportion_confint(row["observed_rate"] * size, size, method="wilson")
        )


@pytest.mark.parametrize("max_bins", [None, 64])
def test_an_accumulator_gives_weighted_intervals_only_if_it_keeps_its_rows(max_bins):
    accumulator = fm.Accumulator(max_bins=max_bins)
    accumulator.update(LABELS, RISKS.round(1), sample_weight=np.ones(400))
    expected = np.nan if max_bins else binomtest(135, 400).proportion_ci(method="wilson").low
    assert accumulator.curve().calibration(1)["low"].to_pylist() == approx([expected], nan_ok=True)


def test_training_loops_follow_the_distance_from_the_ideal():
    from fastmetrics.integrations.lightgbm import metric

    name, value, higher_is_better = metric("calibration_slope", from_logits=True)(LABELS, logit(RISKS))
    assert (name, value, higher_is_better) == ("calibration_slope_distance", approx(1 - 0.55543845918), False)


def test_the_plots_draw_the_band_and_each_outcomes_shares():
    ax = fm.plots.calibration({"_a $1 $2": fm.calibration(LABELS, RISKS)}, Figure().subplots())
    assert ax.lines[-1].get_ydata()[50] == approx(0.342236356111)
    assert len(ax.collections) == 1
    assert ax.get_legend().get_texts()[0].get_text() == "_a $1 $2"
    curve = fm.curve([0, 0, 0, 0, 1, 1], [1, 1, 1, 2, 2, math.inf])
    ax = fm.plots.distributions(curve, Figure().subplots(), lang="zh")
    assert [line.get_ydata()[1:-1:2].tolist() for line in ax.lines] == [[0.75, 0.25], [0, 1]]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["未患病", "患病"]
