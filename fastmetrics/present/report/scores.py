"""One score's results, and what must be said beside them."""

import math
from dataclasses import dataclass, replace
from typing import Any

from fastmetrics.api.curves import curve_of_columns
from fastmetrics.api.points import confusion_of_columns
from fastmetrics.api.studies import BACKWARDS_AUC, plan_with, study_intervals
from fastmetrics.data.columns import Columns
from fastmetrics.errors import InputError
from fastmetrics.inference.estimates import require_both_classes
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.present.report import cutoffs, numerals
from fastmetrics.present.report.analysis import Analysis
from fastmetrics.present.report.blocks import noting_small_samples
from fastmetrics.present.report.cutoffs import Cutoff
from fastmetrics.results.curves import Curve
from fastmetrics.results.intervals import Interval
from fastmetrics.results.two_by_two import Confusion


@dataclass(frozen=True)
class Score:
    name: str
    columns: Columns
    curve: Curve
    cutoff: Cutoff
    best: Cutoff
    table: Confusion
    intervals: dict[str, Interval]
    cautions: list[str]
    """On its rows and its AUC, which all its figures share."""
    analysis: Analysis

    @property
    def is_qualitative(self) -> bool:
        return self.best.origin == "qualitative"

    @property
    def _calls_one_result(self) -> bool:
        """Nothing lies beyond a limit, or beyond the positive of two results."""
        scale = self.columns.scale
        is_limit = not scale.is_graded and self.cutoff.value in dict(scale.words)
        return (is_limit or self.cutoff.origin == "qualitative") and self.point_of(self.cutoff) <= 0

    @property
    def rule(self) -> str:
        way = "equal" if self._calls_one_result else self.curve.direction
        return self.analysis.say(f"rule_{way}", score=self.name, threshold=self.cutoff.text)

    @property
    def short_rule(self) -> str:
        sign = "≥" if self.curve.direction == "higher" else "≤"
        return self.cutoff.text if self._calls_one_result else f"{sign} {self.cutoff.text}"

    @property
    def own_best(self) -> str:
        """What Youden's cut-off would give, beside a cut-off of 0.5."""
        at_best = self.table_at(self.point_of(self.best))
        rates = {rate: numerals.figure(at_best[rate]) for rate in ("sensitivity", "specificity")}
        return self.analysis.say("default", best=self.best.text, **rates)

    @property
    def limits(self) -> list[str]:
        """Such as <0.5."""
        scale = self.columns.scale
        return [] if scale.is_graded else [limit for _, limit in scale.words]

    def point_of(self, cutoff: Cutoff) -> int:
        return cutoffs.last_called(self.curve, self.columns.scale, cutoff.value)

    def table_at(self, point: int) -> Confusion:
        curve = self.curve
        tp, fp, tn, fn = (cell[point].item() for cell in (curve.tp, curve.fp, curve.tn, curve.fn))
        return Confusion(tp, fp, tn, fn, on_undefined="nan")

    def estimate(self, metric: str) -> float:
        """NaN where it is undefined, and never its conventional value."""
        return self.intervals[metric].estimate

    def with_span(self, metric: str) -> str | numerals.Estimate:
        found = self.intervals[metric]
        return numerals.with_span(self.estimate(metric), found.low, found.high, self.analysis.lang)

    def plain_words(self) -> list[str]:
        rates = {rate: self.estimate(spelling) for rate, spelling in self.analysis.rates.items()}
        crowds = {rate: numerals.crowd(value) for rate, value in rates.items() if not math.isnan(value)}
        return [self.analysis.say(rate, **crowd._asdict()) for rate, crowd in crowds.items()]

    @property
    def prevalence_note(self) -> str:
        share = numerals.percent(self.curve.n_pos / (self.curve.n_pos + self.curve.n_neg))
        if self.analysis.prevalence is None:
            return self.analysis.say("prevalence", share=share)
        return self.analysis.say("given_prevalence", share=share, given=numerals.percent(self.analysis.prevalence))

    def uninformative(self, metrics: list[str]) -> list[str]:
        flat = [metric for metric in metrics if self.intervals[metric].low == self.intervals[metric].high]
        titles = self.analysis.say("comma").join(map(self.analysis.title, flat))
        return [self.analysis.say("zero_width", metric=titles)] if flat else []

    def explorer(self, most_stops: int) -> dict[str, Any]:
        """What the page's script needs to try other cut-offs."""
        scale = self.columns.scale
        reported = self.point_of(self.cutoff)
        points = cutoffs.spread_points(self.curve, most_stops, reported, self.point_of(self.best))
        return {
            "stops": cutoffs.stops_at(self.curve, scale, points),
            "start": self.cutoff.text,
            "reported": [self.table.tp, self.table.fp, self.table.tn, self.table.fn],
            "higher": scale.direction == "higher",
            "graded": scale.is_graded,
            "allowed": cutoffs.allowed_range(scale),
            "complete": len(points) == len(self.curve),
            "counted": not self.columns.is_weighted and self.columns.clusters is None,
            "prevalence": self.analysis.prevalence,
        }


def judge(name: str, columns: Columns, given: float | None, analysis: Analysis) -> Score:
    _require_both_classes(name, columns)
    # Cut-offs are scores by now. A curve that knew the grades could take the score 1 for the grade "1".
    curve = curve_of_columns(columns._replace(scale=replace(columns.scale, words=())), "nan")
    best = cutoffs.own_cutoff(columns, curve)
    cutoff = cutoffs.reported_cutoff(curve, columns.scale, given, best, analysis.cuts_at_half)
    metrics = analysis.metrics
    if cutoff.origin == "youden":
        metrics["youden"] = read_metric("youden@best")  # whose interval allows for the choice
    cautions = _notes_on_rows(columns, analysis)
    with noting_small_samples(cautions, analysis.say("small_sample")):
        intervals = study_intervals(columns, metrics, cutoff.value, analysis.method, plan_with(analysis.seed), "nan")
    if intervals["roc_auc"].estimate < BACKWARDS_AUC:
        cautions.append(analysis.say("backwards"))
    table = confusion_of_columns(columns, cutoff.value, "nan")
    if not (table.tp + table.fp and table.tn + table.fn):
        cautions.append(analysis.say("same_result"))
    return Score(name, columns, curve, cutoff, best, table, intervals, cautions, analysis)


def _require_both_classes(name: str, columns: Columns) -> None:
    positives = columns.take(columns.labels).n_people
    try:
        require_both_classes(positives, columns.n_people - positives, f"A report of {name!r}")
    except InputError as error:
        if not columns.n_omitted:
            raise
        raise InputError(f"{error} For it, {columns.n_omitted:,} rows with a missing value were omitted.") from None


def _notes_on_rows(columns: Columns, analysis: Analysis) -> list[str]:
    notes = [analysis.say("omitted", omitted=numerals.count(columns.n_omitted))] if columns.n_omitted else []
    if not columns.scale.is_graded:
        for score, limit in columns.scale.words:
            beyond = columns.take(columns.scores == score).n_people
            notes.append(analysis.say("limit", limit=limit, results=numerals.count(beyond)))
    return notes
