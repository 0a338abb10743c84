import json
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import special, stats
from typer.testing import CliRunner

import fastmetrics as fm
from fastmetrics.cli.app import app
from tests.oracles.delong import logit_interval

Y = [1, 1, 1, 1, 0, 0, 0, 0] * 10
GRADES = ["high", "high", "mid", "low", "mid", "low", "low", "low"] * 10
ORDER = ["low", "mid", "high"]
GRADED = pd.Categorical(GRADES, ORDER, ordered=True)
pytestmark = pytest.mark.filterwarnings("ignore::fastmetrics.SmallSampleWarning")


def summary(*arguments, **options):
    return fm.summary(*arguments, n_resamples=100, **options)


@pytest.mark.parametrize(("direction", "sign"), [("higher", 1), ("lower", -1)])
def test_a_summary_agrees_with_peers_on_each_markers_own_rows(direction, sign):
    metrics = pytest.importorskip("sklearn.metrics")
    proportion = pytest.importorskip("statsmodels.stats.proportion")
    rng = np.random.default_rng(1)
    y = rng.integers(0, 2, 150)
    scores = rng.normal(y)
    gappy = np.where(np.arange(150) < 9, np.nan, scores)
    markers = {"whole": sign * scores, "gappy": sign * gappy}
    table = summary(y, markers, direction=direction)
    textbook = summary(y, markers, direction=direction, method="wilson")
    for row, by_wilson, omitted in zip(table.to_pylist(), textbook.to_pylist(), (0, 9), strict=True):
        labels, kept = y[omitted:], scores[omitted:]
        fpr, tpr, thresholds = metrics.roc_curve(labels, kept)
        best = np.argmax(tpr - fpr)
        assert (row["n_omitted"], row["n_pos"], row["threshold"]) == (omitted, labels.sum(), sign * thresholds[best])
        assert [row["roc_auc"], row["roc_auc_low"], row["roc_auc_high"]] == pytest.approx(logit_interval(labels, kept))
        assert row["youden"] == pytest.approx(tpr[best] - fpr[best])
        tn, fp, fn, tp = metrics.confusion_matrix(labels, kept >= thresholds[best]).ravel()
        shares = {"sensitivity": (tp, fn), "specificity": (tn, fp), "ppv": (tp, fp), "npv": (tn, fn)}
        for name, (right, wrong) in shares.items():
            ends = proportion.proportion_confint(right, right + wrong, method="wilson")
            assert (by_wilson[f"{name}_low"], by_wilson[f"{name}_high"]) == pytest.approx(ends)
            assert row[name] == pytest.approx(right / (right + wrong))


