"""What a report was asked for, and all that it computes. The other modules only word and draw these findings."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from fastmetrics.analysis.calibrating import calibration_of, observed_rates
from fastmetrics.analysis.comparing import at_operating_point, is_yes_or_no
from fastmetrics.analysis.contrasting import contrast
from fastmetrics.analysis.markers import BACKWARDS_AUC, REPORTED, Test, has_two_results, judge_at, study_cutoff
from fastmetrics.analysis.measuring import confusion_at, curve_of
from fastmetrics.analysis.requests import read_request
from fastmetrics.analysis.tabulating import tabulate
from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import group_codes
from fastmetrics.data.reading import Data
from fastmetrics.data.thresholds import are_probabilities
from fastmetrics.errors import InputError, Message, SmallSampleWarning, for_each_score, message_of, warn
from fastmetrics.inference.estimates import adjusted, require_both_classes
from fastmetrics.inference.methods import refuse_if_unused, serves
from fastmetrics.inference.optimism import Optimism
from fastmetrics.inference.plans import LEVEL, Plan, read_plan
from fastmetrics.metrics.families.areas import RocAuc
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_metric, read_metrics
from fastmetrics.present.phrases import label_of, listed, say
from fastmetrics.present.report import cutoffs
from fastmetrics.present.report.cutoffs import Cutoff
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
UNTESTED = Difference(math.nan, math.nan, math.nan, math.nan, math.nan, None, math.nan, math.nan, "")

CommonRows = Callable[[Sequence[str]], Mapping[str, Columns]]
"""Gives these scores on the rows that have them all."""


class Analysis(NamedTuple):
    lang: str = "en"
    method: str | None = None
    seed: int = 0
    cluster: str | None = None
    """The name of its column."""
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
        return say(key, self.lang, **fields)

    def about(self, names: Sequence[str], note: str) -> str:
        return self.say("colon", subject=listed(names, self.lang), note=note)

    def title(self, spelling: str) -> str:
        """With a prevalence there are two of each predictive value, so each says whose it is."""
        title = label_of(read_metric(spelling), self.lang)
        if self.prevalence is not None and spelling in ("ppv", "npv"):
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
    name: str
    columns: Columns
    curve: Curve
    cutoff: Cutoff
    best: Cutoff
    table: Confusion
    intervals: dict[str, Interval]
    """An undefined estimate is NaN, and never its conventional value."""
    optimism: Optimism
    p_value: float
    """Of the AUC against 0.5, by `test`."""
    test: Test
    cautions: list[str]
    """On its rows and its AUC, which all its figures share."""

    @property
    def is_qualitative(self) -> bool:
        return self.best.origin == "qualitative"

    @property
    def has_one_point(self) -> bool:
        """Whether it has no curve to be compared by, since it takes two values at most."""
        return self.is_qualitative or is_yes_or_no(self.columns)

    @property
    def calls_one_result(self) -> bool:
        """Nothing lies beyond a limit, or beyond the positive of two results."""
        scale = self.columns.scale
        is_limit = not scale.is_graded and self.cutoff.value in dict(scale.words)
        return (is_limit or self.cutoff.origin == "qualitative") and self.cutoff.point <= 0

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


class Risk(NamedTuple):
    calibration: Calibration
    observed_rates: "pa.Table"


class Subgroups(NamedTuple):
    table: "pa.Table"
    """As that of `by_group`, with the ends of the intervals."""
    methods: dict[str, str]
    """By metric, those that its groups took."""


class Findings(NamedTuple):
    scores: list[Score]
    comparisons: Comparisons
    risks: dict[str, Risk]
    """By score, like the subgroups. Empty unless they were asked for."""
    subgroups: dict[str, Subgroups]


def analyse(
    models: Mapping[str, Columns], common_rows: CommonRows, thresholds: Mapping[str, float], analysis: Analysis
) -> Findings:
    """Each model has its own complete rows; one without an entry in `thresholds` gets a cut-off here."""
    if analysis.risk:
        _check_risks(models)
    _check_subgroups(models)
    _check_method(models, analysis)
    judged = for_each_score(models, lambda name: _judge(name, models[name], thresholds.get(name), analysis))
    scores = list(judged.values())
    comparisons = _compare(scores, common_rows, analysis) if len(scores) > 1 else Comparisons([], [])
    risks = {name: _risk(columns) for name, columns in models.items() if analysis.risk}
    subgroups = {score.name: _subgroups(score, analysis) for score in scores if score.columns.groups is not None}
    return Findings(scores, comparisons, risks, subgroups)


def _check_risks(models: Mapping[str, Columns]) -> None:
    for name, columns in models.items():
        scale = columns.scale
        are_risks = scale.logits or (not scale.words and are_probabilities(columns.scores))
        if not are_risks or scale.direction == "lower":
            raise InputError(
                f"--risk takes probabilities of the condition, from 0 to 1 and with --direction higher, which {name!r} "
                "does not hold. Pass --from-logits if it holds logits, or leave out --risk or that --score."
            )


def _check_subgroups(models: Mapping[str, Columns]) -> None:
    most = min(MOST_GROUPS, MOST_LINES // len(models))
    for columns in models.values():
        if columns.groups is not None and (groups := len(group_codes(columns.groups)[1])) > most:
            raise InputError(
                f"--by makes {groups:,} subgroups, and a report of {len(models)} score(s) holds up to {most}. Merge "
                "some, or use evaluate --by."
            )


def _check_method(models: Mapping[str, Columns], analysis: Analysis) -> None:
    """It must serve the comparison of the AUCs, or one of the intervals."""
    columns = next(iter(models.values()))
    n_curves = sum(not is_yes_or_no(each) for each in models.values())
    compares = n_curves > 1 and serves(analysis.method, RocAuc(), columns, paired=True)
    if not compares:
        refuse_if_unused(analysis.method, columns, analysis.metrics.values())


def _judge(name: str, columns: Columns, given: float | None, analysis: Analysis) -> Score:
    _require_both_classes(name, columns)
    # Cut-offs are scores by now. A curve that knew the grades could take the score 1 for the grade "1".
    curve = curve_of(columns._replace(scale=replace(columns.scale, words=())), "nan")
    origin: cutoffs.Origin = "qualitative" if has_two_results(columns) else "youden"
    best = cutoffs.cutoff_at(curve, columns.scale, study_cutoff(columns), origin)
    cutoff = cutoffs.reported_cutoff(curve, columns.scale, given, best, analysis.cuts_at_half)
    data = Data.of(columns._replace(groups=None), cutoff.value, "nan")
    cautions = _notes_on_rows(columns, analysis)
    with _noting_small_samples(cautions, analysis.say("small_sample")):
        found = judge_at(data, cutoff.origin == "youden", analysis.metrics, analysis.plan)
    if found.intervals["roc_auc"].estimate < BACKWARDS_AUC:
        cautions.append(analysis.say("backwards"))
    table = confusion_at(columns, cutoff.value, "nan")
    if not (table.tp + table.fp and table.tn + table.fn):
        cautions.append(analysis.say("same_result"))
    return Score(
        name, columns, curve, cutoff, best, table, found.intervals, found.optimism, found.p_value, found.test, cautions
    )


def _require_both_classes(name: str, columns: Columns) -> None:
    positives = columns.take(columns.labels).n_people
    try:
        require_both_classes(positives, columns.n_people - positives, f"A report of {name!r}")
    except InputError as error:
        error.score = name
        if columns.n_omitted:
            error._add_context(after=f" For it, {columns.n_omitted:,} rows with a missing value were omitted.")
        raise


def _notes_on_rows(columns: Columns, analysis: Analysis) -> list[str]:
    notes = [analysis.say("omitted", omitted=count(columns.n_omitted))] if columns.n_omitted else []
    if not columns.scale.is_graded:
        for score, limit in columns.scale.words:
            beyond = columns.take(columns.scores == score).n_people
            notes.append(analysis.say("limit", limit=limit, results=count(beyond)))
    return notes


@contextmanager
def _noting_small_samples(notes: list[str], note: str) -> Iterator[None]:
    """Adds the note if the work inside warns of too little data. Every warning still reaches the terminal."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for each in caught:
        warn(message_of(each.message), each.category)
    if note not in notes and any(each.category is SmallSampleWarning for each in caught):
        notes.append(note)


