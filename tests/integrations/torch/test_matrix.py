"""The multilabel and multiclass torch metrics, against scikit-learn, torchmetrics and `fm.measure`."""

import datetime
import os
import pickle
import pickletools

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as sk

import fastmetrics as fm

torch = pytest.importorskip("torch")
torchmetrics = pytest.importorskip("torchmetrics")
adapter = pytest.importorskip("fastmetrics.integrations.torch")
Multilabel, Multiclass = adapter.MultilabelMetrics, adapter.MulticlassMetrics
peers = torchmetrics.functional.classification

RANDOM = np.random.default_rng(5)
LABELS = torch.tensor(RANDOM.random((120, 4)) < 0.4).long()
LOGITS = (torch.tensor(RANDOM.normal(size=(120, 4))) + LABELS - 0.5).float()
SCORES = LOGITS.sigmoid()
CLASSES = (LOGITS + torch.tensor(RANDOM.normal(size=(120, 4)))).argmax(1)
SHARES = LOGITS.double().softmax(1)
WEIGHTS = torch.tensor(RANDOM.choice([0, 0.5, 1, 3], 120))
IS_UNKNOWN = torch.tensor(RANDOM.random((120, 4)) < 0.2)
NAMES = ["roc_auc", "average_precision", "f1", "mcc", "accuracy", "log_loss", "f1@best", "recall@threshold=0.3"]
TASKS = [(Multilabel, SCORES, LABELS), (Multiclass, SHARES, CLASSES)]


@pytest.fixture(params=["cpu", "device", "bins"])
def route(request, monkeypatch):
    """The options for each route. There are bins enough to lose nothing, and the device route runs on CPU tensors."""
    if request.param == "device":
        monkeypatch.setattr("fastmetrics.integrations.torch.store.StoringMetric._works_on_device", True)
        monkeypatch.setattr("fastmetrics.integrations.torch.rows.DEVICE_BATCH_CELLS", 250)
    return {"max_bins": 512} if request.param == "bins" else {}


@pytest.fixture
def early_folds(monkeypatch):
    monkeypatch.setattr("fastmetrics.integrations.torch.matrix.MatrixRowMetric._FOLD_ROWS", 40)


def fed(metric, *columns):
    for batch in zip(*(column.split(25) for column in columns)):
        metric.update(*batch)
    return metric


def values(metric):
    return {name: value.item() for name, value in metric.compute().items()}


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
def test_labels_match_the_peers(route, average):
    found = values(fed(Multilabel(4, NAMES, average, from_logits=True, **route), LOGITS, LABELS))
    assert found["roc_auc"] == approx(sk.roc_auc_score(LABELS, LOGITS, average=average), rel=1e-12)
    assert found["f1"] == approx(sk.f1_score(LABELS, LOGITS >= 0, average=average), rel=1e-12)
    assert found["average_precision"] == approx(peers.multilabel_average_precision(LOGITS, LABELS, 4, average).item())


@pytest.mark.parametrize("average", ["macro", "weighted"])
def test_classes_match_the_peers(route, average):
    target = CLASSES.masked_fill(IS_UNKNOWN[:, 0], -100)
    found = values(fed(Multiclass(4, NAMES, average, -100, from_logits=True, **route), LOGITS, target))
    assert found["roc_auc"] == approx(peers.multiclass_auroc(LOGITS, target, 4, average, ignore_index=-100).item())
    classes, shares = CLASSES[target >= 0], SHARES[target >= 0]
    assert found["f1"] == approx(sk.f1_score(classes, shares.argmax(1), average=average), rel=1e-12)
    assert found["mcc"] == approx(sk.matthews_corrcoef(classes, shares.argmax(1)), rel=1e-12)
    assert found["log_loss"] == approx(sk.log_loss(classes, shares), rel=1e-12)


