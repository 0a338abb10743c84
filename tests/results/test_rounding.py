import math

import pytest

import fastmetrics as fm
from fastmetrics.results.rounding import count, given_percent, in_column, p_text, percentage, rounded


def test_rounding_keeps_the_few():
    values = (0.9998, 0.00002, 1, -1e-17, 1 - 1e-16, 1e-11, math.inf)
    assert list(map(rounded, values)) == ["0.9998", "0.00002", "1.000", "0.000", "1.000", "0.00000000001", "∞"]
    assert [percentage(share) for share in (0.9999, 0.5, 1)] == ["99.99", "50.0", "100.0"]


@pytest.mark.parametrize(
    ("p", "is_bound", "text"),
    [(0.0496, False, "0.0496"), (0.046, False, "0.046"), (0.0004, False, "< 0.001"), (0.0021, True, "< 0.003")],
)
def test_a_p_keeps_its_side_of_the_level(p, is_bound, text):
    assert p_text(p, digits=2, is_bound=is_bound) == text


def test_counts_and_given_shares():
    sizes = (0, 1200, 60.0, 1234567.891, 0.01234, 1e30)
    assert list(map(count, sizes)) == ["0", "1,200", "60", "1,234,567.89", "0.0123", "1e+30"]
    assert [given_percent(share) for share in (0.95, 0.07, 0.9999999)] == ["95%", "7%", "99.99999%"]


def test_a_papers_ratio_is_not_rounded_to_no_effect():
    assert " 1.002 " in repr(fm.show(fm.Confusion(tp=501, fp=500, tn=500, fn=499).intervals()))


def test_a_plot_does_not_round_some_into_all():
    figures = pytest.importorskip("matplotlib.figure")
    ax = fm.plots.confusion(fm.Confusion(tp=9999, fp=1, tn=1, fn=1), figures.Figure().subplots())
    assert ax.texts[0].get_text().split() == ["TP", "9,999", "99.99%"]
    curve = fm.curve([1] * 100 + [0, 1] + [0] * 100, range(202, 0, -1))
    ax = fm.plots.roc(curve, figures.Figure().subplots())
    assert ax.get_legend().get_texts()[0].get_text() == "AUC 0.9999"


@pytest.mark.parametrize(
    ("value", "text"),
    [(13 / 16, "0.813"), (0.7475, "0.748"), (0.7474999999999999, "0.748"), (-0.0625, "-0.063"), (0.74749, "0.747")],
)
def test_a_half_rounds_up_whichever_way_floating_point_fell(value, text):
    assert rounded(value) == in_column(value, 3) == text
    assert float(percentage(value)) == pytest.approx(100 * float(text))
