"""The torch metrics inside torchmetrics' own loops and wrappers."""

import copy
import doctest
import importlib
import itertools
import os
import pickle
import pickletools
import sys
import warnings

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit
from sklearn import metrics as sk

import fastmetrics as fm
from tests.metrics.routes import torch_values
from tests.metrics.test_every_route import SPELLINGS

torch = pytest.importorskip("torch")
torchmetrics = pytest.importorskip("torchmetrics")
adapter = pytest.importorskip("fastmetrics.integrations.torch")
BinaryMetrics, ScalarMetric = adapter.BinaryMetrics, adapter.ScalarMetric

RANDOM = np.random.default_rng(3)
LABELS = torch.tensor(RANDOM.integers(0, 2, 400))
LOGITS = torch.tensor(RANDOM.normal(size=400)) + LABELS - 0.5
SCORES = LOGITS.sigmoid()
BATCHES = list(zip(SCORES.split(50), LABELS.split(50)))
TRACED_FILES = [os.path.join("torch", f"{name}.py") for name in ("states", "store", "binary")] + ["metric.py"]


def auc_of(start, stop):
    return approx(sk.roc_auc_score(LABELS[start:stop], SCORES[start:stop]), rel=1e-12)


def fed(metric, batches=BATCHES):
    for batch in batches:
        metric.update(*batch)
    return metric


@pytest.fixture
def early_folds(monkeypatch):
    monkeypatch.setattr("fastmetrics.integrations.torch.binary.BinaryRowMetric._FOLD_ROWS", 120)


@pytest.mark.parametrize("module", ["torch", "torch.matrix", "torch.states", "torch.store"])
def test_docstring_examples(module):
    outcome = doctest.testmod(importlib.import_module(f"fastmetrics.integrations.{module}"))
    assert outcome.attempted and not outcome.failed


def test_bins_and_exact_rows_in_one_collection():
    labels = torch.tensor(RANDOM.integers(0, 2, 100_000))
    scores = torch.tensor(RANDOM.normal(size=100_000)) + labels
    members = {"a": BinaryMetrics(max_bins=1024), "b": BinaryMetrics(), "c": BinaryMetrics(max_bins=1024, pos_label=0)}
    values = fed(torchmetrics.MetricCollection(members), zip(scores.split(5000), labels.split(5000))).compute()
    expected = sk.roc_auc_score(labels, scores)
    assert values["a_roc_auc"].item() == approx(expected, abs=1e-3)
    assert values["b_roc_auc"].item() == approx(expected, rel=1e-12)
    assert values["c_roc_auc"].item() == approx(1 - expected, abs=1e-3)


@pytest.mark.parametrize("steps", [["update"], ["forward"], ["update", "forward", "forward"]])
def test_each_member_of_a_collection_is_as_it_is_alone(steps, early_folds):
    choices = {
        "max_bins": [None, 8, 32],
        "pos_label": [None, 0],
        "direction": ["higher", "lower"],
        "from_logits": [False, True],
    }
    options = [dict(zip(choices, values)) for values in itertools.product(*choices.values())]
    members = {f"m{at}": ScalarMetric("accuracy", 0.6, **each) for at, each in enumerate(options)}
    alone = {name: fed(metric.clone()).compute() for name, metric in members.items()}
    collection = torchmetrics.MetricCollection(members)
    for _epoch in range(2):
        for step, batch in zip(itertools.cycle(steps), BATCHES):
            getattr(collection, step)(*batch)
        assert collection.compute() == alone
        collection.reset()


def test_like_metrics_share_their_rows_and_unlike_nan_policies_do_not():
    members = {
        "ap": ScalarMetric("average_precision"),
        "auc": ScalarMetric("roc_auc"),
        "omit": ScalarMetric("roc_auc", max_bins=8, nan_policy="omit"),
        "raise": ScalarMetric("roc_auc", max_bins=8),
    }
    collection = fed(torchmetrics.MetricCollection(members))
    assert list(collection.compute_groups.values()) == [["ap", "auc"], ["omit"], ["raise"]]


