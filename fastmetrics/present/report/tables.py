"""The report's tables. An undefined value is a dash, and a row that stands out is shaded."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastmetrics.analysis.markers import Marker
from fastmetrics.analysis.subgroups import Subgroups
from fastmetrics.data.columns import Columns
from fastmetrics.inference.optimism import Optimism
from fastmetrics.inference.plans import LEVEL
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.present.paper_figures import Paper
from fastmetrics.present.papers import DASH
from fastmetrics.present.phrases import meaning_of, optimism_in_words, short_title_of
from fastmetrics.present.report import cutoffs, sentences
from fastmetrics.present.report.analysis import (
    CALIBRATION,
    Analysis,
    Findings,
    Noted,
    Pair,
    Report,
    Score,
)
from fastmetrics.results.display import Section, Stacked
from fastmetrics.results.intervals import Interval
from fastmetrics.results.rounding import count, p_text, rounded

THRESHOLD_ROWS = 15
CELLS = ("tp", "fn", "fp", "tn")
FEW_CASES = 10


def figure(value: float) -> str:
    return DASH if math.isnan(value) else rounded(value).replace("-", "\N{MINUS SIGN}")


def span(low: float, high: float, analysis: Analysis) -> str:
    if math.isnan(low) or math.isnan(high):
        return analysis.say("no_interval")
    return analysis.say("to", low=figure(low), high=figure(high))


def _with_span(estimate: float, low: float, high: float, analysis: Analysis) -> Stacked:
    return Stacked(figure(estimate), "" if math.isnan(estimate) else f"({span(low, high, analysis)})")


def _stacked(found: Interval, analysis: Analysis) -> Stacked:
    return _with_span(found.estimate, found.low, found.high, analysis)


def reported_intervals(score: Score, analysis: Analysis) -> dict[str, str]:
    """The summary's, by rate. They may allow for a choice or for clusters, which the page's script cannot."""
    return {rate: _stacked(score.intervals[spelling], analysis).below for rate, spelling in analysis.rates.items()}


def _sizes_and_auc(analysis: Analysis) -> list[str]:
    return [analysis.say("with"), analysis.say("without"), short_title_of("roc_auc", analysis.lang)]


def summary(report: Report, analysis: Analysis) -> Section:
    say, scores = analysis.say, report.scores
    rates = list(analysis.rates.values())
    header = [say("score"), *_sizes_and_auc(analysis), say("cutoff"), *map(analysis.title, rates)]
    rows = []
    for score in scores:
        sizes = count(score.curve.n_pos), count(score.curve.n_neg)
        mark = " *" if score.marker.optimism else f" {say('default_mark')}" if score.cutoff.origin == "default" else ""
        auc, *at_cutoff = (_stacked(score.intervals[metric], analysis) for metric in ("roc_auc", *rates))
        rows.append([score.label, *sizes, auc, sentences.rule_of(score, analysis) + mark, *at_cutoff])
    notes = [say("brackets")]
    if chosen := {score.label: score.marker.optimism for score in scores if score.marker.optimism}:
        notes.append(f"* {say('chosen_mark')} {say('flatters')} {optimism_in_words(chosen, analysis.lang)}")
    if any(score.cutoff.origin == "derived" for score in scores):
        notes.append(say("derived_on", cohort=report.cohorts[0].cohort))
    if any(score.marker.is_combination for score in scores):
        notes.append(say("combined"))
    if 0 < len(with_one_point := [score.name for score in scores if score.has_one_point]) < len(scores):
        notes.append(analysis.about(list(dict.fromkeys(with_one_point)), say("one_point")))
    if analysis.prevalence is None:
        notes.append(say("sample_share"))
    return Section("", header, rows, notes=[*notes, *report.cautions, *_cautions(scores, analysis)])


def _cautions(scores: Sequence[Score], analysis: Analysis) -> list[str]:
    by_score = {score.label: list(score.cautions) for score in scores}
    for score in scores:
        if score.cutoff.origin == "default" and score.best is not None:
            at_best = cutoffs.table_at(score.curve, score.point_of(score.best))
            rates = {rate: figure(at_best[rate]) for rate in ("sensitivity", "specificity")}
            by_score[score.label].append(analysis.say("default_cutoff", best=score.best.text, **rates))
    on_limits = [analysis.say("limits_tie")] if any(score.limits for score in scores) else []
    return [*_each_once(by_score, analysis), *on_limits]


def _each_once(cautions: Mapping[str, Sequence[str]], analysis: Analysis) -> list[str]:
    """With the scores that it concerns."""
    concerned: dict[str, list[str]] = {}
    for name, own in cautions.items():
        for caution in own:
            concerned.setdefault(caution, []).append(name)
    return [analysis.about(names, caution) for caution, names in concerned.items()]


def indeterminate(report: Report, analysis: Analysis) -> Section | None:
    say = analysis.say
    rows = [
        [score.label, *map(count, score.marker.indeterminate), *map(figure, score.marker.worst_case.values())]
        for score in report.scores
        if score.marker.indeterminate is not None and any(score.marker.indeterminate)
    ]
    worst = [say("worst", metric=analysis.title(rate)) for rate in Optimism._fields]
    header = [say("score"), say("with"), say("without"), *worst]
    return Section(say("indeterminate_title"), header, rows, notes=[say("indeterminate_note")]) if rows else None


def _whose(score: Score, analysis: Analysis) -> str:
    """The first note of a score's table, which is saved with it."""
    return analysis.say("at_cutoff", rule=f"{score.label} {sentences.rule_of(score, analysis)}")


