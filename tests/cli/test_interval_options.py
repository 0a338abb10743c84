"""--by, --cluster, --frequency, --method and --prevalence, on every command that has them."""

import html
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn import metrics as sk

import fastmetrics as fm
from tests.cli.test_evaluate_command import DATA, ILL, run

pytestmark = pytest.mark.filterwarnings("ignore::fastmetrics.SmallSampleWarning")
COUNTS = "diagnosis,forest,people\nmalignant,1,45\nmalignant,0,5\nbenign,1,10\nbenign,0,90\n"
PERFECT = "diagnosis,forest,other\n" + "".join(f"malignant,0.9{i},0.8{i}\nbenign,0.1{i},0.2{i}\n" for i in range(8))
TWO = ("--score", "mean_radius")


def as_json(command, *arguments, text=None):
    source = {} if text is None else {"file": "-", "input": text}
    result = run(command, *arguments, "--json", **source)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def ends(found):
    return found["low"], found["high"]


@pytest.fixture
def report(tmp_path):
    def words(*arguments, text=None):
        source = {} if text is None else {"file": "-", "input": text}
        result = run("report", *arguments, "-o", tmp_path / "r.html", **source)
        assert result.exit_code == 0, result.stderr
        page = (tmp_path / "r.html").read_text(encoding="utf-8")
        return html.unescape(re.sub(r"(?s)<(svg|script|style).*?</\1>|<[^>]*>", " ", page))

    return words


def test_a_table_of_counts():
    found = as_json("evaluate", "--frequency", "people", "--ci", "--prevalence", 0.02, text=COUNTS)
    assert ends(found["intervals"]["sensitivity"]) == approx(stats.binomtest(45, 50).proportion_ci(method="wilson"))
    assert found["ppv:prevalence=0.02"] == approx(0.9 * 0.02 / (0.9 * 0.02 + 0.1 * 0.98))
    assert "npv:prevalence=0.02" in found["intervals"]
    assert as_json("evaluate", "--frequency", "people", "--max-bins", 100, text=COUNTS)["tp"] == 45


def test_the_table_command_takes_counts_and_a_prevalence():
    result = run("table", "--frequency", "people", "--prevalence", 0.5, file="-", input=COUNTS)
    row = pd.read_csv(io.StringIO(result.stdout)).set_index("threshold").loc[1]
    assert (row["tp"], row["fp"], row["ppv:prevalence=0.5"]) == approx((45, 10, 0.9))


def test_frequencies_compare_as_repeated_rows():
    counted = as_json("compare", *TWO, "--frequency", "fold")
    repeated = as_json("compare", *TWO, text=DATA.loc[DATA.index.repeat(DATA["fold"])].to_csv(index=False))
    assert counted["pairs"][0] == approx(repeated["pairs"][0])


def test_notes_name_flags():
    counts = run("evaluate", "--weight", "people", "--ci", file="-", input=COUNTS).stderr
    assert counts.count("--frequency") == 1 and "frequency=" not in counts
    refusal = run("compare", *TWO, "--method", "wilson").stderr
    assert "--method wilson cannot" in refusal


def test_a_method_serves_the_metrics_that_it_can():
    found = as_json("evaluate", "--ci", "--method", "exact", "--frequency", "people", text=COUNTS)["intervals"]
    assert ends(found["sensitivity"]) == approx(stats.binomtest(45, 50).proportion_ci(method="exact"))
    assert found["roc_auc"]["method"] == "logit"


def test_the_default_is_robust_and_classic_is_the_textbook():
    assert as_json("evaluate", "--ci")["intervals"]["roc_auc"]["method"] == "logit"
    assert as_json("evaluate", "--ci", "--method", "classic")["intervals"]["roc_auc"]["method"] == "delong"
    assert as_json("compare", *TWO)["method"] == "delong_t"
    assert as_json("compare", *TWO, "--method", "classic")["method"] == "delong"


def test_clusters_reach_the_library():
    expected = fm.interval(ILL, DATA["forest"], cluster=DATA["fold"], method="robust")
    found = as_json("evaluate", "--ci", "--cluster", "fold")["intervals"]["roc_auc"]
    assert ends(found) == approx((expected.low, expected.high))
    pair = fm.compare(ILL, DATA[["forest", "mean_radius"]], cluster=DATA["fold"], method="robust").pairs.to_pylist()
    assert as_json("compare", *TWO, "--cluster", "fold")["pairs"][0] == approx(pair[0])


