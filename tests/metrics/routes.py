"""Every way to take metrics. Each route gives their values by name, NaN where undefined."""

import json
import math
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import fastmetrics as fm
from fastmetrics.metrics.metric import read_all
from fastmetrics.metrics.spelling import place, read_metric, read_metrics
from fastmetrics.samples.resampled import Resampled, SortedModel
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.whole import Whole
from tests.columns import read_columns
from tests.holding import little_room

THRESHOLD = 0.375
ROUTES = {}


def route(function):
    ROUTES[function.__name__] = function
    return function


def options_of(case):
    return case.options | {"on_undefined": "nan"}


def by_name(result, metrics):
    return {key: result[key] for key in read_metrics(metrics)}


def frame_of(case):
    return pd.DataFrame({"y": case.labels, "s": case.scores, "w": 1 if case.weights is None else case.weights})


def column_options(case):
    weight = None if case.weights is None else "w"
    return {"weight": weight, "direction": case.direction, "threshold": THRESHOLD, "on_undefined": "nan"}


def of_sample(sample, metrics, curve=0):
    return {key: reading.or_nan()[curve] for key, reading in read_all(sample, read_metrics(metrics)).items()}


@route
def general_answers(case, metrics):
    """A sample that can only walk, so that no fast path answers."""
    whole, sample = Whole(read_columns(case.labels, case.scores, **case.options)), Sample()
    vars(sample).update(size=1, scale=whole.scale, is_weighted=whole.is_weighted, threshold=THRESHOLD)
    sample.walk = lambda work, within=None: whole.walk(work)
    sample.score_range = whole.score_range
    return of_sample(sample, metrics)


@route
def measure_together(case, metrics):
    return fm.measure(case.labels, case.scores, metrics, THRESHOLD, **options_of(case))


@route
def measure_alone(case, metrics):
    with mock.patch("fastmetrics.samples.whole.MOST_SELECTED", 1):
        each = read_metrics(metrics).items()
        return {key: fm.measure(case.labels, case.scores, one, THRESHOLD, **options_of(case)) for key, one in each}


@route
def evaluate(case, metrics):
    return by_name(fm.evaluate(case.labels, case.scores, THRESHOLD, metrics=metrics, **options_of(case)), metrics)


@route
def curve(case, metrics):
    found = fm.curve(case.labels, case.scores, **options_of(case))
    return {
        key: found[place(metric, f"threshold={THRESHOLD}") if metric.uses_call_threshold else metric]
        for key, metric in read_metrics(metrics).items()
    }


