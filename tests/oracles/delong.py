"""DeLong's and Obuchowski's variance from the matrix of all pairs, one step at a time."""

import numpy as np
from scipy import optimize, special, stats


def wins(labels, scores):
    positives, negatives = scores[labels == 1], scores[labels == 0]
    return (positives[:, None] > negatives) + 0.5 * (positives[:, None] == negatives)


def spread(labels, pairs, weights=None, clusters=None):
    """The weighted mean of a value per pair, its variance, and the degrees of freedom."""
    weights = np.ones(len(labels)) if weights is None else weights
    clusters = np.arange(len(labels)) if clusters is None else clusters
    of_positives, of_negatives = (weights[labels == label] / weights[labels == label].sum() for label in (1, 0))
    mean = of_positives @ pairs @ of_negatives
    deviations = np.zeros(len(labels))
    deviations[labels == 1] = of_positives * (pairs @ of_negatives - mean)
    deviations[labels == 0] = of_negatives * (of_positives @ pairs - mean)

    keys = np.unique(clusters)
    sums, parts, dfs = [], [], []
    for label in (1, 0):
        members = [(clusters == key) & (labels == label) for key in keys]
        sums.append(np.array([deviations[rows].sum() for rows in members]))
        sizes = np.array([weights[rows].sum() for rows in members])
        held = np.count_nonzero(sizes)
        parts.append(held / (held - 1) * (sums[-1] ** 2).sum())
        dfs.append(max(sizes.sum() ** 2 / (sizes**2).sum() - 1, 1))
    variance = sum(parts) + 2 * len(keys) / (len(keys) - 1) * (sums[0] @ sums[1])
    welch = sum(parts) ** 2 / sum(part**2 / df for part, df in zip(parts, dfs))
    return mean, variance, min(welch, len(keys) - 1)


def logit_interval(labels, scores, weights=None, clusters=None):
    auc, variance, df = spread(labels, wins(labels, scores), weights, clusters)
    reach = stats.t.ppf(0.975, df) * variance**0.5 / (auc * (1 - auc))
    return auc, special.expit(special.logit(auc) - reach), special.expit(special.logit(auc) + reach)


def t_test(labels, first, second, weights=None, clusters=None):
    """The difference, its standard error, the degrees of freedom and the two-sided p-value."""
    difference, variance, df = spread(labels, wins(labels, first) - wins(labels, second), weights, clusters)
    return difference, variance**0.5, df, 2 * stats.t.sf(abs(difference) / variance**0.5, df)


def newcombe_low(auc, positives, negatives):
    def excess(true):
        others = (positives + negatives) / 2 - 1
        variance = true * (1 - true) * (1 + others * (1 - true) / (2 - true) + others * true / (1 + true))
        return auc - true - stats.norm.ppf(0.975) * (variance / (positives * negatives)) ** 0.5

    return optimize.brentq(excess, 1e-9, auc - 1e-9, xtol=1e-14)
