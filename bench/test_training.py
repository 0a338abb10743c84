"""Groups, batches and matrices."""

import numpy as np
import polars as pl
import polars_ds
import pytest
import torch
from scipy.stats import mannwhitneyu
from sklearn import metrics as sklearn
from torcheval.metrics import BinaryAUROC as TorchevalAUROC
from torcheval.metrics.functional import multilabel_auprc
from torchmetrics.classification import BinaryAUROC
from torchmetrics.functional.classification import multiclass_auroc, multilabel_average_precision

import fastmetrics as fm
from bench import by_hand
from bench.data import MILLION, draw, multiclass, multilabel, rows, scaled
from fastmetrics.integrations import sklearn as drop_in


def grouped(size, groups):
    labels, scores = rows(scaled(size))
    keys = np.random.default_rng(1).integers(scaled(groups), size=len(labels))
    return labels, scores, keys, pl.DataFrame({"y": labels == 1, "s": scores, "g": keys})


def polars_ds_aucs(frame):
    frame = frame.cast({"y": pl.UInt32})
    return frame.lazy().group_by("g").agg(auc=polars_ds.query_roc_auc("y", "s"), rows=pl.len())


def test_by_group_table(race):
    labels, scores, keys, frame = grouped(MILLION, 10_000)
    query = polars_ds_aucs(frame).sort("g")
    race.rivals(
        "`by_group` AUC, 1M rows, 10,000 groups",
        lambda: fm.by_group(labels, scores, keys, "roc_auc"),
        {"Polars": lambda: by_hand.group_aucs(frame).sort("g").collect()},
        {"polars-ds": query.collect},
        agree=lambda ours, theirs: np.allclose(ours["roc_auc"], theirs["auc"], atol=1e-6),
        turns=9,
        calls=2,
    )


def test_group_auc_integer_keys(race):
    labels, scores, keys, frame = grouped(MILLION, 10_000)
    query = polars_ds_aucs(frame)
    race.rivals(
        "`group_auc`, 1M rows, 10,000 groups",
        lambda: fm.group_auc(labels, scores, keys),
        {"Polars": lambda: by_hand.mean_by_rows(by_hand.group_aucs(frame))},
        {"polars-ds": lambda: by_hand.mean_by_rows(query)},
        turns=9,
        calls=2,
    )


def test_group_auc_text_keys(race):
    """No library runs here: at their cost per group, a million groups take minutes."""
    *_, frame = grouped(10 * MILLION, MILLION)
    frame = frame.with_columns(g=pl.format("user{}", "g"))
    race.rivals(
        "`group_auc`, 10M rows, 1M text keys",
        lambda: fm.group_auc("y", "s", "g", data=frame),
        {"Polars": lambda: by_hand.mean_by_rows(by_hand.group_aucs(frame))},
        {},
        turns=3,
        calls=1,
    )


def test_accumulator_batches(race):
    labels, scores = draw(scaled(1000) * 1024)
    batches = list(zip(torch.tensor(labels).long().split(1024), torch.tensor(scores).split(1024)))

    def ours():
        accumulator = fm.Accumulator()
        for target, preds in batches:
            accumulator.update(target, preds)
        return accumulator.compute().roc_auc

    def in_lists():
        kept = [(target.numpy().copy(), preds.numpy().copy()) for target, preds in batches]
        return by_hand.roc_auc(*map(np.concatenate, zip(*kept)))

    def theirs(metric):
        for target, preds in batches:
            metric.update(preds, target)
        return metric.compute().item()

    race.rivals(
        "`Accumulator`, 1,000 tensor batches of 1,024",
        ours,
        {"NumPy": in_lists},
        {"torchmetrics": lambda: theirs(BinaryAUROC()), "torcheval": lambda: theirs(TorchevalAUROC())},
        quick=["torchmetrics", "torcheval"],
        turns=9,
        calls=2,
    )


MACRO_AP = {
    "macro_ap_labels": ("Macro average precision", lambda *given: fm.measure(*given, "auprc", average="macro")),
    "macro_ap_drop_in": ("Drop-in `average_precision_score`", drop_in.average_precision_score),
}


@pytest.mark.parametrize("row", MACRO_AP)
def test_many_labels(race, row):
    title, ours = MACRO_AP[row]
    width = scaled(527)
    labels, scores = multilabel(20_000, width)
    target = torch.from_numpy(labels).long()
    preds = torch.from_numpy(scores)
    race.rivals(
        f"{title}, 20,000 rows, 527 labels, 0.5% positives",
        lambda: ours(labels, scores),
        {"NumPy": lambda: by_hand.macro_average_precision(labels, scores)},
        {
            "scikit-learn": lambda: sklearn.average_precision_score(labels, scores),
            "torchmetrics": lambda: multilabel_average_precision(preds, target, width).item(),
            "torcheval": lambda: multilabel_auprc(preds, target, width).item(),
        },
        job="macro_ap",
        turns=5,
        calls=1,
    )


def test_macro_auc_classes(race):
    width = max(scaled(1000), 3)  # scikit-learn takes two classes for a binary problem
    classes, scores = multiclass(50_000, width)
    target = torch.from_numpy(classes)
    preds = torch.from_numpy(scores)
    race.rivals(
        "Macro AUC, 50,000 rows, 1,000 classes",
        lambda: fm.measure(classes, scores, "roc_auc", average="macro"),
        {"NumPy": lambda: by_hand.macro_auc_of_classes(classes, scores)},
        {
            "scikit-learn": lambda: sklearn.roc_auc_score(classes, scores, multi_class="ovr"),
            "torchmetrics": lambda: multiclass_auroc(preds, target, width).item(),
        },
        turns=3,
        calls=1,
    )


def test_by_column_markers(race):
    labels, _ = draw(500)
    matrix = np.random.default_rng(1).normal(size=(500, scaled(20_000)))
    pairs = labels.sum() * (500 - labels.sum())
    race.rivals(
        "`by_column` AUC, 500 rows, 20,000 float64 markers",
        lambda: fm.by_column(labels, matrix, "roc_auc")["roc_auc"],
        {"NumPy": lambda: by_hand.column_aucs(labels, matrix)},
        {"SciPy": lambda: mannwhitneyu(matrix[labels == 1], matrix[labels == 0]).statistic / pairs},
        agree=np.allclose,
        turns=5,
        calls=1,
    )
