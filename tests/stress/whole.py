"""Stress checks of one data set in memory. Like all checks, each makes an input of `size` rows and yields `Claim`s."""

import numpy as np
import pyarrow as pa

import fastmetrics as fm
from fastmetrics.integrations import sklearn as drop_in
from tests.oracles.sums import AREAS, OPERATING_POINTS, SPELLINGS, Claim, Curve, exactly
from tests.stress.inputs import any_score, binary_rows, in_chunks, pick, pick_some, with_frequency_as_weight


def some_metrics(rng):
    """The areas alone, and one operating point alone, have routes of their own."""
    areas = pick_some(rng, AREAS, 2)
    one_point = [pick(rng, list(OPERATING_POINTS))]
    return pick(rng, [areas, one_point, pick_some(rng, SPELLINGS, 5)])


def claims_of_values(route, found, curve, metrics, threshold=None):
    for metric in metrics:
        yield Claim(f"{route}: {metric}", found[metric], curve.value(metric, threshold))


def claims_of_evaluation(route, found, curve, threshold):
    for metric in (*AREAS, "ks"):
        yield Claim(f"{route}: {metric}", getattr(found, metric), curve.value(metric))
    yield exactly(f"{route}: cells", list(found.confusion), curve.cells_at(threshold))
    for cutpoint, values in ((found.best_youden, curve.youden), (found.best_f1, curve.f1)):
        best = curve.best_threshold(values)
        yield exactly(f"{route}: best {cutpoint.metric}", cutpoint.threshold, best)
        yield exactly(f"{route}: cells at the best {cutpoint.metric}", list(cutpoint.confusion), curve.cells_at(best))


def areas(rng, size):
    rows = binary_rows(rng, size)
    curve = Curve(rows)
    for metric in AREAS:
        yield Claim(metric, getattr(fm, metric)(rows.labels, rows.scores, **rows.options), curve.value(metric))
    yield from claims_of_values("both", fm.measure(rows.labels, rows.scores, AREAS, **rows.options), curve, AREAS)


def operating_points(rng, size):
    rows = binary_rows(rng, size)
    curve = Curve(rows)
    threshold = any_score(rng, rows.scores)
    metrics = pick_some(rng, SPELLINGS, 6)
    alone = {metric: fm.measure(rows.labels, rows.scores, metric, threshold, **rows.options) for metric in metrics}
    yield from claims_of_values("alone", alone, curve, metrics, threshold)
    together = fm.measure(rows.labels, rows.scores, metrics, threshold, **rows.options)
    yield from claims_of_values("together", together, curve, metrics, threshold)


def evaluation(rng, size):
    rows = binary_rows(rng, size)
    curve = Curve(rows)
    threshold = any_score(rng, rows.scores)
    metrics = pick(rng, [[], some_metrics(rng)])
    found = fm.evaluate(rows.labels, rows.scores, threshold, metrics=metrics, **rows.options)
    yield from claims_of_evaluation("evaluate", found, curve, threshold)
    yield from claims_of_values("evaluate", found, curve, metrics, threshold)
    table = fm.confusion_matrix(rows.labels, rows.scores, threshold, **rows.options)
    yield exactly("confusion_matrix", list(table), curve.cells_at(threshold))


def curves(rng, size):
    """Every row shows in the counts, so this is the strictest check of the sort."""
    rows = binary_rows(rng, size)
    curve = Curve(rows)
    found = fm.curve(rows.labels, rows.scores, **rows.options)
    yield exactly("thresholds", found.thresholds, curve.thresholds)
    yield exactly("tp", found.tp, curve.tp[1:])
    yield exactly("fp", found.fp, curve.fp[1:])
    yield exactly("fn", found.fn, curve.positives - curve.tp[1:])
    yield exactly("tn", found.tn, curve.negatives - curve.fp[1:])
    for rate in ("recall", "fpr", "precision", "f1"):
        yield Claim(rate, found[rate], getattr(curve, rate)[1:])
    yield from claims_of_values("curve", found, curve, [*AREAS, *pick_some(rng, list(OPERATING_POINTS), 3)])
    yield exactly("best youden", found.best("youden").threshold, curve.best_threshold(curve.youden))
    threshold = any_score(rng, rows.scores)
    yield exactly("at", list(found.at(threshold)), curve.cells_at(threshold))


def arrow_chunks(rng, size):
    """Each column is cut at places of its own."""
    rows = binary_rows(rng, size)
    is_positive = rows.labels == 1
    labels, pos_label = pick(
        rng, [(rows.labels, None), (np.where(is_positive, "ill", "well"), "ill"), (np.where(is_positive, 7, 2), 7)]
    )
    data = {"label": in_chunks(rng, labels), "score": in_chunks(rng, rows.scores)}
    options = rows.options | {"pos_label": pos_label}
    for option in ("sample_weight", "frequency"):
        if options.get(option) is not None:
            data[option] = in_chunks(rng, options[option])
            options[option] = option
    curve = Curve(rows)
    threshold = any_score(rng, rows.scores)
    found = fm.evaluate("label", "score", threshold, data=pa.table(data), **options)
    yield from claims_of_evaluation("evaluate", found, curve, threshold)
    metrics = some_metrics(rng)
    found = fm.measure("label", "score", metrics, threshold, data=data, **options)
    yield from claims_of_values("measure", found, curve, metrics, threshold)


def missing_scores(rng, size):
    rows = binary_rows(rng, size, dtypes=["f4", "f8"])
    places = rng.integers(size + 1, size=rng.integers(1, 4))
    padded = rows.take(np.insert(np.arange(size), places, 0))
    scores = np.insert(rows.scores, places, np.nan)
    if rng.random() < 0.5:
        scores = pa.array(scores, from_pandas=True)  # as nulls
    metrics = some_metrics(rng)
    threshold = any_score(rng, rows.scores)
    found = fm.measure(padded.labels, scores, metrics, threshold, nan_policy="omit", **padded.options)
    yield from claims_of_values("omitted", found, Curve(rows), metrics, threshold)


def drop_ins(rng, size):
    rows = with_frequency_as_weight(binary_rows(rng, size))._replace(direction="higher")
    curve = Curve(rows)
    scores = rows.scores
    if not np.isfinite(scores).all():  # which scikit-learn refuses
        scores = np.unique(scores, return_inverse=True)[1]
    for metric, function in zip(AREAS, (drop_in.roc_auc_score, drop_in.average_precision_score)):
        yield Claim(metric, function(rows.labels, scores, sample_weight=rows.weights), curve.value(metric))