@pytest.mark.parametrize("average", ["macro", "weighted", "micro", "samples"])
@pytest.mark.parametrize("weights", [torch.ones(120), WEIGHTS], ids=["plain", "weighted"])
def test_ignored_cells_and_a_threshold_per_label(route, average, weights):
    options = {"threshold": [0.3, 0.5, 0.6, 0.4], "on_undefined": "nan"}
    if route and average == "samples":
        with pytest.raises(fm.InputError, match="'samples' needs whole rows"):
            Multilabel(4, average=average, **route)
        return
    is_unknown = IS_UNKNOWN | (torch.arange(4) < 2)  # a whole batch of columns too
    scores = SCORES.masked_fill(is_unknown, np.nan)
    metric = fed(
        Multilabel(4, NAMES, average, -1, **options, **route), scores, LABELS.masked_fill(is_unknown, -1), weights
    )
    options |= {"sample_weight": weights, "nan_policy": "omit"}
    assert values(metric) == approx(fm.measure(LABELS, scores, NAMES, average=average, **options), rel=1e-9)
    expected = fm.by_column(LABELS, scores, NAMES, **options).to_pydict()
    assert metric.table().to_pydict() == {name: approx(column, nan_ok=True) for name, column in expected.items()}


@pytest.mark.parametrize("average", ["macro", "micro"])
@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_classes_with_ties_weights_and_gaps(route, average, direction):
    names = [name for name in NAMES if name != "log_loss"]
    scores = SHARES.round(decimals=1)
    scores[::9, 2] = np.nan
    options = {"direction": direction, "nan_policy": "omit"}
    metric = fed(Multiclass(4, names, average, **options, **route), scores, CLASSES, WEIGHTS)
    assert values(metric) == approx(
        fm.measure(CLASSES, scores, names, average=average, sample_weight=WEIGHTS, **options)
    )
    expected = fm.by_class(CLASSES, scores, names, sample_weight=WEIGHTS, **options).to_pydict()
    assert metric.table().to_pydict() == {name: approx(column, nan_ok=True) for name, column in expected.items()}


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_the_best_thresholds_of_logits_can_be_passed_back(route, dtype):
    logits = (3 * LOGITS).to(dtype)
    table = fed(Multilabel(4, from_logits=True, **route), logits, LABELS).table("f1@best")
    tuned = fed(Multilabel(4, "f1", threshold=table["f1@best_threshold"], from_logits=True), logits, LABELS)
    curves = [sk.precision_recall_curve(LABELS[:, at], logits[:, at].double()) for at in range(4)]
    best = [np.max(2 * ppv * tpr / np.maximum(ppv + tpr, 1e-9)) for ppv, tpr, _ in curves]
    assert tuned.table()["f1"].to_pylist() == approx(best)


def test_further_axes_are_rows():
    scores, labels = (each.view(6, 4, 5, 4).movedim(-1, 1) for each in (SCORES, LABELS))
    weights = torch.arange(6) + 1
    by_row = weights.repeat_interleave(20)
    expected = sk.roc_auc_score(LABELS, SCORES, sample_weight=by_row)
    assert Multilabel(4)(scores, labels, weights)["roc_auc"].item() == approx(expected)
    expected = sk.accuracy_score(CLASSES, SCORES.argmax(1), sample_weight=by_row)
    assert Multiclass(4, "accuracy")(scores, CLASSES.view(6, 4, 5), by_row.view(6, 4, 5))["accuracy"] == approx(
        expected
    )


@pytest.mark.parametrize("max_bins", [None, 512])
def test_binary_masks_with_ignored_pixels(max_bins):
    masks = LABELS.masked_fill(IS_UNKNOWN, 255).to(torch.uint8).view(6, 1, 8, 10)
    auc = adapter.ScalarMetric("roc_auc", max_bins=max_bins, ignore_index=255)(SCORES.view(6, 1, 8, 10), masks)
    assert auc.item() == approx(sk.roc_auc_score(LABELS[~IS_UNKNOWN], SCORES[~IS_UNKNOWN]), rel=1e-12)
    with pytest.raises(fm.InputError, match="looks transposed"):
        adapter.BinaryMetrics().update(SCORES, LABELS.T)


