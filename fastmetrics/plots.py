"""Figures for papers, drawn with Matplotlib.

Each function takes a result, or a dict of them by name, and returns the axes. Series differ in dash as well as in
Okabe and Ito's colours, so they stay apart for colour-blind readers and in grey print. `lang="zh"` labels in Chinese.
"""

from fastmetrics.present.plots.curves import det, gains, precision_recall, roc
from fastmetrics.present.plots.estimates import comparison, groups
from fastmetrics.present.plots.mean_ranks import critical_difference
from fastmetrics.present.plots.probabilities import calibration, decision_curve
from fastmetrics.present.plots.scores import distributions, thresholds
from fastmetrics.present.plots.two_by_two import confusion

__all__ = [
    "calibration",
    "comparison",
    "confusion",
    "critical_difference",
    "decision_curve",
    "det",
    "distributions",
    "gains",
    "groups",
    "precision_recall",
    "roc",
    "thresholds",
]

for _name in __all__:
    globals()[_name].__module__ = __name__  # so that pickles name the public place, and private modules can move
