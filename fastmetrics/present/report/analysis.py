"""What a report was asked for, and all that it computes. The other modules only word and draw these findings."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastmetrics.analysis.calibrating import calibration_of, observed_rates
from fastmetrics.analysis.comparing import at_operating_point, is_yes_or_no
from fastmetrics.analysis.contrasting import contrast
from fastmetrics.analysis.estimating import intervals
from fastmetrics.analysis.markers import (
    BACKWARDS_AUC,
    REPORTED,
    Cutoff,
    Marker,
    Origin,
    has_two_results,
    youden_cutoff,
)
from fastmetrics.analysis.measuring import confusion_at, curve_of
from fastmetrics.analysis.requests import read_request
from fastmetrics.analysis.studies import (
    CutCohort,
    cut,
    for_each_in,
    judge_one,
    require_cases_and_controls,
    rows_of_table,
    warn_of_lacking,
)
from fastmetrics.analysis.subgroups import Subgroups, subgroups_of, why_undefined, with_keys
from fastmetrics.data.cohorts import Cohort
from fastmetrics.data.columns import Columns
from fastmetrics.data.reading import Data
from fastmetrics.data.thresholds import are_probabilities
from fastmetrics.errors import (
    InputError,
    Message,
    UndefinedMetricWarning,
    mention,
    message_of,
    warn,
)
from fastmetrics.inference.estimates import adjusted
from fastmetrics.inference.methods import refuse_if_unused, serves
from fastmetrics.inference.plans import LEVEL, Plan, read_plan
from fastmetrics.metrics.families.areas import RocAuc
from fastmetrics.metrics.families.costs import NetBenefit
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_metric, read_metrics
from fastmetrics.present.messages import for_page
from fastmetrics.present.phrases import Units, label_of, listed, say
from fastmetrics.present.report import cutoffs
from fastmetrics.results.calibrations import Calibration
from fastmetrics.results.comparisons import PairTest
from fastmetrics.results.curves import Curve
from fastmetrics.results.differences import Difference
from fastmetrics.results.intervals import Interval
from fastmetrics.results.rounding import ALPHA, count
from fastmetrics.results.two_by_two import Confusion

if TYPE_CHECKING:
    import pyarrow as pa

SUBGROUP_METRICS = ("roc_auc", "sensitivity", "specificity")
MATCHED = "matched_sensitivity"
COMPARED_BY = (("roc_auc",), (MATCHED,), ("sensitivity", "specificity"))
"""By how many of a pair say only yes or no."""
MOST_GROUPS = 100
MOST_LINES = 200
"""Of subgroups over all scores, which keeps the page small."""
MOST_SECTIONS = 24
"""Of scores over all cohorts."""
UNTESTED = Difference(math.nan, math.nan, math.nan, math.nan, math.nan, None, math.nan, math.nan, "")
CALIBRATION = ("oe_ratio", "calibration_intercept", "calibration_slope")
AT_THE_SAMPLES_PREVALENCE = ("ppv", "npv", "accuracy", "f1", "average_precision")


class Analysis(NamedTuple):
    lang: str = "en"
    method: str | None = None
    seed: int = 0
    units: Units = Units()
    by: Sequence[str] = ()
    derive_on: str | None = None
    """With it the groups are cohorts, each judged by itself, and without it subgroups."""
    combinations: Sequence[Origin] = ()
    prevalence: float | None = None
    in_population: Sequence[str] = ()
    """The spellings of PPV and NPV at that prevalence."""
    risk: bool = False
    """Whether the scores are probabilities."""
    cuts_at_half: bool = False
    """Whether risks on both sides of 0.5 are cut there, and not at Youden's best."""

    @property
    def plan(self) -> Plan:
        return read_plan(rng=self.seed, method=self.method, for_table=True)

    def say(self, key: str, /, **fields: object) -> str:
        return say(key, self.lang, unit=self.units.word(self.lang), **fields)

    def about(self, names: Sequence[str], note: str) -> str:
        return self.say("colon", subject=listed(names, self.lang), note=note)

    def title(self, spelling: str) -> str:
        """With a prevalence, each figure that depends on it says whose it is."""
        title = label_of(read_metric(spelling), self.lang)
        if self.prevalence is not None and spelling in AT_THE_SAMPLES_PREVALENCE:
            return self.say("in_brackets", subject=title, detail=self.say("this_sample"))
        return title

    @property
    def metrics(self) -> dict[str, Metric]:
        """Those that each score gets an interval for."""
        return read_metrics((*self.in_population, *REPORTED))

    @property
    def rates(self) -> dict[str, str]:
        """The spelling of each headline rate. With a prevalence, the predictive values are the population's."""
        ppv, npv = self.in_population or ("ppv", "npv")
        return {"sensitivity": "sensitivity", "specificity": "specificity", "ppv": ppv, "npv": npv}


