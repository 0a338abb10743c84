"""How often a guaranteed threshold keeps its limit, and how often a band holds the population's curve."""

from typing import NamedTuple

import numpy as np
from scipy import stats

import fastmetrics as fm
from bench.pages import markdown
from fastmetrics.inference.bands import precision_band, roc_band

LEVEL = 0.95
FINE = 200_000
"""Quantiles of each class, at which a population's curve is known."""


class Population(NamedTuple):
    """The scores of each class, as distributions of SciPy's."""

    positives: object
    negatives: object
    prevalence: float
    grade: float = 0
    """If given, scores are rounded down to its multiples."""
    flipped: float = 0
    """The share of the negatives that score as positives do."""
    outliers: float = 0
    """The share of the negatives that score as the top 2% of the positives do."""

    def graded(self, scores):
        return np.floor(scores / self.grade) * self.grade if self.grade else scores

    def curves(self, rows, studies, rng):
        for _ in range(studies):
            labels = rng.random(rows) < self.prevalence
            chance = rng.random(rows)
            is_outlier = ~labels & (chance < self.outliers)
            scores = self.negatives.rvs(rows, random_state=rng)
            like_positives = labels | (chance > 1 - self.flipped)
            scores[like_positives] = self.positives.rvs(like_positives.sum(), random_state=rng)
            if is_outlier.any():
                scores[is_outlier] = self.positives.isf(0.02 * rng.random(is_outlier.sum()))
            yield fm.curve(labels, self.graded(scores))

    def metrics(self, thresholds):
        recall = self.positives.sf(thresholds)
        fpr = (1 - self.flipped - self.outliers) * self.negatives.sf(thresholds)
        fpr += self.flipped * recall + self.outliers * np.minimum(recall / 0.02, 1)
        tp, fp = self.prevalence * recall, (1 - self.prevalence) * fpr
        with np.errstate(all="ignore"):
            npv = (1 - self.prevalence - fp) / (1 - tp - fp)
            return {"recall": recall, "specificity": 1 - fpr, "precision": tp / (tp + fp), "npv": npv}

    def whole_curve(self):
        """Strictest first."""
        shares = np.linspace(0, 1, FINE)[1:-1]
        scores = np.concatenate([self.positives.isf(shares), self.negatives.isf(shares)])
        return self.metrics(np.unique(self.graded(scores))[::-1])


SKEWED = Population(stats.lognorm(0.9, scale=6), stats.lognorm(0.6), 0.25)
TIED = Population(stats.gamma(7), stats.gamma(2), 0.35, grade=1)
RARE = Population(stats.gumbel_r(7, 2), stats.gumbel_r(), 0.01)
HEAVY = Population(stats.t(4, 3), stats.t(4), 0.3)  # precision falls again at the very top
NOISY = SKEWED._replace(flipped=0.02)
OUTLIERS = TIED._replace(grade=0, outliers=0.01)
USELESS = Population(stats.expon(), stats.expon(), 0.795)

GUARANTEES = [
    ("Skewed", SKEWED, 600, "recall", {"precision": 0.8}),
    ("Skewed", SKEWED, 10_000, "recall", {"precision": 0.95}),
    ("Tied, about 18 grades", TIED, 2000, "recall", {"precision": 0.9}),
    ("Rare, 1% positive", RARE, 20_000, "recall", {"precision": 0.7}),
    ("Heavy tails", HEAVY, 3000, "recall", {"precision": 0.85}),
    ("2% of negatives mislabelled", NOISY, 5000, "recall", {"precision": 0.9}),
    ("Negatives among the top scores", OUTLIERS, 4000, "recall", {"precision": 0.9}),
    ("Useless, just under the limit", USELESS, 2000, "recall", {"precision": 0.8}),
    ("Skewed", SKEWED, 2000, "specificity", {"npv": 0.97}),
    ("Skewed", SKEWED, 400, "specificity", {"recall": 0.9}),
    ("Rare, 1% positive", RARE, 5000, "recall", {"specificity": 0.99}),
    ("Heavy tails", HEAVY, 3000, "recall", {"precision": 0.8, "npv": 0.9}),
]
BANDS = [
    ("Skewed", SKEWED, 120),
    ("Skewed", SKEWED, 400),
    ("Skewed", SKEWED, 5000),
    ("Tied, about 18 grades", TIED, 300),
    ("Tied, about 18 grades", TIED, 5000),
    ("Rare, 1% positive", RARE, 10_000),
    ("Heavy tails", HEAVY, 1000),
]
FPRS = np.array([0.01, 0.05, 0.2, 0.5])
RECALLS = np.array([0.2, 0.5, 0.8, 0.95])


def keeps(metrics, limits):
    return np.all([metrics[name] >= bound for name, bound in limits.items()], axis=0)


def chosen_thresholds(curves, metric, limits):
    """Without the guarantee and with it. NaN for a refusal."""

    def threshold(curve, level):
        try:
            return curve.best(metric, at_least=limits, confidence_level=level).threshold
        except fm.InputError:
            return np.nan

    return np.transpose([(threshold(curve, None), threshold(curve, LEVEL)) for curve in curves])


def table(studies=500):
    """A refusal breaks no promise, and gives up all of the metric."""
    rows = []
    for seed, (name, population, size, metric, limits) in enumerate(GUARANTEES):
        plain, promised = chosen_thresholds(
            population.curves(size, studies, np.random.default_rng(seed)), metric, limits
        )
        held = [np.mean(np.isnan(each) | keeps(population.metrics(each), limits)) for each in (plain, promised)]
        whole = population.whole_curve()
        optimum = whole[metric][keeps(whole, limits)].max(initial=0)
        reached = np.nan_to_num(population.metrics(promised)[metric]).mean()
        goal = f"{metric} at " + " and ".join(f"{limited} {bound}" for limited, bound in limits.items())
        shares = (f"{share:.1%}" for share in (*held, np.isnan(promised).mean()))
        rows.append([name, f"{size:,}", goal, *shares, f"{optimum:.3f}", f"{max(optimum - reached, 0):.3f}"])
    header = ["Scores", "Rows", "Best", "Held without", "Held with", "Refused", "Population's best", "Given up"]
    return markdown(header, rows)


def band_cells(bands, truths):
    """The share of the bands that hold the truth at each place, with their mean width."""
    low, high = np.transpose(bands, (1, 0, 2))
    covered = ((low <= truths) & (truths <= high)).mean(axis=0)
    return [f"{share:.1%} ({width:.2f})" for share, width in zip(covered, (high - low).mean(axis=0))]


def band_table(studies=2000):
    """The bands are those that the plots shade, without the time that drawing takes."""
    rows = []
    for seed, (name, population, size) in enumerate(BANDS):
        curves = population.curves(size, studies, np.random.default_rng(seed))
        bands = [(roc_band(each._counts, FPRS, LEVEL), precision_band(each._counts, RECALLS, LEVEL)) for each in curves]
        rocs, precisions = zip(*bands)
        whole = population.whole_curve()
        sensitivities = np.interp(FPRS, 1 - whole["specificity"], whole["recall"])
        at_recalls = whole["precision"][whole["recall"].searchsorted(RECALLS)]
        cells = [*band_cells(rocs, sensitivities), *band_cells(precisions, at_recalls)]
        rows.append([name, f"{size:,}", *cells])
    places = [*(f"ROC at FPR {fpr}" for fpr in FPRS), *(f"PR at recall {recall}" for recall in RECALLS)]
    return markdown(["Scores", "Rows", *places], rows)