def _compare(scores: Sequence[Score], common_rows: CommonRows, analysis: Analysis) -> Comparisons:
    """Each pair of scores on the rows that they share, with Holm's adjustment over all."""
    cautions: list[str] = []
    with _noting_small_samples(cautions, analysis.say("small_sample")):
        pairs = _test_pairs(scores, common_rows, analysis)
    p_values = adjusted([pair.found.p_value for pair in pairs], "holm")
    pairs = [pair._replace(found=replace(pair.found, p_adjusted=p)) for pair, p in zip(pairs, p_values)]
    return Comparisons(pairs, cautions)


def _test_pairs(scores: Sequence[Score], common_rows: CommonRows, analysis: Analysis) -> list[Pair]:
    share_all_rows = not any(score.columns.n_omitted for score in scores)
    if share_all_rows and not any(score.has_one_point for score in scores):
        return _test({score.name: score.columns for score in scores}, "roc_auc", {}, analysis)  # one sort per score
    pairs = []
    for first, second in combinations(scores, 2):
        with_one_point = first.has_one_point + second.has_one_point
        thresholds = {score.name: score.cutoff.value for score in (first, second) if with_one_point == 2}
        for metric in COMPARED_BY[with_one_point]:
            people = 0
            try:
                models = common_rows([first.name, second.name])
                people = models[first.name].n_people
                pairs += _match(models, analysis) if metric == MATCHED else _test(models, metric, thresholds, analysis)
            except InputError as error:  # each has enough rows, but they may share too few
                warn(Message(f"{first.name!r} and {second.name!r} are not compared. ", message_of(error)))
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


def _risk(columns: Columns) -> Risk:
    found = calibration_of(columns, LEVEL, "nan")
    return Risk(found, observed_rates(found, columns))


def _subgroups(score: Score, analysis: Analysis) -> Subgroups:
    """At the cut-off of the whole."""
    metrics = read_metrics(SUBGROUP_METRICS)
    return Subgroups(*tabulate(Data.of(score.columns, score.cutoff.value, "nan"), metrics, analysis.plan))