@pytest.mark.parametrize("options", [{}, {"max_bins": 8, "pos_label": 0}, {"max_bins": 8, "direction": "lower"}])
def test_bins_made_under_other_rules_are_refused(options, early_folds):
    metric = fed(BinaryMetrics(**options), BATCHES[:1])
    metric.merge_state(fed(BinaryMetrics(max_bins=8)))
    with pytest.raises(fm.InputError, match="bins made with another"):
        metric.compute()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("convert", ["set_dtype", "to"])
def test_a_change_of_type_rounds_neither_rows_nor_results(convert, dtype):
    metric = fed(BinaryMetrics(), BATCHES[:4])
    metric.compute()
    assert getattr(metric, convert)(dtype).compute()["roc_auc"].item() == auc_of(0, 200)
    assert fed(metric, BATCHES[4:]).compute()["roc_auc"].item() == auc_of(0, 400)


@pytest.mark.parametrize("step", ["update", "forward"])
def test_running(step):
    running = torchmetrics.wrappers.Running(BinaryMetrics(), window=3)
    for at, batch in enumerate(BATCHES, 1):
        getattr(running, step)(*batch)
        assert running.compute()["roc_auc"].item() == auc_of(max(at - 3, 0) * 50, at * 50)
    with pytest.raises(fm.InputError, match="set_dtype on a wrapper"):
        running.set_dtype(torch.float32).compute()


def test_the_tracker_knows_which_way_is_better():
    members = {"auc": ScalarMetric("roc_auc"), "brier": ScalarMetric("brier")}
    tracker = torchmetrics.MetricTracker(torchmetrics.MetricCollection(members))
    of_dicts = torchmetrics.MetricTracker(BinaryMetrics())
    for batch, each in itertools.product(BATCHES, [tracker, of_dicts]):
        each.increment()
        each(*batch)
    areas = [sk.roc_auc_score(labels, scores) for scores, labels in BATCHES]
    losses = [sk.brier_score_loss(labels, scores) for scores, labels in BATCHES]
    assert tracker.best_metric() == approx({"auc": max(areas), "brier": min(losses)})
    assert of_dicts.compute_all()["roc_auc"].tolist() == approx(areas)


def test_arithmetic():
    gini = fed(2 * ScalarMetric("roc_auc") - 1)
    assert (gini.compute().item() + 1) / 2 == auc_of(0, 400)
    assert BinaryMetrics()["roc_auc"](*BATCHES[0]).item() == auc_of(0, 50)


@pytest.mark.parametrize(
    "duplicate", [lambda metric: metric.clone(), copy.deepcopy, lambda metric: pickle.loads(pickle.dumps(metric))]
)
def test_copies_go_their_own_way(duplicate):
    with torch.inference_mode():
        metric = fed(ScalarMetric("roc_auc"), BATCHES[:4])
    assert fed(duplicate(metric), BATCHES[4:]).compute().item() == auc_of(0, 400)
    assert fed(metric, BATCHES[4:5]).compute().item() == auc_of(0, 250)


def test_loading_and_merging_replace_a_cached_result():
    source = fed(BinaryMetrics(), BATCHES[:4])
    source.persistent(True)
    metric = fed(BinaryMetrics(), BATCHES[7:])
    metric.compute()
    metric.load_state_dict(source.state_dict())
    assert metric.compute()["roc_auc"].item() == auc_of(0, 200)
    metric.merge_state(fed(BinaryMetrics(), BATCHES[4:]))
    assert metric.compute()["roc_auc"].item() == auc_of(0, 400)


@pytest.mark.parametrize("options", [{}, {"max_bins": 512}, {"dist_sync_on_step": True}, {"compute_on_cpu": True}])
@pytest.mark.parametrize(
    "batch", [([], []), ([np.nan, np.nan], [0, 1]), ([0.1, 0.9], [-100, 7], [0, 0])], ids=["empty", "nan", "weightless"]
)
def test_forward_with_nothing_to_count(batch, options):
    metric = fed(BinaryMetrics(nan_policy="omit", **options), BATCHES[:7])
    assert metric(*batch)["roc_auc"].isnan()
    assert metric(*BATCHES[7])["roc_auc"].item() == auc_of(350, 400)
    assert metric.compute()["roc_auc"].item() == auc_of(0, 400)
    with pytest.raises(fm.InputError, match="no rows"):
        fed(BinaryMetrics(nan_policy="omit", **options), [batch]).compute()


