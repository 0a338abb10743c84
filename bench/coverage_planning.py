"""The power that studies of a planned size reach, and the coverage of combined tests and of validation cohorts."""

import itertools

import numpy as np
from scipy import special, stats

import fastmetrics as fm
from bench.pages import markdown, percent

STUDIES = 10_000
MOST_ROWS = 8_000_000
AREAS_ABOVE = [(0.7, 0.5), (0.9, 0.5), (0.8, 0.7), (0.9, 0.8), (0.95, 0.8), (0.95, 0.9), (0.98, 0.9)]
AREAS_VERSUS = [
    (0.85, 0.8, 0.5),
    (0.9, 0.7, 0),
    (0.9, 0.7, 0.7),
    (0.95, 0.85, 0.8),
    (0.98, 0.9, 0.5),
    (0.8, 0.75, 0.95),
]
RATES_ABOVE = [(0.92, 0.85), (0.8, 0.6), (0.95, 0.9), (0.99, 0.95), (0.7, 0.65)]
RATES_VERSUS = [(0.9, 0.8, 0), (0.9, 0.8, 0.5), (0.95, 0.7, 0.2), (0.75, 0.7, 0.3)]
AIMS = {
    "AUC above a limit": [("roc_auc", {"expected": true, "above": limit}) for true, limit in AREAS_ABOVE],
    "Two AUCs": [("roc_auc", dict(zip(("expected", "versus", "correlation"), each))) for each in AREAS_VERSUS],
    "Sensitivity above a limit": [("sensitivity", {"expected": true, "above": limit}) for true, limit in RATES_ABOVE],
    "Two sensitivities": [
        ("sensitivity", dict(zip(("expected", "versus", "correlation"), each))) for each in RATES_VERSUS
    ],
}
COMBINED = [(30, 60, (0.8, 0.75), 0.3), (60, 120, (0.9, 0.7, 0.6), 0.5), (150, 150, (0.7, 0.7), 0.0)]
"""Cases, controls, the markers' AUCs and their correlation."""
COMBINED_STUDIES = 400


def power_reached(metric, size, rng, expected, above=None, versus=None, correlation=0.0):
    """By the default interval or test, with each study as a slice."""
    n = size.n if metric == "roc_auc" else size.n_pos + 5  # controls have no part in a sensitivity
    studies = min(STUDIES, MOST_ROWS // n)
    labels = np.tile(np.arange(n) < size.n_pos, studies)
    study = np.arange(studies).repeat(n)
    draw = _binormal if metric == "roc_auc" else _yes_or_no
    first, second = draw(labels, expected, versus or expected, correlation, rng)
    if versus is None:
        lows = fm.by_group(labels, first, study, metric, intervals=True)[f"{metric}_low"]
        return np.mean(lows.to_numpy() > above)
    pairs = fm.compare(labels, {"first": first, "second": second}, metric, by=study, adjust=None).pairs
    return np.mean(pairs["p_value"].to_numpy() < 0.05)


def _binormal(labels, first, second, correlation, rng):
    noise = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], len(labels))
    return (noise + np.outer(labels, np.sqrt(2) * special.ndtri([first, second]))).T


def _yes_or_no(labels, first, second, correlation, rng):
    both = first * second + correlation * np.sqrt(first * (1 - first) * second * (1 - second))
    cells = rng.choice(4, len(labels), p=[both, first - both, second - both, 1 - first - second + both])
    are_right = np.isin(cells, (0, 1)), np.isin(cells, (0, 2))
    return [(right == labels).astype(float) for right in are_right]


def power_table():
    """Points of power beyond the one asked for: the least and the most, by the size of the smaller class."""
    rng = np.random.default_rng(2027)
    rows = []
    for title, aims in AIMS.items():
        excess = {True: [], False: []}
        for (metric, aim), prevalence, power in itertools.product(aims, (0.5, 0.2, 0.05), (0.8, 0.9)):
            size = fm.sample_size(metric, prevalence=prevalence, power=power, **aim)
            excess[size.n_pos >= 25].append(100 * (power_reached(metric, size, rng, **aim) - power))
        rows.append(
            [
                title,
                *(f"{min(each):+.1f} to {max(each):+.1f} ({len(each)})" if each else "" for each in excess.values()),
            ]
        )
    return markdown(["Aim", "From 25 cases (designs)", "Fewer"], rows)


def combined_table():
    """Coverage of the sensitivity and the specificity of two or three markers together, each at a chosen cut-off."""
    rows = []
    for cases, controls, aucs, correlation in COMBINED:
        rng = np.random.default_rng(0)
        covers = [_combined_study(cases, controls, aucs, correlation, rng) for _ in range(COMBINED_STUDIES)]
        rows.append([f"{cases} + {controls}, AUCs {aucs}", *map(percent, np.mean(covers, axis=0))])
    cells = itertools.product(("training", "validation"), ("series", "parallel"), ("Se", "Sp"))
    return markdown(["Cases + controls", *map(" ".join, cells)], rows)


def _combined_study(cases, controls, aucs, correlation, rng):
    labels = np.tile(np.arange(cases + controls) < cases, 2)
    shifts = np.sqrt(2) * special.ndtri(aucs)
    covariance = correlation + (1 - correlation) * np.eye(len(aucs))
    scores = rng.multivariate_normal(np.zeros(len(aucs)), covariance, len(labels)) + np.outer(labels, shifts)
    cohort = np.repeat(["training", "validation"], cases + controls)
    markers = {str(number): own for number, own in enumerate(scores.T)}
    table = fm.summary(labels, markers, by=cohort, derive_on="training", combine=["series", "parallel"], n_resamples=50)
    rows = table.to_pylist()
    cutoffs = np.array([row["threshold"] for row in rows[: len(aucs)]])
    all_below = stats.multivariate_normal(cov=covariance).cdf
    truths = {
        "series": (all_below(shifts - cutoffs), 1 - all_below(-cutoffs)),
        "parallel": (1 - all_below(cutoffs - shifts), all_below(cutoffs)),
    }
    return [
        row[f"{rate}_low"] <= truth <= row[f"{rate}_high"]
        for row in rows
        for rate, truth in zip(("sensitivity", "specificity"), truths.get(row["score"], ()))
    ]
