import errno
import json
import os
import signal
import subprocess
import sys
import tempfile
import tracemalloc
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from pyarrow import csv
from pytest import approx

import fastmetrics as fm
from fastmetrics.data.sizes import read_bytes
from fastmetrics.samples import streamed
from fastmetrics.streams import intake, spill
from fastmetrics.streams.spill import ScratchFile, open_scratch
from tests.api.test_measuring import assert_evaluation
from tests.cli.test_evaluate_command import run
from tests.holding import little_room
from tests.strategies import cases, sample


@given(cases())
def test_spilling_matches_the_oracle(route, case):
    threshold = case.scores[0].item()
    with little_room(6, most_targets=3):
        found = fm.evaluate(case.labels, case.scores, threshold, memory_limit=1, **case.options)
    assert_evaluation(found, case, threshold)


def flat(result):
    cutpoints = [(*each.ties, *each.confusion) for each in (result.best_youden, result.best_f1)]
    return [
        result.roc_auc,
        result.average_precision,
        result.ks,
        result.n_omitted,
        *result.confusion,
        *sum(cutpoints, ()),
    ]


SHAPES = {
    "random": lambda s: s,
    "sorted": np.sort,
    "reversed": lambda s: -np.sort(s) + 1,
    "constant": np.zeros_like,
    "half tied": lambda s: np.maximum(s, 0.35),
    "skewed": lambda s: s**40,
}


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "spill").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "spill"))
    yield tmp_path
    assert not list((tmp_path / "spill").iterdir())


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.long(keep=2)
def test_a_file_equals_memory_within_its_limit(scratch, monkeypatch, shape, weight):
    monkeypatch.setattr("fastmetrics.files.columnar.BATCH_ROWS", 10_000)
    labels, scores = sample(600_000)
    table = pa.table({"y": labels, "s": SHAPES[shape](scores), "w": np.random.default_rng(1).random(len(labels))})
    pq.write_table(table, scratch / "rows.parquet")
    for _ in range(2):  # the first run compiles
        tracemalloc.start()
        result = fm.evaluate_file(scratch / "rows.parquet", "y", "s", weight=weight, memory_limit="4MB")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert flat(result) == approx(
        flat(fm.evaluate("y", "s", data=table, sample_weight=weight)), rel=1e-12, abs=1e-9 * bool(weight)
    )
    assert peak < 4e6


