"""The comparison of each pair of scores on the rows that they share, and the verdict on it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from fastmetrics.api.studies import compare_models, method_for
from fastmetrics.data.columns import Columns
from fastmetrics.errors import InputError, warn
from fastmetrics.inference.estimates import adjusted
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.present.report import numerals
from fastmetrics.present.report.analysis import Analysis
from fastmetrics.present.report.blocks import Table, noting_small_samples
from fastmetrics.present.report.numerals import ALPHA
from fastmetrics.present.report.scores import Score
from fastmetrics.results.differences import Difference

CommonRows = Callable[[Sequence[str]], Mapping[str, Columns]]
"""Gives these scores on the rows that have them all."""
UNTESTED = Difference(math.nan, math.nan, math.nan, math.nan, math.nan, None, math.nan, math.nan, "")
MOST_NAMED = 6
"""The differences that the verdict spells out, which is all those of four scores."""


class Pair(NamedTuple):
    first: str
    second: str
    metric: str
    people: int
    found: Difference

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
    verdict: list[str]
    table: Table


def compare_scores(scores: Sequence[Score], common_rows: CommonRows, analysis: Analysis) -> Comparisons:
    notes = [analysis.say("comparison_note")]
    with noting_small_samples(notes, analysis.say("small_sample")):
        pairs = _test_pairs(scores, common_rows, analysis)
    p_values = adjusted([pair.found.p_value for pair in pairs], "holm")
    pairs = [pair._replace(found=replace(pair.found, p_adjusted=p)) for pair, p in zip(pairs, p_values)]
    if any(map(math.isnan, p_values)):
        notes.append(analysis.say("no_test_note"))
    notes += _disagreements(pairs, analysis)
    return Comparisons(pairs, _verdict(pairs, analysis), _table(pairs, notes, analysis))


def _test_pairs(scores: Sequence[Score], common_rows: CommonRows, analysis: Analysis) -> list[Pair]:
    share_all_rows = not any(score.columns.n_omitted for score in scores)
    if share_all_rows and sum(score.is_qualitative for score in scores) < 2:
        return _test({score.name: score.columns for score in scores}, "roc_auc", {}, analysis)  # one sort per score
    pairs = []
    for first, second in combinations(scores, 2):
        are_qualitative = first.is_qualitative and second.is_qualitative
        thresholds = {score.name: score.cutoff.value for score in (first, second) if are_qualitative}
        for metric in ("sensitivity", "specificity") if are_qualitative else ("roc_auc",):
            people = 0
            try:
                models = common_rows([first.name, second.name])
                people = models[first.name].n_people
                pairs += _test(models, metric, thresholds, analysis)
            except InputError as error:  # each has enough rows, but they may share too few
                warn(f"{first.name!r} and {second.name!r} are not compared. {error}")
                pairs.append(Pair(first.name, second.name, metric, people, UNTESTED))
    return pairs


def _test(models: Mapping[str, Columns], metric: str, thresholds: dict[str, float], analysis: Analysis) -> list[Pair]:
    ungrouped = {name: columns._replace(groups=None) for name, columns in models.items()}
    rows = next(iter(ungrouped.values()))
    wanted = read_metric(metric)
    method = method_for(analysis.method, wanted, rows, paired=True)
    comparison = compare_models(ungrouped, wanted, thresholds, method, analysis.seed)
    return [Pair(str(first), str(second), metric, rows.n_people, found) for first, second, found in comparison._pairs]


def metric_name(metric: str, analysis: Analysis) -> str:
    return analysis.say(f"name_{metric}")


def _verdict(pairs: Sequence[Pair], analysis: Analysis) -> list[str]:
    """The differences that hold, and what the rest do not show."""
    tested = [pair for pair in pairs if pair.is_tested]
    held = [pair for pair in tested if pair.holds]
    if not tested:
        return [analysis.say("none_tested")]
    if not held:
        sentences = [analysis.say("none_holds")]
    else:
        sentences = [analysis.say("some_hold", held=len(held), tested=len(tested)), *_leads(held, analysis)]
    if 0 < len(held) < len(tested):
        sentences.append(analysis.say("others_open"))
    if len(tested) < len(pairs):
        sentences.append(analysis.say("some_untested", untested=len(pairs) - len(tested)))
    return sentences


def _leads(held: Sequence[Pair], analysis: Analysis) -> list[str]:
    """Of many differences, only those of the score that leads most often."""
    beaten: dict[tuple[str, str], list[str]] = {}
    for pair in held:
        better, worse = (pair.first, pair.second) if pair.found.difference > 0 else (pair.second, pair.first)
        beaten.setdefault((better, pair.metric), []).append(worse)
    leads = sorted(beaten.items(), key=lambda lead: len(lead[1]), reverse=True)
    if len(held) > MOST_NAMED:
        leads = leads[:1]
    comma = analysis.say("comma")
    sentences = [
        analysis.say("leads", better=better, metric=metric_name(metric, analysis), worse=comma.join(worse))
        for (better, metric), worse in leads
    ]
    unnamed = len(held) - sum(len(worse) for _, worse in leads)
    if unnamed:
        sentences.append(analysis.say("more_hold", more=unnamed))
    return sentences


def _disagreements(pairs: Sequence[Pair], analysis: Analysis) -> list[str]:
    """Why an interval may seem to say otherwise than its adjusted p."""
    tested = [pair for pair in pairs if pair.is_tested]
    names: dict[tuple[str, str], list[str]] = {}
    for pair in tested:
        excludes_zero = pair.found.low > 0 or pair.found.high < 0
        if excludes_zero != pair.holds:
            reason = "lost_to_holm" if excludes_zero and pair.found.p_value < ALPHA else "borderline"
            names.setdefault((reason, pair.metric), []).append(pair.name)
    sentences = []
    for (reason, metric), named in names.items():
        scores = analysis.say("comma").join(named)
        subject = analysis.say("of_scores", metric=metric_name(metric, analysis), scores=scores)
        sentences.append(analysis.say(reason, pairs=subject, tests=len(tested)))
    return sentences


def _table(pairs: Sequence[Pair], notes: list[str], analysis: Analysis) -> Table:
    say = analysis.say
    names_metrics = any(pair.metric != "roc_auc" for pair in pairs)
    has_discordant = any(pair.found.only_first is not None for pair in pairs)
    columns = ["pair", *(("difference", "metric") if names_metrics else ("auc_difference",))]
    columns += ["interval", "p_raw", "p", "common"]
    if has_discordant:
        columns += ["only_first", "only_second"]
        notes = [*notes, say("discordant")]
    rows = [[cells[column] for column in columns] for cells in (_cells(pair, analysis) for pair in pairs)]
    held = [row for row, pair in enumerate(pairs) if pair.holds]
    if held:
        notes = [say("holds_mark"), *notes]
    return Table("comparison", [say(column) for column in columns], rows, notes, held)


def _cells(pair: Pair, analysis: Analysis) -> dict[str, str]:
    found = pair.found
    return {
        "pair": pair.name,
        "difference": numerals.figure(found.difference),
        "auc_difference": numerals.figure(found.difference),
        "metric": metric_name(pair.metric, analysis),
        "interval": numerals.span(found.low, found.high, analysis.lang),
        "p_raw": numerals.p_value(found.p_value, found, analysis.lang),
        "p": numerals.p_value(found.p_adjusted, found, analysis.lang),
        "common": numerals.count(pair.people),
        "only_first": "–" if found.only_first is None else numerals.count(found.only_first),
        "only_second": "–" if found.only_second is None else numerals.count(found.only_second),
    }
