"""Every metric of the catalog, in every spelling, on every route, against the oracle."""

import functools
import math
from dataclasses import MISSING

import numpy as np
import pytest
from pytest import approx

import fastmetrics as fm
from fastmetrics.data.groups import Slices
from fastmetrics.inference.design import Design
from fastmetrics.inference.influence import derive
from fastmetrics.metrics.catalog import CLASSES
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.spelling import options_of, read_metric
from fastmetrics.samples.grouped import NumberedGroups
from fastmetrics.samples.segments import Segments
from fastmetrics.samples.steps import Cells
from fastmetrics.samples.whole import Whole
from tests.columns import read_columns
from tests.engines import plain as plain_engine
from tests.metrics.routes import ROUTES, THRESHOLD
from tests.oracles.spellings import value_of
from tests.routes import route_settings
from tests.strategies import Case

OPTION_VALUES = {"prevalence": 0.125, "beta": 2, "fp": 2, "fn": 7, "bins": 4, "strategy": "uniform"}
OPTION_VALUES["weights"] = "linear"
"""A value to try for each option that has no default. Others may be listed too."""
PLACES = ["threshold=0.625", "best", "fpr=0.25", "recall=0.75", "precision=0.625", "alert_rate=0.4", "k=5", "top=0.3"]
OTHER_SPELLINGS = ["auprc", "f0.5", "roc_auc@fpr=0.3", "roc_auc@tpr=0.6", "tpr@fpr=0", "ppv@fpr=0", "precision@k=1000"]
PROFIT = fm.threshold_metric(lambda tp, fp, tn, fn: 40 * tp - 3 * fp, name="profit")
FOLLOWING_ROUTES = ["scorer", "xgboost", "lightgbm"]
"""They report the distance from the ideal of a metric that has one."""
ENGINE_ROUTES = ["measure_together", "measure_alone", "evaluate", "by_group", "by_column", "resample", "spilled_file"]


OF_CURVES = [kind for kind in CLASSES if not kind.is_of_queries]
"""test_rankings.py takes the others on each of their routes."""


def plain_spellings(kind):
    """With only the options that it needs, and with all that have a value to try."""
    options = options_of(kind)
    needed = [name for name, option in options.items() if option.default is MISSING]
    for names in dict.fromkeys([tuple(needed), tuple(name for name in options if name in OPTION_VALUES)]):
        listed = ",".join(f"{name}={OPTION_VALUES[name]}" for name in names)
        yield f"{kind.name}:{listed}" if listed else kind.name


def all_spellings():
    for plain in (spelling for kind in OF_CURVES for spelling in plain_spellings(kind)):
        yield plain
        if isinstance(read_metric(plain), CellMetric):
            places = PLACES[:1] if plain.startswith(("net_benefit", "subset_accuracy")) else PLACES
            yield from (f"{plain}@{place}" for place in places)
    yield from [*OTHER_SPELLINGS, PROFIT, *map(PROFIT.at, PLACES)]


SPELLINGS = list(all_spellings())


def make_case(name):
    rng = np.random.default_rng(list(name.encode()))
    labels = (rng.random(30) < 0.4).astype(np.int8)
    scores = (rng.random(30) + 0.3 * labels + 0.01) / 1.32
    if "tied" in name:
        scores = np.ceil(scores * 7) / 8
    if "constant" in name:
        scores[:] = 0.5
    if "no " in name:
        labels[:] = "no negatives" in name
    weights = rng.choice([0, 0.25, 1, 2, 3.5], 30) if "weighted" in name else None
    if "lower" in name:
        return Case(labels, 0.8 - 1.1 * scores, weights, "lower")  # of both signs
    return Case(labels, scores, weights, "higher")


CASES = ["distinct", "tied", "weighted", "tied, lower", "tied, weighted, lower"]
DEGENERATE_CASES = ["constant", "no positives", "no negatives, weighted"]


@functools.cache
def expected_of(case_name):
    case, expected = make_case(case_name), {}
    for spelling in SPELLINGS:
        metric = read_metric(spelling)
        if case.direction == "higher" or not metric.needs_probabilities:
            value = value_of(metric.key, case.rows, THRESHOLD, case.sign)
            expected[spelling] = math.nan if value is None else float(value)
    return expected


def check(route, case_name):
    expected = expected_of(case_name)
    found = ROUTES[route](make_case(case_name), list(expected))
    by_key = {read_metric(spelling).key: value for spelling, value in expected.items()}
    if route in FOLLOWING_ROUTES:
        ideals = {key: read_metric(spelling).ideal for key, spelling in zip(by_key, expected)}
        by_key |= {key: abs(by_key[key] - ideal) for key, ideal in ideals.items() if ideal is not None}
    if route == "by_class":  # where these are one figure for all the classes
        by_key = {key: value for key, value in by_key.items() if not key.startswith(("accuracy@k=", "subset_accuracy"))}
    assert len(found) == len(by_key) or (route == "command_line" and found)
    wrong = {key: (value, by_key[key]) for key, value in found.items() if value != close_to(by_key[key])}
    assert not wrong


def close_to(value):
    return approx(value, rel=1e-9, abs=1e-12, nan_ok=True)


