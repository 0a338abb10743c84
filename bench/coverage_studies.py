"""Many studies of one population through the public calls: how often intervals cover, and how often tests reject."""

import functools
from typing import NamedTuple

import numpy as np

import fastmetrics as fm
from fastmetrics.inference.methods import CHEAP_ROWS, CHEAP_SLICES, SMALL_SAMPLE
from fastmetrics.metrics.spelling import read_metric

RESAMPLES = 300
SLACK = 1e-9  # for a true value that lies on a bound
MOST_ROWS = 4_000_000
"""Of all studies of a population together."""


class Figures(NamedTuple):
    """Shares of the studies. One that gives no interval counts as a miss."""

    covers: float
    width: float
    """The median."""
    rejects: float
    """At 5%, where the models are equally good."""


class Studies:
    """Side by side, as slices. So few of the small ones stand in one call that each is resampled, as it is alone."""

    def __init__(self, population, number, last_auc=None):
        self.population = population
        rng = population.generator
        studies = [population.draw(rng, last_auc=last_auc) for _ in range(min(number, MOST_ROWS // population.rows))]
        may_be_small = min(population.cases, population.controls) / np.exp(population.weights**2) < 1.2 * SMALL_SAMPLE
        size = min(CHEAP_SLICES, CHEAP_ROWS // population.rows) if may_be_small else len(studies)
        self._calls = [self._joined(studies[start : start + size]) for start in range(0, len(studies), size)]

    def _joined(self, studies):
        design = {
            option: np.concatenate([study.design[option] for study in studies])
            for option, given in studies[0].design.items()
            if given is not None
        }
        return functools.partial(
            fm.compare,
            np.concatenate([study.labels for study in studies]),
            dict(zip("ab", np.concatenate([study.scores for study in studies], axis=1))),
            by=np.arange(len(studies)).repeat(self.population.rows),
            stratified=self.population.is_stratified,
            n_resamples=RESAMPLES,
            **design,
        )

    def figures(self, name, method="robust"):
        """Both models' intervals count."""
        (true,) = self.population.truth([name]).values()
        results = [call(name, method=method) for call in self._calls]
        low, high = (np.concatenate([each.models[end] for each in results]) for end in ("low", "high"))
        p_values = np.concatenate([each.pairs["p_value"] for each in results])
        covers = np.mean((low - SLACK <= true) & (true <= high + SLACK))
        return Figures(covers, np.nanmedian(high - low), np.mean(p_values <= 0.05))

    def passes_at_margin(self, name, worse):
        """How often the second model, which is that of `worse`, passes as not inferior by just its true loss."""
        first, second = (each.truth([name])[name] for each in (self.population, worse))
        options = {"baseline": "a", "alternative": "better", "margin": read_metric(name).sign * (first - second)}
        return np.mean(np.concatenate([call(name, **options).pairs["p_value"] for call in self._calls]) <= 0.05)
