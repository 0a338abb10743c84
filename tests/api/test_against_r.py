import json

import numpy as np
import pandas as pd
import pytest

import fastmetrics as fm
from tests.reference import FOLDER, blocks


@blocks("ranking", "weighted")
def test_areas(block):
    weights = block.data[block.params["weight"]] if block.params else None
    result = fm.evaluate(*block.rows, sample_weight=weights)
    block.check(auc=result.roc_auc, average_precision=result.average_precision)


@blocks("auc", "group_auc")
def test_auc(block):
    curve = fm.curve(*block.rows)
    block.check(auc=fm.roc_auc(*block.rows), n_pos=curve.n_pos, n_neg=curve.n_neg)


@blocks("partial_auc")
def test_partial_auc(block):
    curve, focus = fm.curve(*block.rows), {block.params["focus"]: (block.params["low"], block.params["high"])}
    block.check(raw=curve.partial_auc(**focus), mcclish_unguarded=curve.partial_auc(**focus, standardize=True))


@blocks("cutpoint_observed", "group_cutpoint_observed")
def test_cutpoints(block):
    name = block.params["criterion"]
    best = fm.curve(*block.rows).best(name if name in ("youden", "f1") else "corner_distance")
    (optimum,) = block.values["optima"]
    block.check(optimum, threshold=best.threshold, criterion_value=best.value)
    block.check(optimum, sensitivity=best.confusion.sensitivity, specificity=best.confusion.specificity)
    assert len(best.ties) == 1


@blocks("confusion", "agreement")
def test_at_a_threshold(block):
    table = fm.confusion_matrix(*block.rows, block.params["threshold"])
    block.check(**{name: getattr(table, name) for name in block.values})


@blocks("probability")
def test_losses(block):
    curve = fm.curve(*block.rows)
    block.check(brier=curve.brier, log_loss=curve.log_loss)


@pytest.mark.skipif(not FOLDER.exists(), reason="the reference data is absent")
def test_youden_index():
    for case in json.loads((FOLDER / "youden_index.json").read_text()):
        table, *figures = fm.youden_index(np.array(case["y_true"]), np.array(case["y_score"]), 1, case["step"])
        pd.testing.assert_frame_equal(table, pd.DataFrame(case["table"]).fillna(0), rtol=1e-12)
        assert figures == pytest.approx([case["max_youden"], case["max_f1"], case["auc"]], rel=1e-12)