@dataclass(frozen=True)
class Score:
    """A marker in one cohort."""

    name: str
    label: str
    """With its cohort."""
    is_qualitative: bool
    marker: Marker
    curve: Curve
    best: Cutoff | None
    """Youden's in these rows, unless there is nothing to choose, or they are there to validate."""
    cautions: list[str]
    """On its rows and its figures."""

    @property
    def columns(self) -> Columns:
        return self.marker.columns

    @property
    def cutoff(self) -> Cutoff:
        return self.marker.cutoff

    @property
    def intervals(self) -> dict[str, Interval]:
        """An undefined estimate is NaN, and never its conventional value."""
        return self.marker.intervals

    @cached_property
    def table(self) -> Confusion:
        return confusion_at(self.columns, self.cutoff.value, "nan")

    def point_of(self, cutoff: Cutoff | None) -> int:
        """The point of the curve that has its counts; -1 if there is none."""
        return -1 if cutoff is None else cutoffs.point_at(self.curve, self.columns.scale, cutoff.value)

    @property
    def has_one_point(self) -> bool:
        """Whether it has no curve to be compared by, since it takes two values at most."""
        return self.is_qualitative or is_yes_or_no(self.columns)

    @property
    def calls_one_result(self) -> bool:
        """Nothing lies beyond a limit, or beyond the positive of two results."""
        scale = self.columns.scale
        is_limit = not scale.is_graded and self.cutoff.value in dict(scale.words)
        is_only_positive = self.is_qualitative and self.cutoff.origin != "given"
        return (is_limit or is_only_positive) and self.point_of(self.cutoff) <= 0

    @property
    def limits(self) -> list[str]:
        """Such as <0.5."""
        scale = self.columns.scale
        return [] if scale.is_graded else [limit for _, limit in scale.words]


class Pair(NamedTuple):
    first: str
    second: str
    metric: str
    people: int
    found: Difference
    matched: PairTest | None = None
    """Where a yes/no test is compared with a scored one at its own specificity."""

    @property
    def holds(self) -> bool:
        return self.found.p_adjusted < ALPHA

    @property
    def is_tested(self) -> bool:
        return not math.isnan(self.found.p_adjusted)

    @property
    def name(self) -> str:
        return f"{self.first} − {self.second}"


class Comparisons(NamedTuple):
    pairs: list[Pair]
    cautions: list[str]


class Benefit(NamedTuple):
    """At the cut-off, taken as the risk at which to act."""

    model: Interval
    treat_all: float


class Risk(NamedTuple):
    calibration: Calibration
    observed_rates: "pa.Table"
    benefit: Benefit | None
    cautions: list[str]


class Noted(NamedTuple):
    subgroups: Subgroups
    cautions: list[str]


class Findings(NamedTuple):
    """Of one cohort."""

    cohort: str
    """Empty if it is the only one."""
    scores: list[Score]
    comparisons: Comparisons
    risks: dict[str, Risk]
    """By score, like the subgroups and their calibration. Empty unless they were asked for."""
    subgroups: dict[str, Noted]
    calibrations: dict[str, Noted]


