"""Sample sizes, against exact sums from SciPy and studies that are simulated here."""

import json
import pickle

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import fastmetrics as fm
from fastmetrics.cli.app import app

STUDIES = 3000


def wilson(hits, n, level=0.95):
    return stats.binomtest(hits, n).proportion_ci(level, method="wilson")


def simulated(size, first, second=0.5, correlation=0.0):
    """Each study is a slice."""
    labels = np.tile(np.arange(size.n) < size.n_pos, STUDIES)
    noise = np.random.default_rng(7).multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], len(labels))
    scores = noise + np.outer(labels, np.sqrt(2) * stats.norm.ppf([first, second]))
    return labels, {"first": scores[:, 0], "second": scores[:, 1]}, np.arange(STUDIES).repeat(size.n)


@pytest.mark.parametrize(("expected", "above", "power", "level"), [(0.92, 0.85, 0.8, 0.95), (0.8, 0.6, 0.9, 0.9)])
def test_a_rate_has_its_power_from_its_size_on_and_not_before(expected, above, power, level):
    def exact_power(n):
        needed = next(hits for hits in range(int(above * n), n + 1) if wilson(hits, n, level).low > above)
        return stats.binom.sf(needed - 1, n, expected)

    aim = {"expected": expected, "above": above, "power": power, "confidence_level": level, "prevalence": 0.3}
    size = fm.sample_size("sensitivity", **aim)
    assert exact_power(size.n_pos - 1) < power <= min(map(exact_power, range(size.n_pos, size.n_pos + 30)))
    assert (size.n - 1) * 0.3 < size.n_pos <= size.n * 0.3 and size.n_pos + size.n_neg == size.n
    other = fm.sample_size("specificity", **aim)
    assert other.n_neg == size.n_pos and (other.n - 1) * 0.7 < other.n_neg <= other.n * 0.7


def test_a_rates_width_is_wilsons():
    n = fm.sample_size("recall", expected=0.5, width=0.1).n_pos
    assert n == np.ceil(stats.norm.ppf(0.975) ** 2 * (1 / 0.1**2 - 1))  # Wilson's width at a half is z / sqrt(n + z²)


def test_two_rates_have_the_power_of_mcnemars_exact_test():
    n = fm.sample_size("sensitivity", expected=0.9, versus=0.75, correlation=0.3).n_pos
    both = 0.9 * 0.75 + 0.3 * np.sqrt(0.9 * 0.1 * 0.75 * 0.25)
    first, second, _ = np.random.default_rng(0).multinomial(n, [0.9 - both, 0.75 - both, 2 * both - 0.65], 40_000).T
    p_values = 2 * stats.binom.cdf(np.minimum(first, second), first + second, 0.5)
    assert np.mean(p_values < 0.05) == pytest.approx(0.8, abs=0.015)


@pytest.mark.parametrize(("expected", "above", "prevalence"), [(0.8, 0.7, 0.4), (0.95, 0.8, 0.5), (0.9, 0.75, 0.15)])
def test_an_auc_clears_its_limit_with_the_power_asked_for(expected, above, prevalence):
    size = fm.sample_size("roc_auc", expected=expected, above=above, prevalence=prevalence)
    labels, scores, study = simulated(size, expected)
    lows = fm.by_group(labels, scores["first"], study, "roc_auc", intervals=True)["roc_auc_low"].to_numpy()
    assert np.mean(lows > above) == pytest.approx(0.8, abs=0.03)


@pytest.mark.filterwarnings("ignore::fastmetrics.SmallSampleWarning")
@pytest.mark.parametrize(("expected", "versus", "correlation"), [(0.85, 0.8, 0.5), (0.98, 0.9, 0.5)])
def test_two_aucs_differ_with_the_power_asked_for(expected, versus, correlation):
    size = fm.sample_size("auc", expected=expected, versus=versus, correlation=correlation)
    labels, scores, study = simulated(size, expected, versus, correlation)
    p_values = fm.compare(labels, scores, by=study).pairs["p_value"].to_numpy()
    assert np.mean(p_values < 0.05) == pytest.approx(0.8, abs=0.03)


def test_an_aucs_interval_has_the_width_asked_for():
    size = fm.sample_size("roc_auc", expected=0.8, width=0.1, prevalence=0.3)
    labels, scores, study = simulated(size, 0.8)
    table = fm.by_group(labels, scores["first"], study, "roc_auc", intervals=True).to_pandas()
    assert (table["roc_auc_high"] - table["roc_auc_low"]).median() == pytest.approx(0.1, abs=0.002)


def test_the_command_and_a_pickle_say_the_same_in_both_languages():
    size = fm.sample_size("specificity", expected=0.9, above=0.8, prevalence=0.2, power=0.9)
    command = "sample-size specificity --expected 0.9 --above 0.8 --prevalence 0.2 --power 0.9"
    assert json.loads(CliRunner().invoke(app, f"{command} --json").stdout) == size.to_dict()
    assert all(part in size.sentence for part in (f"{size.n} participants", "90% power", "above 80%", "of 20%"))
    chinese = CliRunner().invoke(app, f"{command} --lang zh").stdout.strip()
    assert chinese == repr(fm.show(pickle.loads(pickle.dumps(size)), lang="zh")) and f"{size.n} 名受试者" in chinese


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        ("f1", {"width": 0.1}, "no sample size for 'f1'"),
        ("roc_auc@fpr=0.1", {"width": 0.1}, "no sample size"),
        ("roc_auc", {}, "Pass one of"),
        ("roc_auc", {"width": 0.1, "above": 0.7}, "Pass one of"),
        ("roc_auc", {"width": 0.1, "power": 0.8}, "plans none"),
        ("roc_auc", {"above": 0.7, "confidence_level": 0.05}, "for a test at 5%, pass 0.95"),
        ("roc_auc", {"above": 0.7, "correlation": 0.5}, "that of two tests"),
        ("roc_auc", {"above": 0.9}, "must be less"),
        ("roc_auc", {"versus": 0.9}, "no difference"),
        ("roc_auc", {"above": 0.7, "power": 80}, "such as 0.9 for 90%"),
        ("sensitivity", {"versus": 0.6, "correlation": 0.8}, "between -0.27 and 0.4"),
        ("sensitivity", {"above": 0.899999}, "over 100,000,000"),
    ],
)
def test_refusals(metric, options, message):
    with pytest.raises(fm.InputError, match=message):
        fm.sample_size(metric, expected=0.9, **options)
