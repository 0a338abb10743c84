"""Rows that repeat, predicted classes, and classes along the last axis."""

import datetime
import os
import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import special
from sklearn import metrics as peer

import fastmetrics as fm
from tests.metrics.routes import torch_values

torch = pytest.importorskip("torch")
ours = pytest.importorskip("fastmetrics.integrations.torch")

RNG = np.random.default_rng(0)
CLASSES = RNG.integers(0, 3, 21)
CHANCES = special.softmax(RNG.normal(size=(21, 3)) + np.eye(3)[CLASSES], axis=1)
CALLED = CHANCES.argmax(1)
EXACT = [
    peer.roc_auc_score(CLASSES == 0, CHANCES[:, 0]),
    peer.f1_score(CLASSES, CALLED, average="macro"),
    peer.f1_score(CLASSES, CALLED, average="macro"),
    peer.roc_auc_score(np.eye(3)[CLASSES], CHANCES),
]


def one_rank(rank, folder):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    patience = datetime.timedelta(seconds=120)
    torch.distributed.init_process_group("gloo", f"file://{folder}/meet", patience, world_size=2, rank=rank)
    rows = torch.utils.data.TensorDataset(torch.arange(21), torch.tensor(CHANCES), torch.tensor(CLASSES))
    loader = torch.utils.data.DataLoader(rows, 4, sampler=torch.utils.data.DistributedSampler(rows, shuffle=True))
    found = {}
    for has_index in (False, True):
        metrics = [
            ours.BinaryMetrics("roc_auc"),
            *(ours.MulticlassMetrics(3, "f1") for _ in range(2)),
            ours.MultilabelMetrics(3, "roc_auc"),
        ]
        for ids, chances, classes in loader:
            batches = (
                (chances[:, 0], classes == 0),
                (chances, classes),
                (chances.argmax(1), classes),
                (chances, torch.eye(3)[classes]),
            )
            for metric, batch in zip(metrics, batches):
                metric.update(*batch, index=ids if has_index else None)
        found[has_index] = [value.item() for metric in metrics for value in metric.compute().values()]
    torch.distributed.destroy_process_group()
    assert found[True] == approx(EXACT)
    assert all(value != approx(exact) for value, exact in zip(found[False], EXACT))


@pytest.mark.skipif(not os.path.exists("/sys/class/net/lo"), reason="names Linux's loopback interface")
def test_two_ranks_whose_sampler_repeats_a_row(tmp_path):
    assert torch.multiprocessing.spawn(one_rank, (tmp_path,), nprocs=2) is None  # a rank's failure raises here


@pytest.mark.parametrize("on_device", [False, True])
def test_a_repeated_sequence_counts_once_however_it_is_padded(on_device):
    metric = ours.MulticlassMetrics(3, "accuracy", ignore_index=-100)
    metric.update(CHANCES[:20].reshape(4, 5, 3), CLASSES[:20].reshape(4, 5), index=[7, 8, 9, 10])
    metric(CHANCES[None, :6], np.append(CLASSES[:5], -100)[None], index=[7])
    assert torch_values(pickle.loads(pickle.dumps(metric)), on_device) == approx([np.mean(CLASSES[:20] == CALLED[:20])])


def test_an_index_that_cannot_be_trusted_is_refused():
    metric = ours.BinaryMetrics()
    with pytest.raises(fm.InputError, match="an integer for each of the 2"):
        metric.update([0.1, 0.9], [0, 1], index=[0.5, 1.5])
    metric.update([0.1, 0.9], [0, 1], index=[0, 1])
    metric.update([0.8, 0.3], [1, 0], index=[0, 1])  # as a count within each batch would be
    with pytest.raises(fm.InputError, match="index 0 comes more than once, with different targets"):
        metric.compute()
    metric.update([0.5], [1])
    with pytest.raises(fm.InputError, match="some without"):
        metric.compute()
    with pytest.raises(fm.InputError, match="max_bins"):
        ours.BinaryMetrics(max_bins=16).update([0.5], [1], index=[0])


