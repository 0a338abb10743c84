"""The page for those who switch: each of our calls against the one that it stands beside."""

import re

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

import fastmetrics as fm
from tests.docs.pages import TEXTS

RNG = np.random.default_rng(0)
CLASSES, LABELS = RNG.integers(3, size=300), RNG.integers(2, size=(300, 80))
CHANCES = softmax(RNG.normal(np.eye(3)[CLASSES]), axis=1)
LABEL_SCORES = softmax(RNG.normal(LABELS), axis=1)


def pairs_under(title):
    section = TEXTS["docs/switching.md"].split(f"## {title}\n")[1].split("\n## ")[0]
    return re.findall(r"(?m)^\| `(\w+\(.*\))` \| `(.*)` \|$", section)


@pytest.mark.parametrize(("theirs", "ours"), pairs_under("scikit-learn"))
def test_scikit_learn(theirs, ours):
    names = {**vars(metrics), "fm": fm, "s": CHANCES[:, 0], "predicted": CHANCES.argmax(1), "Y": LABELS}
    names["y"] = CLASSES == 0 if re.search(r"\bs\b", theirs) else CLASSES
    names["S"] = LABEL_SCORES if "Y" in theirs else CHANCES
    expected, found = eval(theirs, names), eval(ours, names)
    if isinstance(found, fm.Confusion):
        assert [found.tn, found.fp, found.fn, found.tp] == expected.ravel().tolist()
    elif isinstance(found, fm.Curve):
        assert set(expected[2][1:]) <= set(found.thresholds)
    elif isinstance(expected, str):
        assert all(f"{value:.2f}" in expected for value in found["f1"].to_pylist())
    else:
        assert found == pytest.approx(expected)


@pytest.mark.parametrize(("theirs", "ours"), pairs_under("torchmetrics"))
def test_torchmetrics(theirs, ours):
    classification = pytest.importorskip("torchmetrics.classification")
    import torch

    import fastmetrics.integrations.torch

    ten_classes = np.arange(300) % 10
    batch = {
        "Binary": (CHANCES[:, 0], CLASSES == 0),
        "Multiclass": (softmax(np.random.default_rng(0).normal(np.eye(10)[ten_classes]), axis=1), ten_classes),
        "Multilabel": (LABEL_SCORES, LABELS),
    }[re.match("Binary|Multiclass|Multilabel", theirs)[0]]
    preds, target = torch.tensor(batch[0]), torch.tensor(batch[1]).long()
    expected = eval(theirs, dict(vars(classification)))(preds, target)
    found = eval(ours, dict(vars(fastmetrics.integrations.torch)))(preds, target)
    (found,) = found.values() if isinstance(found, dict) else [found]
    expected = expected[0] if isinstance(expected, tuple) else expected
    assert found.item() == pytest.approx(expected.item(), abs=1e-3 if "bins" in ours else 1e-6)
