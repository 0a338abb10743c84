"""What a user's type checker makes of ordinary calls, and of slips."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fastmetrics as fm

PROGRAM = """
from typing import assert_type

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import fastmetrics as fm

y = [1, 0, 1, 0]
s = [0.9, 0.4, 0.6, 0.1]
array = np.array(s)
frame = pl.DataFrame({"y": y, "a": s, "b": s})
names = ["eer", "f1@best"]
profit = fm.threshold_metric(lambda tp, fp, tn, fn: 40 * tp - 3 * fp, name="profit")
cutpoint = fm.curve(y, s).best("youden")

assert_type(fm.roc_auc(y, s), float)
assert_type(fm.roc_auc(["ill", "well"], array, pos_label="ill", sample_weight=array), float)
assert_type(fm.roc_auc(pd.Series(y), pd.Series(s)), float)
assert_type(fm.roc_auc(frame["y"], frame["a"]), float)
assert_type(fm.roc_auc(pa.array(y), pa.chunked_array([s])), float)
assert_type(fm.roc_auc("y", "a", data=frame), float)
assert_type(fm.roc_auc("y", "a", data=pd.DataFrame({"y": y, "a": s})), float)
assert_type(fm.roc_auc("y", "a", data=pa.table({"y": y, "a": s})), float)
assert_type(fm.roc_auc("y", "a", data={"y": y, "a": s}), float)
assert_type(fm.recall(y, s, cutpoint), float)
assert_type(fm.confusion_matrix(y, s, np.float32(0.3)), fm.Confusion)
assert_type(fm.evaluate(y, s, metrics=names)["eer"], float)
assert_type(fm.evaluate_file("rows.csv", "y", "a", threshold=cutpoint), fm.Evaluation)
assert_type(fm.measure(y, s, "eer"), float)
assert_type(fm.measure(y, s, names), dict[str, float])
assert_type(fm.measure(y, s, ["eer", profit.at("best")]), dict[str, float])
assert_type(fm.interval(y, s, ["eer", profit.at("best")]), dict[str, fm.Interval])
assert_type(fm.interval(y, s, profit, method="bca", rng=np.random.default_rng(0)), fm.Interval)
assert_type(fm.interval(y, s, names, n_resamples=100, cluster=frame["y"]), dict[str, fm.Interval])
assert_type(fm.compare(y, {"a": s, "b": s}, "eer", baseline="a"), fm.Comparison)
assert_type(fm.compare(y, {"a": s, "b": s}, names, margin={"eer": 0.1}), dict[str, fm.Comparison])
assert_type(fm.show(fm.compare(y, {"a": s, "b": s}, ["eer", profit])), fm.Shown)
assert_type(fm.cutpoint_interval(y, s, at_least={"recall": 0.9}), fm.CutpointInterval)
assert_type(fm.compare("y", ["a", "b"], data=frame, adjust=None), fm.Comparison)
assert_type(fm.compare(y, {"a": s, "b": array}, threshold={"a": cutpoint, "b": 0.3}).pair("a", "b"), fm.Difference)
assert_type(fm.compare(y, frame, direction={"a": "lower"}), fm.Comparison)
assert_type(fm.compare_independent((y, s), (y, array)), fm.Difference)
assert_type(fm.compare_folds(s, array), fm.Difference)
assert_type(fm.group_auc("y", "a", ["y", "b"], data=frame), float)
assert_type(fm.Accumulator.load("rows.fm").compute(cutpoint, metrics=names), fm.Evaluation)
fm.Accumulator().update(frame["y"], array)
fm.by_group(y, s, {"site": y}, names, cutpoint)
fm.by_column(y, frame)
fm.by_column(y, np.ones((4, 2)), profit)

fm.interval(y, s, n_resmples=100)  # slip
fm.compare(y, frame, n_resmples=100)  # slip
fm.roc_auc(y, s, direction="hgher")  # slip
fm.measure(y, s, "eer", direction="hgher")  # slip
fm.recall(y, s, direction="hgher")  # slip
fm.interval(y, s, method="bootsrap")  # slip
fm.compare(y, frame, adjust="hlom")  # slip
fm.evaluate(y, s, threshold=[0.5])  # slip
fm.rocauc(y, s)  # slip
"""


def test_mypy_accepts_ordinary_calls_and_catches_slips(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    # The adapters' hosts are large, and no call here reaches them.
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nignore_missing_imports = True\nfollow_imports = silent\n"
        "[mypy-numba.*,torch.*,dask.*,matplotlib.*,rich.*]\nfollow_imports = skip\n"
    )
    environment = os.environ | {"MYPYPATH": str(Path(fm.__file__).parents[1])}
    command = [sys.executable, "-m", "mypy", "program.py"]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    refused = {int(number) for number in re.findall(r"(?m)^program\.py:(\d+): error", run.stdout)}
    slips = {number for number, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# slip")}
    assert refused == slips, run.stdout + run.stderr
