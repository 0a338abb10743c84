"""The rest of the coverage study, one public call at a time."""

from collections import defaultdict

import numpy as np

import fastmetrics as fm
from bench.coverage_populations import Population
from bench.coverage_studies import RESAMPLES

STUDIES = 400
POPULATIONS = (Population(10, 40, 0.8, is_stratified=True), Population(50, 100, 0.9, is_stratified=True))
OF_THE_TABLE = ["ppv", "lr_pos", "lr_neg", "dor", "youden", "kappa"]
BEST_CUTPOINT = 0.5
"""Midway between two classes of equal spread."""


def outcomes(population):
    """For each title and method, whether each study's interval covered, or its test rejected."""
    rng = population.generator
    truth = population.truth([*OF_THE_TABLE, "roc_auc"])
    resampling = {"n_resamples": RESAMPLES, "rng": rng}
    found = defaultdict(lambda: defaultdict(list))

    def note(title, method, interval, true):
        found[f"coverage of {title}"][method].append(interval.low <= true <= interval.high)

    for _ in range(STUDIES):
        labels, scores, _ = population.draw(rng, models=3)
        other_labels, other_scores, _ = population.draw(rng, models=1)
        for method in ("classic", "robust"):
            for name, interval in fm.interval(labels, scores[0], OF_THE_TABLE, method=method, **resampling).items():
                note(f"`{name}`", method, interval, truth[name])
            joint = fm.compare(labels, dict(zip("abc", scores)), method=method).omnibus
            found["size of the joint test of 3 AUCs"][method].append(joint.p_value <= 0.05)
            unpaired = fm.compare_independent((labels, scores[0]), (other_labels, other_scores[0]), method=method)
            found["size of the unpaired test of 2 AUCs"][method].append(unpaired.p_value <= 0.05)
            cutpoint = fm.cutpoint_interval(labels, scores[0], method=method, **resampling)
            note("Youden's cut-point", method, cutpoint, BEST_CUTPOINT)
        by_bca = fm.interval(labels, scores[0], method="bca", **resampling)
        note("`roc_auc` by BCa", "classic", by_bca, truth["roc_auc"])
    return {title: {method: np.mean(flags) for method, flags in each.items()} for title, each in found.items()}
