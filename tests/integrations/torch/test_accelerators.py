"""The torch metrics on GPUs, real and simulated, and inside compiled code."""

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as sk

from tests.metrics.test_every_route import SPELLINGS
from tests.test_changeover import run

torch = pytest.importorskip("torch")
torchmetrics = pytest.importorskip("torchmetrics")
adapter = pytest.importorskip("fastmetrics.integrations.torch")

RANDOM = np.random.default_rng(0)
CLASSES = torch.tensor(RANDOM.integers(0, 3, 240))
TAGS = torch.nn.functional.one_hot(CLASSES)
SHARES = (torch.tensor(RANDOM.normal(size=(240, 3))) + TAGS).softmax(1).float()
TASKS = {
    "binary": (adapter.BinaryMetrics, [], SHARES[:, 0], TAGS[:, 0]),
    "scalar": (adapter.ScalarMetric, [], SHARES[:, 0], TAGS[:, 0]),
    "multilabel": (adapter.MultilabelMetrics, [3], SHARES, TAGS),
    "multiclass": (adapter.MulticlassMetrics, [3], SHARES, CLASSES),
}
each_task = pytest.mark.parametrize("task", TASKS)
exact_and_binned = pytest.mark.parametrize("max_bins", [None, 512])
on_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def auc_metric(task, **options):
    """The metric, its rows, and their AUC."""
    kind, arguments, scores, target = TASKS[task]
    auc = sk.roc_auc_score(TAGS if scores.ndim == 2 else target, scores)
    return kind(*arguments, "roc_auc", **options), (scores, target), approx(auc)


def scalar_of(result):
    return result["roc_auc"] if isinstance(result, dict) else result


class AppleTensor(torch.Tensor):
    """Says that it is on MPS, which is not there to run, and like MPS refuses float64."""

    is_mps = True

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        result = super().__torch_function__(function, types, args, kwargs)
        if function is torch.Tensor.cpu:
            return result.as_subclass(torch.Tensor)
        with torch._C.DisableTorchFunctionSubclass():
            if isinstance(result, cls) and result.dtype == torch.float64:
                raise TypeError("Cannot convert a MPS Tensor to float64 dtype")
        return result


def to_apple(tensor):
    return tensor.as_subclass(AppleTensor).clone()


@each_task
@exact_and_binned
def test_a_device_without_float64(task, max_bins):
    metric, rows, auc = auc_metric(task, max_bins=max_bins)
    model = torch.nn.ModuleList([metric])._apply(to_apple)  # as `to("mps")` does
    batch = [*map(to_apple, rows), to_apple(torch.full((240,), 0.5))]
    assert scalar_of(metric(*batch)).item() == auc
    metric.update(*batch)
    assert scalar_of(metric.compute()).item() == auc
    model._apply(to_apple)  # with a result in the cache
    assert scalar_of(metric.compute()).item() == auc


@pytest.mark.parametrize("step", ["update", "forward", "collection"])
@pytest.mark.parametrize("task", ["scalar", "multiclass"])
def test_a_compiled_step_is_compiled_once(task, step):
    metric, rows, auc = auc_metric(task, on_undefined="nan")
    add = {"update": metric.update, "forward": metric}.get(step)
    if step == "collection":
        add = torchmetrics.MetricCollection({"first": metric, "second": metric.clone()}).update
    graphs = []
    runs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return lambda *arguments: runs.append(graph) or graph(*arguments)

    @torch.compile(backend=backend)
    def validate(scores, target):
        halved = scores / 2
        add(halved, target)
        return halved.sum()

    torch.compiler.reset()
    for batch in zip(*(column.split(12) for column in rows)):
        validate(*(column.clone() for column in batch))
    assert (len(graphs), len(runs)) == (2, 40)  # before the metric, and after it
    assert scalar_of(metric.compute()).item() == auc