def test_a_state_dict_from_before_the_index_replaces_the_ids():
    source, metric = ours.BinaryMetrics("roc_auc"), ours.BinaryMetrics("roc_auc")
    source.persistent(True)
    source.update(CHANCES[:, 0], CLASSES == 0)
    metric.update([0.1, 0.9], [0, 1], index=[0, 1])
    metric.load_state_dict({name: state for name, state in source.state_dict().items() if name != "ids"})
    assert metric.compute()["roc_auc"].item() == approx(EXACT[0])


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize("ignored", [None, 1])
def test_predicted_classes(on_device, ignored):
    called, kept = np.where(np.arange(21) == 5, -1, CALLED), ignored != CLASSES
    others = [each for each in range(3) if each != ignored]
    metric = ours.MulticlassMetrics(3, {"macro_iou": "iou", "mcc": "mcc"}, ignore_index=ignored)
    metric.update(called.reshape(7, 3), CLASSES.reshape(7, 3))
    by_class = peer.jaccard_score(CLASSES[kept], called[kept], labels=others, average=None)
    assert torch_values(metric, on_device) == approx(
        [by_class.mean(), peer.matthews_corrcoef(CLASSES[kept], called[kept])]
    )
    assert pickle.loads(pickle.dumps(metric)).table()["macro_iou"].to_pylist() == approx(by_class)
    with pytest.raises(fm.InputError, match="roc_auc needs scores"):
        metric.table("roc_auc")
    metric.update(CHANCES, CLASSES)
    with pytest.raises(fm.InputError, match="one kind"):
        metric.compute()


@pytest.mark.parametrize("on_device", [False, True])
def test_metrics_of_whole_rows(on_device):
    names = ["ece", "kappa:weights=quadratic", "normalized_entropy", "mrr", "subset_accuracy"]
    metric = ours.MulticlassMetrics(3, names, average=None)
    metric.update(CHANCES, np.eye(3)[CLASSES])
    assert torch_values(metric, on_device) == approx(list(fm.measure(CLASSES, CHANCES, names).values()))
    labels = CHANCES + RNG.normal(0, 0.1, CHANCES.shape) > 0.3
    tagging = ours.MultilabelMetrics(3, ["subset_accuracy", "ndcg@k=2"], threshold=0.3)
    tagging.update(CHANCES, labels)
    assert torch_values(tagging, on_device) == approx(
        [peer.accuracy_score(labels, CHANCES >= 0.3), peer.ndcg_score(labels, CHANCES, k=2)]
    )


def test_the_axis_of_the_classes():
    scores, targets = CHANCES.reshape(7, 3, 3), CLASSES.reshape(7, 3)
    for axis in (1, -1):
        found = ours.MulticlassMetrics(3, "accuracy", class_axis=axis)(scores, targets)["accuracy"]
        assert found.item() == approx(np.mean(scores.argmax(axis) == targets))
    metric = ours.MulticlassMetrics(3, "accuracy")
    with pytest.raises(fm.InputError, match="class_axis=1 or -1"):
        metric.update(scores, targets)
    metric.update(CHANCES[None], CLASSES[None])  # which shows it
    metric.update(scores, targets)
    assert metric.compute()["accuracy"].item() == approx(np.mean(CALLED == CLASSES))


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        (lambda: ours.BinaryMetrics("ndcg"), "ndcg judges the ranking"),
        (lambda: ours.MulticlassMetrics(3, "kappa:weights=linear", max_bins=8), "needs whole rows"),
        (lambda: ours.MultilabelMetrics(3, "subset_accuracy", max_bins=8), "needs whole rows"),
        (lambda: ours.MulticlassMetrics(3, "f1", max_bins=8).update(CALLED, CLASSES), "predicted classes"),
        (lambda: ours.MulticlassMetrics(3, "f1")(CHANCES, CHANCES), "not a single 1"),
    ],
)
def test_refusals(call, problem):
    with pytest.raises(fm.InputError, match=problem):
        call()


def test_integers_beside_a_target_that_may_be_one_hot_are_refused():
    one_hot = torch.eye(3, dtype=torch.int64)
    with pytest.raises(fm.InputError, match="If target is one-hot"):
        ours.MulticlassMetrics(3, "accuracy").update(one_hot[[0, 2, 1, 0]], one_hot[[0, 1, 2, 2]])
    tokens = torch.tensor([[0, 1, 2], [0, 0, 1]])
    assert ours.MulticlassMetrics(3, "accuracy")(tokens.clamp(max=1), tokens)["accuracy"] == pytest.approx(5 / 6)


def test_an_index_of_text_is_refused():
    with pytest.raises(fm.InputError, match="index is no array of numbers"):
        ours.MulticlassMetrics(3, "accuracy").update(torch.eye(3), torch.arange(3), index=list("abc"))


def test_an_index_of_patients_is_refused_and_one_that_a_sampler_pads_is_not():
    patients, scores = np.arange(40) // 2, np.random.default_rng(0).random(40)
    metric = ours.ScalarMetric("roc_auc")
    metric.update(scores, patients % 2, index=patients)
    with pytest.raises(fm.InputError, match="not its patient"):
        metric.compute()

    metric.reset()
    padded = np.arange(64) % 40
    metric.update(scores[padded] + 1e-4 * (np.arange(64) >= 40), patients[padded] % 2, index=padded)
    assert metric.compute().item() == approx(fm.roc_auc(patients % 2, scores))