def test_batches_of_several_types_keep_their_order():
    types = [torch.float16, torch.float64, torch.int16, torch.float32, torch.int64]
    batches = [(4 * batch).to(dtype) for batch, dtype in zip(LOGITS.split(25), types)]
    metric = Multilabel(4)
    for scores, labels, dtype in zip(batches, LABELS.split(25), [torch.bool, torch.uint8, *types]):
        metric.update(scores, labels.to(dtype))
    expected = sk.roc_auc_score(LABELS, torch.cat([batch.double() for batch in batches]))
    assert values(metric)["roc_auc"] == approx(expected, rel=1e-12)


def state_bytes(metric):
    return sum(piece.untyped_storage().nbytes() for pieces in metric.metric_state.values() for piece in pieces)


def test_the_state_is_compact_and_its_own():
    scores, labels = SCORES.clone(), LABELS.to(torch.int8)
    metric = Multilabel(4)
    metric.update(scores, labels)
    scores.zero_()
    labels.zero_()
    assert state_bytes(metric) <= 5 * SCORES.numel() + len(SCORES) + 8
    copy = pickle.dumps(metric.set_dtype(torch.float16).to(torch.bfloat16))
    assert values(pickle.loads(copy))["roc_auc"] == approx(sk.roc_auc_score(LABELS, SCORES), rel=1e-12)
    texts = {str(argument) for _, argument, _ in pickletools.genops(copy)}
    assert {text for text in texts if text.startswith("fastmetrics")} == {"fastmetrics.integrations.torch"}


@pytest.mark.parametrize("average", ["macro", "micro"])
@pytest.mark.parametrize(("kind", "scores", "target"), TASKS)
def test_bins_are_bounded_and_decisions_exact(kind, scores, target, average, early_folds):
    metric = kind(4, ["f1", "roc_auc"], average, max_bins=16)
    for _ in range(8):
        fed(metric, scores, target)
    assert state_bytes(metric) < 7000
    decisions = scores >= 0.5 if kind is Multilabel else scores.argmax(1)
    assert values(metric)["f1"] == approx(sk.f1_score(target, decisions, average=average), rel=1e-12)
    assert values(metric)["roc_auc"] == approx(fm.measure(target, scores, "roc_auc", average=average), abs=0.03)
    other = fed(kind(4, max_bins=32), scores, target)
    other.merge_state(metric)
    with pytest.raises(fm.InputError, match="other options"):
        other.compute()


@pytest.mark.parametrize("max_bins", [None, 16])
@pytest.mark.parametrize(("kind", "scores", "target"), TASKS)
def test_update_never_reads_a_value(kind, scores, target, max_bins, early_folds):
    for dtype in (torch.int64, torch.float32, torch.bool):
        hollow = (each.to("meta") for each in (scores, target.to(dtype), WEIGHTS))
        assert fed(kind(4, ignore_index=-1, max_bins=max_bins), *hollow).compute()["roc_auc"].is_meta


def test_each_member_of_a_collection_is_as_it_is_alone(early_folds):
    options = [{}, {"average": "micro"}, {"ignore_index": 0}, {"max_bins": 8}, {"max_bins": 8, "threshold": 0.7}]
    members = {f"m{at}": Multilabel(4, "accuracy", on_undefined="nan", **each) for at, each in enumerate(options)}
    batches = torch.cat([SCORES[:25], SCORES]), torch.cat([torch.ones_like(LABELS[:25]), LABELS])
    alone = {f"{name}_accuracy": values(fed(each.clone(), *batches))["accuracy"] for name, each in members.items()}
    collection = fed(torchmetrics.MetricCollection(members), *batches)
    assert values(collection) == alone
    assert collection.compute_groups[0] == ["m0", "m1"]


