"""`compared`: a `contrast` in which a yes/no model beside scored ones is judged at its own operating point.

Its ROC curve is two straight lines through that one point, so its area can be the least although the point lies above
every other curve.
"""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastmetrics.analysis.contrasting import contrast
from fastmetrics.analysis.requests import Request, read_pairs, read_request
from fastmetrics.analysis.slicing import in_each_part
from fastmetrics.data.batches import Labelled
from fastmetrics.data.columns import Columns
from fastmetrics.data.held import is_held, outlined
from fastmetrics.data.predictions import GLANCE_ROWS
from fastmetrics.data.reading import Data
from fastmetrics.data.scores import scale_for
from fastmetrics.errors import InputError, mention
from fastmetrics.inference import matched_specificity
from fastmetrics.inference.estimates import Estimate, adjusted
from fastmetrics.inference.plans import Plan
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_metrics
from fastmetrics.results.comparisons import Comparison, NamedDifference, PairTest
from fastmetrics.results.differences import difference_of
from fastmetrics.typing import ModelName

OF_THE_WHOLE_CURVE = ("roc_auc", "gini", "average_precision", "eer")
RATES = read_metrics(["sensitivity", "specificity"])


def metric_of(test: PairTest, asked_for: Metric) -> Metric:
    """That which gives a verdict its direction."""
    return asked_for if test.metric == asked_for.key else RATES[test.metric]


def is_yes_or_no(model: Columns | Labelled) -> bool:
    """Whether the scores take just two values, whatever those are."""
    return len(_few_values(model)) == 2


def _few_values(model: Columns | Labelled) -> set[float]:
    """The distinct scores if there are two at most; or else some, but more than two."""
    if isinstance(model, Labelled):
        return set().union(*model.map(lambda batch: _few_values(batch.cells)))
    scores = outlined(model.scores)
    seen = np.unique(scores[:GLANCE_ROWS])
    if not 0 < len(seen) <= 2:
        return set(seen.tolist())
    others = scores[~np.isin(scores, seen)]
    return {*seen.tolist(), *((others.min().item(), others.max().item()) if len(others) else ())}


def unranked_by(metric: Metric, data: Data) -> tuple[ModelName, ...]:
    """The yes/no models, if this metric would set them against the whole curve of a scored one."""
    if metric.name not in OF_THE_WHOLE_CURVE or metric.is_of_queries:
        return ()
    n_values = {name: len(_few_values(model)) for name, model in data.models.items()}
    return tuple(name for name in n_values if n_values[name] == 2) if max(n_values.values()) > 2 else ()


def compared(data: Data, request: Request, plan: Plan) -> Comparison:
    result = contrast(data, request, plan)
    unranked = unranked_by(request.metric, data)
    if not unranked or data.is_averaged:  # an average has no one operating point
        return replace(result, _unranked=unranked)

    names = list(data.models)
    pairs = [(names[first], names[second]) for first, second in read_pairs(names, request.baseline)]
    by_pair = [at_operating_point(data, pair, request, plan) for pair in pairs if not set(pair).isdisjoint(unranked)]
    tests = [test for of_slice in zip(*by_pair) for of_pair in of_slice for test in of_pair]
    return _as_one_family(replace(result, _unranked=unranked, _point_tests=tuple(tests)))


def at_operating_point(
    data: Data, pair: tuple[ModelName, ModelName], request: Request, plan: Plan
) -> list[Sequence[PairTest]]:
    """By slice, the tests of a pair that holds a yes/no model. Their p-values are not adjusted."""
    alternative, margin, _ = request.question
    requests = [read_request(rate, None, alternative, margin, adjust=None) for rate in RATES.values()]
    if not all(is_yes_or_no(data.models[name]) for name in pair):
        sign = 1 if is_yes_or_no(data.models[pair[0]]) else -1
        yes_or_no, scored = pair[::sign]
        both = replace(data, models={yes_or_no: _as_flags(data.models[yes_or_no]), scored: data.models[scored]})
        by_part = in_each_part(both, {}, plan, functools.partial(_at_same_specificity, sign, requests[0]))
        return [[test] for tests in by_part for test in tests]
    decisions = Data({name: _as_flags(data.models[name]) for name in pair}, dict.fromkeys(pair, 1), "nan")
    by_rate = [contrast(decisions, each, plan._replace(for_table=True)) for each in requests]
    return list(zip(*([test for _, test in result._verdicts()] for result in by_rate)))


def _as_flags(columns: Columns) -> Columns:
    scores = columns.scores
    says_yes = scores == (scores.max() if columns.scale.direction == "higher" else scores.min())
    flags = says_yes.astype(float)
    return columns._replace(scores=flags, scale=scale_for(flags.dtype, "higher", None, False), predicted=None)


def _at_same_specificity(sign: int, request: Request, data: Data, plan: Plan) -> list[PairTest]:
    """`data` holds the flags of the yes/no model and then the scored one. With a `sign` of -1, that is the first."""
    pair = tuple(data.models)[::sign]
    yes_or_no, scored = data.models.values()
    if is_held(scored.labels):
        raise InputError(
            f"{next(iter(data.models))!r} is a yes/no model, whose test against a scored one needs ",
            mention(
                "a whole slice within {memory_limit}. Raise that, or compare the two by sensitivity and specificity."
            ),
        )
    says_yes = yes_or_no.scores == 1
    tests = []
    question = request.question._replace(sign=sign)  # the scored model is better where the yes/no one is lower
    for rows in [slice(None)] if data.slices.codes is None else data.slices.rows():
        found = matched_specificity.match(says_yes[rows], scored.take(rows), question, plan.level)
        value, low, high, error = found.estimate
        estimate = found.estimate if sign > 0 else Estimate(0.0 - value, -high, -low, error)
        outcome = found.outcome._replace(statistic=sign * found.outcome.statistic)
        difference = difference_of(estimate, outcome, outcome.p_value, matched_specificity.METHOD, scored.n_omitted)
        first, second = (found.sensitivity, found.scored_sensitivity)[::sign]
        tests.append(PairTest(pair[0], pair[1], "sensitivity", found.specificity, first, second, difference))
    return tests


def _as_one_family(result: Comparison) -> Comparison:
    """The tests that a verdict rests on are adjusted together: those of the ranked pairs, and those at a point."""
    ranked = [index for index, pair in enumerate(result._pairs) if result._is_ranked(*pair[:2])]
    at_points = [test.found.p_value for test in result._point_tests]

    def with_family(differences: Sequence[NamedDifference]) -> tuple[tuple[NamedDifference, ...], list[float]]:
        family = adjusted([differences[index][2].p_value for index in ranked] + at_points, result.adjust)
        changed = list(differences)
        for index, p_value in zip(ranked, family):
            first, second, found = differences[index]
            changed[index] = first, second, replace(found, p_adjusted=p_value)
        return tuple(changed), family[len(ranked) :]

    forward, of_points = with_family(result._pairs)
    backward, _ = with_family(result._reversed_pairs)
    tests = [test._replace(found=replace(test.found, p_adjusted=p)) for test, p in zip(result._point_tests, of_points)]
    return replace(result, _pairs=forward, _reversed_pairs=backward, _point_tests=tuple(tests))