def test_forward_counts_batches_of_one_class():
    metric = ScalarMetric("roc_auc", on_undefined="nan")
    assert all(metric(SCORES[label == LABELS], LABELS[label == LABELS]).isnan() for label in (0, 1))
    assert metric.compute().item() == auc_of(0, 400)


@pytest.mark.parametrize("step", ["update", "forward"])
def test_a_batch_without_values_costs_no_rows(step):
    metric = BinaryMetrics()
    hollow = [tensor.to("meta") for tensor in BATCHES[0]]
    getattr(metric, step)(*hollow)
    assert metric.compute()["roc_auc"].is_meta
    for batch in BATCHES:
        getattr(metric, step)(*batch)
    with pytest.warns(UserWarning, match="meta device"):
        getattr(metric, step)(*hollow)
    assert metric.compute()["roc_auc"].item() == auc_of(0, 400)


@pytest.mark.parametrize("batch", [([np.nan], [1]), ([0.1, 0.2, 0.3], [0, 1, 2]), ([0.1], [0, 1]), ([0.1], [1])])
def test_a_refused_forward_loses_nothing(batch):
    metric = fed(BinaryMetrics(on_undefined="raise"), BATCHES[:4])
    with pytest.raises(fm.InputError):
        metric(*batch)
    assert fed(metric, BATCHES[4:]).compute()["roc_auc"].item() == auc_of(0, 400)


def test_a_failed_compute_leaves_a_rank_its_own_rows():
    two_ranks = {"dist_sync_fn": lambda tensor, group: [tensor, tensor], "distributed_available_fn": lambda: True}
    metric = BinaryMetrics(on_undefined="raise", **two_ranks)
    metric.update(SCORES[LABELS == 0], LABELS[LABELS == 0])
    with pytest.raises(fm.InputError, match="no positive rows"):
        metric.compute()
    metric.update(SCORES[LABELS == 1], LABELS[LABELS == 1])
    assert sum(map(len, metric.scores)) == 400
    assert metric.compute()["roc_auc"].item() == auc_of(0, 400)


def finishes_when_interrupted(call, batch, at_line):
    """Raises KeyboardInterrupt at the given line that the adapter or its host runs."""
    lines = itertools.count()

    def trace(frame, event, _):
        if not any(part in frame.f_code.co_filename for part in TRACED_FILES):
            return None
        if event == "line" and next(lines) == at_line:
            raise KeyboardInterrupt
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        with torch.enable_grad():  # the host's own switch may be left half way
            call(*batch)
    except KeyboardInterrupt:
        return False
    finally:
        sys.settrace(earlier)
    return True


@pytest.mark.parametrize(("step", "stride"), [("update", 1), ("forward", 7)])
@pytest.mark.parametrize("max_bins", [None, 50])
def test_an_interrupted_call_adds_the_whole_batch_or_nothing(step, stride, max_bins, early_folds):
    start = fed(BinaryMetrics("roc_auc", max_bins=max_bins), BATCHES[:2])
    without = fed(start.clone(), BATCHES[3:4]).compute()
    including = fed(start.clone(), BATCHES[2:4]).compute()
    for line in itertools.count(0, stride):
        metric = start.clone()
        if finishes_when_interrupted(getattr(metric, step), BATCHES[2], line):
            break
        assert fed(metric, BATCHES[3:4]).compute() in (without, including)
    assert line > 20


@pytest.mark.parametrize("step", ["update", "forward"])
def test_the_state_stays_short_however_many_batches_it_holds(step):
    metric = ScalarMetric("roc_auc", on_undefined="nan")
    for batch in zip(SCORES.split(2), LABELS.split(2)):
        getattr(metric, step)(*batch)
    assert len(metric.scores) <= 32
    assert {piece.untyped_storage().nbytes() for piece in metric.weights} == {8}
    assert metric.compute().item() == auc_of(0, 400)


def test_weighted_and_unweighted_batches_are_joined():
    weights = torch.arange(400) % 5 + 1.0
    weights[:100] = 1
    metric = fed(ScalarMetric("roc_auc"), zip(SCORES[:100].split(2), LABELS[:100].split(2)))
    fed(metric, zip(SCORES[100:], LABELS[100:], weights[100:]))
    assert metric.compute().item() == approx(sk.roc_auc_score(LABELS, SCORES, sample_weight=weights), rel=1e-12)


