"""Masks give what their flattened cells give."""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from sklearn import metrics as sk

import fastmetrics as fm
from fastmetrics.streams.settings import Settings
from tests.columns import read_columns

SHAPE = (4, 5, 6)
RANDOM = np.random.default_rng(0)
LABELS = RANDOM.random(SHAPE) < 0.4
SCORES = (RANDOM.integers(0, 48, SHAPE) + 16 * LABELS) / 64  # exact in half floats too
RIVAL = RANDOM.random(SHAPE)
SITES = np.array(["b", "a", "b", "c"])
AUC = sk.roc_auc_score(LABELS.ravel(), SCORES.ravel())


def cells(array):
    return np.broadcast_to(array, SHAPE).ravel()


def tensor(array):
    return pytest.importorskip("torch").tensor(array)


def accumulated(labels, scores):
    accumulator = fm.Accumulator()
    for _ in range(3):
        accumulator.update(labels, scores)
    return accumulator.compute().to_dict()


CONTAINERS = {
    "row-major": lambda array: array,
    "column-major": np.asfortranarray,
    "permuted": lambda array: array.transpose(1, 2, 0).copy().transpose(2, 0, 1),
    "strided": lambda array: array.repeat(2, axis=2)[..., ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "masked": lambda array: np.ma.MaskedArray(np.asfortranarray(array)),
    "lists": np.ndarray.tolist,
    "list of arrays": list,
    "tensor": tensor,
    "permuted tensor": lambda array: tensor(array.T.copy()).permute(2, 1, 0),
    "list of tensors": lambda array: list(tensor(array).bfloat16().requires_grad_()),
}
FUNCTIONS = {
    "roc_auc": fm.roc_auc,
    "average_precision": fm.average_precision,
    "measure": lambda y, s: fm.measure(y, s, ["f1@best", "brier"]),
    "evaluate": lambda y, s: fm.evaluate(y, s).to_dict(),
    "curve": lambda y, s: fm.curve(y, s).table().to_pydict(),
    "confusion_matrix": lambda y, s: tuple(fm.confusion_matrix(y, s)),
    "f1": fm.f1,
    "youden_index": lambda y, s: fm.youden_index(y, s)[1:],
    "accumulator": accumulated,
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_cells_are_paired_in_any_container(container):
    held = CONTAINERS[container]
    for labels, scores in [(held(LABELS), SCORES), (LABELS, held(SCORES)), (held(LABELS), held(SCORES))]:
        assert fm.roc_auc(labels, scores) == pytest.approx(AUC)
        assert fm.measure("y", "s", "roc_auc", data={"y": labels, "s": scores}) == pytest.approx(AUC)
        assert accumulated(labels, scores)["roc_auc"] == pytest.approx(AUC)


@pytest.mark.parametrize("container", ["row-major", "column-major", "lists"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_binary_function_flattens(name, container):
    function = FUNCTIONS[name]
    held = CONTAINERS[container]
    np.testing.assert_equal(function(held(LABELS), held(SCORES)), function(LABELS.ravel(), SCORES.ravel()))


@pytest.mark.parametrize("pos_label", [None, True])
def test_contiguous_masks_are_not_copied(pos_label):
    assert np.shares_memory(read_columns(LABELS[:, None], SCORES[:, None], pos_label=pos_label).scores, SCORES)


def test_later_batches_take_the_fast_path_and_are_copied(monkeypatch):
    accumulator = fm.Accumulator()
    accumulator.update(LABELS, SCORES)
    monkeypatch.delattr(Settings, "read")
    scores = SCORES.copy()
    accumulator.update(LABELS, scores)
    scores[:] = 0
    assert accumulator.compute().roc_auc == pytest.approx(AUC)


@pytest.mark.parametrize("shape", [SHAPE, (4, 1, 1), (1, 5, 6), (4, 1, 6), (1, 1, 1)])
def test_weights_broadcast(shape):
    weights = np.random.default_rng(1).random(shape)
    expected = sk.roc_auc_score(LABELS.ravel(), SCORES.ravel(), sample_weight=cells(weights))
    assert fm.roc_auc(LABELS, SCORES, sample_weight=weights) == pytest.approx(expected)
    assert fm.roc_auc(LABELS, SCORES, sample_weight=weights.tolist()) == pytest.approx(expected)


def test_a_vector_is_per_image_even_if_it_fits_the_last_axis():
    labels = LABELS[:, :4, :4]
    scores = SCORES[:, :4, :4]
    expected = sk.roc_auc_score(labels[2].ravel(), scores[2].ravel())
    assert fm.roc_auc(labels, scores, sample_weight=[0, 0, 1, 0]) == pytest.approx(expected)


@pytest.mark.parametrize("sites", [SITES, SITES.tolist(), pd.Categorical(SITES), SITES[:, None, None].tolist()])
def test_groups_and_clusters_per_image(sites):
    flat = (LABELS.ravel(), SCORES.ravel())
    per_cell = SITES.repeat(30)
    assert fm.by_group(LABELS, SCORES, sites).equals(fm.by_group(*flat, per_cell))
    assert fm.group_auc(LABELS, SCORES, sites) == fm.group_auc(*flat, per_cell)
    options = {"n_resamples": 50, "rng": 0}
    expected = fm.interval(*flat, "roc_auc", cluster=per_cell, **options)
    assert fm.interval(LABELS, SCORES, "roc_auc", cluster=sites, **options) == expected


def test_several_keys_of_unlike_shapes():
    half = (np.arange(6) // 3).reshape(1, 1, 6)
    sites = np.array(["b", None, "b", "c"], object)
    flat_keys = {"site": sites.repeat(30), "half": cells(half)}
    expected = fm.by_group(LABELS.ravel(), SCORES.ravel(), flat_keys, nan_policy="omit")
    data = {"y": LABELS, "s": SCORES, "site": sites, "half": half}
    assert fm.by_group("y", "s", ["site", "half"], data=data, nan_policy="omit").equals(expected)
    assert fm.by_group(LABELS, SCORES, [sites, half], nan_policy="omit")["roc_auc"].equals(expected["roc_auc"])
    assert fm.by_group(LABELS, SCORES, half.tolist()).equals(fm.by_group(LABELS.ravel(), SCORES.ravel(), cells(half)))


def test_a_missing_cell_is_named_by_its_index_or_left_out():
    gap = np.zeros(SHAPE, bool)
    gap[2, 3, 1] = gap[3, 0, 0] = True
    masked = np.ma.MaskedArray(SCORES, gap)
    with_nan = np.where(gap, np.nan, SCORES)
    for scores in (with_nan, np.asfortranarray(with_nan), masked, list(masked), masked.tolist()):
        with pytest.raises(fm.InputError, match=r"y_score has 2 missing values .* index \(2, 3, 1\)"):
            fm.roc_auc(LABELS, scores)
        result = fm.evaluate(LABELS, scores, nan_policy="omit")
        assert result.n_omitted == 2
        assert result.roc_auc == pytest.approx(sk.roc_auc_score(LABELS[~gap], SCORES[~gap]))


def test_image_masks_need_their_positive_label():
    image = LABELS.astype(np.uint8) * 255
    with pytest.raises(fm.InputError, match="0, 255; pass pos_label"):
        fm.roc_auc(image, SCORES)
    assert fm.roc_auc(image, SCORES, pos_label=255) == pytest.approx(AUC)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y_score": SCORES.reshape(4, 6, 5)}, r"\(4, 5, 6\), but y_score has shape \(4, 6, 5\).*transposed"),
        ({"y_score": SCORES[:, None]}, r"\(4, 5, 6\), but y_score has shape \(4, 1, 5, 6\).*squeeze"),
        ({"y_score": np.stack([RIVAL, SCORES], axis=1)}, r"\(4, 2, 5, 6\).*\[:, 1\]"),
        ({"y_score": SCORES.ravel()}, r"\(4, 5, 6\), but y_score has shape \(120,\)"),
        ({"y_true": LABELS[:, 0, 0]}, r"\(4,\), but y_score has shape \(4, 5, 6\)"),
        ({"y_score": SCORES[:1]}, r"\(1, 5, 6\)"),
        ({"y_score": [*SCORES[:3], SCORES[3].T]}, "different shapes"),
        ({"y_score": [*SCORES[:3].tolist(), SCORES[3].T.tolist()]}, "different shapes"),
        ({"y_true": LABELS[0], "y_score": SCORES[0]}, r"fm.measure\(..., average=.*fm.by_column.*\.ravel\(\)"),
        ({"y_true": LABELS[0], "y_score": SCORES[0].T}, r"\(5, 6\), but y_score has shape \(6, 5\)"),
        ({"y_true": LABELS[0, :, 0], "y_score": SCORES[0]}, r"\[:, 1\].*average=.*fm.by_class"),
        ({"sample_weight": np.ones((5, 6))}, r"sample_weight has shape \(5, 6\), but y_true has shape \(4, 5, 6\)"),
        ({"sample_weight": np.ones((4, 6, 5))}, r"sample_weight has shape \(4, 6, 5\)"),
        ({"sample_weight": np.ones(6)}, "each of the 4 images"),
    ],
)
def test_bad_shapes_are_refused_and_change_nothing(arguments, message):
    arguments = {"y_true": LABELS, "y_score": SCORES} | arguments
    accumulator = fm.Accumulator()
    accumulator.update(LABELS, SCORES)
    for function in (fm.roc_auc, fm.evaluate, accumulator.update):
        with pytest.raises(fm.InputError, match=message):
            function(**arguments)
    assert accumulator.compute().n_pos == LABELS.sum()


def test_too_many_cells_are_refused_before_any_copy():
    huge = np.broadcast_to(np.float32(0), (2**11, 2**11, 2**11))
    with pytest.raises(fm.InputError, match="the most in memory"):
        fm.roc_auc(huge, huge)


def aupro_by_definition(masks, heat, limit):
    """The mean overlap of the regions against the FPR, at every threshold, integrated by trapezoids."""
    scores_by_region = []
    for mask, image in zip(masks, heat):
        regions, count = ndimage.label(mask, np.ones((3, 3)))
        scores_by_region += [image[regions == region] for region in range(1, count + 1)]
    thresholds = [np.inf, *np.unique(heat)[::-1]]
    fpr = np.array([np.mean(heat[~masks] >= threshold) for threshold in thresholds])
    overlap = np.array([np.mean([np.mean(each >= cut) for each in scores_by_region]) for cut in thresholds])
    inside = fpr < limit
    at_limit = np.interp(limit, fpr, overlap)
    return sk.auc([*fpr[inside], limit], [*overlap[inside], at_limit]) / limit


def test_the_per_region_overlap_is_a_weighted_partial_area():
    random = np.random.default_rng(2)
    masks = random.random((3, 12, 12)) < 0.25
    heat = (random.normal(size=masks.shape) + masks).round(1)
    neighbours = np.zeros((3, 3, 3), bool)
    neighbours[1] = True
    regions, _ = ndimage.label(masks, neighbours)
    sizes = np.bincount(regions.ravel())
    curve = fm.curve(masks, heat, sample_weight=np.where(masks, 1 / sizes[regions], 1))
    assert curve.partial_auc(specificity=(0.7, 1)) / 0.3 == pytest.approx(aupro_by_definition(masks, heat, 0.3))
