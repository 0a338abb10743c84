"""`calibration`: every calibration metric of one data set, with intervals and the smooth curve."""

import numpy as np

from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import check_on_undefined, warn
from fastmetrics.inputs.columns import read_columns
from fastmetrics.inputs.scores import check_probabilities, read_fraction
from fastmetrics.metrics.families.calibrations import (
    CalibrationIntercept,
    CalibrationSlope,
    ExpectedCalibrationError,
    IntegratedCalibrationIndex,
    ObservedOverExpected,
    ScaledBrier,
)
from fastmetrics.metrics.logistic_fits import Fit, fit_intercept, fit_line, fit_smooth
from fastmetrics.metrics.logit_rows import Survey, logits_of, on_logit_scale, rates_of, survey_of
from fastmetrics.results.calibrations import SMOOTH_COLUMNS, Calibration
from fastmetrics.results.intervals import Interval
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Column, Direction, Label, NanPolicy, OnUndefined, Table
from fastmetrics.uncertainty.calibration_spread import Spread
from fastmetrics.uncertainty.inference import Estimate

SMOOTH_POINTS = 101


@with_shared_parameters
def calibration(
    y_true: Column,
    y_score: Column,
    *,
    confidence_level: float = 0.95,
    frequency: Column | None = None,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    sample_weight: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> Calibration:
    """Whether predicted probabilities can be taken at their word: on average, in their spread, and at each level.

    Parameters
    ----------
    {y_true}
    y_score : array-like or column name
        The probabilities of the positive class.
    confidence_level : float, default 0.95
        Of the intervals and of the band. With `sample_weight` they rest on a sandwich variance.
    {frequency}
    {usual}

    Returns
    -------
    Calibration
        A fit that does not exist, as under separation, gives NaN and says why.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> found = fm.calibration([1, 0, 1, 0], [0.1, 0.1, 0.9, 0.9], frequency=[25, 75, 75, 25])
    >>> slope = found.calibration_slope
    >>> round(slope.estimate, 2), round(slope.low, 2), round(slope.high, 2), round(found.ici, 2)
    (0.5, 0.35, 0.65, 0.15)
    """
    check_on_undefined(on_undefined)
    level = read_fraction(confidence_level, "confidence_level")
    columns = read_columns(y_true, y_score, data, pos_label, direction, sample_weight, nan_policy, frequency=frequency)
    sample = Whole(columns)
    check_probabilities(sample.score_range(), sample.scale, "calibration")

    logits = Whole(on_logit_scale(columns))
    survey = survey_of(logits)
    offset_fit = fit_intercept(logits, survey)
    line = fit_line(logits, survey)
    smooth_fits = fit_smooth(logits, survey, to_sort=sample)
    readings = {
        "oe_ratio": ObservedOverExpected().read(sample),
        "calibration_intercept": CalibrationIntercept().of_fit(offset_fit, survey),
        "calibration_slope": CalibrationSlope().of_fit(line, survey),
        "scaled_brier": ScaledBrier().read(sample),
        "ici": IntegratedCalibrationIndex().of_fits(smooth_fits, logits, survey),
        "ece": ExpectedCalibrationError().read(sample),
    }
    values = {name: reading.settled(name, on_undefined) for name, reading in readings.items()}
    if smooth_fits and survey.has_certain_rows.item():
        warn("Probabilities of exactly 0 or 1 have no logit, so the logistic fits rest on the other rows.")

    def interval(name: str, estimate: Estimate, method: str) -> Interval:
        value, low, high, error = map(float, estimate)
        return Interval(
            value, low, high, error, method, metric=name, confidence_level=level, n_omitted=columns.n_omitted
        )

    spread = Spread(columns, level)
    ratio = spread.of_ratio(values["oe_ratio"], sample.totals()[0, 0])
    intercept = spread.of_last_coefficient(values["calibration_intercept"], offset_fit)
    slope = spread.of_last_coefficient(values["calibration_slope"], line, per=np.ptp(line.model.knots))
    return Calibration(
        oe_ratio=interval("oe_ratio", ratio, "log"),
        calibration_intercept=interval("calibration_intercept", intercept, spread.method),
        calibration_slope=interval("calibration_slope", slope, spread.method),
        scaled_brier=values["scaled_brier"],
        ici=values["ici"],
        ece=values["ece"],
        knots=_knots(smooth_fits),
        n_omitted=columns.n_omitted,
        _smooth=_smooth_columns(smooth_fits, sample, survey, spread),
    )


def _knots(fits: list[Fit]) -> tuple[float, ...]:
    is_curved = bool(fits) and fits[0].model.knots.size > 2
    return tuple(rates_of(fits[0].model.knots[0]).tolist()) if is_curved else ()


def _smooth_columns(fits: list[Fit], sample: Whole, survey: Survey, spread: Spread) -> dict[str, list[float]]:
    """At evenly spaced probabilities, from the least to the greatest that has a logit."""
    if not fits:
        return {name: [] for name in SMOOTH_COLUMNS}
    span = survey.span[0]
    least, greatest = rates_of(span)
    scores = np.unique(np.linspace(least, greatest, SMOOTH_POINTS))
    logits = logits_of(scores, sample.scale).clip(*span)
    columns = scores, *spread.band(fits[0], logits)
    return {name: values.tolist() for name, values in zip(SMOOTH_COLUMNS, columns)}
