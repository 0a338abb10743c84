"""The runs of a benchmark, from a file of predictions or of figures."""

from typing import Any

import numpy as np

from fastmetrics.analysis.benchmarks import Runs, runs_of_figures, runs_of_predictions
from fastmetrics.cli.hints import hint_if_outside
from fastmetrics.cli.slices import rows_in_words, with_keys
from fastmetrics.cli.study import read_scores
from fastmetrics.data.reading import Data
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.data.vectors import join
from fastmetrics.errors import InputError, listing
from fastmetrics.files.categories import ABSENT
from fastmetrics.files.numerals import NumberColumn
from fastmetrics.files.reader import Reader, Request
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.metric import Metric, needing_threshold
from fastmetrics.results.group_tables import as_column

ROLES = ("dataset", "model", "run")
"""What the keys of a request are, in their order."""


class PredictionReader(Reader):
    """Reads a row for each prediction. No row may lack a key."""

    def runs(self, metric: Metric, threshold: float | None) -> Runs:
        models = read_scores(self)
        (columns,) = models.values()
        threshold = threshold_for(columns, threshold, needing_threshold({metric.key: metric}))
        if metric.uses_call_threshold:
            hint_if_outside(dict.fromkeys(models, threshold), models)
        assert columns.groups is not None
        lacking = columns.groups.missing
        if lacking is not None and (lacking.all() or self.request.nan_policy == "raise"):
            names = [key.name for key, codes in zip(self.keys, self.key_codes) if (join(codes) == ABSENT).any()]
            advice = "" if lacking.all() else ", or leave them out with --drop-missing"
            raise InputError(
                f"Column {listing(names)} has a missing value in {rows_in_words(int(lacking.sum()))}. "
                f"Fill them in{advice}."
            )
        columns, n_without_key = with_keys(columns, self.request.keys)
        self.n_omitted += n_without_key
        return runs_of_predictions(Data.of(columns._replace(n_omitted=self.n_omitted), threshold), metric)


class FigureReader(Reader):
    """Reads the request's one score as a figure for each run. There are no labels."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.required = [*request.scores, *request.keys]
        self.numbers = NumberColumn()  # a figure is never a limit or a grade
        self.figures: list[Array] = []

    def runs(self) -> Runs:
        list(self._converted(whole=True))
        self._finish_numbers()
        if self.first_missing is not None and self.request.nan_policy == "raise":
            raise self._missing_error(self.first_missing)
        if not sum(map(len, self.figures)):
            raise InputError(f"{self.request.path} has no complete row; it needs one for each model on each data set.")
        keys = {}
        for role, key, codes in zip(ROLES, self.keys, self.key_codes):
            vector = key.vector(join(codes))
            keys[role] = as_column(vector.categories).take(vector.values)
        return runs_of_figures(keys, join(self.figures), self.request.nan_policy)._replace(n_omitted=self.n_omitted)

    def _number_columns(self) -> dict[str, NumberColumn]:
        return dict.fromkeys(self.request.scores, self.numbers)

    def _convert(self, cells: dict[str, Any]) -> list[Any]:
        (name,) = self.request.scores
        vector = self._numbers_of(name, self.numbers, cells)
        figures = vector.values.astype(float)
        if vector.missing is not None:
            figures[vector.missing] = np.nan
        codes = [self._codes_of(key, cells) for key in self.keys]
        lacks_keys = [each == ABSENT for each in codes]
        lacks_figure = np.isnan(figures)
        if self.request.nan_policy == "omit":  # a run that has its keys stays, so that the result can name it
            lacks_figure &= np.logical_or.reduce(lacks_keys)
        kept = self._complete_rows([lacks_figure, *lacks_keys], None, cells, None)
        self.figures.append(figures[kept])
        for so_far, each in zip(self.key_codes, codes):
            so_far.append(each[kept])
        return []
