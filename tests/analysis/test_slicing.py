"""Averages by slice."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx
from scipy import sparse, special
from sklearn import metrics as peer

import fastmetrics as fm
from fastmetrics import plots

RNG = np.random.default_rng(0)
LABELS, SITE = RNG.integers(0, 3, 300), RNG.choice(["north", "south"], 300)
OLD, NEW = (special.softmax(RNG.normal(size=(300, 3)) + skill * np.eye(3)[LABELS], axis=1) for skill in (1, 2))
MANY = (NEW + RNG.normal(0, 0.3, NEW.shape) > 0.3).astype(int)
INPUTS = {
    "scores": (LABELS, np.asarray),
    "frame": (LABELS, pd.DataFrame),
    "arrow": (LABELS, lambda scores: pa.table({f"p{column}": scores[:, column] for column in range(3)})),
    "sparse": (LABELS, sparse.csr_array),
    "predicted": (LABELS, lambda scores: scores.argmax(1)),
    "many labels": (MANY, np.asarray),
}


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("average", ["macro", "micro"])
def test_each_slice_has_the_result_that_it_has_alone(kind, average):
    labels, given = INPUTS[kind]
    weights, metrics = np.arange(300) % 4 / 3, ["f1", "mcc", *([] if kind == "predicted" else ["roc_auc"])]
    table = fm.by_group(labels, given(OLD), SITE, metrics, average=average, intervals=True, sample_weight=weights)
    compared = fm.compare(labels, {"old": given(OLD), "new": given(NEW)}, "f1", average=average, by=SITE)
    for row in table.to_pylist():
        own = row["group"] == SITE
        assert row["n_rows"] == approx(weights[own].sum())
        for name, alone in fm.interval(
            labels[own], given(OLD[own]), metrics, average=average, sample_weight=weights[own]
        ).items():
            assert (row[name], row[f"{name}_low"], row[f"{name}_high"]) == approx(
                (alone.estimate, alone.low, alone.high)
            )
        alone = fm.compare(labels[own], {"old": given(OLD[own]), "new": given(NEW[own])}, "f1", average=average)
        assert compared.pair("new", "old", by=row["group"]).p_value == approx(alone.pair("new", "old").p_value)
    assert max(compared.pairs["p_adjusted"].to_pylist()) >= 2 * min(compared.pairs["p_value"].to_pylist())


def test_a_slice_that_lacks_a_class_keeps_the_columns():
    site = np.where(LABELS == 0, "north", SITE)
    own = site == "south"
    with pytest.warns(fm.UndefinedMetricWarning, match="In the slice 'south': roc_auc is undefined for 1 of 3"):
        table = fm.by_group(LABELS, OLD, site, ["roc_auc", "f1"], average="macro")
    assert table["roc_auc"][1].as_py() == approx(
        np.mean([peer.roc_auc_score(LABELS[own] == c, OLD[own, c]) for c in (1, 2)])
    )
    assert table["f1"][1].as_py() == approx(peer.f1_score(LABELS[own], OLD[own].argmax(1), average="macro"))


def test_a_slice_of_one_row_has_no_area_no_interval_and_no_test():
    site = np.where(np.arange(300) == 0, "alone", SITE)
    row = fm.by_group(LABELS, OLD, site, ["roc_auc", "accuracy"], average="macro", intervals=True).to_pylist()[0]
    assert np.isnan([row["roc_auc"], row["accuracy_low"]]).all() and row["accuracy"] == (OLD[0].argmax() == LABELS[0])
    with pytest.warns(fm.SmallSampleWarning, match="'alone'"):
        found = fm.compare(LABELS, {"old": OLD, "new": NEW}, "log_loss", by=site).pair("old", "new", by="alone")
    assert np.isnan(found.p_value) and found.difference == approx(np.log(NEW[0, LABELS[0]] / OLD[0, LABELS[0]]))
    with pytest.raises(fm.InputError, match="In the slice 'alone'"):
        fm.by_group(LABELS, OLD, site, "roc_auc", average="macro", on_undefined="raise")


def test_a_benchmark_of_classes():
    data = pd.DataFrame(
        {"y": np.tile(LABELS, 2), "p": [*OLD, *NEW], "set": np.tile(SITE, 2), "model": ["old"] * 300 + ["new"] * 300}
    )
    data["called"] = data["p"].map(np.argmax)
    expected = [peer.f1_score(rows["y"], rows["called"], average="macro") for _, rows in data.groupby(["set", "model"])]
    for score in ("p", "called"):
        found = fm.benchmark(data, model="model", dataset="set", label="y", score=score, metric="f1", average="macro")
        assert found.cells["mean"].to_pylist() == approx(expected)


def test_the_table_is_shown_and_plotted():
    table = fm.by_group(LABELS, OLD, SITE, {"macro F1": "f1"}, average="macro", intervals=True)
    assert "macro F1_low" in str(fm.show(table))
    (sizes,) = plots.groups(table).child_axes
    assert [text.get_text().splitlines()[-1] for text in sizes.get_yticklabels()] == [
        str(np.sum(each == SITE)) for each in ("north", "south")
    ]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize(("score", "metric"), [("call", "f1"), ("call", "kappa:weights=linear"), ("chances", "f1")])
def test_the_data_sets_of_a_benchmark_have_their_own_classes(score, metric, weight):
    rng, parts, expected = np.random.default_rng(0), [], {}
    for dataset, classes in {"three": np.array([0, 1, 3]), "four": np.arange(4)}.items():
        for model in "ab":
            labels, chances, weights = rng.choice(classes, 40), rng.dirichlet(np.ones(len(classes)), 40), rng.random(40)
            calls = classes[chances.argmax(1)]
            columns = {"set": dataset, "model": model, "y": labels, "call": calls, "chances": list(chances)}
            parts.append(pd.DataFrame(columns | {"weight": weights}))
            judge = (
                partial(peer.f1_score, average="macro")
                if metric == "f1"
                else partial(peer.cohen_kappa_score, weights="linear")
            )
            expected[dataset, model] = judge(labels, calls, sample_weight=weight and weights)
    rows = pd.concat(parts).sample(frac=1, random_state=0)
    options = {"metric": metric, "average": "macro" if metric == "f1" else None, "sample_weight": weight}
    cells = fm.benchmark(rows, model="model", dataset="set", label="y", score=score, **options).cells.to_pylist()
    assert {(cell["dataset"], cell["model"]): cell["mean"] for cell in cells} == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore")
def test_a_class_of_another_data_set_is_just_wrong():
    rows = {"y": [*"abcc" * 2, *"xyzz" * 2], "call": [*"abxcabqc", *"xyzz" * 2], "set": [0] * 8 + [1] * 8}
    rows["model"] = [*"mmmmnnnn" * 2]
    found = fm.benchmark(rows, model="model", dataset="set", label="y", score="call", metric="f1", average="macro")
    assert found.cells["mean"].to_pylist() == pytest.approx([8 / 9, 8 / 9, 1, 1])
