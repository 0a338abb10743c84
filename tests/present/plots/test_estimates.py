"""What the forest plot draws."""

import numpy as np
import pytest
from scipy.special import expit

import fastmetrics as fm

Figure = pytest.importorskip("matplotlib.figure").Figure

Y = np.tile([1, 0, 0], 40)
SCORE = expit(np.random.default_rng(0).normal(size=120) + Y)
SITE = ["$\\bad$"] * 60 + ["_b"] * 60


def drawn(plot, result, **options):
    ax = plot(result, ax=Figure().subplots(), **options)
    ax.figure.draw_without_rendering()
    return ax, [label.get_text() for label in ax.get_yticklabels()]


def test_a_table_shows_the_chosen_metric_and_the_sizes():
    table = fm.by_group(Y, SCORE, SITE, ["roc_auc", "recall"], intervals=True, confidence_level=0.9)
    ax, labels = drawn(fm.plots.groups, table, metric="recall")
    ends = np.array(ax.collections[0].get_segments())[:, :, 0].T.tolist()
    assert ends == [table["recall_low"].to_pylist(), table["recall_high"].to_pylist()]
    assert labels == ["$\\bad$", "_b"] and "90% CI" in ax.get_xlabel()
    written = ["{recall:.3f} ({recall_low:.3f}–{recall_high:.3f})\n20 / 40".format(**row) for row in table.to_pylist()]
    assert [label.get_text() for label in ax.child_axes[0].get_yticklabels()] == written
    assert "置信区间" in fm.plots.groups(table, ax=Figure().subplots(), lang="zh").get_xlabel()


def test_slices_of_a_comparison_are_named():
    result = fm.compare(Y, {"new": SCORE, "old": -SCORE}, by={"site": SITE, "week": [1] * 120})
    ax, labels = drawn(fm.plots.groups, result)
    assert labels == ["site $\\bad$, week 1", "site _b, week 1"] and ax.get_xlabel().startswith("new − old")
    assert list(ax.lines[0].get_xdata()) == result.pairs["difference"].to_pylist()
    assert drawn(fm.plots.comparison, result)[1][2:] == ["site _b, week 1: new", "site _b, week 1: old"]


def test_independent_groups():
    result = fm.compare_groups(Y, SCORE, SITE)
    assert drawn(fm.plots.groups, result)[1] == result.models["model"].to_pylist()
    by_two_keys = fm.compare_groups(Y, SCORE, {"site": SITE, "week": [1] * 120})
    assert sorted(drawn(fm.plots.groups, by_two_keys)[1]) == ["$\\bad$, 1", "_b, 1"]


def test_refusals():
    with pytest.raises(fm.InputError, match="intervals=True"):
        fm.plots.groups(fm.by_group(Y, SCORE, SITE))
    many = fm.by_group(Y, SCORE, np.arange(120), "accuracy", intervals=True)
    with pytest.raises(fm.InputError, match="Merge groups"):
        fm.plots.groups(many)
    with pytest.raises(fm.InputError, match="has intervals of 'accuracy'"):
        fm.plots.groups(many, "f1")


@pytest.mark.parametrize("inches", [2.5, 4, 6])
def test_the_numbers_of_a_narrow_interval_stand_apart(inches):
    found = fm.interval(np.tile(Y, 3000), np.tile(SCORE, 3000))
    ax = fm.plots.comparison({"a": found}, Figure((inches, 2)).subplots())
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent().padded(3) for label in ax.get_xticklabels()]
    assert len(boxes) >= 2 and all(box.count_overlaps(boxes) == 1 for box in boxes)
