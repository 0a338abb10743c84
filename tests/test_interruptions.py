"""Ctrl-C, forks and threads that cannot start lose no rows and leave no work unfinished."""

import contextlib
import enum
import itertools
import os
import pickle
import pickletools
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastmetrics as fm
from fastmetrics import threads
from fastmetrics.data import widening
from fastmetrics.streams import store
from tests.strategies import sample

LABELS, SCORES = sample(60, dtype=np.float32)
Outcome = enum.Enum("Outcome", "well ill", module=__name__)
STATEFUL_CODE = tuple(os.path.join("fastmetrics", part) for part in ("streams", os.path.join("api", "accumulators")))


def filled(max_bins, start, stop):
    accumulator = fm.Accumulator(max_bins)
    for at in range(start, stop, 5):
        accumulator.update(LABELS[at : at + 5], SCORES[at : at + 5])
    return accumulator


def is_interrupted_at(step, call):
    """Raises KeyboardInterrupt at that line of the accumulator's code, counting those that run."""
    steps = itertools.count()

    def trace(frame, event, _):
        if not any(part in frame.f_code.co_filename for part in STATEFUL_CODE):
            return None
        if event == "line" and next(steps) == step:
            raise KeyboardInterrupt
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(previous)
    return False


@pytest.mark.parametrize("max_bins", [None, 64])
@pytest.mark.parametrize("name", ["update", "wider update", "merge", "compute", "curve", "save", "load_state_dict"])
def test_ctrl_c_at_any_line_loses_no_rows(name, max_bins, monkeypatch, tmp_path):
    monkeypatch.setattr(store, "FOLD_ROWS", 16)
    monkeypatch.setattr(store, "OPEN_ROWS", 256)
    others = [filled(max_bins, 20, 25), filled(max_bins, 25, 30)]
    state = filled(max_bins, 0, 30).state_dict()
    call, rows_after = {
        "update": (lambda: accumulator.update(LABELS[20:30], SCORES[20:30]), 30),
        "wider update": (lambda: accumulator.update(LABELS[20:30], SCORES[20:30].astype("f8")), 30),
        "merge": (lambda: accumulator.merge(*others), 30),
        "compute": (lambda: accumulator.compute(), 20),
        "curve": (lambda: accumulator.curve(), 20),
        "save": (lambda: accumulator.save(tmp_path / "state"), 20),
        "load_state_dict": (lambda: accumulator.load_state_dict(state), 30),
    }[name]
    before, after = (
        fm.curve(np.r_[LABELS[:rows], LABELS[50:]], np.r_[SCORES[:rows], SCORES[50:]]).to_dict()
        for rows in (20, rows_after)
    )
    for step in itertools.count():
        accumulator = filled(max_bins, 0, 20)
        interrupted = is_interrupted_at(step, call)
        accumulator.update(LABELS[50:], SCORES[50:])
        assert accumulator.curve().to_dict() in ([before, after] if interrupted else [after])
        if not interrupted:
            break
    assert step > 5


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_child_forked_during_an_update_computes():
    entered, forked = threading.Event(), threading.Event()

    class SlowLabels:
        def __array__(self, dtype=None, copy=None):
            entered.set()
            forked.wait(60)
            return LABELS

    accumulator = filled(None, 0, 20)
    expected = fm.evaluate(LABELS[:20], SCORES[:20])
    updater = threading.Thread(target=accumulator.update, args=(SlowLabels(), SCORES))
    updater.start()
    entered.wait(60)
    child = os.fork()
    if child == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(10)
            os._exit(int(accumulator.compute() != expected))
        finally:
            os._exit(2)
    forked.set()
    updater.join()
    assert os.waitpid(child, 0)[1] == 0


@pytest.fixture
def two_threads(monkeypatch):
    monkeypatch.setattr(threads, "_requested", 2)


def slow_on_the_helper(finished, meanwhile=lambda: None):
    """Work for two tasks, which keeps the helper busy well after the caller has run out of tasks."""
    both_at_work, caller = threading.Barrier(2, timeout=30), threading.get_ident()

    def work(task):
        both_at_work.wait()
        if threading.get_ident() != caller:
            time.sleep(0.1)
            meanwhile()
            time.sleep(0.1)
        finished.append(task)
        return task

    return work


