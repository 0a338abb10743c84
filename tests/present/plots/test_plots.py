import doctest
import io

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy.special import logit, ndtri
from sklearn.metrics import det_curve

import fastmetrics as fm
from fastmetrics import plots
from fastmetrics.present.plots import thinning
from tests.strategies import sample

LABELS, SCORES = sample(200)
CURVE = fm.curve(LABELS, SCORES)
NAMES = ["$x$ and $\\oops$", "_hidden"]


def with_names(plot):
    """What the plot takes, with NAMES for its series, groups or models."""
    if plot == "groups":
        return fm.by_group(LABELS, SCORES, NAMES * 100, "roc_auc", intervals=True)
    if plot == "critical_difference":
        figures = {"model": NAMES * 100, "task": np.arange(200) // 2, "auc": SCORES}
        return fm.benchmark(figures, model="model", dataset="task", value="auc")
    result = {"confusion": fm.evaluate(LABELS, SCORES), "comparison": fm.interval(LABELS, SCORES)}.get(plot, CURVE)
    return dict.fromkeys(NAMES, result)


@pytest.mark.parametrize("name", plots.__all__)
def test_names_stay_text(name):
    ax, text = Figure().subplots(), io.StringIO()
    assert getattr(plots, name)(with_names(name), ax=ax) is ax
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(text, format="svg")
    assert all(f">{each}" in text.getvalue() for each in NAMES)
    with pytest.raises(fm.InputError, match="This plot takes"):
        getattr(plots, name)(SCORES, ax=ax)


def test_the_steps_of_a_precision_recall_curve_enclose_the_average_precision():
    x, y = plots.precision_recall(CURVE, Figure().subplots()).lines[0].get_path().vertices.T
    assert np.trapezoid(y, x) == pytest.approx(fm.average_precision(LABELS, SCORES))


@pytest.mark.parametrize("draw", [plots.roc, plots.precision_recall, plots.det, plots.gains])
def test_thinning_changes_no_picture(draw, monkeypatch):
    def picture():
        ax = draw(curve, Figure((4, 4)).subplots())
        canvas = FigureCanvasAgg(ax.figure)
        canvas.draw()
        return np.array(canvas.buffer_rgba(), int), max(len(line.get_xdata()) for line in ax.lines)

    curve = fm.curve(*sample(300_000))
    thin, points = picture()
    monkeypatch.setattr(thinning, "STRIPS", 10**9)
    assert points <= 6000
    assert (np.abs(picture()[0] - thin).max(axis=2) > 100).mean() < 2e-4


@pytest.mark.parametrize("stretch", [np.log, logit])
def test_thinning_is_faithful_on_logarithmic_axes(stretch):
    curve = fm.curve(*sample(300_000))
    roc = plots.roc(curve, Figure().subplots()).lines[-1]
    precision_recall = plots.precision_recall(curve, Figure().subplots()).lines[0]
    sensitivity = plots.thresholds(curve, Figure().subplots()).lines[0]
    for drawn, whole in (
        (roc.get_xdata(), curve.fpr),
        (roc.get_ydata(), curve.tpr),
        (precision_recall.get_xdata(), curve.recall),
        (sensitivity.get_xdata(), curve.thresholds),
        (sensitivity.get_ydata(), curve.sensitivity),
    ):
        assert len(drawn) <= 6000
        drawn, whole = (stretch(np.unique(each[(each > 0) & (each < 1)])) for each in (drawn, whole))
        assert (drawn[0], drawn[-1]) == (whole[0], whole[-1])
        distance_to_next_drawn = drawn[drawn.searchsorted(whole)] - whole
        assert distance_to_next_drawn.max() < np.ptp(whole) / 300


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("name", plots.__all__)
def test_the_example_of_each_plot_runs(name):
    (example,) = doctest.DocTestFinder().find(getattr(plots, name), globs={})
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted and not outcome.failed


def test_det_has_scikit_learns_points_on_normal_deviate_axes():
    ax = plots.det(CURVE, Figure().subplots())
    drawn = ax.lines[0].get_xydata()
    fpr, fnr, _ = det_curve(LABELS, SCORES)
    for point in zip(fpr, fnr):
        assert np.abs(drawn - point).sum(axis=1).min() < 1e-12
    rates = np.array([0.001, 0.2, 0.5])
    for axis in (ax.xaxis, ax.yaxis):
        assert axis.get_transform().transform(rates) == pytest.approx(ndtri(rates))
        assert axis.get_major_formatter()(0.001) == "0.1%"


def test_det_bends_a_tie():
    ax = plots.det(fm.curve([0, 1], [0.5, 0.5]), Figure().subplots())
    fpr, fnr = ax.lines[0].get_data()
    assert len(fpr) > 100 and fpr + fnr == pytest.approx(1)
    assert legend_of(ax) == ["EER 50%"]


@pytest.mark.parametrize(("scores", "legend"), [([1, 2, 3, 4], "EER 0%"), ([4, 3, 2, 1], "EER 100%")])
def test_det_of_a_model_that_is_off_the_scale(scores, legend):
    ax = plots.det(fm.curve([0, 0, 1, 1], scores), Figure().subplots())
    low, high = ax.get_xlim()
    assert 0 < low < high < 1 and legend_of(ax) == [legend]


@pytest.mark.parametrize("as_table", [False, True])
def test_gains(as_table):
    curve = fm.curve([1, 0, 1, 0, 0], [5, 4, 3, 2, 1])
    ax = plots.gains(curve.gains(5) if as_table else curve, Figure().subplots())
    model, _, perfect = ax.lines
    assert model.get_xdata() == pytest.approx([0, 0.2, 0.4, 0.6, 0.8, 1])
    assert model.get_ydata() == pytest.approx([0, 0.5, 0.5, 1, 1, 1])
    assert np.interp([0.2, 0.4, 1], *perfect.get_data()) == pytest.approx([0.5, 1, 1])
    assert legend_of(plots.gains({"b": curve}, ax)) == ["Model", "b", "Chance", "Perfect model"]


def test_thresholds_takes_options_and_the_users_own_metric():
    profit = fm.threshold_metric(lambda tp, fp, tn, fn: 4 * tp - fp, name="profit")
    curve = fm.curve([1, 0, 1, 0], [1.0, 0.5, 0.2, 0.0])
    ax = plots.thresholds(curve, Figure().subplots(), metrics=["cost:fn=4", profit, "net_benefit"])
    assert legend_of(ax) == ["Expected cost (fp=1, fn=4)", "profit", "Net benefit"]
    for line, expected in zip(ax.lines, ([1, 1.25, 0.25, 0.5], [4, 3, 7, 6], [0, 0.4375, 0.5])):
        assert line.get_ydata() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metric", "lang", "label"),
    [
        ("recall@fpr=0.01", "en", "Sensitivity at fpr ≤ 0.01 (95% CI)"),
        ("lift@top=0.07", "en", "Lift in the top 7% (95% CI)"),
        ("recall@fpr=0.01", "zh", "灵敏度（假阳性率 ≤ 0.01） (95% 置信区间)"),
        ("profit@best", "en", "profit@best (95% CI)"),
    ],
)
def test_comparison_labels_any_spelling(metric, lang, label):
    found = fm.Interval(0.5, 0.4, 0.6, 0.05, "bootstrap", metric=metric)
    assert plots.comparison(found, Figure().subplots(), lang=lang).get_xlabel() == label


def test_det_shows_no_rates_far_smaller_than_the_rows_can_give():
    ax = plots.det(fm.curve(LABELS, np.round(SCORES, 1)), Figure().subplots())
    assert 0.2 / len(LABELS) < ax.get_xlim()[0] < 0.05