@route
def by_group(case, metrics):
    """The case is the middle one of three groups, whose rows are mixed."""
    size = len(case.labels)
    order = np.random.default_rng(0).permutation(3 * size)
    labels = np.r_[1 - case.labels, case.labels, case.labels[::-1]][order]
    weights = None if case.weights is None else np.tile(case.weights, 3)[order]
    options = options_of(case) | {"sample_weight": weights}
    table = fm.by_group(labels, np.tile(case.scores, 3)[order], order // size, metrics, THRESHOLD, **options)
    return by_name(table.to_pylist()[1], metrics)


@route
def by_column(case, metrics):
    matrix = np.c_[case.scores[::-1], case.scores, np.sort(case.scores)]
    return by_name(fm.by_column(case.labels, matrix, metrics, THRESHOLD, **options_of(case)).to_pylist()[1], metrics)


@route
def macro_average(case, metrics):
    """Two copies of the case have its value as their mean."""
    labels, scores = np.c_[case.labels, case.labels], np.c_[case.scores, case.scores]
    found = fm.measure(labels, scores, metrics, THRESHOLD, average="macro", **options_of(case))
    return with_one_class_by_column(found, case, metrics)


def with_one_class_by_column(found, case, metrics):
    """An average leaves out a label of one class, even where the metric has a value for it."""
    counted = case.labels if case.weights is None else case.labels[case.weights > 0]
    if len(set(counted)) == 2:
        return found
    ranking = [key for key, metric in read_metrics(metrics).items() if metric.ranks_the_classes]
    assert all(math.isnan(found[key]) for key in ranking)
    alone = by_column(case, metrics)
    return found | {key: alone[key] for key in ranking}


@route
def by_class(case, metrics):
    """The case is class 1 against two others. A metric of the call's decisions is given its threshold."""
    classes = np.where(case.labels, 1, 2 * (np.arange(len(case.labels)) % 2))
    matrix = np.c_[case.scores[::-1], case.scores, np.sort(case.scores)]
    placed = {
        key: place(metric, f"threshold={THRESHOLD}") if metric.uses_call_threshold else metric
        for key, metric in read_metrics(metrics).items()
        if not (metric.top_classes or metric.of_whole_rows)
    }
    row = fm.by_class(
        classes, matrix, list(placed.values()), classes=range(3), from_logits=False, **options_of(case)
    ).to_pylist()[1]
    return {key: row[metric.key] for key, metric in placed.items()}


@route
def resample(case, metrics):
    """The second of two resamples takes each of the case's rows once, and none of the decoys beside them."""
    decoys = np.linspace(0.01, 0.99, 7).astype(case.scores.dtype)
    labels, scores = np.r_[case.labels, np.arange(7) % 2], np.r_[case.scores, decoys]
    weights = None if case.weights is None else np.r_[case.weights, np.ones(7)]
    columns = read_columns(labels, scores, direction=case.direction, sample_weight=weights)
    units = np.arange(len(columns.labels), dtype=np.uint32)
    times = np.array([units % 3, units < len(units) - 7], np.uint8)
    return of_sample(Resampled(SortedModel(columns, units), times, THRESHOLD), metrics, curve=1)


@route
def accumulator(case, metrics):
    parts = [fm.Accumulator(64, direction=case.direction, on_undefined="nan") for _ in range(2)]
    for start, part in enumerate(parts):
        part.update(*(None if each is None else each[start::2] for each in case[:3]))
    return by_name(parts[0].merge(parts[1]).compute(THRESHOLD, metrics=metrics), metrics)


@route
def spilled_file(case, metrics):
    with tempfile.TemporaryDirectory() as folder, little_room(8, most_targets=3):
        path = Path(folder, "rows.parquet")
        frame_of(case).to_parquet(path)
        return by_name(
            fm.evaluate_file(path, "y", "s", metrics=metrics, memory_limit=1, **column_options(case)), metrics
        )


@route
def dask_evaluate(case, metrics):
    import dask.dataframe as dd

    from fastmetrics.integrations.dask import evaluate

    frame = dd.from_pandas(frame_of(case), npartitions=3)
    return by_name(evaluate(frame, "y", "s", metrics=metrics, **column_options(case)), metrics)


@route
def dask_by_group(case, metrics):
    import dask.dataframe as dd

    from fastmetrics.integrations.dask import by_group

    frame = dd.from_pandas(frame_of(case).assign(g=1), npartitions=2)
    return by_name(by_group(frame, "y", "s", "g", metrics, **column_options(case)).to_pylist()[0], metrics)


def each_adapter(make, case, metrics):
    options = {"threshold": THRESHOLD, "direction": case.direction, "on_undefined": "nan"}
    return {read_metric(metric).key: make(metric, **options) for metric in metrics}


@route
def scorer(case, metrics):
    from sklearn.base import BaseEstimator, ClassifierMixin

    from fastmetrics.integrations.sklearn import scorer

    class Echo(ClassifierMixin, BaseEstimator):
        classes_ = np.array([0, 1])

        def predict_proba(self, scores):
            return np.c_[1 - scores, scores]

    signs = {key: metric.sign for key, metric in read_metrics(metrics).items()}
    scorers = each_adapter(scorer, case, metrics).items()
    return {key: signs[key] * one(Echo(), case.scores, case.labels, sample_weight=case.weights) for key, one in scorers}


@route
def xgboost(case, metrics):
    from fastmetrics.integrations.xgboost import metric

    return {key: one(*case[:3]) for key, one in each_adapter(metric, case, metrics).items()}


@route
def lightgbm(case, metrics):
    from fastmetrics.integrations.lightgbm import metric

    return {key: one(*case[:3])[1] for key, one in each_adapter(metric, case, metrics).items()}


def torch_metric(case, metrics):
    torch = pytest.importorskip("torch")
    adapter = pytest.importorskip("fastmetrics.integrations.torch")
    metric = adapter.BinaryMetrics(metrics, THRESHOLD, direction=case.direction, on_undefined="nan")
    metric.update(*(None if each is None else torch.tensor(each) for each in (case.scores, case.labels, case.weights)))
    return metric


def torch_values(metric, on_device):
    """The route of a GPU also runs on CPU tensors."""
    with mock.patch.object(type(metric), "_works_on_device", on_device):
        return [value.item() for value in metric.compute().values()]


@route
def torch_on_the_host(case, metrics):
    return {key: value.item() for key, value in torch_metric(case, metrics).compute().items()}


@route
def torch_on_the_device(case, metrics):
    return dict(zip(read_metrics(metrics), torch_values(torch_metric(case, metrics), on_device=True)))


@route
def command_line(case, metrics):
    """It takes names only, and has no `on_undefined`, so it is asked only for values that are defined."""
    from typer.testing import CliRunner

    from fastmetrics.cli.app import app

    defined = [key for key, value in measure_together(case, metrics).items() if key in metrics and math.isfinite(value)]
    arguments = ["evaluate", "-", "--label", "y", "--score", "s", "--json", "--direction", case.direction]
    arguments += ["--threshold", str(THRESHOLD), *(f"--metric={key}" for key in defined)]
    arguments += [] if case.weights is None else ["--weight", "w"]
    printed = CliRunner().invoke(app, arguments, input=frame_of(case).to_csv(), catch_exceptions=False).stdout
    return by_name(json.loads(printed), defined)
