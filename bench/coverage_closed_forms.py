"""The closed forms of the coverage study. All studies of a population are judged at once, as slices."""

import numpy as np

from bench.coverage_populations import Population
from bench.coverage_resamples import generator_for
from fastmetrics.data.groups import Slices
from fastmetrics.inference import paired
from fastmetrics.inference.design import design_of
from fastmetrics.inference.estimates import Question
from fastmetrics.inference.methods import RESAMPLING, choose_method
from fastmetrics.metrics.spelling import read_metric
from tests.columns import read_columns

STUDIES = 2000

POPULATIONS = (
    Population(2, 100, 0.8),
    Population(5, 40, 0.8),
    Population(10, 10, 0.8),
    Population(10, 40, 0.8),
    Population(12, 40, 0.95),
    Population(10, 200, 0.9),
    Population(10, 40, 0.9, spread=2),
    Population(10, 200, 0.9, spread=2),
    Population(10, 40, 0.99),
    Population(20, 40, 0.7),
    Population(30, 60, 0.7),
    Population(30, 60, 0.9),
    Population(30, 60, 0.95, spread=2),
    Population(30, 60, 0.9, spread=0.5),
    Population(41, 72, 0.73),
    Population(41, 72, 0.82),
    Population(50, 100, 0.9),
    Population(100, 100, 0.95),
    Population(100, 100, 0.99),
    Population(300, 300, 0.95),
    Population(300, 300, 0.99),
    Population(12, 40, 0.9, is_rated=True),
    Population(50, 50, 0.8, is_rated=True),
    Population(15, 40, 0.9, is_weighted=True),
    Population(100, 100, 0.8, is_weighted=True),
    Population(60, 120, 0.8, hospitals=3),
    Population(60, 120, 0.8, hospitals=3, are_unequal=True),
    Population(60, 120, 0.85, hospitals=6, are_unequal=True),
    Population(100, 100, 0.9, hospitals=10),
    Population(60, 120, 0.85, hospitals=20),
    Population(100, 100, 0.8, hospitals=20, are_unequal=True),
    Population(15, 15, 0.8, has_patients=True),
    Population(50, 50, 0.9, has_patients=True),
)


class Studies:
    """Many studies of one population, side by side."""

    def __init__(self, population):
        rng = generator_for(population)
        studies = [population.draw(rng) for _ in range(STUDIES)]
        labels = np.concatenate([study.labels for study in studies])
        scores = np.concatenate([study.scores for study in studies], axis=1)
        design = {
            option: np.concatenate([study.design[option] for study in studies])
            for option, given in studies[0].design.items()
            if given is not None
        }
        self.models = [read_columns(labels, of_model, **design) for of_model in scores]
        self.slices = Slices(np.arange(STUDIES).repeat(population.rows), STUDIES)

    def results(self, name, method):
        """The first model's intervals and the p-values of the difference; `None` if the method resamples."""
        metric = read_metric(name)
        chosen = choose_method(method, metric, self.models[0], paired=True)
        if chosen in RESAMPLING:
            return None
        if metric.is_auc:
            design = design_of(self.models[0], self.models[0].labels, self.slices)
            contest = paired.by_delong(self.models, design, metric, chosen, 0.95)
        else:
            contest = paired.by_discordance(self.models, self.slices, metric, [0.5, 0.5], chosen, 0.95)
        contrast = contest.contrast(0, 1, Question())
        return contest.estimates[0], np.where(contrast.lacks_variance, np.nan, contrast.outcome.p_value)
