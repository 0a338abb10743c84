"""Checked rows, for the tests of the layers below the API."""

from fastmetrics.data.reading import read
from fastmetrics.options import Options


def read_columns(y_true, y_score, cluster=None, **options):
    return read(y_true, y_score, Options(**options), cluster=cluster).rows
