"""The populations of the coverage study: how a study is drawn from each, and what is true of it."""

from typing import NamedTuple

import numpy as np
from scipy import special

import fastmetrics as fm

RATING_CUTS = np.array([-0.5, 0.4, 1.1, 1.9])
FINE_CUTS = np.linspace(-14, 22, 36_001)
HOSPITAL_SPREAD = 0.5
"""The standard deviation, over hospitals, of how far the cases lie from the controls."""
ROWS_OF_A_PATIENT = 5


class Study(NamedTuple):
    labels: np.ndarray
    scores: np.ndarray
    """A row for each of several equally good models, whose noise has a correlation of 0.5."""
    design: dict
    """`cluster` and `sample_weight`."""


class Population(NamedTuple):
    """On a latent scale controls are N(0, 1), and cases are normal too. Class sizes are fixed unless `is_cohort`."""

    cases: int
    controls: int
    auc: float
    """On the latent scale, over all clusters."""
    spread: float = 1.0
    """The standard deviation of the cases."""
    is_rated: bool = False
    hospitals: int = 0
    """Clusters that hold both classes and differ in each model's AUC."""
    are_unequal: bool = False
    has_patients: bool = False
    """Clusters of rows that share a label and half of their noise."""
    is_weighted: bool = False
    is_cohort: bool = False

    @property
    def title(self):
        notes = {
            f"SD {self.spread:g}": self.spread != 1,
            "5 ratings": self.is_rated,
            f"{self.hospitals} {'unequal ' if self.are_unequal else ''}hospitals": self.hospitals,
            f"{self.rows // ROWS_OF_A_PATIENT} patients": self.has_patients,
            "weights": self.is_weighted,
        }
        sizes = f"{self.cases:,} + {self.controls:,}, AUC {self.auc:g}"
        return ", ".join([sizes, *(note for note, applies in notes.items() if applies)])

    @property
    def rows(self):
        return self.cases + self.controls

    @property
    def _spread_over_all(self):
        return np.hypot(self.spread, HOSPITAL_SPREAD if self.hospitals else 0)

    @property
    def _shift(self):
        return special.ndtri(self.auc) * np.hypot(1, self._spread_over_all)

    def _scores(self, latent):
        if self.is_rated:
            return (RATING_CUTS.searchsorted(latent) + 0.5) / 5
        return special.expit(latent - self._shift / 2)

    def _labels(self, rng):
        size = ROWS_OF_A_PATIENT if self.has_patients else 1
        cases = self.cases // size
        while self.is_cohort and (cases := rng.binomial(self.rows // size, self.cases / self.rows)) < 2:
            pass
        return (np.arange(self.rows // size) < cases).repeat(size)

    def _hospital_of_row(self, labels):
        """Each hospital has its share of each class. Unequal ones range in size from 1 to 5."""
        sizes = np.geomspace(1, 5 if self.are_unequal else 1, self.hospitals)
        edges = sizes.cumsum() / sizes.sum()
        class_sizes = labels.sum(), (~labels).sum()
        return np.concatenate([edges.searchsorted((np.arange(size) + 0.5) / size) for size in class_sizes])

    def draw(self, rng, models=2):
        def correlated(size):
            noise = rng.normal(size=(models + 1, size))
            return (noise[0] + noise[1:]) / np.sqrt(2)

        labels = self._labels(rng)
        noise = correlated(self.rows)
        shift = self._shift
        cluster = None
        if self.has_patients:
            cluster = np.arange(self.rows) // ROWS_OF_A_PATIENT
            noise = (noise + correlated(cluster[-1] + 1)[:, cluster]) / np.sqrt(2)
        if self.hospitals:
            cluster = self._hospital_of_row(labels)
            shift = shift + HOSPITAL_SPREAD * correlated(self.hospitals)[:, cluster]
        latent = np.where(labels, shift + self.spread * noise, noise)
        weights = rng.lognormal(0, 0.7, self.rows) if self.is_weighted else None
        return Study(labels, self._scores(latent), {"cluster": cluster, "sample_weight": weights})

    def truth(self, names):
        """The metrics of the whole population, which is a fine grid of scores weighted by their probability."""
        middles = (FINE_CUTS[1:] + FINE_CUTS[:-1]) / 2
        of_cases = self.cases * np.diff(special.ndtr((FINE_CUTS - self._shift) / self._spread_over_all))
        of_controls = self.controls * np.diff(special.ndtr(FINE_CUTS))
        labels = np.repeat([True, False], len(middles))
        scores = np.tile(self._scores(middles), 2)
        return fm.measure(labels, scores, list(names), sample_weight=np.append(of_cases, of_controls))