def test_the_compiler_is_not_imported_for_a_metric_and_skips_it_once_it_is():
    run("""
import sys, torch
from fastmetrics.integrations.torch import BinaryMetrics
metric, preds, target = BinaryMetrics("roc_auc"), torch.tensor([0.2, 0.8]), torch.tensor([0, 1])
metric(preds, target), metric.compute(), metric.reset()
assert "torch._dynamo" not in sys.modules
graphs = []

@torch.compile(backend=lambda graph, inputs: graphs.append(graph) or graph)
def validate(preds):
    halved = preds / 2
    metric.update(halved, target), metric.update(halved, target=target), metric.update(preds=halved, target=target)
    metric(halved, target), metric(halved, target=target), metric(preds=halved, target=target)
    return halved.sum()

torch._dynamo.config.fail_on_recompile_limit_hit = True
torch._dynamo.config.recompile_limit = 4
for _ in range(12):
    validate(preds.clone())
assert len(graphs) == 2 and metric.compute()["roc_auc"] == 1
""")


@each_task
def test_an_empty_rank_offers_nccl_no_cpu_tensor(task, monkeypatch):
    """The meta device stands in for the GPU, so the rank stops after it has offered its states."""
    offered = []

    def gather(tensor, group):
        offered.append(tensor.device.type)
        return [tensor]

    for name, answer in {"is_initialized": True, "get_backend_config": "cuda:nccl"}.items():
        monkeypatch.setattr(torch.distributed, name, lambda *group, answer=answer: answer)
    monkeypatch.setattr("fastmetrics.integrations.torch.states._current_gpu", lambda: torch.device("meta"))
    auc_metric(task)[0].sync(gather)
    assert set(offered) == {"meta"}


@pytest.fixture
def one_rank_of_nccl(tmp_path, monkeypatch):
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    torch.distributed.init_process_group("nccl", f"file://{tmp_path}/meet", world_size=1, rank=0)
    yield
    torch.distributed.destroy_process_group()


@on_a_gpu
@pytest.mark.filterwarnings("ignore:.*before the ``update``")
def test_an_empty_rank_under_nccl(one_rank_of_nccl):
    """One GPU has room for one rank. What a full rank would send joins what NCCL has gathered from the empty one."""
    for task in TASKS:
        for options in ({}, {"max_bins": 512}, {"compute_on_cpu": True}):
            sent = []

            def send(tensor, group, sent=sent):
                sent.append(tensor)
                return torchmetrics.utilities.distributed.gather_all_tensors(tensor, group)

            def receive(tensor, group, sent=sent):
                return [*torchmetrics.utilities.distributed.gather_all_tensors(tensor, group), sent.pop(0)]

            full, rows, auc = auc_metric(task, dist_sync_fn=send, **options)
            full.update(*(column.cuda() for column in rows))
            assert scalar_of(full.compute()).item() == auc
            result = scalar_of(auc_metric(task, dist_sync_fn=receive, **options)[0].compute())
            assert result.is_cuda and result.item() == auc


@on_a_gpu
@each_task
@exact_and_binned
def test_update_does_not_wait_for_the_gpu(task, max_bins):
    metric, rows, auc = auc_metric(task, max_bins=max_bins, ignore_index=-1)
    batches = list(zip(*(column.cuda().split(6) for column in (*rows, torch.ones(240)))))
    metric.cuda()
    torch.cuda.set_sync_debug_mode("error")
    try:
        for number, batch in enumerate(batches):
            metric.update(*batch[: 2 + number % 2])
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert scalar_of(metric.compute()).item() == auc


@on_a_gpu
@pytest.mark.parametrize("task", ["binary", "multilabel", "multiclass"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64])
@pytest.mark.parametrize("from_logits", [False, True])
@pytest.mark.parametrize("deterministic", [False, True])
def test_every_metric_on_a_gpu_is_that_on_the_cpu(task, dtype, from_logits, deterministic, request):
    kind, arguments, scores, target = TASKS[task]
    rows = (scores.logit() if from_logits else scores).to(dtype), target, torch.arange(240) % 4 / 3
    request.addfinalizer(lambda: torch.use_deterministic_algorithms(False))
    torch.use_deterministic_algorithms(deterministic)
    for weighted in (False, True):
        values = []
        for device in ("cpu", "cuda"):
            metric = kind(*arguments, SPELLINGS, from_logits=from_logits, on_undefined="nan")
            metric.update(*(column.to(device) for column in rows[: 2 + weighted]))
            assert {value.device.type for value in metric.compute().values()} == {device}
            values.append({name: value.item() for name, value in metric.compute().items()})
        assert values[1] == approx(values[0], rel=1e-9, nan_ok=True)
