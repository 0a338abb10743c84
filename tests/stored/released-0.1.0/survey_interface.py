"""Describes the public interface as plain data, through public names alone. It made `interface.json`."""

import contextlib
import csv
import functools
import importlib
import inspect
import io
import json
import numbers
import re
import runpy
import signal
import sys
from pathlib import Path
from unittest import mock

import numpy as np

import fastmetrics as fm

FOLDER = Path(__file__).parent
STUDY = FOLDER.parents[2] / "docs" / "examples" / "breast_cancer.csv"
READING = [str(STUDY), "--label", "diagnosis", "--positive", "malignant", "--score", "forest"]
INTEGRATIONS = ("dask", "lightgbm", "sklearn", "torch", "xgboost")
MODULES = ("fastmetrics", "fastmetrics.plots", *(f"fastmetrics.integrations.{name}" for name in INTEGRATIONS))
PROTOCOLS = ("__len__", "__iter__", "_repr_html_")
NO_PUBLIC_CONSTRUCTOR = ("Curve", "Comparison", "InputError", "UndefinedMetricWarning")


def rows():
    return {name: np.array(values) for name, values in json.loads((FOLDER / "rows.json").read_text()).items()}


def parameters(function):
    """[name, kind] for each parameter, and then its default if it has one."""
    described = []
    for parameter in inspect.signature(function).parameters.values():
        if not parameter.name.startswith("_"):
            default = [] if parameter.default is parameter.empty else [parameter.default]
            described.append([parameter.name, parameter.kind.name, *default])
    return json.loads(json.dumps(described, default=repr))


def signatures():
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            if name not in NO_PUBLIC_CONSTRUCTOR:
                found[f"{module.__name__}:{name}"] = parameters(value)
            for method in methods_of(value):
                found[f"{module.__name__}:{name}.{method}"] = parameters(getattr(value, method))
    return found


def methods_of(value):
    if not inspect.isclass(value) or issubclass(value, Exception):
        return []
    if value.__name__ == "BinaryMetrics":  # the rest are torchmetrics' own
        return ["update", "compute", "reset"]
    return [name for name, _ in inspect.getmembers(value, inspect.isroutine) if not name.startswith("_")]


@functools.cache
def results():
    data = rows()
    labels, scores = data["labels"], data["scores"]
    comparison = fm.compare(labels, {"a": scores, "b": data["rival"], "c": data["third"]})
    return {
        "Evaluation": fm.evaluate(labels, scores),
        "Curve": fm.curve(labels, scores),
        "Confusion": fm.confusion_matrix(labels, scores),
        "Cutpoint": fm.curve(labels, scores).best(),
        "Interval": fm.interval(labels, scores),
        "CutpointInterval": fm.cutpoint_interval(labels, scores, n_resamples=200, rng=0),
        "Comparison": comparison,
        "Difference": comparison.pair("a", "b"),
        "Omnibus": comparison.omnibus,
    }


def attributes():
    return {
        kind: [name for name in dir(result) if not name.startswith("_") or name in PROTOCOLS]
        for kind, result in results().items()
    }


def columns():
    data = rows()
    labels, scores = data["labels"], data["scores"]
    curve, comparison = results()["Curve"], results()["Comparison"]
    tables = {
        "Curve.table": curve.table(),
        "Curve.table of chosen metrics": curve.table([0.5], ["recall", "ppv"]),
        "Curve.calibration": curve.calibration(),
        "Curve.net_benefit": curve.net_benefit([0.2]),
        "Comparison.models": comparison.models,
        "Comparison.pairs": comparison.pairs,
        "by_group": fm.by_group(labels, scores, np.arange(len(labels)) % 2),
        "by_column": fm.by_column(labels, np.column_stack([scores, data["rival"]])),
    }
    found = {name: table.column_names for name, table in tables.items()}
    found["youden_index"] = list(fm.youden_index(labels, scores)[0].columns)
    found["fastmetrics table"] = next(csv.reader(io.StringIO(command("table", *READING))))
    return found


def keys_in(value, path=""):
    """Each path through nested dicts and lists, with the kind of value at its end."""
    if isinstance(value, dict):
        return sorted({found for key, item in value.items() for found in keys_in(item, f"{path}.{key}")})
    if isinstance(value, list):
        return sorted({found for item in value for found in keys_in(item, f"{path}[]")})
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return [f"{path} {'number' if is_number else type(value).__name__}"]


def keys():
    found = {f"{kind}.to_dict": keys_in(result.to_dict()) for kind, result in results().items()}
    found["Accumulator.state_dict"] = keys_in(fm.Accumulator().state_dict())
    for options in ("evaluate", "evaluate --ci --by fold", "evaluate --max-bins 64", "compare --score logistic"):
        found[f"fastmetrics {options} --json"] = keys_in(json.loads(command(*options.split(), *READING, "--json")))
    return found


def command(*arguments):
    """What `python -m fastmetrics` prints. It runs in this process, which has the kernels loaded."""
    output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    with (
        mock.patch.object(sys, "argv", ["fastmetrics", *map(str, arguments)]),
        mock.patch.object(signal, "signal"),
        contextlib.redirect_stdout(output),
    ):
        try:
            runpy.run_module("fastmetrics", run_name="__main__")
        except SystemExit as end:
            assert not end.code, f"{arguments} ended with status {end.code}"
    output.flush()
    return output.buffer.getvalue().decode()


def flags():
    found = {}
    for name in ("", "evaluate", "table", "compare", "report", "explain"):
        text = command(*name.split(), "--help")
        found[f"fastmetrics {name}".strip()] = sorted(set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", text)))
    return found


SECTIONS = {"signatures": signatures, "attributes": attributes, "columns": columns, "keys": keys, "flags": flags}
