"""Ignored labels, predicted labels, logits and typed keys in files, on every route."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit
from sklearn import metrics as sk
from typer.testing import CliRunner

import fastmetrics as fm
from fastmetrics.cli.app import app
from fastmetrics.cli.study import Study

RNG = np.random.default_rng(0)
N_ROWS = 220
ROUTES = {"whole": "", "spilled": "--memory-limit 64MB", "binned": "--max-bins 1024"}
each_route = pytest.mark.parametrize("streaming", ROUTES.values(), ids=ROUTES)


@pytest.fixture
def run(tmp_path):
    """Evaluates a folder whose first part is one row, so that no route can judge by the first batch."""

    def run(labels, scores, options, **others):
        frame = pd.DataFrame({"y": labels, "p": scores, **others})
        frame[:1].to_parquet(tmp_path / "0.parquet")
        frame[1:].to_parquet(tmp_path / "1.parquet")
        return CliRunner().invoke(app, f"evaluate {tmp_path} --label y --score p --json {options}".split())

    return run


def answer(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def refusal(result):
    assert result.exit_code == 2, result.output
    return result.stderr


def assert_calls(result, truth, calls):
    found = answer(result)
    assert [found[cell] for cell in ("tn", "fp", "fn", "tp")] == sk.confusion_matrix(truth, calls).ravel().tolist()
    assert found["roc_auc"] == approx(sk.roc_auc_score(truth, calls))


def guessed(classes):
    labels = RNG.choice(classes, N_ROWS)
    return labels, np.where(RNG.random(N_ROWS) < 0.7, labels, RNG.choice(classes, N_ROWS))


@each_route
@pytest.mark.parametrize(
    ("classes", "positive"),
    [([1, 2], 1), ([1, 2], 2), ([-1, 1], -1), ([0, 1, 2], 1), ([0, 1, 2], 0), (range(11), 1), (["a", "b", "c"], "b")],
)
def test_predicted_labels(run, streaming, classes, positive):
    labels, predicted = guessed(classes)
    options = f"--positive {positive} {'--rest' if len(classes) > 2 else ''} {streaming}"
    assert_calls(run(labels, predicted, options), labels == positive, predicted == positive)


@each_route
def test_naming_the_positive_among_many_predicted_classes(run, streaming):
    labels, predicted = guessed(range(11))
    assert_calls(
        run(labels, predicted, f"--positive 1 --rest --test-positive 1 {streaming}"), labels == 1, predicted == 1
    )


@each_route
@pytest.mark.parametrize(("classes", "options"), [([0, 1], "--positive 0"), ([0, 1, 2], "--positive 0 --rest")])
def test_zeros_and_ones_may_be_labels_or_flags(run, streaming, classes, options):
    labels, predicted = guessed(classes)
    ones = np.minimum(predicted, 1)
    assert "--test-positive 0" in refusal(run(labels, ones, f"{options} {streaming}"))
    for result in (0, 1):
        assert_calls(run(labels, ones, f"{options} --test-positive {result} {streaming}"), labels == 0, ones == result)
    assert_calls(run(labels, predicted == 0, f"{options} {streaming}"), labels == 0, predicted == 0)


@each_route
def test_a_predicted_class_that_is_no_label_is_not_guessed_at(run, streaming):
    labels, predicted = guessed([0, 1, 2])
    predicted[-1] = 7
    options = f"--positive 1 --rest {streaming}"
    assert "also holds 7" in refusal(run(labels, predicted, options))
    assert_calls(run(labels, predicted, f"{options} --test-positive 1 --test-negative 7"), labels == 1, predicted == 1)


@each_route
def test_a_score_that_only_starts_like_labels_stays_a_score(run, streaming):
    labels = RNG.integers(1, 3, N_ROWS)
    counts = np.append(1, RNG.poisson(3 + 2 * (labels[1:] == 1)))
    found = answer(run(labels, counts, f"--positive 1 {streaming}"))
    assert found["roc_auc"] == approx(sk.roc_auc_score(labels == 1, counts))


@each_route
def test_logits(run, streaming):
    labels = RNG.integers(0, 2, N_ROWS)
    logits = RNG.normal(2 * labels - 1).round(1) + 0.05
    found = answer(run(labels, logits, f"--from-logits --metric brier {streaming}"))
    assert found["recall"] == approx(sk.recall_score(labels, logits >= 0))
    assert found["brier"] == approx(sk.brier_score_loss(labels, expit(logits)))


@each_route
def test_ignored_rows_are_absent(run, streaming):
    labels = np.append(-1, RNG.choice([-1, 0, 1, 9], N_ROWS - 1))
    is_sure = np.isin(labels, [0, 1])
    scores = (RNG.random(N_ROWS) + (labels == 1)).round(2) / 2
    written = np.where(is_sure, scores.astype(str), "not measured")
    weights = np.where(is_sure, 1, -1)
    found = answer(run(labels, written, f"--ignore -1 --ignore 9.0 --weight w {streaming}", w=weights))
    assert found["roc_auc"] == approx(sk.roc_auc_score(labels[is_sure], scores[is_sure]))
    assert (found["n_pos"] + found["n_neg"], found["n_omitted"]) == (is_sure.sum(), 0)


def test_an_uncertain_label_is_to_be_ignored_and_not_made_negative(run, tmp_path):
    labels, scores = [1, 0, 1, -1, -1, -1], [0.6, 0.1, 0.7, 0.9, 0.8, 0.2]
    message = refusal(run(labels, scores, ""))
    assert "row 3 of" in message and "--ignore -1" in message and "--rest" not in message
    with pytest.raises(fm.InputError, match="ignore_index=-1"):
        fm.evaluate_file(tmp_path, "y", "p")
    assert fm.evaluate_file(tmp_path, "y", "p", ignore_index=-1).roc_auc == 1


def test_a_word_for_a_missing_label_can_be_ignored(run):
    assert answer(run(["1", "?", "0"], [0.6, 0.9, 0.1], "--ignore ?"))["n_omitted"] == 0


KEYS = ["aB3", "Ab3", "NA", " aB3"]
WRITERS = {
    ".parquet": pd.DataFrame.to_parquet,
    ".arrow": pd.DataFrame.to_feather,
    ".jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    ".csv": pd.DataFrame.to_csv,
}


def keyed(tmp_path, suffix, keys):
    """The number of groups and of clusters that one column of keys gives."""
    path = tmp_path / f"study{suffix}"
    WRITERS[suffix](pd.DataFrame({"y": 1, "p": 0.5, "key": keys}), path)
    columns = Study(path, "y").reader(["p"], None, ["key"], cluster="key").read().rows
    return columns.groups.to_list(), columns.clusters.to_list()


@pytest.mark.parametrize("suffix", [".parquet", ".arrow", ".jsonl"])
def test_typed_keys_are_kept_as_they_are(tmp_path, suffix):
    assert keyed(tmp_path, suffix, KEYS) == (KEYS, KEYS)


def test_in_plain_text_only_ids_keep_their_case(tmp_path):
    assert keyed(tmp_path, ".csv", ["aB3", "Ab3", " aB3"]) == (["aB3"] * 3, ["aB3", "Ab3", "aB3"])


@pytest.mark.parametrize("kind", ["timestamp", "duration", "time64"])
def test_keys_a_nanosecond_apart(run, kind):
    keys = pd.array(np.repeat([1, 2], 4), "int64[pyarrow]").astype(f"{kind}[ns][pyarrow]")
    groups = answer(run([0, 1] * 4, np.array([1, 2, 3, 4, 4, 3, 2, 1]) / 5, "--by key", key=keys))["groups"]
    assert [row["roc_auc"] for row in groups] == [0.75, 0.25]
    assert len({row["group"] for row in groups}) == 2
