"""`compute_metrics` inside a real `Trainer`, with tiny models that are made here."""

import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import special
from sklearn import metrics as peer

import fastmetrics as fm
from fastmetrics.integrations.transformers import compute_metrics

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytest.importorskip("accelerate")
pytestmark = pytest.mark.filterwarnings("ignore::fastmetrics.UndefinedMetricWarning")

RNG = np.random.default_rng(0)
TOKENS = RNG.integers(1, 20, (70, 6))
TINY = {"vocab_size": 20, "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}


def model_of(kind, **options):
    torch.manual_seed(0)
    return getattr(transformers, kind)(transformers.BertConfig(**TINY, initializer_range=0.5, **options))


def rows_of(labels):
    return [{"input_ids": tokens.tolist(), "labels": label.tolist()} for tokens, label in zip(TOKENS, labels)]


def padded(rows):
    """Each batch to its own longest row."""
    pad = torch.nn.utils.rnn.pad_sequence
    batch = {name: [torch.tensor(row[name]) for row in rows] for name in ("input_ids", "labels")}
    ids, labels = pad(batch["input_ids"], True, 0), pad(batch["labels"], True, -100)
    return {"input_ids": ids, "attention_mask": (ids > 0).long(), "labels": labels}


def trainer_of(model, rows, metrics, folder, host=None, **options):
    arguments = transformers.TrainingArguments(
        folder, per_device_eval_batch_size=4, use_cpu=True, report_to=[], disable_tqdm=True, **options
    )
    return transformers.Trainer(
        model, arguments, train_dataset=rows, eval_dataset=rows, compute_metrics=metrics, **host or {}
    )


def logits_of(model, tokens=TOKENS):
    with torch.no_grad():
        return model.eval()(torch.tensor(tokens)).logits.double().numpy()


def own(logged, names):
    return {name: logged[f"eval_{name}"] for name in names}


@pytest.fixture(params=[False, True], ids=["whole", "by batch"])
def evaluated(request, tmp_path):
    def evaluate(model, rows, metrics, **host):
        trainer = trainer_of(model, rows, metrics, tmp_path, host, batch_eval_metrics=request.param)
        trainer.evaluate(rows[:9])  # which must leave nothing behind
        return trainer.evaluate()

    return evaluate


@pytest.mark.parametrize("outputs", [{}, {"output_hidden_states": True}], ids=["logits", "tuple"])
def test_two_columns_are_a_binary_task(evaluated, outputs):
    model, labels = model_of("BertForSequenceClassification", **outputs), TOKENS[:, 0] % 2
    chances = special.softmax(logits_of(model), axis=1)[:, 1]
    expected = {
        "roc_auc": peer.roc_auc_score(labels, chances),
        "f1": peer.f1_score(labels, chances > 0.5),
        "log_loss": peer.log_loss(labels, chances),
        "brier_loss": peer.brier_score_loss(labels, chances),
        "oe_ratio_distance_loss": abs(labels.sum() / chances.sum() - 1),
    }
    logged = evaluated(model, rows_of(labels), compute_metrics(["roc_auc", "f1", "log_loss", "brier", "oe_ratio"]))
    assert own(logged, expected) == approx(expected, rel=1e-5)


@pytest.mark.parametrize("names", [["f1", "roc_auc"], ["f1"]])
def test_classes(evaluated, names):
    model, labels = model_of("BertForSequenceClassification", num_labels=3), TOKENS[:, 0] % 3
    chances = special.softmax(logits_of(model), axis=1)
    expected = {
        "f1": peer.f1_score(labels, chances.argmax(1), average="macro"),
        "roc_auc": peer.roc_auc_score(labels, chances, multi_class="ovr"),
    }
    logged = evaluated(model, rows_of(labels), compute_metrics(names, average="macro"))
    assert own(logged, names) == approx({name: expected[name] for name in names})


def test_many_labels_stay_apart_even_if_they_are_one_hot(evaluated):
    model = model_of("BertForSequenceClassification", num_labels=3, problem_type="multi_label_classification")
    labels = np.eye(3)[TOKENS[:, 0] % 3]
    logged = evaluated(model, rows_of(labels), compute_metrics("f1", average="micro"))
    assert logged["eval_f1"] == approx(peer.f1_score(labels, logits_of(model) >= 0, average="micro"))


@pytest.mark.parametrize("host", [{}, {"preprocess_logits_for_metrics": lambda logits, _: logits.argmax(-1)}])
def test_tokens_of_many_lengths(evaluated, host):
    model = model_of("BertForTokenClassification", num_labels=4)
    texts = [tokens[: 2 + number // 15] for number, tokens in enumerate(TOKENS)]  # some batches are 4 long
    labels = [np.append(-100, tokens[1:] % 4) for tokens in texts]
    rows = [{"input_ids": tokens.tolist(), "labels": own.tolist()} for tokens, own in zip(texts, labels)]
    called = np.concatenate([logits_of(model, tokens[None])[0, 1:].argmax(1) for tokens in texts])
    actual = np.concatenate([own[1:] for own in labels])
    logged = evaluated(model, rows, compute_metrics(["f1", "accuracy"], "macro"), data_collator=padded, **host)
    expected = {"f1": peer.f1_score(actual, called, average="macro"), "accuracy": np.mean(actual == called)}
    assert own(logged, expected) == approx(expected)


def test_a_causal_model_must_say_whether_its_labels_shift(evaluated):
    model = model_of("BertLMHeadModel", is_decoder=True, use_cache=False)
    with pytest.raises(fm.InputError, match="shift_labels"):
        evaluated(model, rows_of(TOKENS), compute_metrics("accuracy"))
    logged = evaluated(model, rows_of(TOKENS), compute_metrics(["accuracy", "log_loss"], shift_labels=True))
    assert logged["eval_accuracy"] == approx(np.mean(logits_of(model)[:, :-1].argmax(-1) == TOKENS[:, 1:]))
    of_each_token = model(torch.tensor(TOKENS), labels=torch.tensor(TOKENS)).loss.item()
    assert logged["eval_log_loss"] == approx(of_each_token, rel=1e-5)


def test_an_evaluation_that_was_cut_short_leaves_nothing(tmp_path):
    class Interrupt(transformers.TrainerCallback):
        steps = 0

        def on_prediction_step(self, *_, **__):
            self.steps += 1
            if self.steps == 3:
                raise KeyboardInterrupt

    model, labels = model_of("BertForSequenceClassification"), TOKENS[:, 0] % 2
    trainer = trainer_of(
        model,
        rows_of(labels),
        compute_metrics("roc_auc"),
        tmp_path,
        {"callbacks": [Interrupt()]},
        batch_eval_metrics=True,
    )
    with pytest.raises(KeyboardInterrupt):
        trainer.evaluate()
    assert trainer.evaluate()["eval_roc_auc"] == approx(peer.roc_auc_score(labels, logits_of(model) @ [-1, 1]))


@pytest.mark.parametrize(("name", "key", "best"), [("brier", "brier_loss", min), ("roc_auc", "roc_auc", max)])
def test_the_best_checkpoint_and_early_stopping(tmp_path, name, key, best):
    """The evaluation's labels are the opposite of those that it learns, so it gets worse."""
    labels = TOKENS[:, 0] % 2
    trainer = trainer_of(
        model_of("BertForSequenceClassification"),
        rows_of(labels),
        compute_metrics([name]),
        tmp_path,
        {"callbacks": [transformers.EarlyStoppingCallback(3)]},
        eval_strategy="epoch",
        save_strategy="epoch",
        load_best_model_at_end=True,
        metric_for_best_model=key,
        num_train_epochs=40,
        learning_rate=0.03,
    )
    trainer.eval_dataset = rows_of(1 - labels)
    trainer.train()
    history = [entry[f"eval_{key}"] for entry in trainer.state.log_history if f"eval_{key}" in entry]
    assert len(history) == history.index(best(history)) + 4 < 40
    assert trainer.evaluate()[f"eval_{key}"] == approx(best(history))


def test_mlflow_takes_the_keys():
    validation = pytest.importorskip("mlflow.utils.validation")
    function = pickle.loads(pickle.dumps(compute_metrics(["recall@fpr=0.1", "cost:fp=1,fn=5@best"])))
    found = function((RNG.normal(size=(20, 2)), np.arange(20) % 2))
    assert list(found) == ["recall_at_fpr_0.1", "cost_fp_1_fn_5_at_best_loss"]
    for key in found:
        validation._validate_metric_name(key)


def test_equal_logits_call_the_first_class_as_argmax_does():
    assert compute_metrics("accuracy")((np.zeros((4, 2), np.float32), np.array([0, 0, 0, 1]))) == {"accuracy": 0.75}


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        (lambda: compute_metrics({"no_loss": "f1"}), "lower values"),
        (lambda: compute_metrics({"a b": "f1", "a_b": "mcc"}), "one key"),
        (lambda: compute_metrics("f1")((np.zeros((4, 3)), np.arange(4) % 3)), "Pass average="),
        (lambda: compute_metrics("accuracy")((np.zeros((4, 3)), np.arange(4))), "classes are 0 to 2"),
        (lambda: compute_metrics("accuracy")((3 * np.eye(2), np.full(2, -1))), "A label is -1"),
        (lambda: compute_metrics("accuracy")((np.full((4, 3), np.nan), np.arange(4) % 3)), "missing"),
        (lambda: compute_metrics("f1")((np.zeros((4, 2)), (np.zeros(4), np.zeros(4)))), "label_names"),
        (lambda: compute_metrics("f1")((np.zeros((5, 2)), np.zeros(4))), "needs their shape"),
        (lambda: compute_metrics("accuracy")((np.eye(3), np.array([0, 0.5, 2]))), "A label is 0.5"),
        (lambda: compute_metrics("accuracy")((np.eye(3), np.array(list("abc")))), "not numbers"),
        (lambda: compute_metrics("accuracy", shift_labels=True)((np.eye(3), np.arange(3))), "for tokens"),
        (lambda: compute_metrics("f1", "macro")((np.array([-1.5, 2]), np.arange(2))), "no average"),
        (lambda: compute_metrics("f1", "macro", class_axis=0)((np.eye(3) * 2, np.eye(3))), "class_axis"),
    ],
)
def test_refusals(call, problem):
    with pytest.raises(fm.InputError, match=problem):
        call()


@pytest.mark.parametrize("kind", [torch.float32, torch.int64, torch.bool])
@pytest.mark.parametrize("label_type", [float, int])
def test_decisions_on_many_labels(evaluated, kind, label_type):
    model = model_of("BertForSequenceClassification", num_labels=3, problem_type="multi_label_classification")
    labels, called = (TOKENS[:, :3] % 2).astype(label_type), logits_of(model) > 0
    metrics = compute_metrics(["f1", "subset_accuracy"], "macro")
    expected = {"f1": peer.f1_score(labels, called, average="macro")}
    expected["subset_accuracy"] = peer.accuracy_score(labels, called)
    if label_type is int:  # which the model's own loss refuses
        assert metrics((torch.tensor(called).to(kind), labels)) == approx(expected)
        return
    logged = evaluated(model, rows_of(labels), metrics, preprocess_logits_for_metrics=lambda z, _: (z > 0).to(kind))
    assert own(logged, expected) == approx(expected)


def test_probabilities_are_not_taken_for_logits(evaluated):
    model, labels = model_of("BertForSequenceClassification"), TOKENS[:, 0] % 2
    host = {"preprocess_logits_for_metrics": lambda logits, _: logits.softmax(-1)}
    with pytest.raises(fm.InputError, match="from_logits=False"):
        evaluated(model, rows_of(labels), compute_metrics("log_loss"), **host)
    logged = evaluated(model, rows_of(labels), compute_metrics("log_loss", from_logits=False), **host)
    assert logged["eval_log_loss"] == approx(peer.log_loss(labels, special.softmax(logits_of(model), 1)), rel=1e-4)


def test_a_models_own_small_logits_stay_logits(evaluated):
    model, labels = model_of("BertForSequenceClassification", num_labels=1), TOKENS[:, 0] % 2.0
    model.classifier.weight.data *= 0.01
    model.classifier.bias.data += 0.3
    logged = evaluated(model, rows_of(labels), compute_metrics("brier"))
    assert logged["eval_brier_loss"] == approx(peer.brier_score_loss(labels, special.expit(logits_of(model)[:, 0])))


def test_batches_that_are_not_joined(tmp_path):
    model, labels = model_of("BertForSequenceClassification"), TOKENS[:, 0] % 2
    trainer = trainer_of(model, rows_of(labels), compute_metrics("roc_auc"), tmp_path, eval_do_concat_batches=False)
    assert trainer.evaluate()["eval_roc_auc"] == approx(peer.roc_auc_score(labels, logits_of(model) @ [-1, 1]))


def test_k_counts_classes_even_if_they_are_two():
    logits, labels = np.array([[2.0, 0], [0, 1], [0, 2], [3, 0]]), np.array([0, 1, 1, 1])
    assert compute_metrics("accuracy@k=1")((logits, labels)) == {"accuracy_at_k_1": 0.75}


def test_masks_of_one_channel():
    labels, logits = RNG.integers(2, size=(3, 4, 5)), RNG.normal(size=(3, 1, 4, 5))
    assert compute_metrics("iou")((logits, labels))["iou"] == approx(
        peer.jaccard_score(labels.ravel(), logits.ravel() > 0)
    )


@pytest.mark.parametrize(("width", "average"), [(2, None), (3, "macro")])
def test_one_hot_labels_beside_a_softmax_are_classes(width, average):
    rng = np.random.default_rng(0)
    classes, chances = rng.integers(width, size=60), rng.dirichlet(np.ones(width), 60)
    found = compute_metrics(["accuracy", "f1"], average, from_logits=False)((chances, np.eye(width)[classes]))
    assert found["accuracy"] == approx(peer.accuracy_score(classes, chances.argmax(1)))
    assert found["f1"] == approx(peer.f1_score(classes, chances.argmax(1), average=average or "binary"))
