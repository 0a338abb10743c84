"""What `--risk` adds: calibration, the decision curve and the distributions of risk."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fastmetrics.api.calibrations import calibration_of_columns
from fastmetrics.api.studies import LEVEL, observed_rates
from fastmetrics.data.columns import Columns
from fastmetrics.data.thresholds import are_probabilities
from fastmetrics.errors import InputError
from fastmetrics.present.plots import probabilities, score_distributions
from fastmetrics.present.report import numerals
from fastmetrics.present.report.analysis import Analysis
from fastmetrics.present.report.blocks import Table
from fastmetrics.present.report.figures import Picture, picture
from fastmetrics.present.report.scores import Score
from fastmetrics.results.calibrations import Calibration

WITH_INTERVALS = ("oe_ratio", "calibration_intercept", "calibration_slope")


class Risks(NamedTuple):
    table: Table
    decision: Picture
    pictures: dict[str, list[Picture]]
    """Each score's calibration and distributions."""


def check_risks(models: Mapping[str, Columns]) -> None:
    for name, columns in models.items():
        scale = columns.scale
        are_risks = scale.logits or (not scale.words and are_probabilities(columns.scores))
        if not are_risks or scale.direction == "lower":
            raise InputError(
                f"--risk takes probabilities of the condition, from 0 to 1 and with --direction higher, which {name!r} "
                "does not hold. Pass --from-logits if it holds logits, or leave out --risk or that --score."
            )


def judge_risks(scores: Sequence[Score], analysis: Analysis) -> Risks:
    lang = analysis.lang
    notes = [analysis.say("calibration_note")]
    if certain := [score.name for score in scores if _has_certain_rows(score.columns)]:
        subject = analysis.say("comma").join(certain)
        notes.append(analysis.say("about", subject=subject, note=analysis.say("certain_rows")))
    rows = []
    pictures = {}
    for index, score in enumerate(scores, 1):
        found = calibration_of_columns(score.columns, LEVEL, "nan")
        rows.append([score.name, *_cells(found, analysis), numerals.figure(score.curve.brier)])
        observed = observed_rates(found, score.columns)
        pictures[score.name] = [
            picture(f"calibration-{index}", probabilities.calibration, observed, lang),
            picture(f"distributions-{index}", score_distributions.distributions, score.curve, lang),
        ]
    benefits = {
        score.name: score.curve.net_benefit(probabilities.RISKS, prevalence=analysis.prevalence) for score in scores
    }
    header = [analysis.say("score"), *map(analysis.title, (*WITH_INTERVALS, "ici", "brier"))]
    decision = picture("decision-curve", probabilities.decision_curve, benefits, lang)
    return Risks(Table("calibration", header, rows, notes), decision, pictures)


def _has_certain_rows(columns: Columns) -> bool:
    certainties = (-math.inf, math.inf) if columns.scale.logits else (0, 1)
    return bool(np.isin(columns.scores, certainties).any())


def _cells(found: Calibration, analysis: Analysis) -> list[str | numerals.Estimate]:
    cells = []
    for name in WITH_INTERVALS:
        interval = getattr(found, name)
        cells.append(numerals.with_span(interval.estimate, interval.low, interval.high, analysis.lang))
    return [*cells, numerals.figure(found.ici)]
