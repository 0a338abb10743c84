import numpy as np
import polars as pl
import polars_ds
import torch
from scipy.stats import mannwhitneyu
from sklearn import metrics as sklearn
from torcheval.metrics import BinaryAUROC as TorchevalAUROC
from torchmetrics.classification import BinaryAUROC

import fastmetrics as fm
from bench.data import MILLION, draw, rows
from bench.test_engine import near
from fastmetrics.integrations import sklearn as drop_in


def test_groups(race):
    labels, scores = draw(MILLION)
    groups = np.random.default_rng(1).integers(10_000, size=MILLION)
    frame = pl.DataFrame({"y": labels.astype(np.uint32), "s": scores, "g": groups})
    race.peers(
        "`by_group` AUC, 1M rows, 10,000 groups",
        lambda: fm.by_group(labels, scores, groups, "roc_auc"),
        {"polars-ds": lambda: frame.group_by("g").agg(auc=polars_ds.query_roc_auc("y", "s")).sort("g")},
        lambda ours, theirs: np.allclose(ours["roc_auc"], theirs["auc"], atol=1e-6),
        *(100, 400),
        turns=2,
        calls=9,
    )


def test_accumulator(race):
    labels, scores = draw(1000 * 1024)
    batches = list(zip(torch.tensor(labels).long().split(1024), torch.tensor(scores).split(1024)))

    def ours():
        accumulator = fm.Accumulator()
        for target, preds in batches:
            accumulator.update(target, preds)
        return accumulator.compute().roc_auc

    def theirs(metric):
        for target, preds in batches:
            metric.update(preds, target)
        return metric.compute().item()

    peers = {"torchmetrics": lambda: theirs(BinaryAUROC()), "torcheval": lambda: theirs(TorchevalAUROC())}
    race.peers("`Accumulator`, 1,000 tensor batches of 1,024", ours, peers, near, 8, 20, turns=9, calls=2)


def test_drop_in(race):
    data = rows(10 * MILLION)
    peer = {"scikit-learn": lambda: sklearn.roc_auc_score(*data)}
    race.peers("Drop-in `roc_auc_score`, 10M", lambda: drop_in.roc_auc_score(*data), peer, near, 30, "", turns=1)


def test_markers(race):
    labels, matrix = draw(500)[0], np.random.default_rng(1).normal(size=(500, 20_000))
    race.peers(
        "`by_column` AUC, 500 rows, 20,000 markers",
        lambda: fm.by_column(labels, matrix, "roc_auc")["roc_auc"],
        {"SciPy `mannwhitneyu`": lambda: mannwhitneyu(matrix[labels == 1], matrix[labels == 0]).statistic},
        lambda ours, theirs: np.allclose(ours, theirs / (labels.sum() * (500 - labels.sum()))),
        *(1, ""),
        calls=1,
    )