@pytest.mark.parametrize("case_name", CASES + DEGENERATE_CASES)
@pytest.mark.parametrize("route", ROUTES)
def test_every_metric_on_every_route(route, case_name):
    check(route, case_name)


@pytest.mark.parametrize("case_name", CASES + DEGENERATE_CASES)
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.long(keep=40)
def test_the_same_on_the_plain_engine(route, case_name):
    with plain_engine():
        check(route, case_name)


@pytest.mark.parametrize("case_name", ["distinct", "tied, lower", "tied, weighted, lower"])
@pytest.mark.parametrize("sizes", ["blocks", "threads", "tally", "plain", "mixed"])
@pytest.mark.parametrize("route", ENGINE_ROUTES)
@pytest.mark.long(keep=12)
def test_the_same_on_the_paths_of_large_inputs(route, sizes, case_name):
    with route_settings(sizes):
        check(route, case_name)


PEOPLE = 2.0**40
"""In each row, so that the stretch over which a slope is taken lies within one score."""
NUDGE = 2.0**-24
DERIVED = [
    *(plain for kind in OF_CURVES for plain in plain_spellings(kind) if kind.name not in ("ece", "ici")),
    *(f"{name}@{place}" for name in ("recall", "mcc", "cost:fp=2,fn=7") for place in PLACES if place != "k=5"),
    *("roc_auc@fpr=0.3", "roc_auc@tpr=0.6", f"precision@k={7 * PEOPLE}", PROFIT, PROFIT.at("best")),
]


def rows_to_derive(case_name):
    """The weights are uneven, so that no limit is met exactly and no two thresholds are equally good."""
    case = make_case(case_name)
    return case._replace(weights=np.random.default_rng(1).uniform(0.5, 2, len(case.labels)))


@functools.cache
def finite_differences(case_name, spelling):
    case = rows_to_derive(case_name)

    def value(weights):
        return value_of(read_metric(spelling).key, case._replace(weights=weights * PEOPLE).rows, THRESHOLD, case.sign)

    nudges = NUDGE * np.eye(len(case.labels))[::3]
    return [float(value(case.weights + each) - value(case.weights - each)) / (2 * NUDGE) for each in nudges]


@pytest.mark.parametrize("case_name", ["distinct", "tied, lower"])
@pytest.mark.parametrize("sizes", ["blocks", "threads", "plain", "mixed"])
@pytest.mark.parametrize("kind", ["whole", "groups", "columns"])
@pytest.mark.long(keep=8)
def test_every_derivative_is_the_finite_difference_of_the_oracle(kind, sizes, case_name):
    """Among groups or columns, the case is the second of two curves."""
    case = rows_to_derive(case_name)
    size, curves = len(case.labels), 1 if kind == "whole" else 2
    labels, scores, weights = (np.r_[each[::-1], each][-curves * size :] for each in case[:3])
    options = {"sample_weight": weights, "frequency": np.full(len(labels), int(PEOPLE)), "direction": case.direction}
    columns = read_columns(labels, scores, **options)
    for spelling in DERIVED:
        metric = read_metric(spelling)
        if metric.needs_probabilities and case.direction == "lower":
            continue
        sample = {
            "whole": Whole(columns, THRESHOLD),
            "groups": NumberedGroups(columns, np.arange(curves).repeat(size), curves, THRESHOLD),
            "columns": Segments(columns, np.arange(curves + 1) * size, THRESHOLD),
        }[kind]
        design = Design(columns, columns.labels, Slices(sample.owners, curves))
        with route_settings(sizes):
            found = design.flat(derive(sample, design, metric).influence)[-size::3] * PEOPLE
        expected = finite_differences(case_name, spelling)
        if np.isnan(expected).all():  # a ratio that is infinite
            assert not np.isfinite(found).all(), metric.key
        else:
            assert found == approx(expected, abs=1e-3 * np.abs(expected).max() + 1e-7), metric.key


@pytest.mark.parametrize("route", sorted(set(ROUTES) - {"command_line"}))
def test_a_metric_of_probabilities_refuses_other_scores_by_name(route):
    for spelling in SPELLINGS:
        if read_metric(spelling).needs_probabilities:
            with pytest.raises(fm.InputError, match=read_metric(spelling).name):
                ROUTES[route](make_case("lower"), [spelling])


@pytest.mark.parametrize("kind", [kind for kind in CLASSES if issubclass(kind, CellMetric)])
def test_no_table_beats_the_bound_that_a_search_relies_on(kind):
    metric = read_metric(list(plain_spellings(kind))[-1]).for_threshold(THRESHOLD)
    rng = np.random.default_rng(0)
    totals = rng.integers(0, 9, (2, 20_000))
    tp, fp = np.sort(rng.integers(0, totals + 1, (3, *totals.shape)), axis=0).swapaxes(0, 1)
    start, between, end = (Cells.of(tp[at], fp[at], totals[1] - fp[at], totals[0] - tp[at]) for at in range(3))
    bound = metric.best_between(start, end)
    assert bound is not None or not metric.is_monotone
    if bound is not None:
        assert not np.any(metric.sign * metric.of_cells(between) > metric.sign * bound + 1e-12)
