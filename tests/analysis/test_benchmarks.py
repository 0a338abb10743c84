"""`benchmark` against SciPy, scikit-learn and pandas."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import brier_score_loss, roc_auc_score
from statsmodels.stats.multitest import multipletests

import fastmetrics as fm

KEYS = {"model": "model", "dataset": "dataset"}


def figures(n_datasets, decimals=9, n_runs=1):
    rng = np.random.default_rng(n_datasets)
    rows = itertools.product(range(n_datasets), enumerate("abcd"), range(n_runs))
    return pd.DataFrame(
        {
            "dataset": f"d{dataset}",
            "model": model,
            "seed": run,
            "auc": round(rng.normal(0.8 + 0.01 * skill, 0.02), decimals),
        }
        for dataset, (skill, model), run in rows
    )


@pytest.mark.parametrize("better", ["higher", "lower"])
@pytest.mark.parametrize(("n_datasets", "decimals"), [(7, 9), (8, 2), (20, 9), (20, 2), (60, 9)])
@pytest.mark.long(keep=3)
def test_ranks_and_tests_match_scipy(n_datasets, decimals, better):
    data = figures(n_datasets, decimals)
    result = fm.benchmark(data, **KEYS, value="auc", better=better)
    wide = data.pivot(index="dataset", columns="model", values="auc")
    merits = wide if better == "higher" else -wide
    mean_ranks = merits.rank(axis=1, ascending=False).mean()
    assert result.models["mean_rank"].to_pylist() == approx(sorted(mean_ranks))
    for row in result.models.to_pylist():
        wins = (merits[row["model"]] == merits.max(axis=1)).sum()
        assert (row["mean"], row["mean_rank"], row["wins"]) == approx(
            (wide[row["model"]].mean(), mean_ranks[row["model"]], wins)
        )
    assert (result.omnibus.statistic, result.omnibus.p_value) == approx(
        tuple(stats.friedmanchisquare(*wide.T.to_numpy()))
    )

    pairs = result.pairs.to_pylist()
    assert len(pairs) == 6
    for row in pairs:
        gains = (merits[row["first"]] - merits[row["second"]]).round(decimals)
        assert (row["wins"], row["ties"], row["losses"]) == ((gains > 0).sum(), (gains == 0).sum(), (gains < 0).sum())
        assert row["mean_difference"] == approx((wide[row["first"]] - wide[row["second"]]).mean())
        method = stats.PermutationMethod() if len(gains) <= 13 else "auto"  # as SciPy chooses from 1.15 on
        assert row["p_value"] == approx(stats.wilcoxon(gains, method=method).pvalue)
    assert [row["p_adjusted"] for row in pairs] == approx(
        multipletests([row["p_value"] for row in pairs], method="holm")[1]
    )


@pytest.mark.parametrize(("metric", "peer"), [("roc_auc", roc_auc_score), ("brier", brier_score_loss)])
def test_predictions_are_measured_by_run_and_averaged_by_data_set(metric, peer):
    data = figures(6, n_runs=3).loc[lambda frame: frame.index.repeat(30)].reset_index()
    rng = np.random.default_rng(0)
    data["y"] = np.arange(len(data)) % 2
    data["p"] = (rng.random(len(data)) + 0.3 * data["y"]) / 1.3
    result = fm.benchmark(data.sample(frac=1, random_state=0), **KEYS, run="seed", label="y", score="p", metric=metric)
    runs = data.groupby(["dataset", "model", "seed"])[["y", "p"]].apply(lambda rows: peer(rows["y"], rows["p"]))
    expected = runs.groupby(["dataset", "model"]).agg(["mean", "std", "count"])
    assert result.cells.to_pandas().set_index(["dataset", "model"]).loc[expected.index].to_numpy() == approx(
        expected.to_numpy()
    )
    from_figures = fm.benchmark(runs.rename(metric).reset_index(), **KEYS, value=metric)
    assert from_figures.models["model"] == result.models["model"]
    assert (result.n_datasets, result.omnibus.p_value) == (6, approx(from_figures.omnibus.p_value))


def test_a_baseline_is_the_second_of_each_pair():
    pairs = fm.benchmark(figures(8), **KEYS, value="auc", baseline="b").pairs.to_pydict()
    assert (sorted(pairs["first"]), pairs["second"]) == (["a", "c", "d"], ["b"] * 3)


def test_a_missing_cell_is_named():
    data = figures(9).query("not (dataset == 'd3' and model == 'c')")
    with pytest.raises(fm.InputError, match="'c' on 'd3'"):
        fm.benchmark(data, **KEYS, value="auc")
    with pytest.warns(UserWarning, match="'c' on 'd3'.*8 of 9"):
        result = fm.benchmark(data, **KEYS, value="auc", nan_policy="omit")
    assert result.pairs == fm.benchmark(data.query("dataset != 'd3'"), **KEYS, value="auc").pairs
    assert "missing" in repr(result) and result.cells.num_rows == 36


def test_a_run_without_a_value_is_named():
    data = figures(6, n_runs=2)
    data.loc[3, "auc"] = math.nan
    with pytest.raises(fm.InputError, match="'b' on 'd0' in run 1"):
        fm.benchmark(data, **KEYS, run="seed", value="auc")
    with pytest.warns(fm.UndefinedMetricWarning, match="left out"):
        assert fm.benchmark(data, **KEYS, run="seed", value="auc", nan_policy="omit").cells["runs"][1].as_py() == 1


def test_too_few_data_sets_are_said_to_be_so():
    with pytest.warns(fm.SmallSampleWarning, match="no pair's p can reach 0.05"):
        fm.benchmark(figures(5, n_runs=10), **KEYS, value="auc")
    assert "no adjusted p can reach" in repr(fm.benchmark(figures(6), **KEYS, value="auc"))


@pytest.mark.parametrize(
    "written",
    [
        lambda right: right / 100,
        lambda right: (right / 100).astype(np.float32),
        lambda right: (right / 300).astype(np.float32).astype(float),
        lambda right: 1 - (1000 - right) / 1000,
        lambda right: right * 1e-20,
    ],
)
@pytest.mark.parametrize("n_datasets", [10, 30])
def test_differences_that_are_equal_but_for_rounding_tie(written, n_datasets):
    rng = np.random.default_rng(1)
    second = rng.integers(50, 95, n_datasets)
    gains = rng.integers(-2, 4, n_datasets)
    data = {"model": ["a"] * n_datasets + ["b"] * n_datasets, "dataset": [*range(n_datasets)] * 2}
    result = fm.benchmark(data | {"acc": written(np.r_[second + gains, second])}, **KEYS, value="acc")
    method = stats.PermutationMethod() if n_datasets <= 13 else "approx"
    assert result.pairs["p_value"].to_pylist() == approx([stats.wilcoxon(gains, method=method).pvalue])


def test_slopes_equally_far_from_one_tie():
    data = {"model": list("ab") * 6, "dataset": np.arange(12) // 2, "calibration_slope": [0.9, 1.1] * 6}
    assert fm.benchmark(data, **KEYS, value="calibration_slope").pairs["ties"].to_pylist() == [6]


def winner(name, **options):
    data = {"model": ["higher", "lower"] * 6, "dataset": np.arange(12) // 2, name: [0.9, 0.4] * 6}
    return fm.benchmark(data, **KEYS, value=name, **options).models["model"][0].as_py()


NAMES = {
    "lower": "rmse|RMSE|nll|logloss|LogLoss|Brier|brier_score|val_loss|eval/loss|test_mae|valRMSE|WER|perplexity|"
    "error_rate|Top-1 error (%)|mean_squared_error|cross-entropy|negative_log_likelihood|FID|FPR@95TPR|dice_loss|ECE|"
    "false negative rate|HD95|loss_mean",
    "higher": "top1_acc|acc@5|Accuracy|AUC|ROC-AUC|val_auroc|mAP|mIoU|F1Score|macro_f1|R²|r2_score|BLEU-4|ROUGE-L|"
    "ndcg@10|neg_mean_squared_error|test_neg_log_loss|imagenet_top1_acc|log_likelihood|TPR at 1% FPR|PSNR (dB)",
}


@pytest.mark.parametrize(("name", "better"), [(name, way) for way in NAMES for name in NAMES[way].split("|")])
def test_usual_names_have_their_direction(name, better):
    assert winner(name) == winner("figure", metric=name) == better


UNCLEAR = (
    "score|value|glossary|accuracy_loss|auc_error|1-AUC|100 - acc|-rmse|auc_std|error_reduction|drop_in_accuracy|"
    "negative_recall|one_minus_f1|Δacc|top1"
)


@pytest.mark.parametrize("name", UNCLEAR.split("|"))
def test_any_other_name_needs_a_direction(name):
    with pytest.raises(fm.InputError, match="pass better="):
        winner(name)
    assert winner(name, better="lower") == "lower"


def test_equal_means_tie_despite_rounding():
    data = {"model": list("aabb") * 6, "dataset": np.arange(24) // 4, "auc": [0.1, 0.2, 0.15, 0.15] * 6}
    result = fm.benchmark(data, **KEYS, value="auc")
    assert (result.pairs["ties"].to_pylist(), result.pairs["p_value"].to_pylist(), result.omnibus.p_value) == (
        [6],
        [1],
        1,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Pass label and score"),
        ({"value": "auc", "score": "auc"}, "score is for predictions"),
        ({"value": "auc", "baseline": "z"}, "name one of the models"),
        ({"value": "auc", "run": "model"}, "share their model"),
        ({"value": "model", "better": "higher"}, "value"),
        ({"label": "seed", "score": "auc", "better": "lower"}, "better is for value"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(fm.InputError, match=message):
        fm.benchmark(figures(6, n_runs=2), **KEYS, **options)


def test_it_pickles():
    result = fm.benchmark(figures(6, n_runs=2), **KEYS, value="auc")
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
