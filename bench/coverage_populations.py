"""The populations of the coverage study: how a study is drawn from each, and what is true of it."""

import zlib
from typing import NamedTuple

import numpy as np
from scipy import special, stats

import fastmetrics as fm

RATED_SPAN = 4.0
STANDARD_GUMBEL = -0.45, 0.78
"""The location and scale that give a mean of 0 and a standard deviation of 1."""
FINE_CUTS = np.linspace(-14, 22, 36_001)
HOSPITAL_SPREAD = 0.5
"""The standard deviation, over hospitals, of how far the cases lie from the controls."""
ROWS_OF_A_PATIENT = 5


class Study(NamedTuple):
    labels: np.ndarray
    scores: np.ndarray
    """A row for each of several models, whose noise has a correlation of 0.5."""
    design: dict
    """`cluster` and `sample_weight`."""


class Population(NamedTuple):
    """On a latent scale, cases lie above controls by a shift. The number of cases varies unless `is_stratified`."""

    cases: int
    controls: int
    auc: float
    """That of normal scores with this shift, over all clusters."""
    spread: float = 1.0
    """The standard deviation of the cases; that of the controls is 1."""
    is_skewed: bool = False
    """Gumbel's distribution in place of the normal one."""
    hard: float = 0.0
    """The share of the cases that look like controls."""
    sharpness: float = 1.0
    """What the latent scale is multiplied by to give logits."""
    ratings: int = 0
    """So many equally wide grades."""
    hospitals: int = 0
    """Clusters that hold both classes and differ in each model's AUC."""
    are_unequal: bool = False
    has_patients: bool = False
    """Clusters of rows that share a label and half of their noise."""
    weights: float = 0.0
    """The standard deviation of their logarithms."""
    is_stratified: bool = False

    @property
    def title(self):
        notes = {
            f"SD {self.spread:g}": self.spread != 1,
            "skewed": self.is_skewed,
            f"{self.hard:.0%} hard": self.hard,
            f"logits times {self.sharpness:g}": self.sharpness != 1,
            f"{self.ratings} ratings": self.ratings,
            f"{self.hospitals} {'unequal ' if self.are_unequal else ''}hospitals": self.hospitals,
            f"{self.rows // ROWS_OF_A_PATIENT} patients": self.has_patients,
            f"weights {self.weights:g}": self.weights,
            "stratified": self.is_stratified,
        }
        sizes = f"{self.cases:,} + {self.controls:,}, AUC {self.auc:g}"
        return ", ".join([sizes, *(note for note, applies in notes.items() if applies)])

    @property
    def rows(self):
        return self.cases + self.controls

    @property
    def generator(self):
        return np.random.default_rng(zlib.crc32(self.title.encode()))

    @property
    def _spread_over_all(self):
        return np.hypot(self.spread, HOSPITAL_SPREAD if self.hospitals else 0)

    @property
    def _shift(self):
        return special.ndtri(self.auc) * np.hypot(1, self._spread_over_all)

    def _shaped(self, normal):
        return stats.gumbel_r.isf(special.ndtr(-normal), *STANDARD_GUMBEL) if self.is_skewed else normal

    def _below(self, noise):
        return stats.gumbel_r.cdf(np.maximum(noise, -5), *STANDARD_GUMBEL) if self.is_skewed else special.ndtr(noise)

    def _scores(self, latent):
        centred = latent - self._shift / 2
        if self.ratings:
            cuts = np.linspace(-RATED_SPAN / 2, RATED_SPAN / 2, self.ratings + 1)[1:-1]
            return (cuts.searchsorted(centred) + 0.5) / self.ratings
        return special.expit(self.sharpness * centred).clip(1e-9, 1 - 1e-9)

    def _labels(self, rng):
        size = ROWS_OF_A_PATIENT if self.has_patients else 1
        cases = self.cases // size
        while not self.is_stratified and (cases := rng.binomial(self.rows // size, self.cases / self.rows)) < 2:
            pass
        return (np.arange(self.rows // size) < cases).repeat(size)

    def _hospital_of_row(self, labels, rng):
        """Unequal ones range in size from 1 to 5. Stratified, each has its share of each class."""
        sizes = np.geomspace(1, 5 if self.are_unequal else 1, self.hospitals)
        edges = sizes.cumsum() / sizes.sum()
        strata = (labels.sum(), (~labels).sum()) if self.is_stratified else (self.rows,)
        hospitals = np.concatenate([edges.searchsorted((np.arange(size) + 0.5) / size) for size in strata])
        return hospitals if self.is_stratified else rng.permutation(hospitals)

    def draw(self, rng, models=2, last_auc=None):
        """The models are equally good, unless the last has an AUC of its own."""

        def correlated(size):
            noise = rng.normal(size=(models + 1, size))
            return (noise[0] + noise[1:]) / np.sqrt(2)

        labels = self._labels(rng)
        noise = correlated(self.rows)
        of_models = [self] * (models - 1) + [self._replace(auc=last_auc or self.auc)]
        shift = np.array([[each._shift] for each in of_models])
        cluster = None
        if self.has_patients:
            cluster = np.arange(self.rows) // ROWS_OF_A_PATIENT
            noise = (noise + correlated(cluster[-1] + 1)[:, cluster]) / np.sqrt(2)
        if self.hospitals:
            cluster = self._hospital_of_row(labels, rng)
            shift = shift + HOSPITAL_SPREAD * correlated(self.hospitals)[:, cluster]
        noise = self._shaped(noise)
        stands_out = labels & (rng.random(self.rows) >= self.hard)
        latent = np.where(stands_out, shift + self.spread * noise, noise)
        weights = rng.lognormal(-(self.weights**2) / 2, self.weights, self.rows) if self.weights else None
        scores = np.array([each._scores(own) for each, own in zip(of_models, latent)])
        return Study(labels, scores, {"cluster": cluster, "sample_weight": weights})

    def truth(self, names):
        """The metrics of the whole population, which is a fine grid of scores weighted by their probability."""
        middles = (FINE_CUTS[1:] + FINE_CUTS[:-1]) / 2
        like_controls = np.diff(self._below(FINE_CUTS))
        standing_out = np.diff(self._below((FINE_CUTS - self._shift) / self._spread_over_all))
        of_cases = self.cases * (self.hard * like_controls + (1 - self.hard) * standing_out)
        labels = np.repeat([True, False], len(middles))
        scores = np.tile(self._scores(middles), 2)
        return fm.measure(labels, scores, list(names), sample_weight=np.append(of_cases, self.controls * like_controls))
