"""Calibration, whose logistic fits each take about one pass over the rows."""

import fastmetrics as fm
from bench.data import MILLION, rows, scaled


def test_calibration(race):
    data = rows(scaled(10 * MILLION))
    race.relative("`calibration`, 10M", lambda: fm.calibration(*data), "`roc_auc`", lambda: fm.roc_auc(*data), turns=3)
