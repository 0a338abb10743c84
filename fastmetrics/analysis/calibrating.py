"""Every calibration metric of one data set, with intervals and the smooth curve."""

from typing import TYPE_CHECKING

import numpy as np

from fastmetrics.analysis.measuring import curve_of
from fastmetrics.data.columns import Columns
from fastmetrics.data.scores import Scale, check_probabilities
from fastmetrics.engine.logistic import rates_of
from fastmetrics.inference.calibration_spread import Calibrated
from fastmetrics.metrics.families.calibrations import (
    CalibrationIntercept,
    CalibrationSlope,
    ExpectedCalibrationError,
    IntegratedCalibrationIndex,
    ObservedOverExpected,
    ScaledBrier,
)
from fastmetrics.metrics.logistic_fits import Fit, fit_smooth
from fastmetrics.metrics.logit_rows import logits_of
from fastmetrics.metrics.metric import Metric
from fastmetrics.results.calibrations import SMOOTH_COLUMNS, Calibration
from fastmetrics.results.intervals import Interval
from fastmetrics.typing import OnUndefined

if TYPE_CHECKING:
    import pyarrow as pa

SMOOTH_POINTS = 101


def calibration_of(columns: Columns, level: float, on_undefined: OnUndefined, method: str | None = None) -> Calibration:
    model = Calibrated(columns, level, trusts_model=method == "classic")
    sample = model.sample
    check_probabilities(sample.score_range(), sample.scale, "calibration")

    def interval(metric: Metric) -> Interval:
        reading, (estimate, (method,), _, _) = model.interval(metric)
        _, low, high, error = (each.item() for each in estimate)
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
        _smooth=_smooth_columns(smooth_fits, model),
    )


def _knots(fits: list[Fit]) -> tuple[float, ...]:
    is_curved = bool(fits) and fits[0].model.knots.size > 2
    return tuple(rates_of(fits[0].model.knots[0]).tolist()) if is_curved else ()


def _smooth_columns(fits: list[Fit], model: Calibrated) -> dict[str, list[float]]:
    """At evenly spaced probabilities, from the least to the greatest that has a logit."""
    if not fits:
        return {name: [] for name in SMOOTH_COLUMNS}
    span = model.survey.span[0]
    least, greatest = rates_of(span)
    scores = np.unique(np.linspace(least, greatest, SMOOTH_POINTS))
    logits = logits_of(scores, Scale(scores.dtype, "higher")).clip(*span)
    columns = scores, *model.band(fits[0], logits)
    return {name: values.tolist() for name, values in zip(SMOOTH_COLUMNS, columns)}


def observed_rates(found: Calibration, columns: Columns) -> "pa.Table":
    """What a calibration plot draws: the smooth curve or, where the rows give none, bins."""
    import pyarrow as pa

    if found.smooth.num_rows:
        return found.smooth
    bins = curve_of(columns, "nan").calibration()
    if columns.clusters is None:
        return bins
    blank = pa.array(np.full(bins.num_rows, np.nan))  # a bin's interval takes its rows to be independent
    return bins.drop_columns(["low", "high"]).append_column("low", blank).append_column("high", blank)
