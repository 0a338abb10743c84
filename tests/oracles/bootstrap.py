"""The bootstrap's resamples as plain rows, so that a loop can measure each as a data set of its own."""

import numpy as np

import fastmetrics as fm
from fastmetrics.inference.plans import read_plan
from fastmetrics.inference.resamples import units_of

PROFIT = fm.threshold_metric(lambda tp, fp, tn, fn: 4 * tp - 3 * fp, name="profit")
SPELLINGS = [
    *("f2", "alert_rate", "cost:fp=1,fn=5", "net_benefit", "ppv:prevalence=0.02", "eer"),
    *("f1@threshold=0.3", "f1@best", "dcf:prevalence=0.2@best", "recall@fpr=0.1", "precision@recall=0.8"),
    *("precision@k=40", "lift@top=0.3", "roc_auc@fpr=0.2", "roc_auc@tpr=0.8"),
    *(PROFIT, PROFIT.at("best"), PROFIT.at("fpr=0.2")),
]
"""One of each kind."""


def drawn_rows(columns, n_resamples, seed):
    """The row numbers in each resample. They must be few enough to be drawn in one batch."""
    units = units_of(columns, stratified=False)
    plan = read_plan(0.95, n_resamples, stratified=False, rng=seed, progress=False)
    return [np.arange(len(columns.labels)).repeat(times[units.of_row]) for times in units.draw(plan.seeds())]


def value_on(labels, scores, metric):
    """By the route for whole data, which other tests hold against the oracle."""
    return fm.measure(labels, scores, metric, on_undefined="raise")
