"""How far predicted probabilities are from what happened."""

import math

import numpy as np

from fastmetrics.data.scores import Scale
from fastmetrics.engine.arithmetic import entropy_term, share
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.multiclass import MulticlassForm, loss_over_entropy, summed_loss
from fastmetrics.metrics.undefined import BOTH_CLASSES
from fastmetrics.samples.sample import Sample
from fastmetrics.typing import Array


class MeanLoss(Metric):
    """The mean over the rows of a loss. A subclass gives `loss`."""

    better = "lower"
    needs_probabilities = True
    is_loss = True

    @staticmethod
    def loss(scores: Array, scale: Scale) -> tuple[Array, Array]:
        """What a positive and a negative row lose at each of these scores."""
        raise NotImplementedError

    def compute(self, sample: Sample) -> Array:
        return share(sample.total_loss(self.loss), sample.totals().sum(axis=1))


class Brier(MeanLoss):
    name = "brier"
    is_symmetric = True

    @staticmethod
    def loss(scores: Array, scale: Scale) -> tuple[Array, Array]:
        probabilities = scale.probabilities(scores)
        return (1 - probabilities) ** 2, probabilities**2

    @property
    def over_classes(self) -> MulticlassForm:
        return summed_loss(self.loss, halved_for_two=True)


class LogLoss(MeanLoss):
    name = "log_loss"
    is_symmetric = True
    bounds = (0.0, math.inf)

    @staticmethod
    def loss(scores: Array, scale: Scale) -> tuple[Array, Array]:
        if scale.logits:  # which need no clipping, as in torch
            logits = scores.astype(np.float64)
            return np.logaddexp(0, -logits), np.logaddexp(0, logits)
        probabilities = scale.probabilities(scores)
        limits = scale.epsilon, 1 - scale.epsilon  # as in scikit-learn
        return -np.log(probabilities.clip(*limits)), -np.log((1 - probabilities).clip(*limits))

    @property
    def over_classes(self) -> MulticlassForm:
        return summed_loss(_loss_of_the_true_class)


class NormalizedEntropy(MeanLoss):
    name = "normalized_entropy"
    is_symmetric = True
    bounds = (0.0, math.inf)
    needs = BOTH_CLASSES

    def compute(self, sample: Sample) -> Array:
        positives, negatives = sample.totals().T
        of_the_prevalence = entropy_term(positives, negatives) + entropy_term(negatives, positives)
        return np.where(of_the_prevalence > 0, share(sample.total_loss(LogLoss.loss), of_the_prevalence), np.nan)

    @property
    def over_classes(self) -> MulticlassForm:
        return loss_over_entropy(_loss_of_the_true_class)


def _loss_of_the_true_class(scores: Array, scale: Scale) -> tuple[Array, Array]:
    return LogLoss.loss(scores, scale)[0], np.zeros(len(scores))
