"""What the torch metrics take the scores for, and which classes they average, on every route."""

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as sk

import fastmetrics as fm

torch = pytest.importorskip("torch")
adapter = pytest.importorskip("fastmetrics.integrations.torch")
Binary, Scalar = adapter.BinaryMetrics, adapter.ScalarMetric
Multilabel, Multiclass = adapter.MultilabelMetrics, adapter.MulticlassMetrics
functional = torch.nn.functional

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
RANDOM = np.random.default_rng(0)
CLASSES = torch.tensor(RANDOM.integers(0, 4, 90))
TAGS = torch.tensor(RANDOM.random((90, 4)) < 0.4).long()
CLASS_LOGITS = torch.tensor(RANDOM.normal(size=(90, 4)) + 3 * RANDOM.normal(size=(90, 1))) + functional.one_hot(CLASSES)
TAG_LOGITS = torch.tensor(RANDOM.normal(size=(90, 4))) + TAGS - 0.5
LABELS, LOGITS = TAGS[:, 0], TAG_LOGITS[:, 0]
CALLS = (LOGITS >= 0).long()
SHARES = CLASS_LOGITS.softmax(1)
ON_A_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
EXACT_ROUTES = ["cpu", "device", pytest.param("cuda", marks=ON_A_GPU)]


def has_bins(metric):
    return metric._settings.max_bins is not None


@pytest.fixture(params=[*EXACT_ROUTES, "bins", pytest.param("cuda bins", marks=ON_A_GPU)])
def fed(request, monkeypatch):
    """Makes a metric and feeds it. Bins are folded at each batch and lose nothing; "device" runs on CPU tensors."""
    route = request.param
    if route == "device":
        monkeypatch.setattr("fastmetrics.integrations.torch.store.StoringMetric._works_on_device", True)

    monkeypatch.setattr("fastmetrics.integrations.torch.store.StoringMetric._is_time_to_fold", has_bins)

    def make(kind, *arguments, rows, **options):
        metric = kind(*arguments, max_bins=512 if "bins" in route else None, **options)
        columns = [column.to("cuda" if "cuda" in route else "cpu") for column in rows]
        for batch in zip(*(column.split(45) for column in columns)):
            metric.update(*batch)
        return metric

    return make


def value_of(metric):
    result = metric.compute()
    (value,) = result.values() if isinstance(result, dict) else [result]
    return value.item()


@pytest.mark.parametrize(
    ("kind", "arguments", "rows"),
    [(Binary, [], (LOGITS, LABELS)), (Scalar, [], (LOGITS, LABELS)), (Multilabel, [4], (TAG_LOGITS, TAGS))],
)
def test_logits_have_no_default_threshold(fed, kind, arguments, rows):
    logits, labels = rows
    average = "macro" if kind is Multilabel else "binary"
    metric = fed(kind, *arguments, "recall", rows=rows)
    for _ in range(2):
        with pytest.raises(fm.InputError, match="recall needs a threshold.*from_logits=True"):
            metric.compute()
    for options, cutoff in (({"from_logits": True}, 0), ({"threshold": 0.5}, 0.5)):
        expected = sk.recall_score(labels, logits >= cutoff, average=average)
        assert value_of(fed(kind, *arguments, "recall", rows=rows, **options)) == approx(expected)
    assert value_of(fed(kind, *arguments, "roc_auc", rows=rows)) == approx(sk.roc_auc_score(labels, logits))


def test_a_refusal_loses_no_rows(fed):
    metric = fed(Scalar, "recall", rows=(LOGITS, LABELS))
    for call in (metric.compute, lambda: metric(LOGITS, LABELS)):
        with pytest.raises(fm.InputError, match="needs a threshold"):
            call()
    metric.from_logits = True
    assert value_of(metric) == approx(sk.recall_score(LABELS, CALLS))


EVERY_TASK = [
    (Scalar, [], LOGITS.sigmoid(), LABELS),
    (Multilabel, [4], TAG_LOGITS.sigmoid(), TAGS),
    (Multiclass, [4], SHARES, CLASSES),
]


@pytest.mark.parametrize(("kind", "arguments", "scores", "target"), EVERY_TASK)
def test_every_task_names_and_omits_gaps_alike(fed, kind, arguments, scores, target):
    weights = torch.arange(90) % 3 / 2
    holed_scores, holed_weights = scores.clone(), weights.clone()
    holed_scores[[3, 4]] = np.nan  # the first of them has no weight
    with pytest.raises(fm.InputError, match="preds has .* missing .* at row 4"):
        fed(kind, *arguments, "roc_auc", rows=(holed_scores, target, weights)).compute()
    holed_weights[7] = np.nan
    metric = fed(kind, *arguments, "roc_auc", nan_policy="omit", rows=(holed_scores, target, holed_weights))
    weights[[4, 7]] = 0
    assert value_of(metric) == approx(sk.roc_auc_score(target, scores, sample_weight=weights, multi_class="ovr"))


