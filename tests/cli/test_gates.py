"""--require and --fail-if-worse."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn import metrics as sk

import fastmetrics as fm
from fastmetrics.cli.prevalence import FREE_OF_PREVALENCE
from tests.cli.test_evaluate_command import DATA, ILL, run

AUC = sk.roc_auc_score(ILL, DATA["forest"])


def gate(command, *arguments, data=DATA, **options):
    result = run(command, *arguments, "--json", file="-", input=data.to_csv(index=False), **options)
    found = json.loads(result.stdout)["gate"]
    assert result.exit_code == (0 if found["passed"] else 1)
    assert ("Failed: " in result.stderr) != found["passed"]
    return found


@pytest.mark.parametrize(
    ("rule", "passes"),
    [
        ("roc_auc>=0.9", True),
        (" roc_auc  >  99.99 % ", False),
        ("recall@fpr=0.01>=0.5", True),
        ("recall @ fpr = 0.01 < 0.5", False),
        ("cost:fp=1,fn=5<=1e3", True),
        ("brier<0.001", False),
    ],
)
@pytest.mark.parametrize("route", [(), ("--memory-limit", "1KB"), ("--max-bins", 4096)])
def test_requirements(rule, passes, route):
    assert gate("evaluate", "--require", rule, *route)["passed"] == passes


def test_a_failure_says_by_how_much_after_the_usual_output():
    result = run("evaluate", "--require", "roc_auc>=0.999", "--require", "f1>0.5", "--by", "fold")
    assert result.exit_code == 1
    assert result.stdout.startswith(run("evaluate", "--by", "fold").stdout)
    assert "not on each group" in result.stdout
    assert result.stderr == f"Failed: roc_auc is {AUC:.6g}, which misses roc_auc>=0.999 by {0.999 - AUC:.3g}.\n"


@pytest.mark.parametrize(("relation", "passes"), [(">=", True), ("<=", True), (">", False), ("<", False)])
def test_a_value_at_its_limit(relation, passes):
    counts = pd.DataFrame({"diagnosis": ["malignant"] * 2 + ["benign"] * 2, "forest": [1, 0, 0, 1], "n": [7, 3, 6, 4]})
    assert gate("evaluate", "--frequency", "n", "--require", f"youden{relation}0.3", data=counts)["passed"] == passes


@pytest.mark.parametrize("route", [(), ("--memory-limit", "1KB"), ("--max-bins", 16)])
@pytest.mark.parametrize("rule", ["roc_auc>=0.4", "roc_auc<=0.6", "specificity>=0"])
def test_an_undefined_value_fails(rule, route):
    (check,) = gate("evaluate", "--require", rule, *route, data=DATA[ILL])["checks"]
    assert check["value"] is None and "undefined" in check["reason"]


def test_bins_never_pass_what_the_exact_value_fails():
    binned = json.loads(run("evaluate", "--max-bins", 16, "--json").stdout)["roc_auc"]
    relation = ">" if binned > AUC else "<"
    assert not gate("evaluate", "--max-bins", 16, "--require", f"roc_auc{relation}{(binned + AUC) / 2}")["passed"]
    assert gate("evaluate", "--max-bins", 16, "--require", "gini>0.5")["passed"]
    assert "no bounds" in gate("evaluate", "--max-bins", 16, "--require", "brier<0.5")["checks"][0]["reason"]


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("roc_auc", "quotes"),
        ("roc_auc=>0.9", "one of >="),
        ("0.5<roc_auc<0.9", "one of >="),
        ("roc_acu>=0.9", "Did you mean 'roc_auc'"),
        ("roc_auc>=0,9", "decimal point"),
        ("roc_auc>=nan", "a number"),
        ("fpr<=5", "% sign"),
    ],
)
def test_a_bad_rule_is_refused_before_the_file_is_read(rule, words):
    result = run("evaluate", "--require", rule, file="absent.csv")
    assert result.exit_code == 2 and words in result.stderr


@pytest.mark.parametrize("margin", [0, 0.002, 0.02])
def test_non_inferiority_is_delongs_one_sided_test(margin):
    def placements(column):
        scores = DATA[column].to_numpy()
        return (np.sign(scores[ILL, None] - scores[~ILL]) + 1) / 2

    gains = placements("forest") - placements("logistic")
    error = np.hypot(stats.sem(gains.mean(axis=0)), stats.sem(gains.mean(axis=1)))
    p_value = stats.norm.sf((gains.mean() + margin) / error)
    found = gate("compare", "--score", "forest", "--fail-if-worse", margin, "--method", "delong", score="logistic")
    (check,) = found["checks"]
    assert (found["baseline"], check["model"], found["passed"]) == ("logistic", "forest", p_value < 0.05)
    assert check["p_value"] == approx(p_value)
    assert check["worse_by_at_most"] == approx(stats.norm.ppf(0.95) * error - gains.mean())


@pytest.mark.parametrize("metric", ["roc_auc", "brier", "accuracy"])
def test_the_metrics_own_direction(metric):
    data = DATA.assign(poor=np.random.default_rng(0).random(len(DATA)))
    arguments = "compare", "--score", "poor", "--metric", metric, "--fail-if-worse", 0.01
    (check,) = gate(*arguments, data=data)["checks"]
    assert 0.01 < check["worse_by"] < check["worse_by_at_most"] and "past the margin" in check["reason"]
    assert gate(*arguments, "--baseline", "poor", data=data)["passed"]


@pytest.mark.parametrize("metric", ["roc_auc", "f1", "accuracy"])
@pytest.mark.parametrize("margin", [0, 0.001])
def test_identical_models_pass(metric, margin):
    data = DATA.assign(copy=DATA["forest"])
    assert gate("compare", "--score", "copy", "--metric", metric, "--fail-if-worse", margin, data=data)["passed"]


@pytest.mark.parametrize(
    "options",
    [
        ("--direction", "higher", "--direction", "lower"),
        ("--metric", "recall", "--threshold", 0.5, "--threshold", 0.99),
        ("--metric", "precision", "--threshold", 2),
        ("--metric", "precision", "--threshold", 2, "--by", "fold"),
    ],
)
def test_equal_scores_fail_if_read_otherwise_or_undefined(options):
    data = DATA.assign(copy=DATA["forest"])
    assert not gate("compare", "--score", "copy", "--fail-if-worse", 0.01, *options, data=data)["passed"]


def test_every_slice_must_pass():
    sites = np.where(DATA["fold"] > 2, "north", "south")
    arguments = "compare", "--score", "logistic", "--by", "site", "--fail-if-worse", 0.1
    assert gate(*arguments, data=DATA.assign(site=sites))["passed"]
    sites[[*np.flatnonzero(ILL)[:2], *np.flatnonzero(~ILL)[:2]]] = "tiny"
    checks = gate(*arguments, data=DATA.assign(site=sites))["checks"]
    assert [(each["slice"], each["p_value"]) for each in checks if not each["passed"]] == [({"group": "tiny"}, None)]


@pytest.mark.parametrize("margin", [-0.01, 5, "nan"])
def test_a_bad_margin_is_refused_before_the_file_is_read(margin):
    result = run("compare", "--score", "logistic", "--fail-if-worse", margin, file="absent.csv")
    assert result.exit_code == 2 and "--fail-if-worse is" in result.stderr


def in_population(prevalence, called):
    """By Bayes' rule."""
    found, flagged = called[ILL].mean(), called[~ILL].mean()
    tp, fp = prevalence * found, (1 - prevalence) * flagged
    fn, tn = prevalence - tp, 1 - prevalence - fp
    return {"ppv": tp / (tp + fp), "npv": tn / (tn + fn), "net_benefit": tp - fp, "dcf": (fn + fp) / prevalence}


