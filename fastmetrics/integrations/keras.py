"""Metrics for the training loop of Keras 3, on any back end."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, check_choice, check_on_undefined, needs
from fastmetrics.integrations.networks import NetworkMeasure, Outputs
from fastmetrics.metrics.spelling import MetricLike, read_metrics
from fastmetrics.options import NAN_POLICIES, Options, check_from_logits
from fastmetrics.typing import Average, NanPolicy, OnUndefined, Thresholds

with needs("keras"):
    import keras

__all__ = ["Metrics"]


@with_shared_parameters
class Metrics(keras.callbacks.Callback):
    """A callback that judges the whole validation set after each epoch, and logs each value as ``val_<metric>``.

    List it before the callbacks that monitor it, and give those their `mode`.

    Parameters
    ----------
    validation_data : tuple or data set
        ``(x, y)`` or ``(x, y, sample_weight)``; or batches of those that can be read again in each epoch, such as a
        `keras.utils.PyDataset`, a `tf.data.Dataset` or a torch `DataLoader`. They may be shuffled.
    {network}
    from_logits : bool, optional
        Whether the model's last layer lacks its sigmoid or softmax.
    ignore_index : int, optional
        Rows, tokens or cells with this label are absent.
    class_axis : int, default -1
        Which axis of the outputs holds the classes or the labels.
    batch_size : int, default 256
        For the predictions of a tuple.
    prefix : str, default "val_"
        Of the names in the logs.
    {nan_policy}
    {on_undefined}

    Examples
    --------
    >>> import keras
    >>> import numpy as np
    >>> from fastmetrics.integrations.keras import Metrics
    >>> x, y = np.array([[0.0], [1], [2], [3]]), np.array([0, 1, 0, 1])
    >>> model = keras.Sequential([keras.layers.Dense(1, "sigmoid", kernel_initializer="ones")])
    >>> model.compile(loss="binary_crossentropy")
    >>> model.fit(x, y, verbose=0, callbacks=[Metrics((x, y), ["roc_auc"])]).history["val_roc_auc"]
    [0.75]
    """

    def __init__(
        self,
        validation_data: Iterable[object] | keras.utils.PyDataset,
        metrics: MetricLike | Iterable[MetricLike] = ("roc_auc", "average_precision"),
        average: Average | None = None,
        *,
        threshold: Thresholds | None = None,
        from_logits: bool | None = None,
        ignore_index: int | None = None,
        class_axis: int = -1,
        batch_size: int = 256,
        prefix: str = "val_",
        nan_policy: NanPolicy = "raise",
        on_undefined: OnUndefined = "warn",
    ) -> None:
        super().__init__()
        check_choice("nan_policy", nan_policy, NAN_POLICIES)
        check_on_undefined(on_undefined)
        check_from_logits(from_logits)
        if isinstance(validation_data, Iterator):
            raise InputError("validation_data can be read only once; pass (x, y), or a data set of batches.")
        if not isinstance(validation_data, Iterable | keras.utils.PyDataset):
            raise InputError(f"validation_data is {validation_data!r}; pass (x, y), or a data set of batches.")
        self._data: Any = validation_data
        self._batch_size = batch_size
        by_key = {f"{prefix}{name}": metric for name, metric in read_metrics(metrics).items()}
        options = Options(
            from_logits=from_logits, nan_policy=nan_policy, on_undefined=on_undefined, ignore_index=ignore_index
        )
        self._measure = NetworkMeasure(by_key, options, average, threshold, class_axis)

    def on_epoch_end(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        """Keras calls it.

        Parameters
        ----------
        epoch : int
            The number of the epoch.
        logs : dict, optional
            It gains the values, which the later callbacks and the history then see.

        Examples
        --------
        >>> import keras
        >>> import numpy as np
        >>> from fastmetrics.integrations.keras import Metrics
        >>> callback, logs = Metrics((np.array([[0.2], [0.9]]), [0, 1]), "recall"), {}
        >>> callback.set_model(keras.Sequential([keras.layers.Identity()]))
        >>> callback.on_epoch_end(0, logs)
        >>> logs
        {'val_recall': 1.0}
        """
        if logs is not None:
            logs.update(self._measure.values(list(self._outputs())))

    def _outputs(self) -> Iterator[Outputs]:
        """Each batch is predicted beside its own labels, since a data set may come in another order each time."""
        data = self._data
        is_whole = isinstance(data, tuple) or (isinstance(data, list) and not all(type(each) is tuple for each in data))
        batches = (data[index] for index in range(len(data))) if isinstance(data, keras.utils.PyDataset) else data
        for batch in [data] if is_whole else batches:
            if not (isinstance(batch, tuple | list) and len(batch) in (2, 3)):
                raise InputError(
                    "validation_data must hold labels; pass (x, y), (x, y, sample_weight), or such batches."
                )
            x, labels, *weights = batch
            outputs = self.model.predict(x, self._batch_size, verbose=0) if is_whole else self.model.predict_on_batch(x)
            if keras.tree.is_nested(outputs):
                raise InputError("The model has several outputs. Judge one with fm.measure, in a LambdaCallback.")
            yield self._measure.rows_of(labels, outputs, *weights)
