"""A column of numbers that holds the labels' own values, and so is predicted labels and no score."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fastmetrics.data.columns import Columns
from fastmetrics.data.lab_results import words_of_grades
from fastmetrics.data.predictions import GLANCE_ROWS, Predicted, may_be_predicted
from fastmetrics.errors import InputError, Option, listing, mention
from fastmetrics.files.categories import MOST_CLASSES, LabelColumn, grade_key
from fastmetrics.files.request import Request
from fastmetrics.kernels.compiler import Array

FLAGS = {0, 1}


class Predictions:
    """Is shown all the values of one column, and then settles what they are."""

    def __init__(self, name: str, labels: LabelColumn, request: Request) -> None:
        self.name = name
        self.labels = labels
        self.ignored = set(map(grade_key, request.ignore))
        self.is_higher = request.direction_of(name) == "higher"
        self.is_possible = isinstance(labels.positive, int) and not request.options.from_logits
        self.values: set[int] = set()
        self.two_labels: Predicted | None = None
        self.are_classes = False

    def see(self, scores: Array) -> None:
        """Rules out predicted labels as soon as it can, since a stream is read ahead until then."""
        labels = self.labels
        are_plain_labels = labels.positive == 1 and labels.negatives == {0} and not (labels.rest or self.ignored)
        self.is_possible = self.is_possible and not are_plain_labels and _are_whole(scores[:GLANCE_ROWS])
        if self.is_possible:
            distinct = pa.array(scores).unique().to_numpy()
            most = MOST_CLASSES if labels.rest else len(FLAGS) + len(self.ignored)
            self.is_possible = len(distinct) <= most and _are_whole(distinct)
        if self.is_possible:
            self.values.update(map(int, distinct))

    def settle(self) -> None:
        if not self.is_possible:
            return
        found = {self.labels.positive, *self.labels.negatives}
        if len(found) > 2:
            self.are_classes = self.is_higher and self._are_classes(found | self.ignored)
        elif self.values <= found:
            self.two_labels = may_be_predicted(found, self.labels.positive)
            if self.two_labels is not None and self.two_labels.could_be_flags and self.is_higher:
                raise self._labels_or_flags()
        elif self.values <= found | self.ignored and not self.values <= FLAGS and self.is_higher:
            raise self._labels_or_ratings(self.values - found, mention("the rows of {ignore_index} have"))

    def _are_classes(self, classes: set[Any]) -> bool:
        strays = self.values - classes
        if self.values <= FLAGS:
            if self.labels.positive == 0 or (self.labels.positive != 1 and not strays):
                raise self._labels_or_flags()
            return False
        if 0 < len(strays) < len(self.values) / 2:
            raise self._labels_or_ratings(strays, "no row has")
        return not strays

    def _labels_or_flags(self) -> InputError:
        positive = self.labels.positive
        return InputError(
            f"Column {self.name!r} holds only 0 and 1, and the positive label is {positive}, so 1 may be a predicted "
            "label or a flag for positive. For predicted labels, pass ",
            Option("test_positive", positive),
            mention("; for flags, {test_positive=1}."),
        )

    def _labels_or_ratings(self, strays: set[int], holders: str) -> InputError:
        return InputError(
            f"Column {self.name!r} looks like predicted labels, but also holds {listing(sorted(strays))}, which ",
            holders,
            mention(
                " as a label. For predicted labels, list them with {test_positive} and {test_negative}; for "
                "ratings, with {levels}."
            ),
        )

    def read(self, columns: Columns) -> Columns:
        """The rows as it was settled. A predicted class scores 1 if it is the positive one, and otherwise 0."""
        if self.are_classes:
            columns = columns._replace(scores=(columns.scores == self.labels.positive).astype(np.int32))
        return self.described(columns)

    def described(self, columns: Columns) -> Columns:
        """For scores that `read` has given, once they are joined."""
        if not self.are_classes:
            return columns.predicting(self.two_labels)
        words = words_of_grades(["negative", self.labels.positive])
        return columns._replace(scale=replace(columns.scale, dtype=np.dtype(np.int32), half=None, words=words))


def _are_whole(numbers: Array) -> bool:
    return bool((np.isfinite(numbers) & (numbers == np.round(numbers))).all())