@pytest.mark.parametrize(
    "options", [{"method": "logit"}, {"sample_weight": np.linspace(1, 2, 80)}, {"cluster": np.arange(80) // 2}]
)
def test_without_the_rank_test_the_interval_at_the_level_of_p_just_reaches_chance(options):
    scores = np.random.default_rng(2).normal(np.array(Y) / 2)
    p_value = summary(Y, scores, **options)["p_value"][0].as_py()
    low = summary(Y, scores, confidence_level=1 - p_value, **options)["roc_auc_low"][0].as_py()
    assert low == pytest.approx(0.5)


def test_a_papers_table_in_each_format(tmp_path):
    docx = pytest.importorskip("docx")
    shown = fm.show(summary(Y, {"stain": GRADED}, "mid", prevalence=0.02), lang="zh")
    shown.save(tmp_path / "t.docx")
    shown.save(tmp_path / "t.csv")
    (table,) = docx.Document(tmp_path / "t.docx").tables
    header, row = ([cell.text.split("\n")[0] for cell in line.cells] for line in table.rows)
    cells = dict(zip(header, row))
    assert (cells["截断值"], cells["灵敏度/%"], cells["阳性似然比"], cells["阳性预测值/%"]) == (
        "≥mid",
        "75.0",
        "3.00",
        "5.8",
    )
    assert (tmp_path / "t.csv").read_text(encoding="utf-8-sig").startswith("score,n_pos,n_neg")


def test_rounding_never_turns_some_into_none_or_all():
    text = repr(fm.show(fm.Confusion(tp=9996, fp=10, tn=90, fn=4).intervals()))
    assert " 99.96 " in text
    assert " 0.04 " in text


def test_joined_summaries_do_not_borrow_the_first_ones_notes():
    joined = pa.concat_tables([summary(Y, {"a": GRADED}), summary(Y, {"b": GRADED}, "mid")])
    assert "roc_auc_low" in fm.show(joined).to_markdown()


def test_a_grade_is_a_threshold_and_is_printed():
    assert tuple(fm.confusion_matrix(Y, GRADED, threshold="mid")) == (30, 10, 30, 10)
    assert fm.measure(Y, GRADED, "recall", threshold="high") == 0.5
    assert fm.interval(Y, GRADED, "recall", threshold="high").estimate == 0.5
    assert "score >= mid" in repr(fm.evaluate(Y, GRADED, threshold="mid"))
    curve = pickle.loads(pickle.dumps(fm.curve(Y, GRADED)))
    assert curve.at("high").tp == 20
    assert "mid" in repr(curve)
    assert "high" in repr(curve.best())
    with pytest.raises(fm.InputError, match="'low', 'mid'"):
        fm.recall(Y, GRADED, threshold="severe")
    with pytest.raises(fm.InputError, match="pass a number"):
        fm.recall(Y, Y, threshold="high")


def test_a_number_is_not_taken_for_the_grade_that_it_spells():
    with pytest.raises(fm.InputError, match="pass '2'"):
        fm.recall(Y, GRADED.rename_categories(["1", "2", "3"]), threshold=2)


def test_bins_of_pandas_are_grades():
    assert fm.roc_auc([1, 0, 1, 0], pd.cut([25, 1, 11, 12], [0, 10, 20, 30])) == 0.875


def test_bins_beside_a_gap_name_their_groups_as_pandas_does():
    bins = pd.cut([25, 1, np.nan], [0, 10, 20, 30])
    table = fm.by_group([1, 0, 1], [0.9, 0.1, 0.5], bins, "accuracy", nan_policy="omit")
    assert table["group"].to_pylist() == ["(0.0, 10.0]", "(20.0, 30.0]"]


def test_limits_rank_beyond_the_measured_values():
    with pytest.warns(UserWarning, match="2 values lie below the limit of 0.5"):
        assert fm.roc_auc([0, 1, 0, 1], ["<0.5", "\uff1c0.5", "0.5", ">9"]) == 0.625
    with pytest.raises(fm.InputError, match=r"row 2 \(0.3\)"):
        fm.roc_auc([0, 1, 0], ["<0.5", "2", "0.3"])


def test_results_in_the_labels_words_are_a_qualitative_test():
    row = summary(np.where(Y, "ill", "well"), np.where(GRADED > "low", "ill", "well"), pos_label="ill").to_pylist()[0]
    assert (row["threshold"], row["sensitivity"], row["specificity"]) == ("ill", 0.75, 0.75)


def test_an_accumulator_refuses_grades():
    with pytest.raises(fm.InputError, match="batch to batch"):
        fm.Accumulator().update(Y, GRADED)


def test_the_command_summary(tmp_path):
    path = tmp_path / "study.csv"
    pd.DataFrame({"y": Y, "stain": GRADES, "crp": [None, 8, 7, 2, 6, 3, 1, 0] * 10}).to_csv(path, index=False)
    flags = "--label y --score stain --score crp --levels low,mid,high --threshold mid --threshold 7 --json"
    result = CliRunner().invoke(app, ["summary", str(path), *flags.split()])
    found = [(row["threshold"], row["n_omitted"], row["specificity"]) for row in json.loads(result.stdout)]
    assert found == [("mid", 0, 0.75), (7, 10, 1)]
    assert "70 for 'crp'" in result.stderr


def test_the_command_counts():
    def counts(tp, *more):
        return CliRunner().invoke(app, ["counts", "--tp", tp, "--fp", "10", "--fn", "5", "--tn", "90", *more])

    found = {row["metric"]: row["estimate"] for row in json.loads(counts("45", "--prevalence", ".02", "--json").stdout)}
    assert found["ppv"] == pytest.approx(0.018 / (0.018 + 0.098))
    assert "45 (true positive)" in counts("45").stdout
    assert [counts(bad).exit_code for bad in ("-1", "4.5")] == [2, 2]


def test_the_note_says_which_marker_had_which_method():
    note = fm.show(summary(Y, {"chosen": GRADED, "fixed": GRADED}, {"fixed": "mid"})).to_markdown()
    assert "choice of cut-off for Youden's index (of chosen);" in note
    assert "Miettinen and Nurminen's score method for Youden's index (of fixed);" in note
    assert "Koopman's score method for LR+ (of fixed), LR- (of fixed)" in note
    assert "Koopman's score method (shifted for the optimism) for LR+ (of chosen), LR- (of chosen)" in note


@pytest.mark.parametrize("options", [{}, {"prevalence": 0.1}, {"sample_weight": np.linspace(1, 2, 80)}])
def test_an_undefined_value_is_no_number(options):
    scores = {"all": [9, 8, 7, 2, 6, 3, 1, 1] * 10, "some": [9, 8, 7, 2, 6, 3, 0, 0] * 10}
    with pytest.warns(fm.UndefinedMetricWarning, match="For 'all': .*npv") as caught:
        everyone, some = summary(Y, scores, 1, **options).to_pylist()
    assert [each.category for each in caught].count(fm.UndefinedMetricWarning) == 1
    assert np.isnan([everyone["npv"], everyone["npv_low"], everyone["npv_high"]]).all()
    assert some["npv"] == 1
    with pytest.raises(fm.InputError, match=r"npv\S* is undefined"):
        summary(Y, scores, 1, on_undefined="raise", **options)


def test_the_classic_method_is_delongs_interval_and_its_z_test():
    scores = np.random.default_rng(0).normal(size=80) + Y
    (row,) = summary(Y, scores, 0.5, method="classic").to_pylist()
    cases, controls = scores[np.equal(Y, 1)], scores[np.equal(Y, 0)]
    wins = cases[:, None] > controls
    error = np.sqrt(wins.mean(axis=0).var(ddof=1) / 40 + wins.mean(axis=1).var(ddof=1) / 40)
    assert (row["roc_auc_low"], row["roc_auc_high"]) == pytest.approx(stats.norm.interval(0.95, wins.mean(), error))
    assert row["p_value"] == pytest.approx(2 * stats.norm.sf((wins.mean() - 0.5) / error))
    with pytest.raises(fm.InputError, match="gives none of these intervals"):
        summary(Y, scores, method="mcnemar")


def test_logits_give_the_table_of_their_probabilities():
    logits = np.random.default_rng(0).normal(size=80) + 2 * np.array(Y) - 1
    for threshold in (None, 0.3):
        (found,) = summary(Y, logits, threshold, from_logits=True).to_pylist()
        assert found == pytest.approx(summary(Y, special.expit(logits), threshold).to_pylist()[0])


def test_counts_takes_a_method():
    cells = "--tp", "45", "--fp", "10", "--fn", "5", "--tn", "90", "--json"

    def lr_pos(*method):
        result = CliRunner().invoke(app, ["counts", *cells, *method])
        return next(row for row in json.loads(result.stdout) if row["metric"] == "lr_pos")

    error = np.sqrt(1 / 45 - 1 / 50 + 1 / 10 - 1 / 100)
    classic = lr_pos("--method", "classic")
    assert [classic["low"], classic["high"]] == pytest.approx(np.exp(stats.norm.interval(0.95, np.log(9), error)))
    assert lr_pos()["method"] == "score"


def test_the_images_of_masks_are_the_clusters():
    rng = np.random.default_rng(0)
    masks = rng.random((8, 6, 6)) < 0.4
    scores = rng.normal(size=masks.shape) + masks * rng.uniform(0, 3, (8, 1, 1))
    by_image = summary(masks.ravel(), {"net": scores.ravel()}, 0.5, cluster=np.repeat(np.arange(8), 36))
    assert summary(masks, {"net": scores}, 0.5).to_pylist() == by_image.to_pylist()
