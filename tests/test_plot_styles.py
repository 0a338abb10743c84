import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import fastmetrics as fm
from fastmetrics import plots
from fastmetrics.present.plots import fonts

LABELS = [1, 1, 0, 1, 0, 0, 0]
CURVE = fm.curve(LABELS, [0.9, 0.8, 0.7, 0.4, 0.3, 0.2, 0.1])
OF_LINES = ["roc", "precision_recall", "det", "gains", "thresholds", "distributions", "calibration", "decision_curve"]


@pytest.fixture
def ax():
    yield Figure().subplots()
    pyplot.close("all")


def series(ax):
    return [line for line in ax.lines if (line.get_gid() or "").startswith("series")]


@pytest.mark.parametrize("name", ["W" * 55, "serum_marker_" * 4, "血清中性粒细胞" * 7])
@pytest.mark.parametrize("plot", [plots.roc, plots.decision_curve])
def test_long_names_shrink_no_plot_and_stay_in_the_figure(plot, name, ax):
    short = plot(CURVE)
    long = plot({f"{name}{number}": CURVE for number in range(10)})
    for each in (short, long):
        each.figure.draw_without_rendering()
    assert np.all(long.bbox.size > 0.9 * short.bbox.size)
    legend = long.get_legend().get_window_extent()
    assert long.figure.bbox.contains(*legend.min) and long.figure.bbox.contains(*legend.max)
    assert len({line.get_color() for line in series(long)}) == 10
    assert len({str(line._unscaled_dash_pattern) for line in series(long)}) == 10


@pytest.mark.parametrize("name", OF_LINES)
def test_calls_differ_in_style_and_take_matplotlibs(name, ax):
    plot = getattr(plots, name)
    plot(CURVE, plot(CURVE, ax))
    assert len({line.get_color() for line in series(ax)}) == len(series(ax)) >= 2
    line = series(plot(CURVE, ax, c="red", ls=":", lw=3, label="mine"))[-1]
    assert (line.get_color(), line.get_linestyle(), line.get_linewidth()) == ("red", ":", 3)
    assert line.get_label().startswith("mine")
    with pytest.raises(TypeError, match="colour"):
        plot(CURVE, ax, colour="red")


@pytest.mark.parametrize("cutpoint", [0.4, CURVE.best(), {"a": 0.4}])
@pytest.mark.parametrize(
    ("plot", "point"),
    [(plots.roc, (1 / 4, 1)), (plots.precision_recall, (1, 3 / 4)), (plots.det, (1 / 4, 0)), (plots.gains, (4 / 7, 1))],
)
def test_a_cutpoint_is_marked(plot, point, cutpoint, ax):
    (label,) = plot({"a": CURVE}, ax, cutpoint=cutpoint).texts
    assert label.get_text() == "Cut-off ≥ 0.4" and label.xy == pytest.approx(point)


def test_a_cutpoint_is_spelled_as_its_grade_and_direction(ax):
    grades = pd.Series(pd.Categorical(list("aabbccc"), list("abc"), ordered=True))
    curve = fm.curve(LABELS, grades, direction="lower")
    assert plots.roc(curve, ax, cutpoint="b").texts[0].get_text() == "Cut-off ≤ b"
    histogram = plots.distributions(curve, Figure().subplots())
    assert [label.get_text() for label in histogram.get_xticklabels()] == ["a", "b", "c"]


def test_a_label_keeps_the_digits_that_decide_the_rows(ax):
    curve = fm.curve([1, 0], [0.12345678, 0.12345671])
    assert plots.roc(curve, ax, cutpoint=curve.best()).texts[0].get_text() == "Cut-off ≥ 0.12345678"


def test_what_belongs_to_no_curve_is_refused(ax):
    with pytest.raises(fm.InputError, match="cutpoint names 'b'"):
        plots.roc({"a": CURVE}, ax, cutpoint={"b": 0.5})
    with pytest.raises(fm.InputError, match="not that of this curve"):
        plots.roc(CURVE, ax, interval=fm.Interval(0.6, 0.5, 0.7, 0.05, "logit"))


def test_a_missing_chinese_font_is_named(ax, monkeypatch):
    monkeypatch.setattr(fonts, "chinese_family", lambda: None)
    with pytest.warns(UserWarning, match="Install Noto Sans CJK SC"):
        plots.roc(CURVE, ax, lang="zh")
