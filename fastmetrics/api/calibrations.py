"""`calibration`: every calibration metric of one data set, with intervals and the smooth curve."""

import numpy as np

from fastmetrics.data.columns import Columns, read_columns
from fastmetrics.data.images import cluster_or_images
from fastmetrics.data.scores import Scale, check_probabilities, read_fraction
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import check_on_undefined
from fastmetrics.inference.calibration_spread import Calibrated, Spread
from fastmetrics.metrics.families.calibrations import (
    CalibrationIntercept,
    CalibrationSlope,
    ExpectedCalibrationError,
    IntegratedCalibrationIndex,
    ObservedOverExpected,
    ScaledBrier,
)
from fastmetrics.metrics.logistic_fits import Fit, fit_smooth
from fastmetrics.metrics.logit_rows import Survey, logits_of, rates_of
from fastmetrics.metrics.metric import Metric
from fastmetrics.results.calibrations import SMOOTH_COLUMNS, Calibration
from fastmetrics.results.intervals import Interval
from fastmetrics.typing import Column, Direction, Label, NanPolicy, OnUndefined, Table

SMOOTH_POINTS = 101


@with_shared_parameters
def calibration(
    y_true: Column,
    y_score: Column,
    *,
    confidence_level: float = 0.95,
    cluster: Column | None = None,
    frequency: Column | None = None,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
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
        Of the intervals and of the band. With `sample_weight` or `cluster` they rest on a sandwich variance.
    cluster : array-like or column name, optional
        A key per row, such as the patient. Rows that share it are not taken to be independent. For masks, by default
        the image.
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
    units = cluster_or_images(cluster, y_true, data)
    columns = read_columns(
        y_true,
        y_score,
        data,
        pos_label,
        direction,
        sample_weight,
        nan_policy,
        cluster=units,
        frequency=frequency,
        from_logits=from_logits,
    )
    return calibration_of_columns(columns, level, on_undefined)


def calibration_of_columns(columns: Columns, level: float, on_undefined: OnUndefined) -> Calibration:
    model = Calibrated(columns, level)
    sample = model.sample
    check_probabilities(sample.score_range(), sample.scale, "calibration")

    def interval(metric: Metric) -> Interval:
        reading, estimate, method = model.interval(metric)
        _, low, high, error = map(float, estimate)
        value = reading.settled(metric.name, on_undefined)
        return Interval(
            value, low, high, error, method, metric=metric.name, confidence_level=level, n_omitted=columns.n_omitted
        )

    smooth_fits = fit_smooth(model.logits, model.survey, to_sort=sample)
    ici = IntegratedCalibrationIndex().of_fits(smooth_fits, model.logits, model.survey)
    return Calibration(
        oe_ratio=interval(ObservedOverExpected()),
        calibration_intercept=interval(CalibrationIntercept()),
        calibration_slope=interval(CalibrationSlope()),
        scaled_brier=ScaledBrier().read(sample).settled("scaled_brier", on_undefined),
        ici=ici.settled("ici", on_undefined),
        ece=ExpectedCalibrationError().read(sample).settled("ece", on_undefined),
        knots=_knots(smooth_fits),
        n_omitted=columns.n_omitted,
        _smooth=_smooth_columns(smooth_fits, model.survey, model.spread),
    )


def _knots(fits: list[Fit]) -> tuple[float, ...]:
    is_curved = bool(fits) and fits[0].model.knots.size > 2
    return tuple(rates_of(fits[0].model.knots[0]).tolist()) if is_curved else ()


def _smooth_columns(fits: list[Fit], survey: Survey, spread: Spread) -> dict[str, list[float]]:
    """At evenly spaced probabilities, from the least to the greatest that has a logit."""
    if not fits:
        return {name: [] for name in SMOOTH_COLUMNS}
    span = survey.span[0]
    least, greatest = rates_of(span)
    scores = np.unique(np.linspace(least, greatest, SMOOTH_POINTS))
    logits = logits_of(scores, Scale(scores.dtype, "higher")).clip(*span)
    columns = scores, *spread.band(fits[0], logits)
    return {name: values.tolist() for name, values in zip(SMOOTH_COLUMNS, columns)}
