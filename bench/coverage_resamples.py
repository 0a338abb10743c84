"""The resampled part of the coverage study. Both methods read the same resamples, which halves its cost."""

import pickle
import zlib
from typing import NamedTuple

import numpy as np

from bench.coverage_populations import Population
from fastmetrics.inference.bootstrap import Trial, replicate
from fastmetrics.inference.design import design_of
from fastmetrics.inference.evidence import Evidence, evidence_of
from fastmetrics.inference.plans import read_plan
from fastmetrics.inference.resamples import units_of
from fastmetrics.metrics.spelling import read_metrics
from tests.columns import read_columns

STUDIES = 300
RESAMPLES = 300

AREAS = ("average_precision", "roc_auc@fpr=0.2")
OTHERS = ("f1", "mcc", "brier", "log_loss")
MAXIMA = ("ks", "f1@best")
CONSTRAINED = ("recall@fpr=0.05", "fpr@tpr=0.95", "precision@recall=0.8", "precision@k=20", "eer")
RARE_ALARMS = ("recall@fpr=1e-4", "recall@fpr=3e-4", "recall@fpr=1e-3")
SMOOTH = AREAS + OTHERS
EVERY = SMOOTH + MAXIMA + CONSTRAINED

METRICS_OF = {
    Population(10, 40, 0.8): SMOOTH,
    Population(12, 40, 0.95): SMOOTH,
    Population(12, 300, 0.85, is_cohort=True): SMOOTH,
    Population(20, 60, 0.85, is_weighted=True): SMOOTH,
    Population(50, 100, 0.8, is_cohort=True): EVERY,
    Population(50, 200, 0.95, is_cohort=True): EVERY,
    Population(50, 50, 0.65, spread=2, is_cohort=True): EVERY,
    Population(60, 120, 0.8, hospitals=3): EVERY,
    Population(60, 120, 0.85, hospitals=6, are_unequal=True): SMOOTH,
    Population(60, 120, 0.85, hospitals=20): SMOOTH,
    Population(50, 50, 0.8, has_patients=True): EVERY,
    Population(300, 300, 0.8, is_cohort=True): EVERY,
    Population(100, 10_000, 0.98): RARE_ALARMS,
    Population(1000, 10_000, 0.98): RARE_ALARMS,
    Population(500, 50_000, 0.98): ("recall@fpr=1e-4",),
    Population(2000, 2000, 0.95): ("recall@fpr=1e-4", "recall@fpr=3e-4", "recall@fpr=1e-3", "recall@precision=0.9"),
    Population(15, 45, 0.75): (*MAXIMA, "eer"),
    Population(50, 50, 0.6): MAXIMA,
    Population(10, 200, 0.9, spread=2): AREAS,
    Population(30, 60, 0.95, spread=2): AREAS,
    Population(50, 50, 0.8, is_rated=True): (*AREAS, *MAXIMA),
    Population(60, 120, 0.8, hospitals=3, are_unequal=True): ("roc_auc", *AREAS),
    Population(100, 100, 0.8, hospitals=3): ("roc_auc", "sensitivity"),
    Population(100, 100, 0.9, is_weighted=True): ("roc_auc", "sensitivity", "lr_pos", "ks", "recall@precision=0.9"),
}


class Resampling(NamedTuple):
    """One study."""

    evidence: Evidence
    pairs: dict
    """For each metric, the replicates of two equally good models."""


def resample(study, metrics, rng):
    models = [read_columns(study.labels, scores, **study.design) for scores in study.scores]
    units = units_of(models[0], stratified=False)
    trials = [Trial(units.model_of(model), 0.5, metrics) for model in models]
    found = replicate(trials, units, read_plan(0.95, RESAMPLES, False, rng, False))
    evidence = evidence_of(design_of(models[0], models[0].labels))
    return Resampling(evidence, dict(zip(metrics, zip(found[: len(metrics)], found[len(metrics) :]))))


def generator_for(population):
    return np.random.default_rng(zlib.crc32(population.title.encode()))


def resamplings(population, folder=None):
    """With a folder they are kept there, so that another formula can be tried on them at little cost."""
    path = folder / f"{population.title}.pickle" if folder else None
    if path and path.exists():
        return pickle.loads(path.read_bytes())
    rng = generator_for(population)
    metrics = read_metrics(METRICS_OF[population])
    studies = STUDIES if population.rows < 4000 else STUDIES // 2
    found = [resample(population.draw(rng), metrics, rng) for _ in range(studies)]
    if path:
        path.write_bytes(pickle.dumps(found))
    return found