class Report(NamedTuple):
    cohorts: list[Findings]
    cautions: list[str]
    has_all_rows: bool

    @property
    def scores(self) -> list[Score]:
        return [score for findings in self.cohorts for score in findings.scores]


def analyse(whole: Cohort, analysis: Analysis) -> Report:
    if analysis.risk:
        _check_risks(whole.models)
    if whole.groups is not None:
        _check_groups(whole, analysis)
    _check_method(whole.models, analysis)
    cautions: list[str] = []
    with _noting(cautions, analysis):
        if whole.groups is not None and analysis.derive_on is None:
            warn_of_lacking(whole.by_group())
        studies = cut(replace(whole, groups=None) if analysis.derive_on is None else whole, analysis.derive_on)
    cohorts = [_findings(whole, study, study is studies[0], analysis) for study in studies]
    lacks_a_cohort = analysis.derive_on is not None and whole.n_without_group > 0
    return Report(cohorts, cautions, not (lacks_a_cohort or any(own.n_omitted for own in whole.models.values())))


def _findings(whole: Cohort, study: CutCohort, may_choose: bool, analysis: Analysis) -> Findings:
    cohort = study.cohort
    if analysis.cuts_at_half:
        study = study._replace(
            cutoffs={name: cutoffs.half_or(own, cohort.models[name]) for name, own in study.cutoffs.items()}
        )
    scores: dict[str, Score] = {}

    def judge(name: str) -> Score:
        cautions: list[str] = []
        with _noting(cautions, analysis):
            if name in study.cutoffs:
                _require_a_curve(cohort, name)
            marker = judge_one(
                study, name, {each: own.marker for each, own in scores.items()}, analysis.metrics, analysis.plan
            )
            _explain(Data.of(marker.columns, marker.cutoff.value), analysis.metrics, marker.intervals)
        is_qualitative = marker.is_combination or has_two_results(whole.models[name])
        title = analysis.say(name) if marker.is_combination else name
        scores[name] = _score(title, cohort, marker, is_qualitative, may_choose, cautions, analysis)
        return scores[name]

    for_each_in(cohort, rows_of_table(study, analysis.combinations), judge)
    markers = [score for score in scores.values() if not score.marker.is_combination]
    comparisons = _compare(markers, cohort, analysis) if len(markers) > 1 else Comparisons([], [])
    risks = for_each_in(cohort, study.cutoffs if analysis.risk else (), lambda name: _risk(scores[name], analysis))

    def by_subgroup(metrics: Sequence[str]) -> dict[str, Noted]:
        grouped = {name: own for name, own in cohort.models.items() if own.groups is not None}
        return for_each_in(cohort, grouped, lambda name: _subgroups(grouped[name], scores[name], metrics, analysis))

    calibrations = by_subgroup(CALIBRATION) if analysis.risk else {}
    return Findings(cohort.name, list(scores.values()), comparisons, risks, by_subgroup(SUBGROUP_METRICS), calibrations)


def _check_risks(models: Mapping[str, Columns]) -> None:
    for name, columns in models.items():
        scale = columns.scale
        are_risks = scale.logits or (not scale.words and are_probabilities(columns.scores))
        if not are_risks or scale.direction == "lower":
            raise InputError(
                mention(
                    "--risk takes probabilities of the condition, from 0 to 1 and with --direction higher, which "
                    "{name!r} does not hold. Pass --from-logits if it holds logits, or leave out --risk or that "
                    "--score.",
                    name=name,
                )
            )