@pytest.mark.parametrize("on_device", [False, True])
def test_rows_of_zero_weight_are_absent(on_device):
    metric = BinaryMetrics(["roc_auc", "brier", "recall"])
    metric.update([0.1, 0.9, 7.0, np.nan], [0, 1, -100, np.nan], [1, 1, 0, 0])
    with warnings.catch_warnings(action="error"):
        assert torch_values(metric, on_device) == approx([1, 0.01, 1])


@pytest.mark.parametrize("route", ["cpu", "device", "bins"])
@pytest.mark.parametrize("threshold", [0.5, 0.7])
def test_from_logits(route, threshold):
    names = ["recall", "brier", "log_loss", "roc_auc"]
    metric = BinaryMetrics(names, threshold, 512 if route == "bins" else None, from_logits=True)
    metric.update(LOGITS, LABELS)
    values = torch_values(metric, on_device=route == "device")
    probabilities = expit(LOGITS.numpy())
    peers = [sk.brier_score_loss, sk.log_loss, sk.roc_auc_score]
    expected = [sk.recall_score(LABELS, probabilities >= threshold), *(peer(LABELS, probabilities) for peer in peers)]
    assert values == approx(expected, rel=1e-12)


def test_options_that_make_no_sense_are_refused():
    with pytest.raises(fm.InputError, match="threshold is a probability"):
        ScalarMetric("recall", -1.5, from_logits=True)
    with pytest.raises(fm.InputError, match="In 'f1@threshold=2' it is 2"):
        BinaryMetrics(["eer", "f1@threshold=2"], from_logits=True)
    with pytest.raises(fm.InputError, match="Did you mean 'recall@fpr=0.1'"):
        ScalarMetric("recal@fpr=0.1")
    with pytest.raises(fm.InputError, match="one name"):
        ScalarMetric(["recall", "f1"])


@pytest.mark.parametrize("route", ["cpu", "device", "bins"])
def test_every_spelling_of_logits_is_that_of_their_probabilities(route, early_folds):
    metric = BinaryMetrics(SPELLINGS, 0.3, 512 if route == "bins" else None, from_logits=True, on_undefined="nan")
    fed(metric, zip(LOGITS.split(50), LABELS.split(50)))
    values = torch_values(metric, on_device=route == "device")
    expected = fm.measure(LABELS, SCORES, SPELLINGS, 0.3, on_undefined="nan")
    assert dict(zip(metric.names, values)) == approx(expected, rel=1e-12, nan_ok=True)


def test_a_cutpoint_serves_as_the_threshold():
    cutpoint = fm.curve(LABELS, SCORES).best("youden")
    recall = fed(ScalarMetric("recall", cutpoint))
    assert recall.compute().item() == approx(sk.recall_score(LABELS, cutpoint.threshold <= SCORES))


def errors(tp, fp, tn, fn):
    return fp + fn


def test_a_formula_of_ones_own_in_a_collection_and_a_pickle():
    own = fm.threshold_metric(errors, name="errors", better="lower")
    members = {"fewest": ScalarMetric(own.at("best")), "rest": BinaryMetrics([own, "recall@fpr=0.1"])}
    collection = pickle.loads(pickle.dumps(fed(torchmetrics.MetricCollection(members)).clone()))
    fpr, tpr, thresholds = sk.roc_curve(LABELS, SCORES, drop_intermediate=False)
    mistakes = [((threshold <= SCORES) != LABELS).sum().item() for threshold in (0.5, *thresholds)]
    expected = {"fewest": min(mistakes), "errors": mistakes[0], "recall@fpr=0.1": tpr[fpr <= 0.1].max()}
    assert {key: value.item() for key, value in collection.compute().items()} == approx(expected)
    assert collection["fewest"].higher_is_better is False


@pytest.mark.parametrize("max_bins", [None, 16])
def test_a_pickle_names_no_private_module(max_bins, early_folds):
    metric = fed(BinaryMetrics(["roc_auc@fpr=0.1", "cost:fn=3@best"], max_bins=max_bins))
    metric.compute()
    texts = [str(argument) for _, argument, _ in pickletools.genops(pickle.dumps(metric))]
    assert {text for text in texts if text.startswith("fastmetrics")} == {"fastmetrics.integrations.torch"}
