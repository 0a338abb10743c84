"""Scorers for scikit-learn's searches, cross-validation and threshold tuning."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from fastmetrics.data.checking import read_columns
from fastmetrics.data.labels import check_labels, is_inferable, plain_label
from fastmetrics.data.matrices import is_sparse
from fastmetrics.data.thresholds import USUAL_THRESHOLD
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, needs
from fastmetrics.integrations.measuring import Measure, is_matrix
from fastmetrics.metrics.spelling import MetricLike
from fastmetrics.samples.steps import Cells
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Average, Direction, Label, NanPolicy, OnUndefined, Threshold

with needs("scikit-learn"):
    from sklearn.base import is_classifier, is_regressor
    from sklearn.metrics import make_scorer
    from sklearn.metrics._scorer import _Scorer
    from sklearn.utils.validation import _check_response_method

RANKING_METHODS = ("decision_function", "predict_proba")


class Decisions(Whole):
    """Rows that score 1 if the estimator called them positive, and else 0. No threshold changes those calls."""

    def cells_at(self, threshold: Any) -> Cells:
        return super().cells_at(0.5)


class ScoreFunction(Measure):
    """What a scorer holds. Threshold tuning takes it out of the scorer, and calls it with predicted labels."""

    ways_out = "Name the response_method and pass a threshold beside it, or from_logits=True if they are logits."

    @property
    def __name__(self) -> str:
        return self.name

    def __call__(self, y_true: Any, y_score: Any, *, sample_weight: Any = None, pos_label: Any = None) -> float:
        return self.of_decisions(y_true, y_score, sample_weight, pos_label)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """As a part of a scorer, which has a public maker."""
        return getattr, (_scorer_of(self, None), "_score_func")

    def of_decisions(
        self, y_true: Any, y_pred: Any, sample_weight: Any, pos_label: Any, are_classes: bool = False
    ) -> float:
        # A metric of probabilities may read the threshold as a cost, which it still does here.
        if self.fixed_threshold != USUAL_THRESHOLD and not self.metric.needs_probabilities:
            raise InputError(
                f"{self.name} has the threshold {self.fixed_threshold!r}, but is given predicted labels, by "
                "response_method='predict' or by threshold tuning. Leave out the threshold, or judge the scores."
            )
        predicted = y_pred if is_sparse(y_pred) else np.asarray(y_pred)
        if is_matrix(predicted):
            return self.of_matrix(y_true, predicted, sample_weight)
        predicted_labels = np.unique(predicted).tolist()
        if self.average is not None or are_classes:
            # All that an estimator predicts is a class. Named ones would also be taken to stand in their order.
            classes = None if self.metric.power_of_distance else np.union1d(y_true, predicted)
            return self.of_matrix(y_true, predicted, sample_weight, classes)
        if pos_label is None and self.same_for_either_class:
            pos_label = max(predicted_labels + np.unique(y_true).tolist())
        check_labels(predicted_labels, pos_label, "y_pred")
        called_positive = predicted == (1 if pos_label is None else plain_label(pos_label))
        scores = called_positive.astype(np.float64)
        options = self._options(sample_weight, pos_label)._replace(direction="higher", from_logits=False)
        (columns,) = read_columns(y_true, {"y_score": scores}, options, are_scores=True)
        return self.value_of(Decisions(columns, self.call_threshold))


class Scorer(_Scorer):
    """Knows whether the estimator answered with scores or with labels, which the numbers alone do not tell."""

    def _score(self, method_caller: Callable[..., Any], estimator: Any, X: Any, y_true: Any, **metadata: Any) -> float:
        function: ScoreFunction = self._score_func
        are_classes = is_classifier(estimator) and len(getattr(estimator, "classes_", ())) > 2
        is_averaged = are_classes or function.average is not None or is_matrix(y_true)
        methods = self._response_method
        if is_averaged and methods == RANKING_METHODS:  # the columns of probabilities are comparable between rows
            methods = methods[::-1]
        method = _check_response_method(estimator, methods).__name__
        if method == "predict_proba" and function.from_logits:
            raise InputError("from_logits is True, but predict_proba gives probabilities; leave one of them out.")
        sample_weight = metadata.get("sample_weight")
        if is_averaged:
            # For two classes or many labels, scikit-learn's caller may keep just one column.
            is_whole = are_classes and not is_matrix(y_true)
            response = (
                method_caller(estimator, method, X, pos_label=None) if is_whole else getattr(estimator, method)(X)
            )
            if method == "predict":
                return self._sign * function.of_decisions(y_true, response, sample_weight, None, are_classes=True)
            if is_matrix(y_true):
                scores, classes = _by_label(estimator, response, function.pos_label), None
            else:
                scores, classes = _by_class(estimator, method, response), estimator.classes_
            return self._sign * function.of_matrix(y_true, scores, sample_weight, classes, from_logits=False)

        pos_label = self._positive_class(estimator, metadata.get("pos_label", function.pos_label))
        if is_classifier(estimator):
            # Scorers share predictions by method alone, whichever class they were for. A name that no estimator has
            # keeps each class's apart.
            response = method_caller(estimator, (method, f"for class {pos_label!r}"), X, pos_label=pos_label)
        else:
            response = method_caller(estimator, method, X, pos_label=None)
        if method == "predict" and _are_labels(estimator, response):
            return self._sign * function.of_decisions(y_true, response, sample_weight, pos_label)
        return self._sign * function.of(y_true, response, sample_weight, pos_label)

    def __reduce__(self) -> tuple[Any, ...]:
        """As the call that made it, with what scikit-learn has noted on it since, such as requests for metadata."""
        function: ScoreFunction = self._score_func
        remake = partial(scorer, response_method=self._response_method, **function.chosen_options())
        made_again = ("_score_func", "_sign", "_kwargs", "_response_method")
        noted = {name: value for name, value in vars(self).items() if name not in made_again}
        return remake, (function.as_given,), noted

    def _positive_class(self, estimator: Any, pos_label: Any) -> Any:
        if pos_label is None and is_classifier(estimator) and self._score_func.same_for_either_class:
            return estimator.classes_[-1]
        return pos_label


def _by_label(estimator: Any, response: Any, pos_label: Any) -> Any:
    """A column for each label, with the scores of its positive value."""
    positive = 1 if pos_label is None else pos_label
    if isinstance(response, list):  # for each label, the probabilities of the values that it was fitted to
        return np.column_stack([each @ (seen == positive) for each, seen in zip(response, estimator.classes_)])
    if positive != 1:
        raise InputError(
            f"pos_label is {positive!r}, but the estimator scores the value 1 of each label; leave it out."
        )
    return response


def _by_class(estimator: Any, method: str, response: Any) -> Any:
    """A column of scores for each class."""
    if response.ndim == 1:
        return np.outer(response, [-0.5, 0.5])  # whose softmax is its sigmoid
    shapes = [value for name, value in estimator.get_params().items() if name.endswith("decision_function_shape")]
    if method == "decision_function" and "ovo" in shapes:
        raise InputError("decision_function has a column for each pair of classes; set decision_function_shape='ovr'.")
    return response


def _are_labels(estimator: Any, predictions: Any) -> bool:
    if is_classifier(estimator) or is_regressor(estimator):
        return bool(is_classifier(estimator))
    return is_inferable(np.unique(predictions).tolist())  # an outlier detector answers -1 or 1


def _default_methods(function: ScoreFunction) -> str | tuple[str, ...]:
    if function.from_logits:
        return "decision_function"
    if function.ranks_only:
        return RANKING_METHODS
    if function.at_default_threshold:
        # An estimator may have a threshold or a rule for ties of its own, but they never favour low scores.
        return "predict" if function.direction == "higher" else ("predict_proba", "predict")
    return "predict_proba"


@with_shared_parameters
def scorer(
    metric: MetricLike,
    *,
    response_method: str | Sequence[str] | None = None,
    threshold: Threshold | None = None,
    at_least: Mapping[str, float] | None = None,
    at_most: Mapping[str, float] | None = None,
    max_fpr: float | None = None,
    from_logits: bool = False,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    average: Average | None = None,
    ignore_index: Label | None = None,
) -> Callable[..., float]:
    """A `scoring=` object for any metric.

    Parameters
    ----------
    metric : str or metric
        Written ``name[:option=value,...][@where]``, or made by `fastmetrics.threshold_metric`.
    response_method : str or sequence of str, optional
        "predict_proba", "decision_function" or "predict", or several in order of preference. By default a metric
        that needs only the order of the scores prefers `decision_function`, one of the 2x2 table without a
        threshold judges the estimator's own `predict`, and any other uses `predict_proba`.
    {loop_limits}
    from_logits : bool, default False
        Whether to read `decision_function` as log odds.
        `threshold` and the losses still speak of probabilities.
    pos_label : label, optional
        The positive class. Needed unless the labels are 0 and 1 or -1 and 1, or the metric treats the classes alike.
    direction : {"higher", "lower"}, default "higher"
        Which end of the scores means positive.
    nan_policy : {"raise", "omit"}, default "raise"
        What to do with a row that has a missing value.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        What to do when the metric has nothing to be computed from.
    average : {"macro", "weighted", "micro", "samples"}, optional
        For a multiclass or multilabel estimator, as in `fastmetrics.measure`. Its `predict_proba` is then preferred.
    {ignore_index}

    Returns
    -------
    callable
        A scikit-learn scorer. A metric where lower is better is negated, as usual. So is the distance from the
        ideal, for one that is best at 1 or 0.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from fastmetrics.integrations.sklearn import scorer
    >>> X, y = [[0], [1], [8], [9]], ["well", "well", "ill", "ill"]
    >>> scorer("recall", pos_label="ill")(SVC().fit(X, y), X, y)
    1.0
    """
    function = ScoreFunction.among(metric, locals())
    return _scorer_of(function, response_method)


scorer.__module__ = "fastmetrics.integrations.sklearn"  # the name by which pickles find it


def _scorer_of(function: ScoreFunction, response_method: str | Sequence[str] | None) -> Scorer:
    methods = _default_methods(function) if response_method is None else response_method
    make_scorer(function, response_method=methods)  # refuses a method that scikit-learn does not know
    sign = 1 if function.higher_is_better else -1
    # Threshold tuning reads pos_label from these keywords.
    return Scorer(function, sign, {"pos_label": function.pos_label}, methods)


class _Score(ScoreFunction):
    """Named by stored scorers of scikit-learn's own class, which pass it scores and predicted labels alike."""

    __reduce__ = object.__reduce__  # no public call makes one

    def __call__(self, y_true: Any, y_score: Any, *, sample_weight: Any = None, pos_label: Any = None) -> float:
        response = np.asarray(y_score)
        are_labels = response.dtype.kind != "f" and len(np.unique(response)) <= 2
        judge = self.of_decisions if are_labels else self.of
        return judge(y_true, y_score, sample_weight, self.pos_label)
