"""The report's prose: each score in plain words, the verdict on their differences, and the methods really used."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastmetrics.analysis.subgroups import Subgroups
from fastmetrics.files.request import Request
from fastmetrics.inference.plans import resamples_for
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.present.paper_figures import Paper
from fastmetrics.present.papers import RULES
from fastmetrics.present.phrases import (
    interval_in_words,
    listed,
    say_first,
    served_by_method,
    short_title_of,
    test_in_words,
)
from fastmetrics.present.report.analysis import MATCHED, Analysis, Benefit, Findings, Pair, Report, Score
from fastmetrics.results.rounding import ALPHA, as_rule, count, decimals_for, fixed, percentage, rounded

NO_GAIN = 1e-12
MOST_NAMED = 6
"""The differences that the verdict spells out, which is all those of four scores."""


def introduction(report: Report, request: Request, analysis: Analysis) -> list[str]:
    say, lang = analysis.say, analysis.lang
    outcome = {"label": request.label, "positive": request.options.pos_label or 1}
    sentences = [say("intro", file=request.path.name, **outcome)]
    for findings in report.cohorts:
        fullest = max(findings.scores, key=lambda score: score.columns.n_people)
        rows = analysis.units.of(fullest.columns, lang)
        if len({(score.curve.n_pos, score.curve.n_neg) for score in findings.scores}) > 1:
            counts = say("own_counts", rows=rows)
        else:
            sizes = {"pos": count(fullest.curve.n_pos), "neg": count(fullest.curve.n_neg)}
            counts = say("by_weight" if fullest.columns.is_weighted else "by_outcome", rows=rows, **sizes)
        sentences.append(analysis.about([findings.cohort], counts) if findings.cohort else counts)
    if any(score.cutoff.origin == "derived" for score in report.scores):
        sentences.append(say("derived_on", cohort=report.cohorts[0].cohort))
    return sentences


def rule_of(score: Score, analysis: Analysis) -> str:
    """Which results are positive, as in ≥ 7."""
    if score.marker.is_combination:
        return analysis.say(RULES[score.cutoff.origin])
    text = score.cutoff.text
    return text if score.calls_one_result else as_rule(text, score.columns.scale)


def rule(score: Score, analysis: Analysis) -> str:
    way = (
        score.cutoff.origin
        if score.marker.is_combination
        else "equal"
        if score.calls_one_result
        else score.curve.direction
    )
    name = analysis.say("probability_from", score=score.name) if score.columns.scale.logits else score.name
    return analysis.say(f"rule.{way}", score=name, threshold=score.cutoff.text)


def on_calibration(score: Score, findings: Findings, analysis: Analysis) -> str:
    """Whether risk is over- or underestimated: on average, at its ends, and in any subgroup."""
    say = analysis.say
    found = findings.risks[score.name].calibration
    ratio, slope = found.oe_ratio, found.calibration_slope
    expected = np.average(score.columns.scale.probabilities(score.columns.scores), weights=score.columns.weights)
    shares = {"observed": _percent(_share_of_cases(score)), "expected": _percent(float(expected))}
    sentences = [say(f"risk.{_side_of(ratio.low, ratio.high, 1)}", **shares)]
    if (side := _side_of(slope.low, slope.high, 1)) != "neither":
        sentences.append(say(f"risk.slope_{side}"))
    if score.name in findings.calibrations:
        sentences += _on_subgroups_risks(findings.calibrations[score.name].subgroups, analysis)
    return analysis.about([score.name], say("space").join(sentences))


def _on_subgroups_risks(found: Subgroups, analysis: Analysis) -> list[str]:
    test = found.tests.get("oe_ratio")
    p = "" if test is None else Paper(analysis.lang, found.level).p_statement(test.p_value)
    if test is not None and test.p_value >= ALPHA:
        return [analysis.say("risk.groups_alike", p=p)]
    groups: dict[str, list[str]] = {"above": [], "below": [], "neither": []}
    for name, group in named_groups(found):
        groups[_side_of(group["oe_ratio_low"], group["oe_ratio_high"], 1)].append(name)
    where = [
        analysis.say(f"risk.groups_{side}", groups=analysis.say("semicolon").join(groups[side]))
        for side in ("above", "below")
        if groups[side]
    ]
    return [analysis.say("risk.groups_untested" if test is None else "risk.groups_differ", p=p), *where]


def named_groups(found: Subgroups) -> list[tuple[str, dict[str, Any]]]:
    return [(", ".join(str(group[key]) for key in found.key_names), group) for group in found.table.to_pylist()]


def _side_of(low: float, high: float, ideal: float) -> str:
    return "above" if low > ideal else "below" if high < ideal else "neither"


def on_benefit(score: Score, benefit: Benefit, analysis: Analysis) -> str:
    """Against the better of treating all and treating none."""
    gain = benefit.model.estimate - max(benefit.treat_all, 0)
    rival = "all" if benefit.treat_all > 0 else "none"
    fields = {"threshold": score.cutoff.text, "cases": rounded(100 * gain, 1, landmarks=(0,))}
    return analysis.about(
        [score.name], analysis.say(f"benefit.{'beats' if gain > NO_GAIN else 'loses_to'}_{rival}", **fields)
    )


def _share_of_cases(score: Score) -> float:
    return score.curve.n_pos / (score.curve.n_pos + score.curve.n_neg)


def plain_words(score: Score, analysis: Analysis) -> list[str]:
    rates = {name: score.intervals[spelling].estimate for name, spelling in analysis.rates.items()}
    return [analysis.say(f"among.{name}", **crowd(rate)) for name, rate in rates.items() if not math.isnan(rate)]


def crowd(rate: float) -> dict[str, str]:
    """A rate among 100 people, or among as many more as it takes to show the rare outcome."""
    people = 10 ** decimals_for(rate, 2)
    hit = int(fixed(people * rate, 0))
    return {"people": count(people), "hit": count(hit), "miss": count(people - hit)}


def on_precision(analysis: Analysis) -> str:
    return "" if analysis.prevalence is None else analysis.say("precision_note", percent=_percent(analysis.prevalence))


def on_prevalence(score: Score, analysis: Analysis) -> str:
    share = _percent(_share_of_cases(score))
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


def methods_used(report: Report, analysis: Analysis) -> list[str]:
    say = analysis.say
    intervals = _interval_methods(report.scores, analysis)
    served = served_by_method(intervals, analysis.lang)
    sentences = [say("intervals_by", metrics=metrics, method=method) for method, metrics in served.items()]
    pairs = [pair for findings in report.cohorts for pair in findings.comparisons.pairs]
    tests = [(pair.metric, pair.found.method) for pair in pairs if pair.found.method]
    for metric, method in dict.fromkeys(tests):
        test = test_in_words(method, analysis.lang)
        sentences.append(say("compared_by", metric=in_text(metric, analysis), method=test))
    if tests:
        sentences.append(say("holm"))
    used = {method for by_score in intervals.values() for method in by_score.values()}
    used |= {method for _, method in tests}
    if any(method == "bca" or method.endswith("bootstrap") for method in used):
        resamples = sorted({resamples_for(len(score.columns.labels)) for score in report.scores})
        sentences.append(say("resamples", resamples=" / ".join(map(count, resamples)), seed=analysis.seed))
    return sentences


def _interval_methods(scores: Sequence[Score], analysis: Analysis) -> dict[tuple[str, str], dict[str, str]]:
    """By each metric's name and title, and then by score. Youden's index at its maximum is a quantity of its own."""
    methods: dict[tuple[str, str], dict[str, str]] = {}
    for score in scores:
        for spelling, found in score.intervals.items():
            title = analysis.say("best_youden") if found.metric == "youden@best" else analysis.title(spelling)
            methods.setdefault((read_metric(spelling).name, title), {})[score.label] = found.method
    return methods


def group_methods(methods: Mapping[str, str], analysis: Analysis) -> str:
    """`methods` lists, by metric, those that its groups took."""
    sentences = []
    for metric, used in methods.items():
        method = interval_in_words(used, metric, analysis.lang)
        sentences.append(analysis.say("intervals_by", metrics=analysis.title(metric), method=method))
    return " ".join(sentences)
