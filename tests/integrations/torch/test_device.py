"""The sample set of tensors, run on the CPU."""

import math

import numpy as np
import pytest
from pytest import approx

import fastmetrics as fm
from fastmetrics.data.scores import Scale
from fastmetrics.metrics.metric import read_all
from fastmetrics.metrics.spelling import read_metrics
from tests.oracles.spellings import value_of
from tests.strategies import Case

torch = pytest.importorskip("torch")
device = pytest.importorskip("fastmetrics.integrations.torch.device")

SCALE = Scale(np.dtype("f8"), "higher")
SEARCHES = ["ks", "eer", "f1@best", "recall@fpr=0.25", "precision@k=5"]
OF_ORDER = ["roc_auc", "average_precision", "roc_auc@fpr=0.3", *SEARCHES]


def read(sample, spellings):
    return read_all(sample, read_metrics(spellings))


def large_sample(weighted, size=200_000):
    rng = np.random.default_rng(0)
    labels = rng.random(size) < 0.3
    scores = (rng.normal(size=size) + 2 * labels)[None]
    weights = torch.tensor(rng.random(size)) if weighted else None
    return device.DeviceSample(torch.tensor(scores), torch.tensor(labels), weights, SCALE)


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("weighted", [False, True])
def test_several_curves_with_absent_cells_match_the_oracle(weighted, direction):
    rng = np.random.default_rng(1)
    labels = rng.random((5, 40)) < np.c_[[0.4, 0.4, 0.4, 0, 0.4]]
    levels = np.c_[[1 << 20, 8, 8, 16, 1]]
    scores = (np.floor(rng.random((5, 40)) * levels) + 0.5) / levels
    present = rng.random((5, 40)) < np.c_[[0.8, 0.6, 0, 1, 0.5]]
    scores[~present] = rng.choice([np.nan, -7.0, np.inf], (~present).sum())
    weights = present * rng.choice([0.1, 1, 3.5], (5, 40)) if weighted else present
    thresholds = np.array([0.3, 0.5625, 0.5, 0.6, 0.5])
    tensors = map(torch.tensor, (scores, labels, weights))
    sample = device.DeviceSample(*tensors, Scale(scores.dtype, direction), thresholds)

    spellings = [*OF_ORDER, "mcc", "recall@threshold=0.625", *(["brier", "log_loss"] if direction == "higher" else [])]
    for key, reading in read(sample, spellings).items():
        for curve in (0, 1, 3, 4):
            kept = present[curve]
            case = Case(labels[curve, kept].astype(int), scores[curve, kept], weights[curve, kept] * 1.0, direction)
            expected = value_of(key, case.rows, thresholds[curve].item(), case.sign)
            assert reading.or_nan()[curve] == approx(math.nan if expected is None else float(expected), nan_ok=True)
    assert sample.totals()[2].tolist() == [0, 0]


def test_weights_of_any_size_are_summed_exactly_from_both_ends():
    rng = np.random.default_rng(2)
    weights = np.r_[1e-200, 10.0 ** rng.uniform(-30, 30, 50), 1e200, 0.1, 1e-300, 5e-324]
    scores = -torch.arange(len(weights), dtype=torch.float64)[None]
    sample = device.DeviceSample(scores, torch.tensor(True), torch.tensor(weights), SCALE)
    points = np.arange(len(weights) + 1)
    cells = sample.cells_of_points(np.zeros_like(points), points)
    assert cells.tp == approx([math.fsum(weights[:point]) for point in points], rel=1e-15, abs=0)
    assert cells.fn == approx([math.fsum(weights[point:]) for point in points], rel=1e-15, abs=0)


@pytest.mark.parametrize(("spelling", "most"), [("roc_auc", 10), ("auprc", 10), *((key, 40_000) for key in SEARCHES)])
def test_few_numbers_leave_the_device(spelling, most, monkeypatch):
    sizes = []
    monkeypatch.setattr(device, "_fetch", lambda tensor: sizes.append(tensor.numel()) or tensor.numpy())
    read(large_sample(weighted=False), [spelling])
    assert 0 < sum(sizes) < most  # of the curve's million


class Operations(torch.overrides.TorchFunctionMode):
    """Each operation's name, with whether its first argument holds floats."""

    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        on_floats = bool(args) and isinstance(args[0], torch.Tensor) and args[0].is_floating_point()
        self.seen.add((function.__name__, on_floats))
        return function(*args, **kwargs or {})


def test_a_fixed_threshold_needs_no_sort():
    with Operations() as operations:
        read(large_sample(weighted=True, size=100), ["f1", "recall@threshold=0"])
    assert ("sum", True) in operations.seen
    assert ("sort", True) not in operations.seen


@pytest.mark.parametrize("weighted", [False, True])
def test_nothing_is_used_that_deterministic_cuda_refuses(weighted):
    with Operations() as operations:
        read(large_sample(weighted, size=100), [*OF_ORDER, "f1"])
    assert {("sort", True), ("cumsum", False)} <= operations.seen
    assert not operations.seen & {("cumsum", True), ("cumsum_", True), ("histc", True), ("bincount", False)}


@pytest.mark.parametrize("weighted", [False, True])
def test_a_curve_of_many_chunks_matches_the_engine(weighted):
    rng = np.random.default_rng(4)
    labels = rng.random(300_000) < 0.3
    scores = 1 / (1 + np.exp(rng.normal(size=len(labels)) - labels).round(5))
    weights = rng.lognormal(0, 4, len(labels)) if weighted else None
    spellings = [*OF_ORDER, "roc_auc@tpr=0.1", "npv@best", "lift@top=0.1", "mcc", "log_loss"]
    on_device = None if weights is None else torch.tensor(weights)
    sample = device.DeviceSample(torch.tensor(scores[None]), torch.tensor(labels), on_device, SCALE)
    found = {key: reading.values.item() for key, reading in read(sample, spellings).items()}
    assert found == approx(fm.measure(labels, scores, spellings, sample_weight=weights), rel=1e-11)