def test_a_task_is_awaited_although_its_submit_failed(two_threads, monkeypatch):
    class PoolAtItsLimit(ThreadPoolExecutor):
        def submit(self, call):
            super().submit(call)
            raise RuntimeError("can't start new thread")

    with PoolAtItsLimit(1) as pool:
        monkeypatch.setattr(threads, "_pool", lambda helpers: pool)
        assert threads.run(slow_on_the_helper([]), [1, 2]) == [1, 2]


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_waits_for_the_tasks_under_way(two_threads):
    finished, caller = [], threading.get_ident()
    with contextlib.ExitStack() as restore:
        restore.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        with pytest.raises(KeyboardInterrupt):
            threads.run(slow_on_the_helper(finished, lambda: signal.pthread_kill(caller, signal.SIGINT)), [1, 2])
    assert sorted(finished) == [1, 2]


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_a_second_ctrl_c_ends_the_wait_for_a_task_that_hangs():
    code = """
import os, signal, threading, time
from fastmetrics import threads
signal.signal(signal.SIGINT, signal.default_int_handler)
threads.set_num_threads(2)
both_at_work, main = threading.Barrier(2), threading.get_ident()
def work(task):
    both_at_work.wait()
    if threading.get_ident() != main:
        for _ in range(20):
            time.sleep(0.3)
            signal.pthread_kill(main, signal.SIGINT)
        os._exit(1)
try:
    threads.run(work, [1, 2])
except KeyboardInterrupt:
    os._exit(0)
os._exit(2)
"""
    assert subprocess.run([sys.executable, "-c", code], timeout=120, check=False).returncode == 0


@pytest.mark.parametrize("has_threads", [True, False])
def test_sheltered_work_is_done_and_its_error_raised(monkeypatch, has_threads):
    def at_the_limit(thread):
        raise RuntimeError("can't start new thread")

    if not has_threads:
        monkeypatch.setattr(threading.Thread, "start", at_the_limit)
    workers = []
    threads.run_sheltered(lambda: workers.append(threading.get_ident()))
    assert [worker != threading.get_ident() for worker in workers] == [has_threads]
    with pytest.raises(ZeroDivisionError):
        threads.run_sheltered(lambda: 1 / 0)


@pytest.mark.parametrize("max_bins", [None, 4])
@pytest.mark.parametrize(("ill", "well"), [(b"ill", b"well"), (Outcome.ill, Outcome.well)])
def test_a_pickle_is_plain_data_with_any_labels(ill, well, max_bins):
    accumulator = fm.Accumulator(max_bins, ill)
    accumulator.update([ill, well, ill], np.float16([0.7, 0.5, 0.2]), [1, 1, 3])
    accumulator.compute()
    pickled = pickle.dumps(accumulator)
    modules = {text for _, text, _ in pickletools.genops(pickled) if str(text).startswith("fastmetrics")}
    assert modules == {fm.Accumulator.__module__}
    restored = pickle.loads(pickled)
    assert restored.compute(0.7002) == accumulator.compute(0.7002)
    restored.update([well], [0.1])
    assert restored.compute().roc_auc == 5 / 8


@pytest.mark.parametrize(("first", "later"), [("i8", "i4"), ("u8", "i4"), ("f4", "f2"), ("f8", "i8")])
def test_batches_of_a_narrower_type_do_not_reread_the_earlier_ones(first, later, monkeypatch):
    checks, holds = [], widening._holds
    monkeypatch.setattr(widening, "_holds", lambda *arguments: checks.append(1) or holds(*arguments))
    accumulator = fm.Accumulator()
    for dtype in [first] + [later] * 100:
        accumulator.update([0, 1], np.array([1, 2], dtype))
    assert len(checks) <= 200
    assert accumulator.curve().tp.tolist() == [101, 101]


def test_a_merge_does_not_walk_the_earlier_batches():
    def steps_of_next_merge(earlier):
        total, part, steps = fm.Accumulator(), filled(None, 0, 5), []
        for _ in range(earlier):
            total.merge(part)
        sys.setprofile(lambda *_: steps.append(1))
        total.merge(part)
        sys.setprofile(None)
        assert len(steps) < 200
        return pickle.loads(pickle.dumps(total)).curve().n_pos

    assert steps_of_next_merge(3000) == 3001 * LABELS[:5].sum()
