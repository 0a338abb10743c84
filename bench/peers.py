"""Each library's call for each job. Conversion to a library's own containers is done before the clock starts."""

import polars as pl
import polars_ds
import rapidstats
import scors
import torch
from sklearn import metrics as sklearn
from torcheval.metrics import functional as torcheval
from torchmetrics.functional import classification as torchmetrics

RATES = ["tpr", "fpr"]


def containers(labels, scores):
    frame = pl.DataFrame({"y": labels, "s": scores}).with_columns(pl.col("y").cast(pl.UInt32))
    return frame, torch.from_numpy(labels).long(), torch.from_numpy(scores)


def roc_auc(labels, scores):
    frame, target, preds = containers(labels, scores)
    return {
        "scikit-learn": lambda: sklearn.roc_auc_score(labels, scores),
        "rapidstats": lambda: rapidstats.metrics.roc_auc(labels, scores),
        "scors": lambda: scors.roc_auc(labels, scores),
        "polars-ds": lambda: frame.select(polars_ds.query_roc_auc("y", "s")).item(),
        "torchmetrics": lambda: torchmetrics.binary_auroc(preds, target).item(),
        "torcheval": lambda: torcheval.binary_auroc(preds, target).item(),
    }


def weighted_roc_auc(labels, scores, weights):
    _, target, preds = containers(labels, scores)
    doubles, weight = scores.astype(weights.dtype), torch.from_numpy(weights)  # scors wants one float type
    return {
        "scikit-learn": lambda: sklearn.roc_auc_score(labels, scores, sample_weight=weights),
        "rapidstats": lambda: rapidstats.metrics.roc_auc(labels, scores, weights),
        "scors": lambda: scors.roc_auc(labels, doubles, weights=weights),
        "torcheval": lambda: torcheval.binary_auroc(preds, target, weight=weight).item(),
    }


def average_precision(labels, scores):
    frame, target, preds = containers(labels, scores)
    frame = frame.cast({"s": pl.Float64})  # this query of polars-ds takes no float32
    return {
        "scikit-learn": lambda: sklearn.average_precision_score(labels, scores),
        "rapidstats": lambda: rapidstats.metrics.average_precision(labels, scores),
        "scors": lambda: scors.average_precision(labels, scores),
        "polars-ds": lambda: frame.select(polars_ds.query_binary_metrics("y", "s")).item()["avg_precision"],
        "torchmetrics": lambda: torchmetrics.binary_average_precision(preds, target).item(),
        "torcheval": lambda: torcheval.binary_auprc(preds, target).item(),
    }


def curve(labels, scores):
    """Each gives the TPR (or recall) at every distinct score, without any point added at an end."""
    frame, target, preds = containers(labels, scores)
    return {
        "scikit-learn": lambda: sklearn.roc_curve(labels, scores, drop_intermediate=False)[1][1:],
        "rapidstats": lambda: rapidstats.metrics.confusion_matrix_at_thresholds(labels, scores, metrics=RATES).filter(
            metric="tpr"
        )["value"],
        "polars-ds": lambda: frame.select(polars_ds.query_tpr_fpr("y", "s")).to_series().struct.field("tpr"),
        "torchmetrics": lambda: torchmetrics.binary_roc(preds, target)[1][1:],
        "torcheval": lambda: torcheval.binary_precision_recall_curve(preds, target)[1][:-1],
    }
