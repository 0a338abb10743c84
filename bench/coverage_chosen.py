"""Coverage at the cut-off that Youden's index chose on the same rows, of the population's value at that cut-off.

The constants of `inference/optimism.py` were settled on other designs than these.
"""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import special

import fastmetrics as fm
from bench.pages import markdown

STUDIES = 400
METRICS = {"sensitivity": "Sensitivity", "specificity": "Specificity", "lr_pos": "LR+"}
METHODS = ("classic", "robust")


class Design(NamedTuple):
    """Controls are N(0, 1), and cases are normal too."""

    cases: int
    controls: int
    auc: float
    spread: float = 1.0
    """The standard deviation of the cases."""
    is_rated: bool = False
    """Whether scores are cut down to whole numbers."""

    @property
    def title(self):
        notes = [f"SD {self.spread:g}"] * (self.spread != 1) + ["ratings"] * self.is_rated
        return ", ".join([f"{self.cases:,} + {self.controls:,}, AUC {self.auc:g}", *notes])

    @property
    def shift(self):
        return special.ndtri(self.auc) * np.hypot(1, self.spread)

    def draw(self, rng):
        labels = np.arange(self.cases + self.controls) < self.cases
        scores = rng.normal(self.shift * labels, np.where(labels, self.spread, 1))
        return labels, np.floor(scores) if self.is_rated else scores

    def truth(self, threshold):
        """In the order of `METRICS`."""
        tpr, fpr = special.ndtr((self.shift - threshold) / self.spread), special.ndtr(-threshold)
        return tpr, 1 - fpr, tpr / fpr


DESIGNS = [
    Design(10, 10, 0.5),
    Design(10, 10, 0.9),
    Design(15, 100, 0.99),
    Design(25, 50, 0.5),
    Design(25, 200, 0.8, spread=2),
    Design(30, 60, 0.8, is_rated=True),
    Design(100, 100, 0.5),
    Design(100, 300, 0.9),
    Design(2000, 5000, 0.7),
]


def figures(design, studies=STUDIES):
    """By metric and method: the share of intervals that cover, and their median width. For LR+, that is high / low."""
    rng = np.random.default_rng(0)
    ends = np.empty((studies, len(METRICS), len(METHODS), 2))
    truths = np.empty((studies, len(METRICS), 1))
    for study in range(studies):
        cut = fm.curve(*design.draw(rng)).best()
        truths[study, :, 0] = design.truth(cut.threshold)
        with warnings.catch_warnings(action="ignore"):
            found = [[cut.confusion.interval(metric, method) for method in METHODS] for metric in METRICS]
        ends[study] = [[(each.low, each.high) for each in by_method] for by_method in found]
    low, high = np.moveaxis(ends, -1, 0)
    widths = high - low
    with np.errstate(divide="ignore"):
        widths[:, -1] = high[:, -1] / low[:, -1]
    covers = (low <= truths) & (truths <= high)
    return covers.mean(axis=0), np.quantile(widths, 0.5, axis=0, method="lower")


def table():
    """Each cell holds classic / robust."""
    rows = []
    for design in DESIGNS:
        row = [design.title]
        for metric, covers, widths in zip(METRICS, *figures(design)):
            row.append(" / ".join(f"{share:.0%}" for share in covers))
            row.append(" / ".join(f"{width:.1f}" if metric == "lr_pos" else f"{width:.2f}" for width in widths))
        rows.append(row)
    widths = ("Width", "Width", "High / low")
    header = [heading for pair in zip(METRICS.values(), widths) for heading in (f"{pair[0]} covers", pair[1])]
    return markdown(["Cases + controls", *header], rows)