def test_a_missing_cluster_is_refused_or_counted():
    text = DATA.assign(ward=DATA["fold"].where(DATA.index >= 3)).to_csv(index=False)
    assert "--drop-missing" in run("compare", *TWO, "--cluster", "ward", file="-", input=text).stderr
    assert as_json("compare", *TWO, "--cluster", "ward", "--drop-missing", text=text)["n_omitted"] == 3


def test_subgroups_have_intervals():
    found = as_json("evaluate", "--ci", "--by", "fold")
    for row in found["groups"]:
        called = DATA["forest"][ILL & (DATA["fold"] == row["group"])] >= 0.5
        wilson = stats.binomtest(called.sum(), len(called)).proportion_ci(method="wilson")
        assert (row["sensitivity_low"], row["sensitivity_high"]) == approx(wilson)
    assert found["group_methods"]["sensitivity"] == "wilson"


def test_where_the_challenger_is_worse():
    site = np.where(DATA.index % 2, "north", "south").astype(object)
    site[:2] = "tiny", None
    data = DATA.assign(site=site, year=2020, new=DATA["forest"].where(site != "north", 1 - DATA["forest"]))
    text = data.to_csv(index=False)
    options = "--score", "new", "--baseline", "forest", "--by", "site", "--by", "year"
    found = as_json("compare", *options, text=text)
    north, south, tiny = found["pairs"]
    auc = sk.roc_auc_score(ILL[site == "north"], DATA["forest"][site == "north"])
    assert (north["site"], north["year"], north["first"]) == ("north", 2020, "new")
    assert north["difference"] == approx(1 - 2 * auc)
    assert (south["p_value"], tiny["p_value"], found["n_without_group"]) == (1, None, 1)
    verdict = run("compare", *options, file="-", input=text).stdout.split("Where one score is worse")[1]
    assert re.search(r"north +2020 +new +forest", verdict) and "south" not in verdict


def test_the_floor_and_the_discordant_rows_show():
    options = *TWO, "--metric", "average_precision", "--method", "bootstrap"
    assert "<0.001" in run("compare", *options).stdout
    assert as_json("compare", *options)["pairs"][0]["p_is_upper_bound"]
    options = "--score", "logistic", "--metric", "sensitivity"
    only_forest = (ILL & (DATA["forest"] >= 0.5) & (DATA["logistic"] < 0.5)).sum()
    assert as_json("compare", *options)["pairs"][0]["only_first"] == only_forest
    assert "only first" in run("compare", *options).stdout


def test_compare_at_a_prevalence():
    found = as_json("compare", "--score", "logistic", "--metric", "ppv", "--prevalence", 0.5)
    called = DATA["forest"] >= 0.5
    expected = called[ILL].mean() / (called[ILL].mean() + called[~ILL].mean())
    assert {row["model"]: row["estimate"] for row in found["models"]}["forest"] == approx(expected)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["evaluate", "--method", "robust"], "add --ci"),
        (["evaluate", "--cluster", "fold"], "add --ci"),
        (["evaluate", "--ci", "--method", "best"], "--method"),
        (["evaluate", "--ci", "--method", "mcnemar"], "none of these intervals"),
        (["evaluate", "--ci", "--method", "wilson", "--cluster", "fold"], "none of these intervals"),
        (["evaluate", "--prevalence", 2], "between 0 and 1"),
        (["compare", *TWO, "--prevalence", 0.1], "no effect"),
        (["compare", *TWO, "--method", "mcnemar"], "--method mcnemar cannot"),
        (["compare", *TWO, "--baseline", "old"], "--baseline"),
    ],
)
def test_refusals(arguments, cause):
    result = run(*arguments)
    assert result.exit_code == 2 and cause in result.stderr


def test_a_report_of_counts(report):
    page = report("--frequency", "people", "--prevalence", 0.02, text=COUNTS)
    for part in (
        "150 people",
        "0.786 to 0.957",
        "0.155",
        "on the logit scale",
        "Koopman",
        "influence",
        "column people",
    ):
        assert part in page
    assert "Youden's index: Miettinen and Nurminen" in page


def test_a_report_names_the_methods_used(report):
    page = report(*TWO, "--method", "delong")
    assert "DeLong's method" in page and "by DeLong's paired test." in page and "logit" not in page
    page = report(*TWO, "--cluster", "fold", "--lang", "zh")
    assert "有效样本量的 Wilson" in page and "t 分布的配对 DeLong" in page and "fold 相同" in page
    assert "_" not in page.split("平均精确率不作插值")[1]


def test_a_report_of_what_cannot_be_tested(report):
    page = report("--score", "other", text=PERFECT)
    assert "not testable" in page and "not available" in page and "Newcombe" in page
    assert not re.search(r"\bnan\b", page)
