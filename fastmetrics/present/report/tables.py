"""The summary table, and each score's own tables."""

from collections.abc import Sequence

from fastmetrics.present.report import cutoffs
from fastmetrics.present.report.analysis import Analysis
from fastmetrics.present.report.blocks import Table
from fastmetrics.present.report.numerals import count, figure, span
from fastmetrics.present.report.scores import Score

THRESHOLD_ROWS = 15
CELLS = ("tp", "fn", "fp", "tn")


def summary(scores: Sequence[Score], analysis: Analysis) -> Table:
    say = analysis.say
    rates = list(analysis.rates.values())
    header = [say("score"), say("with"), say("without"), "AUC", say("threshold"), *map(analysis.title, rates)]
    marks = {"youden": " *", "default": f" {say('default_mark')}"}
    rows = [
        [
            score.name,
            count(score.curve.n_pos),
            count(score.curve.n_neg),
            score.with_span("roc_auc"),
            score.short_rule + marks.get(score.cutoff.origin, ""),
            *map(score.with_span, rates),
        ]
        for score in scores
    ]
    notes = [say("brackets")]
    if any(score.cutoff.origin == "youden" for score in scores):
        notes.append(f"* {say('chosen_mark')} {say('flatters')}")
    if analysis.prevalence is None:
        notes.append(say("sample_share"))
    return Table("summary", header, rows, [*notes, *_cautions(scores, analysis)])


def _cautions(scores: Sequence[Score], analysis: Analysis) -> list[str]:
    """Each once on the page, with the scores that it concerns."""
    concerned: dict[str, list[str]] = {}
    for score in scores:
        own = [*score.cautions, *score.uninformative(["roc_auc", *analysis.rates.values()])]
        if score.cutoff.origin == "default":
            own.append(score.own_best)
        for caution in own:
            concerned.setdefault(caution, []).append(score.name)
    comma = analysis.say("comma")
    notes = [analysis.say("about", subject=comma.join(names), note=caution) for caution, names in concerned.items()]
    if any(score.limits for score in scores):
        notes.append(analysis.say("limits_tie"))
    return notes


def two_by_two(score: Score) -> Table:
    say = score.analysis.say
    table = score.table
    counts = {
        "with": (table.tp, table.fn),
        "without": (table.fp, table.tn),
        "total": (table.tp + table.fp, table.fn + table.tn),
    }
    rows = [[say(who), *map(count, (*cells, sum(cells)))] for who, cells in counts.items()]
    return Table("counts", ["", say("test_pos"), say("test_neg"), say("total")], rows)


def metrics(score: Score) -> Table:
    analysis = score.analysis
    header = [analysis.say(column) for column in ("metric", "estimate", "interval", "meaning")]
    rows = [
        [
            analysis.title(name),
            figure(score.estimate(name)),
            span(found.low, found.high, analysis.lang),
            analysis.meaning(name),
        ]
        for name, found in score.intervals.items()
    ]
    beyond_summary = [name for name in score.intervals if name not in ("roc_auc", *analysis.rates.values())]
    return Table("metrics", header, rows, score.uninformative(beyond_summary))


def thresholds(score: Score) -> Table:
    analysis = score.analysis
    curve = score.curve
    rates = [*analysis.rates.values(), "youden", "f1"]
    reported = score.point_of(score.cutoff)
    best = score.point_of(score.best)
    points = cutoffs.spread_points(curve, THRESHOLD_ROWS, reported, best)
    rows = []
    for point in points:
        table = score.table_at(point)
        text = score.cutoff.text if point == reported else cutoffs.text_at(curve, score.columns.scale, point)
        counts = [count(getattr(table, cell)) for cell in CELLS]
        rows.append([f"{text} ★" if point == best else text, *counts, *(figure(table[rate]) for rate in rates)])
    header = [analysis.say("threshold"), *map(analysis.say, CELLS), *map(analysis.title, rates)]
    shaded = [row for row, point in enumerate(points) if point == reported]
    return Table("thresholds", header, rows, [analysis.say("marks")], shaded)
