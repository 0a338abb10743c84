"""The images of masks are the independent units of every interval and test."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import special, stats

import fastmetrics as fm

SHAPE = (12, 4, 5)
IMAGES = np.arange(12).repeat(20)
FEW = {"n_resamples": 30}


def draw(seed, shape=SHAPE):
    """Images of differing difficulty."""
    rng = np.random.default_rng(seed)
    labels = rng.random(shape) < 0.4
    ease = rng.normal(1, 1, (shape[0], 1, 1))
    return labels, special.expit(rng.normal(size=shape) + ease * labels - 0.5)


MASKS, HEAT = draw(0)
RIVAL = special.expit(special.logit(HEAT) + np.random.default_rng(1).normal(size=SHAPE))
SITES = np.arange(12) % 2


def like(values, y):
    return values.reshape(np.shape(y))


CALLS = {
    "interval": lambda y, s, **unit: fm.interval(y, s, ["roc_auc", "recall", "f1"], **unit, **FEW),
    "compare": lambda y, s, **unit: fm.compare(y, {"a": s, "b": like(RIVAL, y)}, **unit).to_dict(),
    "slices": lambda y, s, **unit: fm.compare(
        y, {"a": s, "b": like(RIVAL, y)}, by=like(IMAGES % 2, y), **unit
    ).to_dict(),
    "compare_groups": lambda y, s, **unit: fm.compare_groups(y, s, like(IMAGES % 2, y), **unit).to_dict(),
    "by_group": lambda y, s, **unit: fm.by_group(y, s, like(IMAGES % 2, y), intervals=True, **unit, **FEW),
    "cutpoint_interval": lambda y, s, **unit: fm.cutpoint_interval(y, s, **unit, **FEW),
    "calibration": lambda y, s, **unit: fm.calibration(y, s, **unit).to_dict(),
    "rows of images": lambda y, s, **unit: fm.interval(y, s, per=like(np.arange(240) // 10, y), **unit, **FEW),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_images_are_the_clusters(name):
    assert CALLS[name](MASKS, HEAT) == CALLS[name](MASKS.ravel(), HEAT.ravel(), cluster=IMAGES)


def test_the_interval_covers_the_auc_of_all_images():
    truth = stats.norm.cdf(1 / np.sqrt(3))
    found = [fm.interval(*draw(seed, (20, 6, 6))) for seed in range(60)]
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.88


@pytest.mark.parametrize("method", ["robust", "delong"])
def test_two_sets_of_images_are_two_groups(method):
    apart = fm.compare_independent((MASKS[::2], HEAT[::2]), (MASKS[1::2], HEAT[1::2]), method=method)
    together = fm.compare_groups(MASKS.ravel(), HEAT.ravel(), IMAGES % 2, cluster=IMAGES, method=method)
    assert apart.to_dict() == approx(together.pair(0, 1).to_dict())


def test_named_clusters_take_the_place_of_the_images():
    patients = np.arange(12) // 2
    expected = fm.interval(MASKS.ravel(), HEAT.ravel(), cluster=patients.repeat(20))
    assert fm.interval("y", "s", cluster=patients, data={"y": MASKS, "s": HEAT}) == expected


def test_groups_of_several_images_are_drawn_whole():
    patients = np.arange(12) // 2
    expected = fm.interval(MASKS.ravel(), HEAT.ravel(), per=patients.repeat(20), **FEW)
    assert fm.interval(MASKS, HEAT, per=patients, **FEW) == expected


def test_a_single_image_needs_clusters_of_its_own():
    mask, heat, rows = MASKS.reshape(1, 12, 20), HEAT.reshape(1, 12, 20), np.arange(12).reshape(1, 12, 1)
    with pytest.raises(fm.InputError, match="a single image.*cluster="):
        fm.interval(mask, heat)
    assert fm.interval(mask, heat, cluster=rows) == fm.interval(MASKS, HEAT)


def test_parts_of_the_same_images_are_no_independent_groups():
    with pytest.raises(fm.InputError, match="12 of 12 images have cells in more than one group"):
        fm.compare_groups(MASKS, HEAT, np.arange(4).reshape(1, 4, 1) // 2)


def test_calibration_has_the_sandwich_of_the_clusters():
    labels, logits = MASKS.ravel().astype(float), special.logit(HEAT.ravel())
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": IMAGES, "use_correction": False}}
    line = sm.GLM(labels, sm.add_constant(logits), sm.families.Binomial()).fit(**clustered)
    level = sm.GLM(labels, np.ones(240), sm.families.Binomial(), offset=logits).fit(**clustered)
    found = fm.calibration(MASKS, HEAT)
    errors = found.calibration_slope.standard_error, found.calibration_intercept.standard_error
    assert errors == approx(np.sqrt(12 / 11) * np.array([line.bse[1], level.bse[0]]), rel=1e-5)
