"""Made the files of this folder. They stand for what users have stored, so they are never made again.

PYTHONPATH=<a checkout of df9b6f7> python tests/data/released-0.1.0/make_files.py
"""

import json
import pickle
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import make_scorer
from survey_interface import SECTIONS

import fastmetrics as fm
from fastmetrics.integrations import lightgbm, sklearn, xgboost
from fastmetrics.integrations.torch import BinaryMetrics

FOLDER = Path(__file__).parent
ROWS = 200
STORED = 150  # accumulators and torch metrics hold this many rows; the tests add the rest
REPEATS = 3000  # of the first 50 rows, so that the binned torch metric folds them

rng = np.random.default_rng(0)
labels = (rng.random(ROWS) < 0.4).astype(np.int8)
scores = (1 / (1 + np.exp(0.5 - 1.4 * labels - rng.normal(size=ROWS)))).round(2)
rival = (1 / (1 + np.exp(0.5 - 0.8 * labels - rng.normal(size=ROWS)))).round(2)
third = rng.random(ROWS).round(2)
weights = rng.integers(1, 9, ROWS) / 4
words = np.where(labels, "ill", "well")


def filled(accumulator, truth=labels, values=scores, weight=None, batch=50, stop=STORED):
    for start in range(0, stop, batch):
        rows = slice(start, start + batch)
        accumulator.update(truth[rows], values[rows], None if weight is None else weight[rows])
    return accumulator


def accumulators():
    lower = fm.Accumulator(direction="lower", nan_policy="omit")
    lower.update([1, 0], [np.nan, np.nan])
    return {
        "empty": fm.Accumulator(),
        "rows": filled(fm.Accumulator()),
        "small-batches": filled(fm.Accumulator(), batch=2),
        "weighted": filled(fm.Accumulator(), weight=weights),
        "text-labels": filled(fm.Accumulator(pos_label="ill"), truth=words),
        "lower": filled(lower, values=-scores),
        "roomy-bins": filled(fm.Accumulator(max_bins=256)),
        "bins": filled(fm.Accumulator(max_bins=32)),
        "bins-computed": computed(filled(fm.Accumulator(max_bins=32))),
    }


def computed(accumulator):
    accumulator.compute()
    return accumulator


def results():
    binned = filled(fm.Accumulator(max_bins=32), stop=ROWS)
    models = {"first": scores, "second": rival, "third": third}
    comparison = fm.compare(labels, models)
    return {
        "evaluation": fm.evaluate(labels, scores, 0.4),
        "evaluation-binned": binned.compute(),
        "curve": fm.curve(labels, scores),
        "curve-weighted": fm.curve(labels, scores, sample_weight=weights),
        "curve-lower": fm.curve(labels, scores, direction="lower"),
        "curve-float16": fm.curve(labels, scores.astype(np.float16)),
        "curve-binned": binned.curve(),
        "confusion": fm.confusion_matrix([*labels, 1], [*scores, np.nan], 0.4, nan_policy="omit", on_undefined="nan"),
        "cutpoint": fm.curve(labels, scores).best("youden"),
        "interval": fm.interval(labels, scores, confidence_level=0.9),
        "cutpoint-interval": fm.cutpoint_interval(labels, scores, n_resamples=200, rng=0),
        "comparison": comparison,
        "difference": comparison.pair("first", "second"),
        "omnibus": comparison.omnibus,
    }


def callables():
    limits = {"specificity": 0.8}
    return {
        "scorer-plain": sklearn.scorer("roc_auc"),
        "scorer-loss": sklearn.scorer("brier"),
        "scorer-threshold": sklearn.scorer("f1", threshold=0.3),
        "scorer-limited": sklearn.scorer("sensitivity", at_least=limits),
        "scorer-max-fpr": sklearn.scorer("roc_auc", max_fpr=0.2),
        "scorer-pos-label": sklearn.scorer("average_precision", pos_label=0),
        "scorer-of-roc-auc": make_scorer(fm.roc_auc, response_method="predict_proba"),
        "scorer-of-f1": make_scorer(fm.f1, response_method="predict_proba", threshold=0.3),
        "scorer-of-drop-in": make_scorer(sklearn.roc_auc_score, response_method="predict_proba"),
        "xgboost-plain": xgboost.metric("average_precision"),
        "xgboost-limited": xgboost.metric("sensitivity", at_least=limits),
        "lightgbm-plain": lightgbm.metric("average_precision"),
        "lightgbm-limited": lightgbm.metric("sensitivity", at_least=limits),
        "public-names": {name: getattr(fm, name) for name in fm.__all__},
        "drop-in-names": {name: getattr(sklearn, name) for name in sklearn.__all__},
    }


def torch_metric(max_bins):
    metric = BinaryMetrics(["roc_auc", "average_precision", "f1"], 0.4, max_bins)
    metric.persistent(True)
    preds, target, weight = map(torch.tensor, (scores, labels, weights))
    repeats = 1 if max_bins is None else REPEATS
    metric.update(preds[:50].repeat(repeats), target[:50].repeat(repeats), (weight[:50] / repeats).repeat(repeats))
    assert max_bins is None or len(metric.folded[0])
    for rows in (slice(50, 100), slice(100, STORED)):
        metric.update(preds[rows], target[rows], weight[rows])
    return metric


def main():
    columns = {"labels": labels, "scores": scores, "rival": rival, "third": third, "weights": weights}
    (FOLDER / "rows.json").write_text(json.dumps({name: array.tolist() for name, array in columns.items()}) + "\n")

    stored = results() | callables()
    stored |= {f"accumulator-{kind}": accumulator for kind, accumulator in accumulators().items()}
    stored |= {f"state-{kind}": accumulator.state_dict() for kind, accumulator in accumulators().items()}
    for kind, max_bins in (("exact", None), ("binned", 256)):
        stored[f"torch-{kind}"] = torch_metric(max_bins)
        torch.save(torch_metric(max_bins).state_dict(), FOLDER / f"torch-state-{kind}.pt")
    for name, value in stored.items():
        (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))

    # What was random when it was stored has no oracle, so its fields are kept in plain text too.
    (FOLDER / "cutpoint-interval.json").write_text(json.dumps(stored["cutpoint-interval"].to_dict()) + "\n")
    interface = {name: survey() for name, survey in SECTIONS.items()}
    (FOLDER / "interface.json").write_text(as_lines(interface))


def as_lines(interface):
    """JSON with one entry to a line."""
    sections = []
    for name, entries in interface.items():
        lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        sections.append(f"{json.dumps(name)}: {{\n{lines}\n}}")
    return "{\n" + ",\n".join(sections) + "\n}\n"


if __name__ == "__main__":
    main()
