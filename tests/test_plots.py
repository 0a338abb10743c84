import io

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy.special import logit

import fastmetrics as fm
from fastmetrics import plots
from tests.strategies import sample

LABELS, SCORES = sample(200)
CURVE = fm.curve(LABELS, SCORES)
NAMES = ["$x$ and $\\oops$", "_hidden"]


@pytest.mark.parametrize("name", plots.__all__)
def test_names_stay_text(name):
    result = {"confusion": fm.evaluate(LABELS, SCORES), "comparison": fm.interval(LABELS, SCORES)}.get(name, CURVE)
    ax, text = Figure().subplots(), io.StringIO()
    assert getattr(plots, name)(dict.fromkeys(NAMES, result), ax) is ax
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(text, format="svg")
    assert all(f">{each}" in text.getvalue() for each in NAMES)
    with pytest.raises(fm.InputError, match="This plot takes"):
        getattr(plots, name)(SCORES, ax)


def test_the_steps_of_a_precision_recall_curve_enclose_the_average_precision():
    x, y = plots.precision_recall(CURVE, Figure().subplots()).lines[0].get_path().vertices.T
    assert np.trapezoid(y, x) == pytest.approx(fm.average_precision(LABELS, SCORES))


@pytest.mark.compiled
@pytest.mark.parametrize("draw", [plots.roc, plots.precision_recall])
def test_thinning_changes_no_picture(draw, monkeypatch):
    def picture():
        ax = draw(curve, Figure((4, 4)).subplots())
        canvas = FigureCanvasAgg(ax.figure)
        canvas.draw()
        return np.array(canvas.buffer_rgba(), int), max(len(line.get_xdata()) for line in ax.lines)

    curve = fm.curve(*sample(300_000))
    thin, points = picture()
    monkeypatch.setattr(plots, "COLUMNS", 10**9)
    assert points <= 6000
    assert (np.abs(picture()[0] - thin).max(axis=2) > 100).mean() < 2e-4


@pytest.mark.compiled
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