@pytest.mark.parametrize("limit", [4e6, 20e6])
@pytest.mark.parametrize("engine", ["compiled", "plain"], indirect=True)
def test_a_full_chunk_of_weighted_noise_stays_within_the_limit(scratch, monkeypatch, engine, limit):
    """No stretch of such a curve can be ruled out, so all of it is counted."""
    monkeypatch.setattr("fastmetrics.files.columnar.BATCH_ROWS", 10_000)
    labels, scores, weights = np.random.default_rng(0).random((3, int(limit) // intake.BYTES_PER_ROW - 1))
    pq.write_table(pa.table({"y": labels < 0.4, "s": scores, "w": weights}), scratch / "rows.parquet")
    for _ in range(2):  # the first run compiles
        tracemalloc.start()
        fm.evaluate_file(scratch / "rows.parquet", "y", "s", weight="w", memory_limit=int(limit))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < limit


@pytest.fixture
def reads(monkeypatch):
    """How often each range of scores is sorted."""
    counted = Counter()
    ask_range = streamed._ask_range

    def counting(asks, threshold, rows, place, concerns):
        counted[place.outside.stricter.sum()] += 1
        return ask_range(asks, threshold, rows, place, concerns)

    monkeypatch.setattr(streamed, "_ask_range", counting)
    return counted


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("shape", ["random", "sorted", "half tied"])
@pytest.mark.long(keep=1)
def test_metrics_of_the_whole_curve_keep_the_limit_in_one_pass(scratch, monkeypatch, reads, shape, weight):
    monkeypatch.setattr("fastmetrics.files.columnar.BATCH_ROWS", 10_000)
    gain = fm.threshold_metric(lambda tp, fp, tn, fn: 3 * tp - fp, name="gain")
    metrics = ["log_loss", "roc_auc@fpr=0.5", "eer", gain.at("best")]
    labels, scores = sample(300_000)
    table = pa.table({"y": labels, "s": SHAPES[shape](scores), "w": np.random.default_rng(1).random(len(labels))})
    pq.write_table(table, scratch / "rows.parquet")

    def from_the_file():
        return fm.evaluate_file(scratch / "rows.parquet", "y", "s", weight=weight, metrics=metrics, memory_limit="4MB")

    from_the_file()  # compiles
    reads.clear()
    tracemalloc.start()
    result = from_the_file()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    expected = fm.evaluate("y", "s", data=table, sample_weight=weight, metrics=metrics)
    for name in ("log_loss", "roc_auc@fpr=0.5", "eer", "gain@best"):
        assert result[name] == approx(expected[name], rel=1e-11)
    assert peak < 4e6
    assert set(reads.values()) == {1}


def test_a_limit_beside_bins_changes_nothing(scratch):
    labels, scores = sample(3000)
    pq.write_table(pa.table({"y": labels, "s": scores}), scratch / "rows.parquet")
    both = fm.evaluate_file(scratch / "rows.parquet", "y", "s", max_bins=64, memory_limit="1MB")
    assert flat(both) == flat(fm.evaluate_file(scratch / "rows.parquet", "y", "s", max_bins=64))


def test_csv_bins_and_a_folder_whose_types_widen(scratch):
    labels, scores = sample(9000)
    scores[:4000], scores[-1] = scores[:4000].astype("f4"), np.nan
    csv.write_csv(pa.table({"y": labels, "s": scores}), scratch / "rows.csv")
    (scratch / "rows").mkdir()
    pq.write_table(pa.table({"y": labels[:4000], "s": scores[:4000].astype("f4")}), scratch / "rows" / "a.parquet")
    pq.write_table(pa.table({"y": labels[4000:], "s": scores[4000:]}), scratch / "rows" / "b.parquet")
    expected = fm.evaluate(labels, scores, nan_policy="omit")
    for name in ("rows", "rows.csv"):
        for limit in (None, 1, "1GB"):
            assert flat(fm.evaluate_file(scratch / name, "y", "s", nan_policy="omit", memory_limit=limit)) == approx(
                flat(expected), rel=1e-12
            )
        binned = fm.evaluate_file(scratch / name, "y", "s", nan_policy="omit", max_bins=64)
        assert binned.roc_auc_bounds[0] < expected.roc_auc < binned.roc_auc_bounds[1] and binned.n_omitted == 1
        with pytest.raises(fm.InputError, match="missing value"):
            fm.evaluate_file(scratch / name, "y", "s", memory_limit=1)


@pytest.mark.parametrize(
    ("trouble", "raised", "message"),
    [
        (OSError(errno.ENOSPC, "No space left"), fm.InputError, "No space left.*TMPDIR"),
        (KeyboardInterrupt, KeyboardInterrupt, None),
    ],
)
def test_trouble_leaves_no_spill(scratch, monkeypatch, trouble, raised, message):
    write = ScratchFile.append

    def append(file, data):
        write(file, memoryview(b"half"))
        raise trouble

    pq.write_table(pa.table(dict(zip("ys", sample(3000)))), scratch / "rows.parquet")
    monkeypatch.setattr(spill.ScratchFile, "append", append)
    with pytest.raises(raised, match=message):
        fm.evaluate_file(scratch / "rows.parquet", "y", "s", memory_limit=1)


KILLED_WHILE_SPILLING = """
import os, sys
import fastmetrics as fm
from fastmetrics.streams.spill import ScratchFile
append = ScratchFile.append
def append_and_die(file, piece):
    append(file, piece)
    os.kill(os.getpid(), int(sys.argv[2]))
ScratchFile.append = append_and_die
fm.evaluate_file(sys.argv[1], "y", "s", memory_limit=1)
"""


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_killed_program_leaves_no_spill(scratch, name):
    pq.write_table(pa.table(dict(zip("ys", sample(3000)))), scratch / "rows.parquet")
    number = signal.Signals[name].value
    command = [sys.executable, "-c", KILLED_WHILE_SPILLING, scratch / "rows.parquet", str(number)]
    ended = subprocess.run(command, env=os.environ | {"TMPDIR": str(scratch / "spill")}, timeout=300, check=False)
    assert ended.returncode == -number
    assert not list((scratch / "spill").iterdir())


def test_scratch_files_keep_their_bytes_and_reuse_those_of_deleted_ones(scratch):
    rng = np.random.default_rng(0)
    with open_scratch(page_bytes=7) as pages:
        files = {ScratchFile(pages): bytearray() for _ in range(3)}
        for turn in range(300):
            file, expected = list(files.items())[rng.integers(3)]
            if len(expected) > 100:
                file.delete()
                expected.clear()
            added = rng.bytes(turn % 20)
            file.append(memoryview(added))
            expected += added
        for file, expected in files.items():
            found = bytearray(len(expected[5:]))
            file.read_into(memoryview(found), 5)
            assert found == expected[5:]
        assert os.fstat(pages.disk.fileno()).st_size <= 3 * (120 + 7)


def test_damage_late_in_a_file(scratch):
    pq.write_table(pa.table(dict(zip("ys", sample(3000)))), scratch / "a.parquet")
    (scratch / "b.parquet").write_bytes((scratch / "a.parquet").read_bytes()[:-20])
    with pytest.raises(fm.InputError, match="damaged"):
        fm.evaluate_file(scratch, "y", "s", memory_limit=1)


def test_sizes():
    assert [read_bytes(each, "") for each in (5, "256MB", "1.5 KiB", "2g", "100")] == [5, 256e6, 1536, 2e9, 100]
    for bad in (0, "lots", "-1MB", float("nan")):
        with pytest.raises(fm.InputError, match="256MB"):
            read_bytes(bad, "")


def test_the_command():
    assert run("evaluate", "--memory-limit", "1KB").stdout == run("evaluate").stdout
    assert json.loads(run("evaluate", "--max-bins", 8, "--json").stdout)["exact"] is False
    assert "outside the range" in run("evaluate", "--max-bins", 8, "--threshold", 0.5, score="mean_radius").stderr
    assert run("evaluate", "--max-bins", 8, "--ci").exit_code == 2
