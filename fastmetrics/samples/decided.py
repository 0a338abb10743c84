"""Each class against the rest, for metrics that need no score once each row's best class is known."""

import numpy as np

from fastmetrics.data.labelled import Labelled
from fastmetrics.kernels.compiler import Array
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.steps import Cells


class Decided(Sample):
    """Answers only for the call's own decisions, on rows without weights, whose counts subtract exactly."""

    is_weighted = False

    def __init__(self, labelled: Labelled) -> None:
        assert labelled.top_columns is not None and labelled.rows.weights is None
        self.size = labelled.scores.width
        self.threshold = labelled.threshold
        actual = np.asarray(labelled.labels)[labelled.rows.scores]
        called = labelled.top_columns[labelled.rows.scores]
        tp = np.bincount(actual[actual == called], minlength=self.size)
        fp = np.bincount(called, minlength=self.size) - tp
        fn = np.bincount(actual, minlength=self.size) - tp
        self._cells = Cells.of(tp, fp, len(actual) - tp - fp - fn, fn)

    def cells(self) -> Cells:
        return self._cells

    def totals(self) -> Array:
        return np.stack([self._cells.positives, self._cells.negatives], axis=1)
