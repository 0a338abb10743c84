"""Metrics for the `Trainer` of Hugging Face's transformers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, check_choice, check_on_undefined
from fastmetrics.integrations.measuring import as_followed, calling_frames
from fastmetrics.integrations.networks import NetworkMeasure, Outputs
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import MetricLike, read_metrics
from fastmetrics.options import NAN_POLICIES, Options, check_from_logits
from fastmetrics.typing import Average, NanPolicy, OnUndefined, Thresholds

__all__ = ["compute_metrics"]


class _ComputeMetrics:
    def __init__(self, measure: NetworkMeasure, shift_labels: bool | None, guesses_logits: bool) -> None:
        self._measure = measure
        self._shift_labels = shift_labels
        self._guesses_logits = guesses_logits
        self._batches: list[Outputs] = []

    def __call__(self, prediction: Any, compute_result: bool = True) -> dict[str, float]:
        """With `batch_eval_metrics`, each batch comes by itself, and `compute_result` marks the last."""
        loop = next((frame.f_locals for frame in calling_frames("transformers") if "step" in frame.f_locals), {})
        trainer = loop.get("self")
        are_listed = trainer and not (trainer.args.eval_do_concat_batches or trainer.args.batch_eval_metrics)
        given = zip(prediction[0], prediction[1]) if are_listed else [(prediction[0], prediction[1])]

        is_first = loop.get("step") == 0  # after an evaluation that was cut short
        batches, self._batches = [] if is_first else self._batches, []
        batches += [self._rows_of(outputs, labels, trainer) for outputs, labels in given]
        if not compute_result:
            self._batches = batches
            return {}
        values = self._measure.values(batches, by_label=True)
        return {key: as_followed(metric, values[key]) for key, metric in self._measure.metrics.items()}

    def _rows_of(self, outputs: Any, labels: Any, trainer: Any) -> Outputs:
        if isinstance(labels, tuple | list):
            raise InputError("The model has several kinds of labels; set label_names to the one that is judged.")
        while isinstance(outputs, tuple | list):  # the logits come first, before any hidden states
            outputs = outputs[0]
        self._check_model(trainer, labels)
        if self._shift_labels:
            if min(labels.ndim, outputs.ndim) < 2:
                raise InputError("shift_labels is for tokens, and here is one label to a row; leave it out.")
            outputs, labels = outputs[:, :-1], labels[:, 1:]
        are_the_models_own = trainer is not None and trainer.preprocess_logits_for_metrics is None
        return self._measure.rows_of(labels, outputs, guesses_logits=self._guesses_logits and not are_the_models_own)

    def _check_model(self, trainer: Any, labels: Any) -> None:
        """Text that a model writes does not line up with its labels."""
        if trainer is None or labels.ndim < 2:
            return
        if getattr(trainer.args, "predict_with_generate", False):
            raise InputError("Generated tokens do not line up with the labels; evaluate without predict_with_generate.")
        model = trainer.model
        writes_on = hasattr(model, "can_generate") and model.can_generate() and not model.config.is_encoder_decoder
        if writes_on and self._shift_labels is None:
            raise InputError(
                "A causal language model predicts the next token. Pass shift_labels=True if the labels are the inputs "
                "themselves, as is usual, or shift_labels=False if each is the next token already."
            )


def _key_of(name: str, metric: Metric) -> str:
    """MLflow refuses most signs, and `Trainer` takes lower to be better just where a name ends in "loss"."""
    key = re.sub(r"[^\w.-]+", "_", name.replace("@", "_at_")) + ("" if metric.ideal is None else "_distance")
    if metric.better != "higher" and not key.endswith("_loss"):
        return f"{key}_loss"
    if metric.better == "higher" and key.endswith("loss"):
        raise InputError(f"Trainer would take lower values of {name!r} to be better; choose a name without 'loss'.")
    return key


@with_shared_parameters
def compute_metrics(
    metrics: MetricLike | Iterable[MetricLike],
    average: Average | None = None,
    *,
    threshold: Thresholds | None = None,
    from_logits: bool | None = None,
    ignore_index: int | None = -100,
    class_axis: int | None = None,
    shift_labels: bool | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> Callable[..., dict[str, float]]:
    """A function for ``Trainer(compute_metrics=...)``. Its values are those of the whole evaluation set.

    It takes one logit per row, a logit per class or label, tokens, and classes that `preprocess_logits_for_metrics`
    has chosen. Of a tuple of outputs it reads the first. It serves ``batch_eval_metrics=True`` too.

    Parameters
    ----------
    {network}
    from_logits : bool, optional
        False if the outputs are probabilities. By default they are logits. It must be stated if they all lie within
        [0, 1] and did not come straight from a `Trainer`'s model, unless they are just 0 and 1, which are decisions.
    ignore_index : int or None, default -100
        Rows, tokens or cells with this label are absent.
    class_axis : int, optional
        Which axis of an image's outputs holds the classes. Needed if both the second and the last could.
    shift_labels : bool, optional
        Whether each token's output is judged by the next token's label. A causal language model needs it stated.
    {nan_policy}
    {on_undefined}

    Returns
    -------
    callable
        It gives a dict. In a key, ``@`` is written ``_at_`` and any other sign ``_``, so that MLflow takes it. Where
        lower is better the key ends in ``_loss``, from which `Trainer` reads the direction. A metric that is best at
        1 or 0 is given as its distance from that, and ends in ``_distance_loss``.

    Examples
    --------
    >>> import numpy as np
    >>> from fastmetrics.integrations.transformers import compute_metrics
    >>> logits, labels = np.array([[0.0, 2], [1, 0], [0, 1], [3, 0]]), np.array([1, 1, 0, 0])
    >>> compute_metrics(["roc_auc", "fpr@recall=1"])((logits, labels))
    {'roc_auc': 0.75, 'fpr_at_recall_1_loss': 0.5}
    """
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    check_on_undefined(on_undefined)
    check_from_logits(from_logits)
    wanted = read_metrics(metrics)
    by_key = {_key_of(name, metric): metric for name, metric in wanted.items()}
    if len(by_key) < len(wanted):
        raise InputError("Two of the metrics would be logged under one key; name them in a dict.")
    options = Options(
        from_logits=from_logits is None or from_logits,
        nan_policy=nan_policy,
        on_undefined=on_undefined,
        ignore_index=ignore_index,
    )
    return _ComputeMetrics(
        NetworkMeasure(by_key, options, average, threshold, class_axis), shift_labels, from_logits is None
    )