@pytest.mark.parametrize(("kind", "arguments", "scores", "target"), EVERY_TASK)
@pytest.mark.parametrize(
    ("weight", "message"), [(-1, "negative"), (np.inf, "infinite"), (1e300, "sum safely"), (0, "no rows")]
)
def test_every_task_refuses_the_same_weights(fed, kind, arguments, scores, target, weight, message):
    weights = torch.full((90,), weight, dtype=torch.float64)
    with pytest.raises(fm.InputError, match=message):
        fed(kind, *arguments, "roc_auc", rows=(scores, target, weights)).compute()


def test_a_bin_that_reaches_past_one_holds_no_probabilities(monkeypatch):
    monkeypatch.setattr("fastmetrics.integrations.torch.matrix.MatrixRowMetric._FOLD_ROWS", 1)
    scores, labels = torch.tensor([-0.0, 0.3, 0.6, 1.5, 0.7]), torch.tensor([0, 1, 0, 1, 1])
    with pytest.raises(fm.InputError, match="to 1.5"):
        Scalar("recall", max_bins=2)(scores, labels)
    with pytest.raises(fm.InputError, match="to 1.5"):
        Multilabel(1, "recall", max_bins=2)(scores[:, None], labels[:, None])


def test_scores_of_absent_rows_do_not_count_against_the_default(fed):
    is_ignored = TAG_LOGITS > 1
    rows = TAG_LOGITS.sigmoid().masked_fill(is_ignored, -9), TAGS.masked_fill(is_ignored, -1)
    expected = sk.recall_score(TAGS[~is_ignored], TAG_LOGITS[~is_ignored] >= 0)
    assert value_of(fed(Scalar, "recall", ignore_index=-1, rows=rows)) == approx(expected)
    assert value_of(fed(Multilabel, 4, "recall", "micro", -1, rows=rows)) == approx(expected)


@pytest.mark.parametrize("name", ["roc_auc", "f1@best", "f1@threshold=0.3", "log_loss"])
def test_what_a_softmax_would_change_needs_from_logits(fed, name):
    with pytest.raises(fm.InputError, match=f"a softmax would change {name}"):
        fed(Multiclass, 4, name, rows=(CLASS_LOGITS, CLASSES)).compute()
    with pytest.raises(fm.InputError, match=f"a softmax would change {name}"):
        fed(Multiclass, 4, "f1", rows=(CLASS_LOGITS, CLASSES)).table(name)


def test_class_scores_as_stated(fed):
    rows = CLASS_LOGITS, CLASSES
    assert value_of(fed(Multiclass, 4, "accuracy", rows=rows)) == approx(sk.accuracy_score(CLASSES, SHARES.argmax(1)))
    for from_logits, scores in ((True, SHARES), (False, CLASS_LOGITS)):
        expected = sk.roc_auc_score(functional.one_hot(CLASSES), scores)
        assert value_of(fed(Multiclass, 4, "roc_auc", from_logits=from_logits, rows=rows)) == approx(expected)


def test_one_hot_targets_of_labels_stay_labels(fed):
    one_hot = functional.one_hot(CLASSES)
    expected = sk.f1_score(one_hot, SHARES >= 0.5, average="macro")
    assert value_of(fed(Multilabel, 4, "f1", rows=(SHARES, one_hot))) == approx(expected)


@pytest.mark.parametrize("dtype", [torch.int64, torch.int8, torch.float32])
@pytest.mark.parametrize(("coding", "pos_label"), [((1, 2), 1), ((1, 2), 2), ((-1, 1), None), ((-1, 1), -1)])
def test_predicted_labels(fed, coding, pos_label, dtype):
    calls, labels = (torch.tensor(coding)[each] for each in (CALLS, LABELS))
    expected = sk.f1_score(labels, calls, pos_label=pos_label or 1)
    assert value_of(fed(Scalar, "f1", pos_label=pos_label, rows=(calls.to(dtype), labels))) == approx(expected)


def test_flags_and_what_could_be_flags(fed):
    expected = approx(sk.f1_score(LABELS, CALLS, pos_label=0))
    assert value_of(fed(Scalar, "f1", pos_label=0, rows=(CALLS == 0, LABELS))) == expected
    assert value_of(fed(Scalar, "f1", pos_label=0, direction="lower", rows=(CALLS, LABELS))) == expected
    for calls in (CALLS, CALLS.int(), CALLS.float()):
        with pytest.raises(fm.InputError, match="predicted label or a flag"):
            fed(Scalar, "f1", pos_label=0, rows=(calls, LABELS)).compute()


