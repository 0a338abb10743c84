"""An epoch of each torch metric, from its first batch to its result, beside torchmetrics."""

import pytest
import torch
from torchmetrics import classification

from bench.data import draw, multiclass, multilabel, scaled
from fastmetrics.integrations.torch import BinaryMetrics, MulticlassMetrics, MultilabelMetrics


def epoch(metric, batches):
    """Reading the result waits for the device, so a timing covers all of its work."""
    metric.reset()
    for preds, target in batches:
        metric.update(preds, target)
    result = metric.compute()
    (value,) = result.values() if isinstance(result, dict) else [result]
    return value.item()


def binary_task():
    title = "`BinaryMetrics` AUC, 1,000 batches of 1,024"
    peer = classification.BinaryAUROC(validate_args=False)
    return title, BinaryMetrics("roc_auc"), peer, draw(scaled(1000) * 1024), 1024


def multilabel_task():
    width = scaled(527)
    title = "`MultilabelMetrics` macro AP, 20,000 rows, 527 labels, batches of 256"
    peer = classification.MultilabelAveragePrecision(width, validate_args=False)
    return title, MultilabelMetrics(width, "average_precision"), peer, multilabel(20_000, width), 256


def multiclass_task():
    width = scaled(1000)
    title = "`MulticlassMetrics` macro AUC, 50,000 rows, 1,000 classes, batches of 256"
    peer = classification.MulticlassAUROC(width, validate_args=False)
    return title, MulticlassMetrics(width, "roc_auc"), peer, multiclass(50_000, width), 256


def race_epochs(race, task, device, remark=""):
    title, ours, theirs, (labels, scores), batch_size = task()
    preds = torch.from_numpy(scores).to(device)
    target = torch.from_numpy(labels).long().to(device)
    batches = list(zip(preds.split(batch_size), target.split(batch_size)))
    peers = {"torchmetrics": lambda: epoch(theirs.to(device), batches)}
    if torch.are_deterministic_algorithms_enabled():
        peers = {"torchmetrics": outside_deterministic_mode(peers["torchmetrics"])}
    race.rivals(title + remark, lambda: epoch(ours, batches), {}, peers, quick=["torchmetrics"], turns=5, calls=1)


def outside_deterministic_mode(call):
    """That mode may refuse the peer's running sums of floats on CUDA."""

    def unrestricted():
        torch.use_deterministic_algorithms(False)
        try:
            return call()
        finally:
            torch.use_deterministic_algorithms(True)

    return unrestricted


def test_torch_multilabel_epoch(race):
    race_epochs(race, multilabel_task, "cpu")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("deterministic", [False, True], ids=["usual", "deterministic"])
@pytest.mark.parametrize("task", [binary_task, multilabel_task, multiclass_task])
def test_torch_cuda_epoch(race, task, deterministic, request):
    race.row = "torch_cuda_epoch"
    request.addfinalizer(lambda: torch.use_deterministic_algorithms(False))
    torch.use_deterministic_algorithms(deterministic)
    remark = ", CUDA in deterministic mode (the peer in the usual one)" if deterministic else ", CUDA"
    race_epochs(race, task, "cuda", remark)
