"""The rest of the coverage study, one public call at a time."""

from collections import defaultdict

import numpy as np

import fastmetrics as fm
from bench.coverage_populations import Population
from bench.coverage_studies import RESAMPLES
from bench.pages import markdown, percent

STUDIES = 400
POPULATIONS = (Population(10, 40, 0.8, is_stratified=True), Population(50, 100, 0.9, is_stratified=True))
BESIDE_YES_OR_NO = (
    Population(40, 80, 0.85),
    Population(150, 500, 0.9, is_skewed=True),
    Population(200, 400, 0.8, weights=0.6, hospitals=30),
)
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


def table():
    rows = []
    for population in POPULATIONS:
        for title, shares in outcomes(population).items():
            robust = percent(shares["robust"]) if "robust" in shares else ""
            rows.append([title, population.title, percent(shares["classic"]), robust])
    return markdown(["", "Cases + controls", "Classic", "Robust"], sorted(rows))


def yes_or_no_table():
    """A yes/no model that lies on a scored one's curve, so that their sensitivities at its specificity are equal."""
    rows = []
    for population in BESIDE_YES_OR_NO:
        rng = population.generator
        found = []
        for _ in range(STUDIES):
            labels, (scores, other), design = population.draw(rng)
            found += fm.compare(labels, {"scored": scores, "says": other >= 0.6}, **design).operating_points.to_pylist()
        low, high = np.transpose([(each["low"], each["high"]) for each in found])
        rows.append([population.title, percent(np.mean((low <= 0) & (high >= 0))), f"{np.median(high - low):.2f}"])
    return markdown(["Cases + controls", "Covers", "Width"], rows)