def test_the_advice_for_two_logits_is_their_difference():
    with pytest.raises(fm.InputError, match=r"preds\[:, 1\] - preds\[:, 0\]"):
        Binary().update(CLASS_LOGITS[:, :2], LABELS)


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
@pytest.mark.parametrize("ignored", [0, 2])
def test_an_ignored_class_is_left_out_of_the_averages(fed, ignored, average):
    names = ["f1", "precision", "roc_auc", "accuracy", "kappa", "log_loss"]
    metric = fed(Multiclass, 4, names, average, ignored, on_undefined="raise", rows=(SHARES, CLASSES))
    others = [column for column in range(4) if column != ignored]
    classes, shares = CLASSES[ignored != CLASSES], SHARES[ignored != CLASSES]
    calls = shares.argmax(1)
    expected = {
        "f1": sk.f1_score(classes, calls, labels=others, average=average),
        "precision": sk.precision_score(classes, calls, labels=others, average=average),
        "roc_auc": sk.roc_auc_score(functional.one_hot(classes, 4)[:, others], shares[:, others], average=average),
        "accuracy": sk.accuracy_score(classes, calls),
        "kappa": sk.cohen_kappa_score(classes, calls),
        "log_loss": sk.log_loss(classes, shares, labels=range(4)),
    }
    assert {name: value.item() for name, value in metric.compute().items()} == approx(expected)
    table = metric.table("f1")
    assert table["group"].to_pylist() == others
    assert table["f1"].to_pylist() == approx(sk.f1_score(classes, calls, labels=others, average=None).tolist())


@pytest.mark.parametrize("fed", EXACT_ROUTES, indirect=True)
@pytest.mark.parametrize("ignore_index", [None, 1])
def test_top_k_accuracy(fed, ignore_index):
    weights = torch.arange(90) % 3 + 0.5
    kept = torch.ones(90, dtype=torch.bool) if ignore_index is None else ignore_index != CLASSES
    metric = fed(Multiclass, 4, "accuracy@k=2", ignore_index=ignore_index, rows=(CLASS_LOGITS, CLASSES, weights))
    expected = sk.top_k_accuracy_score(CLASSES[kept], SHARES[kept], k=2, sample_weight=weights[kept], labels=range(4))
    assert value_of(metric) == approx(expected)
    with pytest.raises(fm.InputError, match="one figure for all the classes"):
        metric.table()
    assert value_of(fed(Multiclass, 4, "accuracy@k=3", rows=(torch.ones(90, 4), CLASSES))) == approx(0.75)


@pytest.mark.parametrize("name", ["log_loss", "brier"])
def test_a_loss_refuses_rows_that_do_not_sum_to_one(fed, name):
    with pytest.raises(fm.InputError, match="90 of the rows do not sum to 1"):
        fed(Multiclass, 4, name, rows=(torch.full((90, 4), 0.99), CLASSES)).compute()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_log_loss_is_torchs_own(fed, dtype):
    def loss_of(kind, *arguments, rows, **options):
        return value_of(fed(kind, *arguments, "log_loss", rows=rows, **options))

    risks = torch.where(TAGS == 1, 0.5, 0.001).to(dtype)
    expected = functional.binary_cross_entropy(risks.double(), TAGS.double()).item()
    assert loss_of(Scalar, rows=(risks, TAGS)) == approx(expected)
    assert loss_of(Multilabel, 4, rows=(risks, TAGS)) == approx(expected)

    logits = (400 * TAG_LOGITS).to(dtype)
    expected = functional.binary_cross_entropy_with_logits(logits.double(), TAGS.double()).item()
    assert loss_of(Scalar, from_logits=True, rows=(logits, TAGS)) == approx(expected)
    assert loss_of(Multilabel, 4, from_logits=True, rows=(logits, TAGS)) == approx(expected)
    expected = functional.cross_entropy(logits.double(), CLASSES).item()
    assert loss_of(Multiclass, 4, from_logits=True, rows=(logits, CLASSES)) == approx(expected)


def test_masked_classes_and_rows_without_a_softmax(fed):
    is_masked = functional.one_hot((CLASSES + 1) % 4).bool()
    logits = CLASS_LOGITS.masked_fill(is_masked, -np.inf)
    expected = functional.cross_entropy(logits, CLASSES).item()
    assert value_of(fed(Multiclass, 4, "log_loss", from_logits=True, rows=(logits, CLASSES))) == approx(expected)
    logits[3] = -np.inf
    with pytest.raises(fm.InputError, match="Row 3 of preds has no softmax"):
        fed(Multiclass, 4, "log_loss", from_logits=True, rows=(logits, CLASSES)).compute()
