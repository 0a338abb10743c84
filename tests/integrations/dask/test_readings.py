"""A frame is read once, whatever is asked of it. Also several group keys."""

from itertools import count

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import fastmetrics as fm
from fastmetrics.integrations.dask import by_group, evaluate
from fastmetrics.metrics.metric import Metric

RNG = np.random.default_rng(0)
DATA = pd.DataFrame({"y": RNG.integers(2, size=300), "s": RNG.random(300), "week": RNG.integers(3, size=300)})
DATA["site"] = RNG.choice(["a", "b", None], 300)
METRICS = ["eer", "recall@fpr=0.1", "precision@k=10", "cost:fp=1,fn=3@best", "brier", "net_benefit", "roc_auc@fpr=0.2"]


class ScoreVariance(Metric):
    """Needs the mean before it can ask for the spread."""

    name = "score_variance"

    def compute(self, sample):
        def mean_of(value):
            total = sample.sum_over_steps(lambda steps: (steps.positives + steps.negatives) * value(steps.scores))
            return total / sample.totals().sum()

        mean = mean_of(lambda scores: scores)
        return mean_of(lambda scores: (scores - mean) ** 2)


def frame_by_reading(rows_at):
    """Two partitions of `rows_at(reading)`, and the counter of the readings."""
    readings = [count(), count()]
    halves = [dask.delayed(lambda half: rows_at(next(readings[half]))[half::2])(half) for half in (0, 1)]
    return dd.from_delayed(halves, meta=DATA[:0]), readings[0]


def test_one_reading_serves_all_metrics():
    frame, readings = frame_by_reading(lambda _: DATA)
    result = evaluate(frame, "y", "s", metrics=METRICS)
    assert next(readings) == 1
    assert {name: result[name] for name in METRICS} == approx(fm.measure("y", "s", METRICS, data=DATA))


def test_metrics_of_bins():
    result = evaluate(dd.from_pandas(DATA, 3), "y", "s", metrics=METRICS, max_bins=1000)
    assert {name: result[name] for name in METRICS} == approx(fm.measure("y", "s", METRICS, data=DATA))


def test_a_metric_of_two_passes():
    frame, readings = frame_by_reading(lambda reading: DATA.assign(s=DATA["s"] / (1 + reading)))
    assert evaluate(frame, "y", "s", metrics=[ScoreVariance()])["score_variance"] == approx(DATA["s"].var(ddof=0))
    assert next(readings) == 1


def test_every_figure_comes_from_that_reading():
    gappy = DATA.assign(s=DATA["s"].where(DATA.index >= 7))

    def changing():
        return frame_by_reading(lambda reading: DATA[:100] if reading else gappy)[0]

    result = evaluate(changing(), "y", "s", metrics=METRICS, nan_policy="omit")
    assert result.n_omitted == result.confusion.n_omitted == result.best_f1.confusion.n_omitted == 7
    assert {name: result[name] for name in METRICS} == approx(fm.measure("y", "s", METRICS, data=DATA[7:]))
    assert by_group(changing(), "y", "s", "week", nan_policy="omit").schema.metadata == {b"n_omitted": b"7"}


def test_several_keys():
    frame = dd.from_pandas(DATA, 4)
    options = {"metrics": ["f1@best", "eer"], "nan_policy": "omit"}
    expected = fm.by_group("y", "s", ["site", "week"], data=DATA, **options)
    for table in (
        by_group(frame, "y", "s", ["site", "week"], **options),
        by_group(None, frame["y"], frame["s"], [frame["site"], frame["week"]], **options),
        by_group(None, frame["y"], frame["s"], frame[["site", "week"]], **options),
    ):
        assert table.equals(expected, check_metadata=True)
    with pytest.raises(fm.InputError, match="missing"):
        by_group(frame, "y", "s", ["site", "week"])
    with pytest.raises(fm.InputError, match="named once"):
        by_group(frame, "y", "s", ["week", "week"])
