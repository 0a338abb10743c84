import copy
import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import fastmetrics as fm
from fastmetrics.streams import store
from tests.api.test_known_pitfalls import LABELS, RANKS
from tests.api.test_measuring import assert_evaluation
from tests.oracles import exact as oracle
from tests.strategies import cases, sample


def in_pieces(case, seed, max_bins):
    """Shuffled, cut at random, spread over three accumulators, one of them stored, and merged."""
    rng = np.random.default_rng(seed)
    parts = [fm.Accumulator(max_bins, direction=case.direction) for _ in range(3)]
    for rows in np.split(rng.permutation(len(case.labels)), np.sort(rng.integers(len(case.labels), size=5))):
        weights = None if case.weights is None else case.weights[rows]
        parts[rng.integers(3)].update(case.labels[rows], case.scores[rows], weights)
    restored = fm.Accumulator()
    restored.load_state_dict(parts[0].state_dict())
    return restored.merge(pickle.loads(pickle.dumps(parts[1])), parts[2])


@given(cases(), st.integers(0, 99), st.sampled_from([None, 30]))
def test_any_split_equals_the_whole(route, case, seed, max_bins):
    accumulator, threshold = in_pieces(case, seed, max_bins), case.scores[0].item()
    result = accumulator.compute(threshold)
    assert_evaluation(result, case, threshold)
    assert result.exact and result.roc_auc_bounds == (result.roc_auc, result.roc_auc)
    assert accumulator.curve().to_dict() == fm.curve(*case[:2], **case.options).to_dict()


@given(cases(), st.integers(0, 99), st.integers(2, 9))
def test_bins_bound_the_auc_whatever_the_batching(monkeypatch, case, seed, max_bins):
    monkeypatch.setattr(store, "FOLD_ROWS", 1)
    accumulator = in_pieces(case, seed, max_bins)
    result, curve = accumulator.compute(), accumulator.curve()
    assert result.roc_auc_bounds[0] <= float(oracle.roc_auc(case.rows)) <= result.roc_auc_bounds[1]
    assert result.exact == (len(oracle.curve(case.rows)) <= max_bins)
    assert result == in_pieces(case, seed + 1, max_bins).compute()
    assert len(curve) <= max_bins
    for threshold, *cells in zip(curve.thresholds.tolist(), curve.tp, curve.fp, curve.tn, curve.fn):
        assert tuple(cells) == oracle.cells(case.rows, case.sign * threshold)


KINDS = {
    "probabilities": lambda s: s,
    "logits": logit,
    "tiny": lambda s: s * 1e-30,
    "rare": lambda s: expit(logit(s) - 6),
    "overconfident": lambda s: expit(8 * logit(s)),
    "near one": lambda s: expit(logit(s) + 14),
    "saturated": lambda s: expit(30 * logit(s)).astype(np.float32),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_bounds_are_narrow_and_the_state_small(kind):
    labels, scores = sample(500_000)
    scores, accumulator = KINDS[kind](scores), fm.Accumulator(65_536)
    for rows in np.split(np.arange(len(labels)), 10):
        accumulator.update(labels[rows], scores[rows])
    low, high = accumulator.compute().roc_auc_bounds
    assert low <= roc_auc_score(labels, scores) <= high <= low + 1e-4
    assert len(pickle.dumps(accumulator)) < 33 * 65_536


def test_no_batch_is_taken_for_logits():
    accumulator = fm.Accumulator()
    for scores in ([1.25, -1.0], [0.875, 0.9375], [2.0, 0.125], [0.25, 0.8125]):
        accumulator.update([1, 0], scores)
    assert accumulator.compute().roc_auc == 13 / 16


def test_batches_are_copied_and_their_types_widen():
    accumulator, labels, scores = fm.Accumulator(), np.array([True, False]), np.array([0.1, 0.0], np.float32)
    accumulator.update(labels, scores)
    labels[:], scores[:] = False, 9
    accumulator.update([0], [0.1])  # below the float32 nearest to 0.1
    accumulator.update([1], np.array([2**40]), [2.0])
    assert accumulator.curve().thresholds.tolist() == [2**40, float(np.float32(0.1)), 0.1, 0]
    assert accumulator.curve().tp.tolist() == [2, 3, 3, 3]


@pytest.mark.parametrize("max_bins", [None, 4])
@pytest.mark.parametrize(
    ("batch", "message"),
    [(([-1], [5]), "3 labels"), (([1], [np.nan]), "missing"), (([1], [0.5]), "no one type"), (([1], [5], [-1]), "neg")],
)
def test_a_refused_batch_changes_nothing(max_bins, batch, message):
    accumulator = fm.Accumulator(max_bins)
    accumulator.update(LABELS, RANKS + 2**60)
    before = accumulator.state_dict()
    with pytest.raises(fm.InputError, match=message):
        accumulator.update(*batch)
    assert accumulator.state_dict() == before


def test_a_refused_merge_changes_nothing():
    first, second, third = (fm.Accumulator(pos_label="ill") for _ in range(3))
    second.update(["ill", "well"], [2, 1])
    third.update(["unsure"], [1])
    for others, message in (((second, third), "3 labels"), ((second, fm.Accumulator()), "pos_label")):
        with pytest.raises(fm.InputError, match=message):
            first.merge(*others)
    with pytest.raises(fm.InputError, match="no rows"):
        first.compute()


@pytest.mark.parametrize(("name", "exact"), [("rows", True), ("bins", False)])
def test_version_1_files_open(name, exact):
    accumulator = fm.Accumulator.load(Path(__file__).parents[1] / "stored" / f"accumulator-v1-{name}.fm")
    assert accumulator.compute().n_omitted == 1
    accumulator.update(np.where(LABELS, "ill", "well"), (RANKS / 8).astype("f4"))  # the stored rows, again
    result = accumulator.compute()
    assert (result.n_pos, result.n_neg, result.exact) == (12, 12, exact)  # the stored rows weigh 2
    assert result.roc_auc_bounds[0] <= 11 / 16 <= result.roc_auc_bounds[1]
    assert accumulator.curve().thresholds.tolist() == (
        [n / 8 for n in range(7, -1, -1)] if exact else [0.5, 0.125, 0]  # four bins fit only at two octaves each
    )


def test_damaged_and_newer_states(tmp_path):
    accumulator, path = fm.Accumulator(), tmp_path / "state"
    accumulator.update(LABELS, RANKS)
    accumulator.save(path)
    whole = path.read_bytes()
    assert fm.Accumulator.load(path).compute().roc_auc == 11 / 16
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x40]) + whole[at + 1 :]):
            with pytest.raises(fm.InputError, match="damaged"):
                accumulator.load_state_dict({"format_version": 1, "data": damaged})
    path.write_bytes(whole.replace(b" 1\n", b" 2\n", 1))
    for load in (lambda: fm.Accumulator.load(path), lambda: accumulator.load_state_dict({"format_version": 2})):
        with pytest.raises(fm.InputError, match="newer"):
            load()