@pytest.mark.parametrize(
    ("kind", "scores", "target", "message"),
    [
        (Multilabel, SCORES.T, LABELS.T, "looks transposed"),
        (Multilabel, SCORES, LABELS.T, "looks transposed"),
        (Multilabel, SCORES, LABELS[:, :3], r"target has shape \(120, 3\)"),
        (Multilabel, SCORES, LABELS * 256, "other than 0 and 1"),
        (Multilabel, SCORES, LABELS / 2, "other than 0 and 1"),
        (Multilabel, SCORES, (255 * LABELS).to(torch.uint8), "other than 0 and 1"),
        (Multilabel, SCORES.masked_fill(IS_UNKNOWN, np.nan), LABELS, "preds has .* missing"),
        (Multiclass, SHARES.T, CLASSES, "looks transposed"),
        (Multiclass, SHARES, LABELS, "class numbers"),
        (Multiclass, SHARES, CLASSES + 1, "holds 4, but the classes are 0 to 3"),
        (Multiclass, SHARES, CLASSES / 2, "holds 0.5"),
    ],
)
def test_a_refused_batch_changes_nothing(kind, scores, target, message):
    metric = fed(kind(4, ignore_index=-1), SHARES, LABELS if kind is Multilabel else CLASSES)
    before = values(metric)
    with pytest.raises(fm.InputError, match=message):
        metric(scores, target)
    assert values(metric) == before


def test_a_batch_with_nothing_to_count(route):
    metric = Multilabel(4, ignore_index=-1, **route)
    assert metric(SCORES, torch.full_like(LABELS, -1))["roc_auc"].isnan()
    with pytest.raises(fm.InputError, match="no rows"):
        metric.table()


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (Multilabel, {"threshold": [0.5, 0.5]}, "2 values for 4 columns"),
        (Multilabel, {"threshold": [0, 0, 0, 2], "from_logits": True}, "is a probability"),
        (Multilabel, {"average": None}, "table"),
        (Multiclass, {"threshold": 0.3}, "no effect"),
        (Multiclass, {"average": "samples"}, "macro"),
        (Multiclass, {"from_logits": True, "direction": "lower"}, "pass -preds"),
        (Multiclass, {"metrics": "accuracy@k=2", "max_bins": 8}, "accuracy@k=2 needs whole rows"),
    ],
)
def test_options_that_make_no_sense_are_refused(kind, options, message):
    with pytest.raises(fm.InputError, match=message):
        kind(4, **options)


def one_rank(rank, folder):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    patience = datetime.timedelta(seconds=120)
    torch.distributed.init_process_group("gloo", f"file://{folder}/meet", patience, world_size=2, rank=rank)
    for kind, scores, target in TASKS:
        expected = sk.roc_auc_score(target, scores, average=None, multi_class="ovr")
        for first, max_bins, copies in ((70, None, 1), (0, None, 1), (120, None, 1), (100, 128, 50), (0, 128, 50)):
            rows = torch.arange(first) if rank == 0 else torch.arange(first, 120)
            metric = kind(4, max_bins=max_bins)
            if len(rows):
                own = scores[rows.repeat(copies)]
                metric.update(own.double() if rank else own, target[rows.repeat(copies)])
            assert metric.table()["roc_auc"].to_pylist() == approx(expected.tolist(), rel=1e-12)
            assert values(metric)["roc_auc"] == approx(expected.mean(), rel=1e-12)
    torch.distributed.destroy_process_group()


@pytest.mark.skipif(not os.path.exists("/sys/class/net/lo"), reason="names Linux's loopback interface")
def test_two_processes_with_uneven_and_empty_ranks(tmp_path):
    assert torch.multiprocessing.spawn(one_rank, (tmp_path,), nprocs=2) is None  # a rank's failure raises here
