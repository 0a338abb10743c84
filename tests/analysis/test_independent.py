"""Independent groups, against slow formulas and SciPy."""

import pickle

import numpy as np
import pytest
from scipy import optimize, special, stats

import fastmetrics as fm


@pytest.fixture
def study():
    rng = np.random.default_rng(0)
    site = np.repeat([10, 20, 30], [60, 90, 140])
    y = rng.random(len(site)) < 0.35
    return y, special.expit(rng.normal(size=len(y)) + y * site / 14 - 0.5), site


def slow_delong(y, score):
    """The AUC, its variance and Welch's degrees of freedom."""
    wins = (np.sign(score[y][:, None] - score[~y]) + 1) / 2
    parts = np.array([wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (1, 0)])
    return wins.mean(), parts.sum(), parts.sum() ** 2 / (parts**2 / (np.array(wins.shape) - 1)).sum()


def with_hits(*counts):
    """Positive rows only, from each group's (found, all)."""
    score = np.concatenate([np.arange(rows) < hits for hits, rows in counts]) * 0.8 + 0.1
    return np.ones(len(score), int), score, np.repeat(range(len(counts)), [rows for _, rows in counts])


def test_aucs_are_tested_by_welch_on_the_logit_scale(study):
    y, score, site = study
    auc, variance, df = np.transpose([slow_delong(y[site == key], score[site == key]) for key in (10, 20, 30)])
    logit, variance = special.logit(auc), variance / (auc * (1 - auc)) ** 2
    result = fm.compare_groups(y, score, site)
    pair = result.pair(10, 30)
    total = variance[0] + variance[2]
    pair_df = total**2 / (variance[0] ** 2 / df[0] + variance[2] ** 2 / df[2])
    assert pair.difference == pytest.approx(auc[0] - auc[2])
    assert pair.p_value == pytest.approx(2 * stats.t.sf(abs(logit[0] - logit[2]) / total**0.5, pair_df))

    weights = 1 / variance
    chi_square = weights @ (logit - np.average(logit, weights=weights)) ** 2
    doubt = ((1 - weights / weights.sum()) ** 2 / df).sum()
    assert result.omnibus.statistic == pytest.approx(chi_square)
    assert result.omnibus.p_value == pytest.approx(stats.f.sf(chi_square / 2 / (1 + doubt / 4), 2, 8 / (3 * doubt)))
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_delong_is_the_unpaired_test(study):
    y, score, site = study
    expected = fm.compare_independent(*[(y[site == key], score[site == key]) for key in (10, 20)], method="delong")
    found = fm.compare_groups(y, score, site, method="delong").pair(10, 20)
    for name in ("difference", "low", "high", "statistic", "df", "p_value"):
        assert getattr(found, name) == pytest.approx(getattr(expected, name))


@pytest.mark.parametrize(
    "counts", [[(56, 70), (48, 80)], [(10, 10), (0, 20)], [(10, 10), (20, 20)], [(5, 56), (0, 29)]]
)
def test_proportions_invert_the_score_test(counts):
    (hits, other_hits), (rows, other_rows) = np.transpose(counts)
    pair = fm.compare_groups(*with_hits(*counts), "recall").pair(0, 1)

    def slow_z(gap):
        p = optimize.minimize_scalar(
            lambda p: -stats.binom.logpmf([hits, other_hits], [rows, other_rows], [p, p - gap]).sum(),
            bounds=(max(0, gap), min(1, 1 + gap)),
            options={"xatol": 1e-10},
        ).x
        variance = p * (1 - p) / rows + (p - gap) * (1 - p + gap) / other_rows
        return (pair.difference - gap) / np.sqrt(variance / (1 - 1 / (rows + other_rows)))

    assert slow_z(pair.low) == pytest.approx(1.959964, abs=1e-4)
    assert pair.high == pytest.approx(1) or slow_z(pair.high) == pytest.approx(-1.959964, abs=1e-4)
    assert pair.p_value == pytest.approx(2 * stats.norm.sf(abs(slow_z(0))))