@pytest.mark.parametrize("route", [(), ("--memory-limit", "1KB")])
def test_requirements_are_judged_at_the_prevalence(route):
    rules = "ppv>=0.9", "precision>=0.9", "npv>=0.999", "net_benefit>0", "dcf<1", "ppv:prevalence=0.5>=0.9"
    arguments = [word for rule in (*rules, "sensitivity>0.9") for word in ("--require", rule)]
    checks = gate("evaluate", "--prevalence", 0.001, *arguments, *route)["checks"]
    called = DATA["forest"] >= 0.5
    rare = in_population(0.001, called)
    expected = [rare[name] for name in ("ppv", "ppv", "npv", "net_benefit", "dcf")]
    expected += [in_population(0.5, called)["ppv"], called[ILL].mean()]
    assert [check["value"] for check in checks] == approx(expected)
    assert [check["passed"] for check in checks] == [False, False, True, False, False, True, True]


def test_a_limit_is_at_the_prevalence_too_and_needs_no_threshold():
    radius = DATA["mean_radius"]
    calls = [radius >= threshold for threshold in np.unique(radius)[1:]]
    best = max(called[ILL].mean() for called in calls if in_population(0.01, called)["ppv"] >= 0.9)
    found = gate("evaluate", "--prevalence", 0.01, "--require", "recall@ppv=0.9>=0.7", score="mean_radius")
    assert (found["passed"], found["checks"][0]["value"]) == (False, approx(best))


@pytest.mark.parametrize("metric", ["accuracy", "f1", "average_precision", "brier", "ppv@f1=0.5"])
def test_a_gate_on_what_cannot_be_carried_to_the_prevalence_is_refused(metric):
    required = run("evaluate", "--prevalence", 0.001, "--require", f"{metric}>=0.01")
    assert required.exit_code == 2 and "depends on the prevalence" in required.stderr
    compared = run("compare", "--score", "logistic", "--prevalence", 0.001, "--metric", metric, "--fail-if-worse", 0.1)
    assert compared.exit_code == 2 and "--prevalence" in compared.stderr


def test_what_is_taken_to_be_free_of_the_prevalence_is_so():
    rare = fm.measure(ILL, DATA["forest"], FREE_OF_PREVALENCE, sample_weight=np.where(ILL, 0.01, 1))
    assert rare == approx(fm.measure(ILL, DATA["forest"], FREE_OF_PREVALENCE))


def test_non_inferiority_is_judged_at_the_prevalence():
    arguments = "--score", "logistic", "--metric", "ppv", "--prevalence", 0.01, "--fail-if-worse", 0.1
    (check,) = gate("compare", *arguments)["checks"]
    expected = [in_population(0.01, DATA[model] >= 0.5)["ppv"] for model in ("logistic", "forest")]
    assert [check["value"], check["baseline_value"]] == approx(expected)
