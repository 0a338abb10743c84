import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy.special import expit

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


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("name", OF_LINES)
def test_logits_are_drawn_as_their_probabilities(name, dtype):
    logits = np.array([5, 3, 2, -1, -2, -3, -4], dtype)
    drawn = []
    for curve in (fm.curve(LABELS, logits, from_logits=True), fm.curve(LABELS, expit(logits.astype("f8")))):
        marks = {} if name in ("calibration", "decision_curve") else {"cutpoint": curve.best("f1")}
        ax = getattr(plots, name)(curve, Figure().subplots(), **marks)
        drawn.append((np.concatenate([line.get_xydata() for line in ax.lines]), [text.get_text() for text in ax.texts]))
    (points, labels), (expected_points, expected_labels) = drawn
    assert points == pytest.approx(expected_points)
    assert labels == expected_labels


def test_a_cutpoint_among_logits_too_large_for_a_probability(ax):
    curve = fm.curve([1, 1, 0, 0], [60.0, 50.0, 40.0, 0.0], from_logits=True)
    plots.roc(curve, ax, cutpoint=curve.best())
    assert (ax.texts[0].xy, ax.texts[0].get_text()) == ((0, 1), "Cut-off logit ≥ 50")


@pytest.mark.parametrize("name", OF_LINES[:6])
def test_a_cutpoint_that_could_call_other_rows_is_refused_before_drawing(name, ax):
    limited = fm.curve(LABELS, ["9", "4", "2", "<0.5", "0.7", "<0.5", "<0.5"])
    numbered = fm.curve(LABELS, pd.Categorical(list("3322111"), ordered=True))
    logits = fm.curve(LABELS, [5, 3, 2, -1, -2, -3, -4], from_logits=True)
    for curve, cutpoint, message in ((limited, 0.25, "<0.5"), (numbered, 2, "pass '2'"), (logits, 2, "probability")):
        with pytest.raises(fm.InputError, match=message):
            getattr(plots, name)(curve, ax, cutpoint=cutpoint)
    assert not ax.lines


def test_a_decision_curve_starts_at_the_limit_of_its_risks(ax):
    plots.decision_curve(fm.curve(LABELS, ["0.9", "0.4", "0.2", "<0.05", "0.1", "<0.05", "<0.05"]), ax)
    assert series(ax)[0].get_xydata()[0] == pytest.approx([0.05, (2 - 2 * 0.05 / 0.95) / 7])


def test_an_evaluation_without_a_threshold_has_no_table_to_draw(ax):
    evaluation = fm.evaluate(LABELS, [28, 21, 19, 12, 11, 9, 7])
    with pytest.raises(fm.InputError, match=r"no 2x2 table.*threshold=.*best_youden"):
        plots.confusion({"marker": evaluation}, ax)
    assert plots.confusion(evaluation.best_youden, ax).texts[0].get_text().split()[:2] == ["TP", "3"]


def test_an_absent_class_has_no_shares(ax):
    plots.confusion(fm.Confusion(tp=3, fp=0, tn=0, fn=1), ax)
    cells = [text.get_text().split() for text in ax.texts[:4]]
    assert cells == [["TP", "3", "75.0%"], ["FN", "1", "25.0%"], ["FP", "0"], ["TN", "0"]]