def two_by_two(score: Score, analysis: Analysis) -> Section:
    say = analysis.say
    tp, fp, tn, fn = score.table
    counts = {"with": (tp, fn), "without": (fp, tn), "total": (tp + fp, fn + tn)}
    rows = [[say(who), *map(count, (*cells, sum(cells)))] for who, cells in counts.items()]
    return Section(
        say("two_by_two"), ["", say("test_pos"), say("test_neg"), say("total")], rows, notes=[_whose(score, analysis)]
    )


def metrics(score: Score, analysis: Analysis) -> Section:
    header = [analysis.say(column) for column in ("metric", "estimate", "interval", "meaning")]
    rows = []
    for name, found in score.intervals.items():
        meaning = meaning_of(type(read_metric(name)), analysis.lang)
        rows.append([analysis.title(name), figure(found.estimate), span(found.low, found.high, analysis), meaning])
    notes = [_whose(score, analysis), *_against_chance(score.marker, analysis)]
    return Section(analysis.say("metrics_title"), header, rows, notes=notes)


def _against_chance(marker: Marker, analysis: Analysis) -> list[str]:
    if math.isnan(marker.p_value):
        return []
    paper = Paper(analysis.lang, LEVEL)
    test = analysis.say("against_chance", p=paper.p_statement(marker.p_value))
    return [paper.note([test, analysis.say("by_ranks") if marker.test == "mann_whitney" else ""])]


def thresholds(score: Score, analysis: Analysis) -> Section:
    say = analysis.say
    curve = score.curve
    rates = [*analysis.rates.values(), "youden", "f1"]
    reported, best = score.point_of(score.cutoff), score.point_of(score.best)
    points = cutoffs.spread_points(curve, THRESHOLD_ROWS, reported, best)
    rows = []
    for point in points:
        table = cutoffs.table_at(curve, point)
        text = score.cutoff.text if point == reported else cutoffs.text_at(curve, score.columns.scale, point)
        counts = [count(getattr(table, cell)) for cell in CELLS]
        rows.append([f"{text} ★" if point == best else text, *counts, *(figure(table[rate]) for rate in rates)])
    header = [say("cutoff"), *(say(f"cells.{cell}.title") for cell in CELLS), *map(analysis.title, rates)]
    marks = say("space").join([say("shaded"), *([say("starred")] if score.best else [])])
    on_dashes = [say("no_such_result")] if any(DASH in row[1:] for row in rows) else []
    shaded = frozenset((row, 0) for row, point in enumerate(points) if point == reported)
    return Section(say("cutoffs_title"), header, rows, best=shaded, notes=[_whose(score, analysis), marks, *on_dashes])


def comparison(findings: Findings, analysis: Analysis) -> Section:
    say, comparisons = analysis.say, findings.comparisons
    pairs = comparisons.pairs
    names_metrics = any(pair.metric != "roc_auc" for pair in pairs)
    columns = ["pair", *(("difference", "metric") if names_metrics else ("auc_difference",))]
    columns += ["interval", "p_raw", "p_adjusted", "common"]
    held = frozenset((row, 0) for row, pair in enumerate(pairs) if pair.holds)
    notes = [say("in_cohort", cohort=findings.cohort)] if findings.cohort else []
    notes += [say("holds_mark")] if held else []
    notes += [say("comparison_note"), *comparisons.cautions]
    notes += _on_matching(pairs, analysis)
    if not all(pair.is_tested for pair in pairs):
        notes.append(say("no_test_note"))
    notes += sentences.disagreements(pairs, analysis)
    if any(pair.found.only_first is not None for pair in pairs):
        columns += ["only_first", "only_second"]
        notes.append(say("discordant"))
    rows = [[cells[column] for column in columns] for cells in (_cells_of_pair(pair, analysis) for pair in pairs)]
    return Section("", [say(column) for column in columns], rows, best=held, notes=notes)


def _on_matching(pairs: Sequence[Pair], analysis: Analysis) -> list[str]:
    """The figures behind each difference at a yes/no test's specificity."""
    notes = [
        analysis.say(
            "matched_figures",
            specificity=figure(test.at_specificity),
            first=test.first,
            first_value=figure(test.first_value),
            second=test.second,
            second_value=figure(test.second_value),
        )
        for test in (pair.matched for pair in pairs)
        if test is not None and test.at_specificity is not None
    ]
    return [analysis.say("space").join([analysis.say("matched_note"), *notes])] if notes else []


