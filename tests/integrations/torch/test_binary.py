import datetime
import os

import numpy as np
import pytest
from hypothesis import given
from pytest import approx

import fastmetrics as fm
from tests.api.test_known_pitfalls import LABELS, RANKS
from tests.metrics.routes import torch_values
from tests.metrics.test_every_route import SPELLINGS
from tests.oracles import exact as oracle
from tests.strategies import cases, sample

torch = pytest.importorskip("torch")
BinaryMetrics = pytest.importorskip("fastmetrics.integrations.torch").BinaryMetrics


@pytest.mark.parametrize("on_device", [False, True])
@given(case=cases(dtypes=("f4", "f8", "i8", "i4")))
def test_both_routes_match_the_oracle(on_device, case):
    threshold = case.scores[0].item()
    metric = BinaryMetrics(["roc_auc", "auprc", "ks", "tpr", "tnr"], threshold, direction=case.direction)
    for rows in np.array_split(np.arange(len(case.labels)), 3):
        metric.update(*(each if each is None else torch.tensor(each[rows]) for each in (case[1], case[0], case[2])))
    rates = oracle.metrics(*oracle.cells(case.rows, case.sign * threshold))
    areas = [oracle.roc_auc(case.rows), oracle.average_precision(case.rows), oracle.ks(case.rows)]
    expected = [*map(float, [*areas, rates["sensitivity"], rates["specificity"]])]
    assert torch_values(metric, on_device) == approx(expected, abs=1e-14)


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_every_metric_matches_the_engine(on_device, dtype):
    labels, scores = map(torch.tensor, sample(3000))
    metric = BinaryMetrics(SPELLINGS, 0.7, on_undefined="nan")
    metric.update(scores.to(dtype)[:, None], labels)
    expected = list(fm.measure(labels, scores.to(dtype), SPELLINGS, 0.7, on_undefined="nan").values())
    assert torch_values(metric.to(torch.bfloat16), on_device) == approx(expected, rel=1e-12, nan_ok=True)


def test_logits_keep_their_order_and_lose_their_graph():
    logits = torch.tensor(RANKS * 4.0 + 20, dtype=torch.float64, requires_grad=True) * 1
    metric = BinaryMetrics()
    assert metric(logits, torch.tensor(LABELS))["roc_auc"] == 11 / 16
    logits.detach().zero_()
    assert metric.compute()["roc_auc"] == 11 / 16
    assert not any(batch.requires_grad for batch in metric.scores)


def test_update_never_reads_a_value():
    metric = BinaryMetrics()
    metric.update(*(torch.empty(5, device="meta") for _ in range(3)))  # meta tensors have no values to wait for
    assert {batch.device.type for batch in metric.scores} == {"meta"}


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (([np.nan], [1]), "missing"),
        (([1.0], [2]), "3 labels"),
        (([1.0], [1], [-1]), "negative"),
        (([2**60 + 1], [1]), "one type"),
    ],
)
def test_bad_values_are_refused_by_compute(on_device, batch, message):
    metric = BinaryMetrics()
    metric.update(RANKS / 8, LABELS)
    metric.update(*batch)
    with pytest.raises(fm.InputError, match=message):
        torch_values(metric, on_device)


@pytest.mark.parametrize("step", ["update", "forward"])
def test_bounded_state(step):
    labels, scores = sample(300_000)
    metric, accumulator = BinaryMetrics(max_bins=512), fm.Accumulator(512)
    for batch in zip(torch.tensor(scores).split(10_000), torch.tensor(labels).split(10_000)):
        getattr(metric, step)(*batch)
    accumulator.update(labels, scores)
    assert sum(map(len, metric.scores)) < 70_000
    assert metric.compute()["roc_auc"].item() == approx(accumulator.compute().roc_auc, rel=1e-12)


def one_rank(rank, folder):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    patience = datetime.timedelta(seconds=120)
    torch.distributed.init_process_group("gloo", f"file://{folder}/meet", patience, world_size=2, rank=rank)
    for first, max_bins, copies in ((7, None, 1), (8, None, 1), (0, None, 1), (3, 16, 20_000), (8, 16, 20_000)):
        rows, metric = slice(first) if rank == 0 else slice(first, 8), BinaryMetrics(max_bins=max_bins)
        if len(RANKS[rows]):
            metric.update(torch.tensor(RANKS[rows] / 8).repeat(copies), torch.tensor(LABELS[rows]).repeat(copies))
        assert metric.compute()["roc_auc"].item() == 11 / 16
    torch.distributed.destroy_process_group()


@pytest.mark.skipif(not os.path.exists("/sys/class/net/lo"), reason="names Linux's loopback interface")
@pytest.mark.filterwarnings("ignore:.*before the ``update``")
def test_two_processes_with_uneven_and_empty_ranks(tmp_path):
    assert torch.multiprocessing.spawn(one_rank, (tmp_path,), nprocs=2) is None  # a rank's failure raises here


@pytest.mark.filterwarnings("error")
def test_arrays_that_run_backwards_or_are_read_only():
    scores = np.array([0.1, 0.4, 0.3, 0.9])[::-1]
    labels = np.array([1, 1, 0, 0])
    labels.flags.writeable = False
    assert BinaryMetrics("roc_auc")(scores, labels)["roc_auc"].item() == 0.75
