"""The coverage of averages over labels, over classes and over groups."""

import functools

import numpy as np
from scipy import special

import fastmetrics as fm
from bench.coverage_populations import Population
from bench.pages import markdown, percent

STUDIES = 500
LIMITS = ("recall@fpr=0.05", "precision@recall=0.6", "recall@precision=0.7", "specificity@npv=0.95")
TRUE_ROWS = 1_000_000
"""Of the one sample whose value stands for the population's, where that is not known."""


def labels_of(population, width, rng):
    """Each label has the population's curve, and half of a row's noise is shared by its labels."""
    labels = rng.random((population.rows, width)) < population.cases / population.rows
    noise = (rng.normal(size=(population.rows, 1)) + rng.normal(size=labels.shape)) / np.sqrt(2)
    shift = np.sqrt(2) * special.ndtri(population.auc)
    return labels, special.expit(noise + shift * labels - shift / 2), {}


def classes_of(rows, rng):
    classes = rng.choice(5, rows, p=[0.1, 0.15, 0.2, 0.25, 0.3])
    return classes, special.softmax(rng.normal(size=(rows, 5)) + 1.5 * np.eye(5)[classes], axis=1), {}


def queries_of(rows, rng):
    queries = np.arange(rows) // 10
    labels = rng.random(rows) < 0.3
    return labels, rng.normal(size=rows) + rng.gamma(2, 0.7, queries[-1] + 1)[queries] * labels, {"per": queries}


def designs():
    """Each with its title, how a study is drawn, its average, and the true values."""
    of_labels = ["roc_auc", "average_precision", "f1", "f1@best", "dor", *LIMITS]
    for population, width in [
        (Population(100, 900, 0.85), 8),
        (Population(100, 1900, 0.8), 40),
        (Population(110, 2890, 0.68), 70),
        (Population(30, 1170, 0.7), 50),
    ]:
        title = f"{width} labels of {population.title}"
        for average in ("macro", "micro") if width < 10 else ("macro",):
            yield title, functools.partial(labels_of, population, width), average, population.truth(of_labels)
    for title, draw, rows, average, names in [
        (
            "5 classes, 1,000 rows",
            classes_of,
            1000,
            "macro",
            ["roc_auc", "average_precision", "f1", "kappa", "log_loss"],
        ),
        ("5 classes, 1,000 rows", classes_of, 1000, "weighted", ["f1", "precision"]),
        ("150 queries of 10 rows", queries_of, 1500, "macro", ["roc_auc", "average_precision", "precision@k=3"]),
    ]:
        labels, scores, options = draw(TRUE_ROWS, np.random.default_rng(1))
        yield (
            title,
            functools.partial(draw, rows),
            average,
            fm.measure(labels, scores, names, average=average, **options),
        )


def table():
    rows = []
    for title, draw, average, truth in designs():
        rng = np.random.default_rng(0)
        studies = (draw(rng) for _ in range(STUDIES))
        found = [
            fm.interval(labels, scores, list(truth), average=average, **options) for labels, scores, options in studies
        ]
        for name, true in truth.items():
            low, high = np.transpose([(each[name].low, each[name].high) for each in found])
            rows.append(
                [title, average, name, percent(np.mean((low <= true) & (true <= high))), f"{np.median(high - low):.3f}"]
            )
    return markdown(["Design", "Average", "Metric", "Covers", "Width"], rows)