def _cells_of_pair(pair: Pair, analysis: Analysis) -> dict[str, str]:
    found = pair.found

    def p_value(p: float) -> str:
        return analysis.say("no_test") if math.isnan(p) else p_text(p, is_bound=found.p_is_upper_bound)

    return {
        "pair": pair.name,
        "difference": figure(found.difference),
        "auc_difference": figure(found.difference),
        "metric": sentences.in_text(pair.metric, analysis),
        "interval": span(found.low, found.high, analysis),
        "p_raw": p_value(found.p_value),
        "p_adjusted": p_value(found.p_adjusted),
        "common": count(pair.people),
        "only_first": DASH if found.only_first is None else count(found.only_first),
        "only_second": DASH if found.only_second is None else count(found.only_second),
    }


def calibration(findings: Findings, analysis: Analysis) -> Section:
    header = [analysis.say("score"), *map(analysis.title, (*CALIBRATION, "ici", "brier"))]
    scores = [score for score in findings.scores if score.name in findings.risks]
    rows = []
    for score in scores:
        found = findings.risks[score.name].calibration
        with_intervals = [_stacked(getattr(found, name), analysis) for name in CALIBRATION]
        rows.append([score.label, *with_intervals, figure(found.ici), figure(score.curve.brier)])
    notes = _each_once({score.label: findings.risks[score.name].cautions for score in scores}, analysis)
    if certain := [score.label for score in scores if _has_certain_rows(score.columns)]:
        notes.append(analysis.about(certain, analysis.say("certain_rows")))
    return Section("", header, rows, notes=[*notes, analysis.say("calibration_note")])


def net_benefit(findings: Findings, analysis: Analysis) -> Section:
    say = analysis.say
    header = [
        say("score"),
        say("threshold_probability"),
        analysis.title("net_benefit"),
        say("treat_all"),
        say("treat_none"),
    ]
    rows, methods, chosen = [], {}, []
    for score in findings.scores:
        if score.name in findings.risks and (found := findings.risks[score.name].benefit) is not None:
            rows.append([score.label, score.cutoff.text, _stacked(found.model, analysis), figure(found.treat_all), "0"])
            if score.cutoff.origin == "youden":
                chosen.append(score.label)
            else:
                methods[score.label] = found.model.method
    notes = [say("benefit_note"), say("decision_prevalence") if analysis.prevalence else ""]
    notes.append(Paper(analysis.lang, LEVEL).on_methods({"net_benefit": methods}) if methods else "")
    notes.append(analysis.about(chosen, say("chosen_risk")) if chosen else "")
    return Section("", header, rows, notes=list(filter(None, notes)))


def _has_certain_rows(columns: Columns) -> bool:
    certainties = (-math.inf, math.inf) if columns.scale.logits else (0, 1)
    return bool(np.isin(columns.scores, certainties).any())


def subgroups(score: Score, noted: Noted, analysis: Analysis) -> Section:
    """Of how well it tells the outcomes apart, or of its calibration."""
    say, (found, cautions) = analysis.say, noted
    is_at_cutoff = "sensitivity" in found.methods
    rows = []
    small = []
    for name, group in sentences.named_groups(found):
        sizes = group["n_pos"], group["n_neg"]
        rows.append([name, *map(count, sizes), *(_of_group(group, metric, analysis) for metric in found.methods)])
        if min(sizes) < FEW_CASES:
            small.append(name)
    notes = [
        _whose(score, analysis) if is_at_cutoff else say("of_score", score=score.label),
        *_tests_of(found, analysis),
    ]
    if is_at_cutoff and score.cutoff.origin == "youden":
        notes.append(say("chosen_on_all"))
    notes += [*cautions, say("subgroups_note"), sentences.group_methods(found.methods, analysis)]
    if small:
        notes.append(say("small_groups", few=FEW_CASES, groups=say("semicolon").join(small)))
    titles = [short_title_of(metric, analysis.lang) for metric in found.methods]
    header = [", ".join(analysis.by), say("with"), say("without"), *titles]
    return Section(say("subgroups" if is_at_cutoff else "calibration_by_group"), header, rows, notes=notes)


def _tests_of(found: Subgroups, analysis: Analysis) -> list[str]:
    paper = Paper(analysis.lang, found.level)
    tests = {short_title_of(metric, analysis.lang): test for metric, test in found.tests.items()}
    results = [analysis.about([title], paper.test_statement(test)) for title, test in tests.items()]
    return (
        [paper.note([paper.say("sentence", text=paper.say("semicolon").join(results)), paper.on_group_tests(tests)])]
        if tests
        else []
    )


def _of_group(group: Mapping[str, Any], metric: str, analysis: Analysis) -> Stacked:
    figures = [group[metric + end] for end in ("", "_low", "_high")]
    estimate, low, high = (math.nan if value is None else value for value in figures)
    return _with_span(estimate, low, high, analysis)
