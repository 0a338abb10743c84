"""Simulates the coverage of each 95% interval and the size of each 5% test, and prints tables of them.

Run as `python -m bench.coverage [SECTION ...]`. docs/reference/coverage.md sums them up.
"""

import argparse
import functools
import warnings

import fastmetrics as fm
from bench import coverage_averages, coverage_calls, coverage_chosen, coverage_guarantees, coverage_planning
from bench.coverage_populations import Population
from bench.coverage_studies import Studies
from bench.pages import markdown, percent

SMOOTH = ("roc_auc", "average_precision", "roc_auc@fpr=0.2", "brier", "log_loss", "f1", "mcc", "sensitivity")
FITS = ("calibration_intercept", "calibration_slope", "oe_ratio")
MAXIMA = ("ks", "youden@best", "f1@best")
LIMITS = ("recall@fpr=0.01", "fpr@tpr=0.95", "recall@precision=0.8", "precision@recall=0.8", "precision@k=40", "eer")

LARGE = (
    Population(100, 150, 0.75),
    Population(110, 500, 0.93),
    Population(100, 200, 0.985),
    Population(100, 5000, 0.85),
    Population(130, 400, 0.7, spread=1.7),
    Population(120, 800, 0.88, is_skewed=True, sharpness=2),
    Population(150, 450, 0.93, hard=0.1),
    Population(120, 400, 0.9, ratings=7),
    Population(200, 900, 0.8, ratings=40, is_skewed=True),
    Population(200, 600, 0.9, weights=0.8),
    Population(240, 600, 0.8, hospitals=12, are_unequal=True),
    Population(400, 800, 0.9, has_patients=True, weights=0.5),
    Population(150, 300, 0.82, is_stratified=True),
    Population(120, 240, 0.52),
    Population(800, 2400, 0.9, is_skewed=True),
)
"""From 100 cases. No constant was chosen on these."""
SMALL = (
    Population(10, 40, 0.8, is_stratified=True),
    Population(12, 40, 0.95, is_stratified=True),
    Population(12, 120, 0.99, is_stratified=True),
    Population(12, 300, 0.85),
    Population(12, 150, 0.9, spread=2, is_stratified=True),
    Population(25, 180, 0.96, ratings=5, is_stratified=True),
    Population(30, 90, 0.85, weights=0.7),
    Population(55, 110, 0.8),
    Population(60, 120, 0.8, hospitals=3),
    Population(50, 50, 0.8, has_patients=True),
)
TUNED_ON = (
    *(Population(100, controls, auc) for controls, auc in [(100, 0.8), (400, 0.95), (300, 0.99), (1000, 0.9)]),
    *(Population(200, 1000, 0.9, ratings=ratings) for ratings in (6, 10, 20, 50)),
    Population(100, 100, 0.5),
    Population(100, 400, 0.97, spread=2),
    Population(100, 300, 0.9, is_skewed=True, sharpness=3),
    Population(100, 300, 0.95, hard=0.05, sharpness=2),
    Population(200, 600, 0.85, weights=0.7),
    Population(200, 400, 0.85, hospitals=20, are_unequal=True),
    Population(300, 600, 0.85, has_patients=True),
    Population(1000, 3000, 0.8, sharpness=0.5),
)
"""The kinds of design on which the constants of `inference/` were chosen."""
MARGINS = (
    (Population(14, 22, 0.99, is_stratified=True), 0.94),
    (Population(20, 80, 0.95, is_stratified=True), 0.88),
    (Population(50, 100, 0.98, is_stratified=True), 0.93),
    (Population(120, 300, 0.97), 0.94),
    (Population(150, 600, 0.88, is_skewed=True), 0.85),
    (Population(200, 500, 0.9, weights=0.6, hospitals=25), 0.86),
)
"""Each with the AUC of the worse model."""


def table_of(populations, names, studies, method="robust"):
    """Each cell holds the coverage, the median width in brackets, and the size of the paired test."""
    rows = []
    for population in populations:
        drawn = Studies(population, studies)
        figures = [drawn.figures(name, method) for name in names]
        cells = [f"{percent(each.covers)} ({each.width:.2f}) {percent(each.rejects)}" for each in figures]
        rows.append([population.title, *cells])
    return markdown(["Cases + controls", *names], rows)


def margins_table():
    """How often a model passes as not inferior when it is worse by just the margin."""
    names = ("roc_auc", "average_precision", "f1", "log_loss", "ks")
    rows = []
    for population, auc in MARGINS:
        many, few = (Studies(population, number, last_auc=auc) for number in (3000, 500))
        worse = population._replace(auc=auc)
        shares = [
            (many if name == "roc_auc" or population.cases >= 100 else few).passes_at_margin(name, worse)
            for name in names
        ]
        rows.append([f"{population.title} against {auc}", *map(percent, shares)])
    return markdown(["Cases + controls", *names], rows)


SECTIONS = {
    "smooth": functools.partial(table_of, LARGE, SMOOTH, 2000),
    "fits": functools.partial(table_of, LARGE, FITS, 1000),
    "maxima": functools.partial(table_of, LARGE, MAXIMA, 1000),
    "limits": functools.partial(table_of, LARGE, LIMITS, 1000),
    "small_closed_forms": functools.partial(table_of, SMALL, ("roc_auc", "sensitivity"), 2000),
    "small_classic": functools.partial(table_of, SMALL, ("roc_auc", "ks"), 200, "classic"),
    "small": functools.partial(
        table_of, SMALL, ("average_precision", "log_loss", "youden@best", "recall@fpr=0.1"), 300
    ),
    "margins": margins_table,
    "averages": coverage_averages.table,
    "guarantees": coverage_guarantees.table,
    "bands": coverage_guarantees.band_table,
    "chosen": coverage_chosen.table,
    "combined": coverage_planning.combined_table,
    "power": coverage_planning.power_table,
    "yes_or_no": coverage_calls.yes_or_no_table,
    "calls": coverage_calls.table,
    "tuning": functools.partial(table_of, TUNED_ON, (*SMOOTH[:3], *MAXIMA, *LIMITS), 500),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; all by default")
    sections = parser.parse_args().sections
    if unknown := set(sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(sorted(unknown))}")
    fm.warmup()
    warnings.simplefilter("ignore")
    for section in sections or SECTIONS:
        print(f"## {section}\n\n{SECTIONS[section]()}\n", flush=True)


if __name__ == "__main__":
    main()
