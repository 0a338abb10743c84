"""A program written against 0.1.0 keeps working. The interface may grow; nothing in its snapshot may go or move."""

import functools
import importlib
import inspect
import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import metrics as peer

import fastmetrics as fm

FOLDER = Path(__file__).parent / "released-0.1.0"
RELEASED = json.loads((FOLDER / "interface.json").read_text())
survey = SimpleNamespace(**runpy.run_path(str(FOLDER / "survey_interface.py")))

CHANGED_DEFAULTS = {"progress": [None], "threshold": [None], "n_resamples": [None]}  # each now follows the input
METRIC_OPTIONS = "threshold at_least at_most max_fpr pos_label direction nan_policy on_undefined"
TORCHMETRICS_OPTIONS = "compute_on_cpu dist_sync_on_step process_group dist_sync_fn sync_on_compute compute_with_cache"


@functools.cache
def today(section):
    return survey.SECTIONS[section]()


def resolve(path):
    module, names = path.split(":")
    if module.endswith(".torch"):
        pytest.importorskip("torchmetrics")
    return functools.reduce(getattr, names.split("."), importlib.import_module(module))


@pytest.mark.parametrize("path", RELEASED["signatures"])
def test_every_released_call_still_binds(path):
    function = resolve(path)
    present = survey.parameters(function)
    by_name = {name: (kind, default) for name, kind, *default in present}
    released_names = {name for name, *_ in RELEASED["signatures"][path]}

    for position, (name, kind, *default) in enumerate(RELEASED["signatures"][path]):
        if kind == "VAR_KEYWORD":  # these may be spelled out
            options = TORCHMETRICS_OPTIONS if "torch" in path else METRIC_OPTIONS
            inspect.signature(function).bind_partial(**dict.fromkeys(options.split()))
            continue
        kind_now, default_now = by_name[name]
        assert kind_now in (kind, "POSITIONAL_OR_KEYWORD"), name
        if kind == "POSITIONAL_OR_KEYWORD":
            assert present[position][0] == name
        assert not default or default_now == CHANGED_DEFAULTS.get(name, default), name

    for name, kind, *default in present:
        assert name in released_names or default or kind.startswith("VAR_"), f"{name} is new and required"


def test_the_default_threshold():
    labels, scores = np.array([1, 1, 0, 0]), np.array([0.5, 0.4999, 0.5001, 0.1])
    accumulator = fm.Accumulator()
    accumulator.update(labels, scores)
    for table in (fm.confusion_matrix(labels, scores), fm.evaluate(labels, scores), accumulator.compute()):
        assert (table.sensitivity, table.specificity) == (0.5, 0.5)
    for name in ("accuracy", "precision", "recall", "f1", "sensitivity", "specificity", "ppv", "npv"):
        assert getattr(fm, name)(labels, scores) == 0.5
    assert fm.interval(labels, scores, "recall").estimate == 0.5
    assert fm.by_group(labels, scores, [0] * 4, "recall")["recall"].to_pylist() == [0.5]
    assert fm.by_column(labels, scores[:, None], "recall")["recall"].to_pylist() == [0.5]
    assert resolve("fastmetrics.integrations.xgboost:metric")("recall")(labels, scores) == 0.5
    assert resolve("fastmetrics.integrations.lightgbm:metric")("recall")(labels, scores) == ("recall", 0.5, True)


def test_the_torch_metric_is_called_as_released():
    torch = pytest.importorskip("torch")
    metric = resolve("fastmetrics.integrations.torch:BinaryMetrics")("recall")
    preds, target = torch.tensor([0.5, 0.4999, 0.1]), torch.tensor([1, 1, 0])
    assert metric(preds, target) == {"recall": 0.5}
    assert metric(preds=preds, target=target, weight=torch.tensor([3.0, 1.0, 1.0])) == {"recall": 0.75}
    assert list(metric.names) == ["recall"]
    assert type(metric)("recall", threshold=0.3).threshold == 0.3


def test_star_imports_and_base_classes():
    paths = [path.split(":") for path in RELEASED["signatures"]]
    names = {name.split(".")[0] for module, name in paths if module == "fastmetrics"}
    assert names | set(survey.NO_PUBLIC_CONSTRUCTOR) <= set(fm.__all__)
    assert issubclass(fm.InputError, ValueError)
    assert issubclass(fm.UndefinedMetricWarning, UserWarning)
    assert issubclass(fm.CutpointInterval, fm.Interval)
    assert isinstance(fm.__version__, str)


@pytest.mark.parametrize("kind", RELEASED["attributes"])
def test_attributes_and_methods(kind):
    result = survey.results()[kind]
    assert isinstance(result, getattr(fm, kind))
    assert [name for name in RELEASED["attributes"][kind] if not hasattr(result, name)] == []


@pytest.mark.parametrize("table", RELEASED["columns"])
def test_columns_keep_their_places(table):
    released = RELEASED["columns"][table]
    assert today("columns")[table][: len(released)] == released


@pytest.mark.parametrize("source", RELEASED["keys"])
def test_keys_and_their_kinds(source):
    # The default test of two AUCs is a t test, so it fills in the degrees of freedom that the z test left empty.
    expected = {key.replace(".df NoneType", ".df number") for key in RELEASED["keys"][source]}
    assert expected - set(today("keys")[source]) == set()


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_commands_and_flags(command):
    assert set(RELEASED["flags"][command]) - set(today("flags")[command]) == set()


@pytest.mark.parametrize("own", ["--threshold 0.4", "--threshold 0.4 --memory-limit 256MB"])
def test_flags_keep_their_meaning(tmp_path, own):
    rows = survey.rows()
    labels, scores, weights = rows["labels"], rows["scores"], rows["weights"]
    lines = [f"{'病' if label else '好'},{score},{weight}" for label, score, weight in zip(labels, scores, weights)]
    path = tmp_path / "rows.csv"
    path.write_text("\n".join(["y,s,w", *lines, "病,,1"]), encoding="gbk")
    shared = "--label y --score s --weight w --positive 好 --direction lower --drop-missing --encoding gbk --seed 1"

    result = json.loads(survey.command("evaluate", path, *shared.split(), *own.split(), "--json"))

    assert result["roc_auc"] == pytest.approx(peer.roc_auc_score(labels, scores, sample_weight=weights))
    assert result["tp"] == pytest.approx(weights[(labels == 0) & (scores <= 0.4)].sum())
    assert result["n_omitted"] == 1
