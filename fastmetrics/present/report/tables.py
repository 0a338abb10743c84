"""The report's tables. An undefined value is a dash, and a row that stands out is shaded."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.present.phrases import listed, meaning_of, optimism_in_words, short_title_of
from fastmetrics.present.report import cutoffs, sentences
from fastmetrics.present.report.analysis import (
    SUBGROUP_METRICS,
    Analysis,
    Comparisons,
    Findings,
    Pair,
    Score,
    Subgroups,
)
from fastmetrics.results.display import Section, Stacked
from fastmetrics.results.intervals import Interval
from fastmetrics.results.rounding import as_rule, count, p_text, rounded

THRESHOLD_ROWS = 15
CELLS = ("tp", "fn", "fp", "tn")
CALIBRATION = ("oe_ratio", "calibration_intercept", "calibration_slope")
FEW_CASES = 10
DASH = "\N{EN DASH}"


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


def at_chosen_cutoff(score: Score, analysis: Analysis) -> dict[str, str] | None:
    """The summary's intervals by rate, where they allow for a choice that the page's script cannot."""
    if score.cutoff.origin != "youden":
        return None
    return {rate: _stacked(score.intervals[spelling], analysis).below for rate, spelling in analysis.rates.items()}


def _sizes_and_auc(analysis: Analysis) -> list[str]:
    return [analysis.say("with"), analysis.say("without"), short_title_of("roc_auc", analysis.lang)]


def summary(scores: Sequence[Score], analysis: Analysis) -> Section:
    say = analysis.say
    rates = list(analysis.rates.values())
    header = [say("score"), *_sizes_and_auc(analysis), say("cutoff"), *map(analysis.title, rates)]
    marks = {"youden": " *", "default": f" {say('default_mark')}"}
    rows = []
    for score in scores:
        sizes = count(score.curve.n_pos), count(score.curve.n_neg)
        rule = score.cutoff.text if score.calls_one_result else as_rule(score.cutoff.text, score.columns.scale)
        auc, *at_cutoff = (_stacked(score.intervals[metric], analysis) for metric in ("roc_auc", *rates))
        rows.append([score.name, *sizes, auc, rule + marks.get(score.cutoff.origin, ""), *at_cutoff])
    notes = [say("brackets")]
    if chosen := {score.name: score.optimism for score in scores if score.cutoff.origin == "youden"}:
        notes.append(f"* {say('chosen_mark')} {say('flatters')} {optimism_in_words(chosen, analysis.lang)}")
    if 0 < len(with_one_point := [score.name for score in scores if score.has_one_point]) < len(scores):
        notes.append(analysis.about(with_one_point, say("one_point")))
    if analysis.prevalence is None:
        notes.append(say("sample_share"))
    return Section("", header, rows, notes=[*notes, *_cautions(scores, analysis)])


def _cautions(scores: Sequence[Score], analysis: Analysis) -> list[str]:
    """Each once on the page, with the scores that it concerns."""
    concerned: dict[str, list[str]] = {}
    for score in scores:
        own = [*score.cautions, *_uninformative(score, ["roc_auc", *analysis.rates.values()], analysis)]
        if score.cutoff.origin == "default":
            at_best = cutoffs.table_at(score.curve, score.best.point)
            rates = {rate: figure(at_best[rate]) for rate in ("sensitivity", "specificity")}
            own.append(analysis.say("default_cutoff", best=score.best.text, **rates))
        for caution in own:
            concerned.setdefault(caution, []).append(score.name)
    notes = [analysis.about(names, caution) for caution, names in concerned.items()]
    if any(score.limits for score in scores):
        notes.append(analysis.say("limits_tie"))
    return notes


def _uninformative(score: Score, spellings: Sequence[str], analysis: Analysis) -> list[str]:
    flat = [metric for metric in spellings if score.intervals[metric].low == score.intervals[metric].high]
    return [analysis.say("zero_width", metric=listed(map(analysis.title, flat), analysis.lang))] if flat else []


def two_by_two(score: Score, analysis: Analysis) -> Section:
    say = analysis.say
    tp, fp, tn, fn = score.table
    counts = {"with": (tp, fn), "without": (fp, tn), "total": (tp + fp, fn + tn)}
    rows = [[say(who), *map(count, (*cells, sum(cells)))] for who, cells in counts.items()]
    return Section(say("two_by_two"), ["", say("test_pos"), say("test_neg"), say("total")], rows)


def metrics(score: Score, analysis: Analysis) -> Section:
    header = [analysis.say(column) for column in ("metric", "estimate", "interval", "meaning")]
    rows = []
    for name, found in score.intervals.items():
        meaning = meaning_of(type(read_metric(name)), analysis.lang)
        rows.append([analysis.title(name), figure(found.estimate), span(found.low, found.high, analysis), meaning])
    beyond_summary = [name for name in score.intervals if name not in ("roc_auc", *analysis.rates.values())]
    notes = [*_against_chance(score, analysis), *_uninformative(score, beyond_summary, analysis)]
    return Section(analysis.say("metrics_title"), header, rows, notes=notes)


def _against_chance(score: Score, analysis: Analysis) -> list[str]:
    if math.isnan(score.p_value):
        return []
    p = p_text(score.p_value)
    sentences = [analysis.say("against_chance", p=p if p.startswith("<") else f"= {p}")]
    if score.test == "mann_whitney":
        sentences.append(analysis.say("by_ranks"))
    return [analysis.say("space").join(sentences)]


def thresholds(score: Score, analysis: Analysis) -> Section:
    say = analysis.say
    curve = score.curve
    rates = [*analysis.rates.values(), "youden", "f1"]
    reported, best = score.cutoff.point, score.best.point
    points = cutoffs.spread_points(curve, THRESHOLD_ROWS, reported, best)
    rows = []
    for point in points:
        table = cutoffs.table_at(curve, point)
        text = score.cutoff.text if point == reported else cutoffs.text_at(curve, score.columns.scale, point)
        counts = [count(getattr(table, cell)) for cell in CELLS]
        rows.append([f"{text} ★" if point == best else text, *counts, *(figure(table[rate]) for rate in rates)])
    header = [say("cutoff"), *(say(f"cells.{cell}.title") for cell in CELLS), *map(analysis.title, rates)]
    shaded = frozenset((row, 0) for row, point in enumerate(points) if point == reported)
    return Section(say("cutoffs_title"), header, rows, best=shaded, notes=[say("marks")])


def comparison(comparisons: Comparisons, analysis: Analysis) -> Section:
    say = analysis.say
    pairs = comparisons.pairs
    names_metrics = any(pair.metric != "roc_auc" for pair in pairs)
    columns = ["pair", *(("difference", "metric") if names_metrics else ("auc_difference",))]
    columns += ["interval", "p_raw", "p_adjusted", "common"]
    held = frozenset((row, 0) for row, pair in enumerate(pairs) if pair.holds)
    notes = [say("holds_mark")] if held else []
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
    rows = []
    for score in findings.scores:
        found = findings.risks[score.name].calibration
        with_intervals = [_stacked(getattr(found, name), analysis) for name in CALIBRATION]
        rows.append([score.name, *with_intervals, figure(found.ici), figure(score.curve.brier)])
    notes = [analysis.say("calibration_note")]
    if certain := [score.name for score in findings.scores if _has_certain_rows(score.columns)]:
        notes.append(analysis.about(certain, analysis.say("certain_rows")))
    return Section("", header, rows, notes=notes)


def _has_certain_rows(columns: Columns) -> bool:
    certainties = (-math.inf, math.inf) if columns.scale.logits else (0, 1)
    return bool(np.isin(columns.scores, certainties).any())


def subgroups(found: Subgroups, by: Sequence[str], analysis: Analysis) -> Section:
    say = analysis.say
    keys = found.table.column_names[: found.table.column_names.index("n_pos")]
    rows = []
    small = []
    for group in found.table.to_pylist():
        name = ", ".join(say("no_value") if group[key] is None else str(group[key]) for key in keys)
        sizes = group["n_pos"], group["n_neg"]
        rows.append([name, *map(count, sizes), *(_of_group(group, metric, analysis) for metric in SUBGROUP_METRICS)])
        if min(sizes) < FEW_CASES:
            small.append(name)
    notes = [say("subgroups_note"), sentences.group_methods(found.methods, analysis)]
    if small:
        notes.append(say("small_groups", few=FEW_CASES, groups=say("semicolon").join(small)))
    header = [", ".join(by), *_sizes_and_auc(analysis), *map(analysis.title, SUBGROUP_METRICS[1:])]
    return Section(say("subgroups"), header, rows, notes=notes)


def _of_group(group: Mapping[str, Any], metric: str, analysis: Analysis) -> Stacked:
    figures = [group[metric + end] for end in ("", "_low", "_high")]
    estimate, low, high = (math.nan if value is None else value for value in figures)
    return _with_span(estimate, low, high, analysis)
