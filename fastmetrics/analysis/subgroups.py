"""Subgroups as a paper gives them: each one's figures, and a test that they differ."""

import math
from collections.abc import Mapping
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastmetrics.analysis.curves import Curves
from fastmetrics.analysis.estimating import asked_method
from fastmetrics.analysis.independent import between_groups
from fastmetrics.analysis.requests import read_request
from fastmetrics.analysis.tabulating import tabulate
from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import keys_as_list
from fastmetrics.data.held import is_held, selected
from fastmetrics.data.reading import Data
from fastmetrics.errors import InputError, Message, listing, mention, message_of, warn
from fastmetrics.inference.plans import Plan
from fastmetrics.metrics.metric import Metric, read_all
from fastmetrics.metrics.undefined import undefined_because
from fastmetrics.results.differences import Omnibus

if TYPE_CHECKING:
    import pyarrow as pa

SIZES = ("n_pos", "n_neg", "n_rows")


class Subgroups(NamedTuple):
    table: "pa.Table"
    """As that of `by_group`, with the ends of the intervals."""
    methods: Mapping[str, str]
    """By metric, those that its groups took."""
    level: float
    tests: Mapping[str, Omnibus]
    """By metric, where one could be made."""

    @property
    def key_names(self) -> list[str]:
        return list(takewhile(lambda name: name not in SIZES, self.table.column_names))


def with_keys(models: Mapping[str, Columns]) -> tuple[Mapping[str, Columns], int]:
    """The rows that have every key, and how many people that leaves out."""
    rows = next(iter(models.values()))
    assert rows.groups is not None
    lacking = rows.groups.missing
    if lacking is None:
        return models, 0
    if lacking.all():
        raise InputError(mention("No row has a value in {by}; choose another column."))
    kept = selected(dict(models), ~lacking)
    return kept, rows.n_people - next(iter(kept.values())).n_people


def subgroups_of(data: Data, metrics: Mapping[str, Metric], plan: Plan) -> Subgroups:
    return Subgroups(*tabulate(data, metrics, plan), plan.level, tests_of_groups(data, metrics, plan))


def tests_of_groups(data: Data, metrics: Mapping[str, Metric], plan: Plan) -> dict[str, Omnibus]:
    """That all groups are equal in each metric. A warning says why a test is lacking."""
    if data.is_averaged or is_held(data.rows.labels):
        warn(mention("The groups are not tested against each other with {average}, {per} or {memory_limit}."))
        return {}
    tests = {}
    for key, metric in metrics.items():
        curves = Curves(data, {key: metric}, for_inference=True)
        try:
            found = between_groups(
                curves, read_request(metric), plan._replace(method=asked_method(curves, metric, plan))
            )
        except InputError as error:
            warn(Message(mention("The groups are not tested against each other. "), message_of(error)))
            break
        if found.joint is not None and not math.isnan(found.joint.p_value):
            tests[key] = Omnibus(found.joint.statistic, found.joint.df, found.joint.p_value, found.method)
    return tests


def why_undefined(data: Data, metrics: Mapping[str, Metric]) -> list[Message]:
    """A sentence for each reason, with the metrics that it leaves undefined and, of several groups, those concerned."""
    if not metrics:
        return []
    readings = read_all(Curves(data, metrics).sample(), metrics)
    concerned: dict[tuple[str, tuple[int, ...]], list[str]] = {}
    for key, reading in readings.items():
        is_explained = np.zeros(data.slices.size, bool)
        for reason, applies in reading.gaps.items():
            if groups := tuple(np.flatnonzero(applies & ~is_explained).tolist()):
                concerned.setdefault((reason, groups), []).append(key)
            is_explained |= applies
    sentences = []
    for (reason, groups), keys in concerned.items():
        names = [keys_as_list(data.slices.keys)[group] for group in groups] if data.slices.are_named else []
        subject = mention("For {names}: ", names=listing(names)) if names else Message()
        sentences.append(Message(subject, undefined_because(tuple(keys), reason), mention(".")))
    return sentences
