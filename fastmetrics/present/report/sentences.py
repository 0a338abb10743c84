"""The report's prose: each score in plain words, the verdict on their differences, and the methods really used."""

import math
from collections.abc import Mapping, Sequence

from fastmetrics.inference.plans import resamples_for
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.present.phrases import interval_in_words, listed, say_first, served_by_method, short_title_of
from fastmetrics.present.report.analysis import MATCHED, Analysis, Findings, Pair, Score
from fastmetrics.results.rounding import ALPHA, count, decimals_for, fixed, percentage

MOST_NAMED = 6
"""The differences that the verdict spells out, which is all those of four scores."""


def rule(score: Score, analysis: Analysis) -> str:
    way = "equal" if score.calls_one_result else score.curve.direction
    return analysis.say(f"rule.{way}", score=score.name, threshold=score.cutoff.text)


def plain_words(score: Score, analysis: Analysis) -> list[str]:
    rates = {name: score.intervals[spelling].estimate for name, spelling in analysis.rates.items()}
    return [analysis.say(f"among.{name}", **crowd(rate)) for name, rate in rates.items() if not math.isnan(rate)]


def crowd(rate: float) -> dict[str, str]:
    """A rate among 100 people, or among as many more as it takes to show the rare outcome."""
    people = 10 ** decimals_for(rate, 2)
    hit = int(fixed(people * rate, 0))
    return {"people": count(people), "hit": count(hit), "miss": count(people - hit)}


def on_prevalence(score: Score, analysis: Analysis) -> str:
    share = _percent(score.curve.n_pos / (score.curve.n_pos + score.curve.n_neg))
    if analysis.prevalence is None:
        return analysis.say("sample_prevalence", share=share)
    return analysis.say("given_prevalence", share=share, given=_percent(analysis.prevalence))


def _percent(share: float) -> str:
    return percentage(share).removesuffix(".0") + "%"


def in_text(metric: str, analysis: Analysis) -> str:
    if metric == MATCHED:
        return analysis.say("matched_sensitivity")
    return say_first([f"metrics.{metric}.in_text"], analysis.lang, short_title_of(metric, analysis.lang))


def verdict(pairs: Sequence[Pair], analysis: Analysis) -> list[str]:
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
    sentences = [_lead(better, metric, listed(worse, analysis.lang), analysis) for (better, metric), worse in leads]
    unnamed = len(held) - sum(len(worse) for _, worse in leads)
    if unnamed:
        sentences.append(analysis.say("more_hold", more=unnamed))
    return sentences


def _lead(better: str, metric: str, worse: str, analysis: Analysis) -> str:
    if metric == MATCHED:
        return analysis.say("leads_when_matched", better=better, worse=worse)
    return analysis.say("leads", better=better, metric=in_text(metric, analysis), worse=worse)


def disagreements(pairs: Sequence[Pair], analysis: Analysis) -> list[str]:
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
        scores = listed(named, analysis.lang)
        subject = analysis.say("of_scores", metric=in_text(metric, analysis), scores=scores)
        sentences.append(analysis.say(reason, pairs=subject, tests=len(tested)))
    return sentences


def methods_used(findings: Findings, analysis: Analysis) -> list[str]:
    say = analysis.say
    intervals = _interval_methods(findings.scores, analysis)
    served = served_by_method(intervals, analysis.lang)
    sentences = [say("intervals_by", metrics=metrics, method=method) for method, metrics in served.items()]
    tests = [(pair.metric, pair.found.method) for pair in findings.comparisons.pairs if pair.found.method]
    for metric, method in dict.fromkeys(tests):
        test = say_first([f"tests.{method}", f"intervals.{method}"], analysis.lang, method)
        sentences.append(say("compared_by", metric=in_text(metric, analysis), method=test))
    if tests:
        sentences.append(say("holm"))
    used = {method for by_score in intervals.values() for method in by_score.values()}
    used |= {method for _, method in tests}
    if any(method == "bca" or method.endswith("bootstrap") for method in used):
        resamples = sorted({resamples_for(len(score.columns.labels)) for score in findings.scores})
        sentences.append(say("resamples", resamples=" / ".join(map(count, resamples)), seed=analysis.seed))
    return sentences


def _interval_methods(scores: Sequence[Score], analysis: Analysis) -> dict[tuple[str, str], dict[str, str]]:
    """By each metric's name and title, and then by score. Youden's index at its maximum is a quantity of its own."""
    methods: dict[tuple[str, str], dict[str, str]] = {}
    for score in scores:
        for spelling, found in score.intervals.items():
            title = analysis.say("best_youden") if found.metric == "youden@best" else analysis.title(spelling)
            methods.setdefault((read_metric(spelling).name, title), {})[score.name] = found.method
    return methods


def group_methods(methods: Mapping[str, str], analysis: Analysis) -> str:
    """`methods` lists, by metric, those that its groups took."""
    sentences = []
    for metric, used in methods.items():
        in_words = [interval_in_words(method, metric, analysis.lang) for method in used.split(", ")]
        method = analysis.say("semicolon").join(in_words)
        sentences.append(analysis.say("intervals_by", metrics=analysis.title(metric), method=method))
    return " ".join(sentences)