def _check_groups(whole: Cohort, analysis: Analysis) -> None:
    assert whole.groups is not None
    groups = len(np.unique(whole.groups.values[whole.is_grouped]))
    n_scores = len(whole.models) + len(analysis.combinations)
    most = (
        min(MOST_GROUPS, MOST_LINES // len(whole.models)) if analysis.derive_on is None else MOST_SECTIONS // n_scores
    )
    if groups > most:
        raise InputError(
            mention(
                "--by makes {groups:,} groups, and this report holds up to {most}. Merge some, or use summary --by.",
                groups=groups,
                most=most,
            )
        )


def _check_method(models: Mapping[str, Columns], analysis: Analysis) -> None:
    """It must serve the comparison of the AUCs, or one of the intervals."""
    columns = next(iter(models.values()))
    n_curves = sum(not is_yes_or_no(each) for each in models.values())
    compares = n_curves > 1 and serves(analysis.method, RocAuc(), columns, paired=True)
    if not compares:
        refuse_if_unused(analysis.method, columns, analysis.metrics.values())


def _score(
    name: str,
    cohort: Cohort,
    marker: Marker,
    is_qualitative: bool,
    may_choose: bool,
    cautions: list[str],
    analysis: Analysis,
) -> Score:
    columns = marker.columns
    # Cut-offs are scores by now. A curve that knew the grades could take the score 1 for the grade "1".
    curve = curve_of(columns._replace(scale=replace(columns.scale, words=())), "nan")
    best = None
    if may_choose and not is_qualitative:
        best = (
            marker.cutoff if marker.cutoff.origin == "youden" else Cutoff.on(columns, youden_cutoff(columns), "youden")
        )
    label = analysis.say("in_brackets", subject=name, detail=cohort.name) if cohort.keys else name
    score = Score(name, label, is_qualitative, marker, curve, best, [*_notes_on_rows(columns, analysis), *cautions])
    if marker.intervals["roc_auc"].estimate < BACKWARDS_AUC:
        score.cautions.append(analysis.say("backwards"))
    if not (score.table.tp + score.table.fp and score.table.tn + score.table.fn):
        score.cautions.append(analysis.say("same_result"))
    return score


def _require_a_curve(cohort: Cohort, name: str) -> None:
    try:
        require_cases_and_controls(cohort.models[name], "A report")
    except InputError as error:
        if cohort.keys:
            error._add_context(after=" The command summary gives what figures such a cohort has.")
        raise


def _notes_on_rows(columns: Columns, analysis: Analysis) -> list[str]:
    notes = [analysis.say("omitted", omitted=count(columns.n_omitted))] if columns.n_omitted else []
    if columns.scale.logits:
        notes.append(analysis.say("logits"))
    if not columns.scale.is_graded:
        for score, limit in columns.scale.words:
            beyond = columns.take(columns.scores == score).n_people
            notes.append(analysis.say("limit", limit=limit, results=count(beyond)))
    return notes


@contextmanager
def _noting(notes: list[str], analysis: Analysis) -> Iterator[None]:
    """What the work inside tells the terminal goes on the page too."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for each in caught:
        warn(message_of(each.message), each.category)
    notes += dict.fromkeys(
        for_page(message_of(each.message), analysis.lang) for each in caught if issubclass(each.category, UserWarning)
    )


def _explain(data: Data, metrics: Mapping[str, Metric], found: Mapping[str, Any]) -> None:
    """Warn of why any of these figures is undefined."""
    undefined = {
        key: metric for key, metric in metrics.items() if np.isnan(getattr(found[key], "estimate", found[key])).any()
    }
    for reason in why_undefined(data, undefined):
        warn(reason, UndefinedMetricWarning)


def _compare(scores: Sequence[Score], cohort: Cohort, analysis: Analysis) -> Comparisons:
    """Each pair of scores on the rows that they share, with Holm's adjustment over all."""
    cautions: list[str] = []
    with _noting(cautions, analysis):
        pairs = _test_pairs(scores, cohort, analysis)
    p_values = adjusted([pair.found.p_value for pair in pairs], "holm")
    pairs = [pair._replace(found=replace(pair.found, p_adjusted=p)) for pair, p in zip(pairs, p_values)]
    return Comparisons(pairs, cautions)


def _test_pairs(scores: Sequence[Score], cohort: Cohort, analysis: Analysis) -> list[Pair]:
    share_all_rows = all(np.array_equal(cohort.rows_of[score.name], cohort.rows_of[scores[0].name]) for score in scores)
    if share_all_rows and not any(score.has_one_point for score in scores):
        return _test({score.name: score.columns for score in scores}, "roc_auc", {}, analysis)  # one sort per score
    pairs = []
    for first, second in combinations(scores, 2):
        with_one_point = first.has_one_point + second.has_one_point
        thresholds = {score.name: score.cutoff.value for score in (first, second) if with_one_point == 2}
        for metric in COMPARED_BY[with_one_point]:
            people = 0
            try:
                models = cohort.common([first.name, second.name])
                people = models[first.name].n_people
                pairs += _match(models, analysis) if metric == MATCHED else _test(models, metric, thresholds, analysis)
            except InputError as error:  # each has enough rows, but they may share too few
                warn(
                    Message(
                        mention("{first!r} and {second!r} are not compared. ", first=first.name, second=second.name),
                        message_of(error),
                    )
                )
                pairs.append(Pair(first.name, second.name, metric, people, UNTESTED))
    return pairs


def _test(models: Mapping[str, Columns], metric: str, thresholds: dict[str, float], analysis: Analysis) -> list[Pair]:
    ungrouped = {name: columns._replace(groups=None) for name, columns in models.items()}
    data = Data(ungrouped, thresholds)
    comparison = contrast(data, read_request(read_metric(metric)), analysis.plan)
    people = data.rows.n_people
    return [Pair(str(first), str(second), metric, people, found) for first, second, found in comparison._pairs]


def _match(models: Mapping[str, Columns], analysis: Analysis) -> list[Pair]:
    data = Data({name: columns._replace(groups=None) for name, columns in models.items()})
    first, second = models
    if sum(map(is_yes_or_no, models.values())) != 1:
        raise InputError("On the rows that they share, one has too few distinct results.")
    ((test,),) = at_operating_point(data, (first, second), read_request(RocAuc()), analysis.plan)
    return [Pair(first, second, MATCHED, data.rows.n_people, test.found, test)]


def _risk(score: Score, analysis: Analysis) -> Risk:
    columns = score.columns
    cautions: list[str] = []
    with _noting(cautions, analysis):
        found = calibration_of(columns, LEVEL, "nan")
        fitted = read_metrics([*CALIBRATION, "ici"])
        _explain(Data.of(columns), fitted, {key: getattr(found, key) for key in fitted})
    return Risk(found, observed_rates(found, columns), _benefit(score, analysis), cautions)


def _benefit(score: Score, analysis: Analysis) -> Benefit | None:
    """A risk of 1 has no odds."""
    risk = score.cutoff.as_written(score.columns)
    if not 0 <= risk < 1:
        return None
    data = Data.of(score.columns, risk, "nan")
    (found,) = intervals(data, {"net_benefit": NetBenefit(analysis.prevalence)}, analysis.plan).values()
    if score.cutoff.origin == "youden":  # no interval allows for that choice
        found = replace(found, low=math.nan, high=math.nan)
    return Benefit(found, score.curve.net_benefit([risk], prevalence=analysis.prevalence)["treat_all"][0].as_py())


def _subgroups(columns: Columns, score: Score, spellings: Sequence[str], analysis: Analysis) -> Noted:
    """At the cut-off of the whole."""
    metrics = read_metrics(spellings)
    grouped, n_without_group = with_keys({"": columns})
    data = Data.of(grouped[""], score.cutoff.value, "nan")
    cautions = [analysis.say("without_group", count=count(n_without_group))] if n_without_group else []
    with _noting(cautions, analysis):
        found = subgroups_of(data, metrics, analysis.plan)
        _explain(data, metrics, {key: found.table[key].to_numpy() for key in metrics})
    return Noted(found, cautions)