def test_a_failed_save_keeps_the_old_file(tmp_path):
    accumulator, path = fm.Accumulator(pos_label=b"ill"), tmp_path / "state"
    path.write_text("old")
    with pytest.raises(fm.InputError, match="cannot be stored"):
        accumulator.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_state_survives_torch():
    torch = pytest.importorskip("torch")
    accumulator, file = fm.Accumulator(), io.BytesIO()
    accumulator.update(torch.tensor(LABELS), torch.tensor(RANKS / 10, dtype=torch.bfloat16, requires_grad=True))
    torch.save(accumulator.state_dict(), file)
    accumulator.reset()
    accumulator.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert (accumulator.compute().roc_auc, accumulator.compute(0.7).confusion.tp) == (11 / 16, 1)


@pytest.mark.parametrize("max_bins", [None, 1000])
def test_many_small_batches_with_everything_in_between(max_bins, monkeypatch):
    monkeypatch.setattr(store, "FOLD_ROWS", 16)
    monkeypatch.setattr(store, "OPEN_ROWS", 256)
    (labels, scores), accumulator, twins = sample(600, dtype=np.float32), fm.Accumulator(max_bins), []
    for at in range(0, 600, 5):
        accumulator.update(labels[at : at + 5], scores[at : at + 5].astype("f8" if at == 400 else "f4"))
        for bad in ((np.array([0, 2, 0]), scores[:3]), (labels[:1], np.float32([np.nan]))):
            with pytest.raises(fm.InputError):
                accumulator.update(*bad)
        if at % 85 == 80:
            twins.append(
                (at + 5, copy.deepcopy(accumulator) if at % 2 else fm.Accumulator(max_bins).merge(accumulator))
            )
    for rows, twin in [*twins, (600, accumulator)]:
        assert twin.curve().to_dict() == fm.curve(labels[:rows], scores[:rows]).to_dict()


@pytest.mark.parametrize("max_bins", [None, 4096])
@pytest.mark.parametrize(("negative", "ignored"), [(0, -100), (-1, 0)])
def test_an_ignored_label_stays_ignored_in_a_loaded_accumulator(tmp_path, negative, ignored, max_bins):
    rng = np.random.default_rng(0)
    labels, scores = rng.choice([negative, 1, ignored], 90), rng.integers(20, size=90) / 20
    labels[:10], labels[30:40] = 1, ignored
    accumulator = fm.Accumulator(max_bins, ignore_index=ignored)
    for rows in np.split(np.arange(90), 9):
        accumulator.update(labels[rows], scores[rows])
        if rows[0] == 50:
            accumulator.save(tmp_path / "rows")
            accumulator = pickle.loads(pickle.dumps(fm.Accumulator.load(tmp_path / "rows")))
    kept, result = labels != ignored, accumulator.compute()
    assert result.roc_auc == pytest.approx(roc_auc_score(labels[kept], scores[kept]))
    assert (result.n_pos + result.n_neg, result.n_omitted) == (kept.sum(), 0)
