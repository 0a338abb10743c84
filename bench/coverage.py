"""Simulates the coverage of each 95% interval and the size of each 5% test, and writes docs/coverage.md.

Run as `python -m bench.coverage [SECTION ...] [--keep FOLDER]`.
"""

import argparse
import functools
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

import fastmetrics as fm
from bench import coverage_calls, coverage_closed_forms, coverage_resamples
from bench.coverage_resamples import AREAS, CONSTRAINED, MAXIMA, METRICS_OF, OTHERS, RARE_ALARMS
from bench.pages import markdown, write_into
from fastmetrics.inference.estimates import Question, stacked
from fastmetrics.inference.proportions import wilson
from fastmetrics.inference.robust_bootstrap import robust_contrast, robust_interval
from fastmetrics.metrics.spelling import read_metric

LEVEL = 0.95
FIGURES = ["Covers, classic", "robust", "Width, classic", "robust", "Rejects, classic", "robust"]

resamplings = functools.cache(coverage_resamples.resamplings)
studies_of = functools.lru_cache(maxsize=1)(coverage_closed_forms.Studies)


class Figures(NamedTuple):
    """Of one method in one population, as printed."""

    coverage: str = ""
    width: str = ""
    size: str = ""


def percent(share):
    return f"{100 * share:.1f}"


def figures_of(low, high, true, p_values=None):
    coverage = np.mean((low <= true) & (true <= high))
    size = "" if p_values is None else percent(np.mean(np.asarray(p_values) <= 1 - LEVEL))
    return Figures(percent(coverage), f"{np.mean(high - low):.3f}", size)


def side_by_side(classic, robust):
    return [cell for pair in zip(classic, robust) for cell in pair]


def truth_of(population, name):
    """The top k rows of a study stand for the same share of the population."""
    metric, _, k = name.partition("@k=")
    (true,) = population.truth([f"{metric}@top={int(k) / population.rows}" if k else name]).values()
    return true


def by_closed_form(population, name, method):
    results = studies_of(population).results(name, method)
    if results is None:
        return Figures()
    intervals, p_values = results
    return figures_of(intervals.low, intervals.high, truth_of(population, name), p_values)


def by_resamples(population, name, is_robust, folder):
    metric = read_metric(name)
    intervals = []
    p_values = []
    for evidence, pairs in resamplings(population, folder):
        first, second = pairs[name]
        if is_robust:
            intervals += [robust_interval(model, metric, evidence, LEVEL) for model in (first, second)]
            _, outcome = robust_contrast(first, second, metric, evidence, Question(), LEVEL)
        else:
            intervals += [model.interval(LEVEL) for model in (first, second)]
            outcome = first.minus(second).test(Question())
        p_values.append(outcome.p_value)
    found = stacked(intervals)
    return figures_of(found.low, found.high, truth_of(population, name), p_values)


def closed_form_table(name, folder):
    """With weights or clusters the classic method resamples, so it is run in only some populations."""
    resampled = [population for population, names in METRICS_OF.items() if name in names]
    rows = []
    for population in dict.fromkeys([*coverage_closed_forms.POPULATIONS, *resampled]):
        if population in resampled:
            classic = by_resamples(population, name, False, folder)
        else:
            classic = by_closed_form(population, name, "classic")
        rows.append([population.title, *side_by_side(classic, by_closed_form(population, name, "robust"))])
    return markdown(["Cases + controls", *FIGURES], rows)


def resampled_table(names, folder):
    rows = []
    for name in names:
        for population in sorted(each for each, its_names in METRICS_OF.items() if name in its_names):
            classic, robust = (by_resamples(population, name, is_robust, folder) for is_robust in (False, True))
            rows.append([f"`{name}`", population.title, *side_by_side(classic, robust)])
    return markdown(["Metric", "Cases + controls", *FIGURES], rows)


def chosen_table(folder):
    """Wilson's interval of the 2x2 table at the chosen threshold, which ignores that it was chosen."""
    name = RARE_ALARMS[0]
    rows = []
    for population in sorted(each for each, names in METRICS_OF.items() if name in names):
        recall = np.array([model.value for study in resamplings(population, folder) for model in study.pairs[name]])
        low, high = wilson(population.cases * recall, population.cases * (1 - recall), LEVEL)
        found = figures_of(low, high, truth_of(population, name))
        rows.append([population.title, found.coverage, found.width])
    return markdown(["Cases + controls", "Covers", "Width"], rows)


def calls_table(_folder):
    rows = []
    for population in coverage_calls.POPULATIONS:
        for title, shares in coverage_calls.outcomes(population).items():
            robust = percent(shares["robust"]) if "robust" in shares else ""
            rows.append([title, population.title, percent(shares["classic"]), robust])
    return markdown(["", "Cases + controls", "Classic", "Robust"], sorted(rows))


SECTIONS = {
    "auc": functools.partial(closed_form_table, "roc_auc"),
    "proportions": functools.partial(closed_form_table, "sensitivity"),
    "areas": functools.partial(resampled_table, AREAS),
    "maxima": functools.partial(resampled_table, MAXIMA),
    "constrained": functools.partial(resampled_table, (*CONSTRAINED, "recall@precision=0.9")),
    "rare": functools.partial(resampled_table, RARE_ALARMS),
    "chosen": chosen_table,
    "losses": functools.partial(resampled_table, (*OTHERS, "lr_pos")),
    "calls": calls_table,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="an existing folder that keeps the resamples")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(sorted(unknown))}")
    fm.set_num_threads(1)
    warnings.simplefilter("ignore")
    for section in arguments.sections or SECTIONS:
        write_into("coverage.md", {section: SECTIONS[section](arguments.keep)})


if __name__ == "__main__":
    main()
