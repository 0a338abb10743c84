"""The pool of threads, and how many it has."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sklearn.metrics import roc_auc_score

import fastmetrics as fm
from fastmetrics import threads
from tests.strategies import sample


def test_calls_from_several_threads(route):
    inputs = [sample(300, seed) for seed in range(16)]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda rows: fm.evaluate(*rows).roc_auc, inputs))
    assert found == pytest.approx([roc_auc_score(*rows) for rows in inputs], rel=1e-12)


def test_tasks_may_nest_and_fail():
    assert threads.run(lambda n: sum(threads.run(abs, range(n))), range(2, 6)) == [1, 3, 6, 10]
    with pytest.raises(ZeroDivisionError):
        threads.run(lambda n: 1 / n, range(-50, 50))


def test_nested_tasks_keep_to_the_thread_count():
    def worker(_):
        time.sleep(0.002)
        return threading.get_ident()

    fm.set_num_threads(2)
    seen = threads.run(lambda _: threads.run(worker, range(4)), range(4))
    fm.set_num_threads(None)
    assert len({ident for idents in seen for ident in idents}) <= 2


def test_threads_may_share_an_accumulator():
    accumulator, batch = fm.Accumulator(), sample(500)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: accumulator.update(*batch), range(200)))
    assert accumulator.curve().tp.tolist() == (200 * fm.curve(*batch).tp).tolist()


def test_thread_count(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5,1")
    assert threads.thread_count() == 5
    fm.set_num_threads(3)
    assert threads.thread_count() == 3
    fm.set_num_threads(None)
    with pytest.raises(fm.InputError, match="whole number"):
        fm.set_num_threads(0)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        ({}, 64),
        ({"jobs/cpu.max": "200000 100000\n", "jobs/7/step:1/cpu.max": "max 100000\n"}, 2),
        ({"cpu.max": "800000 100000\n", "jobs/7/cpu.max": "400000 100000\n", "jobs/8/cpu.max": "1 100000\n"}, 4),
        ({"jobs/cpu.max": "300000 100000\n", "jobs/7/step:1/cpu.max": "500000 100000\n"}, 3),
        ({"cpu/batch/cpu.cfs_quota_us": "200000\n", "cpu/batch/cpu.cfs_period_us": "100000\n"}, 2),
    ],
)
def test_threads_keep_to_the_least_quota_above_the_process(monkeypatch, tmp_path, files, expected):
    (tmp_path / "memberships").write_text("3:cpu,cpuacct:/batch/7\n2:cpuset:/other\n0::/jobs/7/step:1\n")
    monkeypatch.setattr(threads, "MEMBERSHIPS", str(tmp_path / "memberships"), raising=False)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    monkeypatch.setattr(threads, "CGROUP", str(tmp_path))
    monkeypatch.setattr(threads, "_cpu_quota", threads._cpu_quota.__wrapped__)
    assert threads.thread_count() == expected
