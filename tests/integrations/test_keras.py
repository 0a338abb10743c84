"""The callback inside real fits, with tiny models that are made here."""

import numpy as np
import pytest
from pytest import approx
from scipy import special
from sklearn import metrics as peer

import fastmetrics as fm

torch = pytest.importorskip("torch")
keras = pytest.importorskip("keras")
Metrics = pytest.importorskip("fastmetrics.integrations.keras").Metrics

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 4)).astype(np.float32)
CLASSES = (X[:, :3] + RNG.normal(size=(200, 3))).argmax(1)
FLAGS = (CLASSES == 0).astype(int)


def fitted(units, activation, loss, x, y, callbacks, epochs=1, **compiled):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input(x.shape[1:]), keras.layers.Dense(units, activation)])
    model.compile(keras.optimizers.SGD(0.3), loss, **compiled)
    history = model.fit(x, y, epochs=epochs, callbacks=callbacks, verbose=0).history
    return history, model.predict(x, verbose=0)


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
@pytest.mark.parametrize("activation", ["sigmoid", None])
def test_a_binary_model_with_weights(shape, activation):
    weights, loss = RNG.random(200), keras.losses.BinaryCrossentropy(from_logits=not activation)
    callback = Metrics((X, FLAGS.reshape(shape), weights), ["roc_auc", "f1"], from_logits=not activation)
    history, outputs = fitted(1, activation, loss, X, FLAGS, [callback])
    chances = outputs if activation else special.expit(outputs)
    assert history["val_roc_auc"] == approx([peer.roc_auc_score(FLAGS, chances, sample_weight=weights)])
    assert history["val_f1"] == approx([peer.f1_score(FLAGS, chances >= 0.5, sample_weight=weights)])


def test_a_softmax_of_two_is_a_binary_task():
    history, outputs = fitted(
        2, "softmax", "sparse_categorical_crossentropy", X, FLAGS, [Metrics((X, FLAGS), {"ap": "auprc"})]
    )
    assert history["val_ap"] == approx([peer.average_precision_score(FLAGS, outputs[:, 1])])


@pytest.mark.parametrize(
    "labels", [CLASSES, CLASSES[:, None], np.eye(3)[CLASSES]], ids=["numbers", "column", "one-hot"]
)
def test_classes(labels):
    callback = Metrics((X, labels), ["f1", "roc_auc"], average="macro")
    history, outputs = fitted(3, "softmax", "sparse_categorical_crossentropy", X, CLASSES, [callback])
    assert history["val_f1"] == approx([peer.f1_score(CLASSES, outputs.argmax(1), average="macro")])
    assert history["val_roc_auc"] == approx([peer.roc_auc_score(CLASSES, outputs, multi_class="ovr")])


def test_tokens_with_padding():
    x, labels = X.reshape(-1, 5, 4), np.where(np.arange(200) % 7, CLASSES, -1).reshape(-1, 5)
    loss = keras.losses.SparseCategoricalCrossentropy(ignore_class=-1)
    history, outputs = fitted(3, "softmax", loss, x, labels, [Metrics((x, labels), "iou", "macro", ignore_index=-1)])
    kept = labels >= 0
    assert history["val_iou"] == approx([peer.jaccard_score(labels[kept], outputs.argmax(-1)[kept], average="macro")])


class Batches(keras.utils.PyDataset):
    def __len__(self):
        return 7

    def __getitem__(self, index):
        return X[index::7], FLAGS[index::7]


@pytest.mark.parametrize("kind", ["shuffled loader", "PyDataset"])
def test_a_data_set_of_batches(kind):
    rows = torch.utils.data.TensorDataset(torch.tensor(X), torch.tensor(FLAGS))
    data = Batches() if kind == "PyDataset" else torch.utils.data.DataLoader(rows, 32, shuffle=True)
    history, outputs = fitted(1, "sigmoid", "binary_crossentropy", X, FLAGS, [Metrics(data, "roc_auc")], epochs=2)
    assert history["val_roc_auc"][-1] == approx(peer.roc_auc_score(FLAGS, outputs))


@pytest.mark.parametrize(
    ("name", "mode", "of_peer"), [("roc_auc", "max", peer.roc_auc_score), ("brier", "min", peer.brier_score_loss)]
)
def test_early_stopping_restores_the_best_epoch(name, mode, of_peer):
    """The validation labels are the opposite of those that it learns, so it gets worse."""
    stop = keras.callbacks.EarlyStopping(f"val_{name}", mode=mode, patience=2, restore_best_weights=True)
    history, outputs = fitted(1, "sigmoid", "binary_crossentropy", X, FLAGS, [Metrics((X, 1 - FLAGS), name), stop], 30)
    values = history[f"val_{name}"]
    best = getattr(np, f"arg{mode}")(values)
    assert len(values) == best + 3 < 30 and values[best] == approx(of_peer(1 - FLAGS, outputs))


@pytest.mark.parametrize("function", [fm.roc_auc, fm.f1, lambda *batch: fm.measure(*batch, "ks")])
def test_a_mean_over_batches_is_refused(function):
    with pytest.raises(Exception, match="average this over the batches"):  # Keras may wrap the error in its own
        fitted(1, "sigmoid", "binary_crossentropy", X, FLAGS, [], metrics=[function])


def test_data_that_cannot_serve_is_refused():
    with pytest.raises(fm.InputError, match="only once"):
        Metrics(iter([(X, FLAGS)]))
    with pytest.raises(fm.InputError, match="must hold labels"):
        fitted(1, "sigmoid", "binary_crossentropy", X, FLAGS, [Metrics(X)])


@pytest.mark.parametrize("is_listed", [False, True])
def test_two_one_hot_classes_are_a_binary_task(is_listed):
    labels = keras.utils.to_categorical(FLAGS)
    data = [(X[:80], labels[:80]), (X[80:], labels[80:])] if is_listed else (X, labels)
    history, outputs = fitted(2, "softmax", "categorical_crossentropy", X, labels, [Metrics(data)])
    assert history["val_average_precision"] == approx([peer.average_precision_score(FLAGS, outputs[:, 1])])


@pytest.mark.parametrize(("data", "problem"), [(None, "pass .x, y."), ([], "no rows")])
def test_no_validation_data(data, problem):
    with pytest.raises(fm.InputError, match=problem):
        fitted(1, "sigmoid", "binary_crossentropy", X, FLAGS, [Metrics(data)])