def test_the_omnibus_of_proportions_is_pearsons():
    omnibus = fm.compare_groups(*with_hits((20, 20), (30, 45), (9, 14)), "recall").omnibus
    expected = stats.chi2_contingency([[20, 0], [30, 15], [9, 5]])
    assert (omnibus.statistic, omnibus.df, omnibus.p_value) == pytest.approx((expected[0], 2, expected[1]))


@pytest.mark.parametrize("metric", ["roc_auc", "gini", "specificity", "lr_pos", "average_precision"])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_margin_at_the_end_of_the_interval_is_just_significant(study, metric, weighted):
    options = {"rng": 0, "n_resamples": 200, "sample_weight": np.linspace(1, 2, 290) if weighted else None}
    pair = fm.compare_groups(*study, metric, **options).pair(10, 30)
    at_margin = fm.compare_groups(*study, metric, alternative="better", margin=-pair.low, **options)
    assert at_margin.pair(10, 30).p_value == pytest.approx(0.025)


@pytest.mark.parametrize("metric", ["roc_auc", "recall"])
def test_frequencies_and_clusters_of_copies(study, metric):
    repeated = [np.repeat(column, 2) for column in study]
    counted = fm.compare_groups(*study, metric, frequency=np.full(290, 2))
    assert counted.omnibus.p_value == pytest.approx(fm.compare_groups(*repeated, metric).omnibus.p_value)
    clustered = fm.compare_groups(*repeated, metric, cluster=np.arange(580) // 2)
    assert clustered.omnibus.statistic == pytest.approx(fm.compare_groups(*study, metric).omnibus.statistic, rel=0.06)


@pytest.mark.parametrize("labels", [[1, 1, 0, 0, 0, 0, 0], [1] * 6 + [0] * 6, [0] * 3])
def test_an_untestable_group_changes_no_other_test(study, labels):
    extra = np.array(labels, bool), -np.arange(len(labels)), np.full(len(labels), 40)
    with pytest.warns(fm.SmallSampleWarning, match="1 of 4 groups") as caught:
        result = fm.compare_groups(*map(np.concatenate, zip(study, extra)))
    expected = fm.compare_groups(*study)
    assert len(caught) == 1 and np.isnan(result.pair(40, 10).p_value)
    assert result.omnibus.to_dict() == pytest.approx(expected.omnibus.to_dict())
    assert result.pair(10, 30).p_adjusted == pytest.approx(expected.pair(10, 30).p_adjusted)


def test_several_keys_and_a_baseline(study):
    y, score, site = study
    half = np.arange(290) % 2
    result = fm.compare_groups(y, score, {"site": site, "half": half}, "accuracy", baseline=(10, 1))
    assert result.pairs["second"].to_pylist() == [[10, 1]] * 5
    mixed = fm.compare_groups(y, score, {"site": site.astype(str), "half": half}, "accuracy", baseline=("10", 1))
    assert mixed.pairs["p_value"] == result.pairs["p_value"]


@pytest.mark.parametrize("name", [("10", 1), ("10", "1"), ["10", "1"]])
def test_keys_of_mixed_types_name_a_group_as_given_or_as_shown(study, name):
    y, score, site = study
    half = np.arange(290) % 2
    expected = fm.compare_groups(y, score, {"site": site, "half": half}, "accuracy", baseline=(10, 1))
    mixed = fm.compare_groups(y, score, {"site": site.astype(str), "half": half}, "accuracy", baseline=name)
    assert mixed.pair(("30", 0), name) == expected.pair((30, 0), (10, 1))
    assert mixed.pair(name, ("30", 0)) == expected.pair([10, 1], [30, 0])


def test_refusals(study):
    y, score, site = study
    with pytest.raises(fm.InputError, match="not independent"):
        fm.compare_groups(y, score, site, cluster=np.arange(290) % 50)
    with pytest.raises(fm.InputError, match="baseline="):
        fm.compare_groups(y, score, np.arange(290))
    with pytest.raises(fm.InputError, match="one of the groups"):
        fm.compare_groups(y, score, site, baseline="10")
    with pytest.raises(fm.InputError, match="single group"):
        fm.compare_groups(y, score, np.zeros(290))
