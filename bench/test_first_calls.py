"""Whole processes with an empty compile cache, beside those that do the same job with NumPy or a library."""

import compileall
import inspect
import statistics
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastmetrics as fm
from bench import by_hand
from bench.child import COMPILED, python
from bench.data import MILLION, draw, multilabel, scaled, score
from bench.race import near, timed
from bench.tables import duration

COMPILE_SECONDS = 10
BY_HAND = "".join(map(inspect.getsource, (by_hand.below_and_up_to, by_hand.sorted_class, by_hand.roc_auc)))


@pytest.fixture(scope="module", autouse=True)
def bytecode():
    compileall.compile_dir(Path(fm.__file__).parent, quiet=1)  # as installing it would, and did for the rivals


def fresh(*arguments):
    """A call that runs a process whose compile cache is empty, and gives what it prints."""

    def run():
        with tempfile.TemporaryDirectory() as cache:
            return python(*arguments, NUMBA_CACHE_DIR=cache)

    return run


def loading(folder, **arrays):
    """Code that loads these arrays."""
    for name, array in arrays.items():
        np.save(folder / name, array)
    return "import numpy as np\n" + "".join(f"{name} = np.load({str(folder / name)!r} + '.npy')\n" for name in arrays)


def race_processes(race, title, ours, rivals, agree=near, turns=9):
    """Each prints one number. The first rival makes the row, and each other a part of it."""
    calls = {name: fresh("-c", code) for name, code in rivals.items()}
    mine = fresh("-c", ours)
    answer = float(mine())
    for name, call in calls.items():
        assert agree(answer, float(call())), name
    seconds, theirs = race.in_turns(mine, calls, turns)
    for position, (name, taken) in enumerate(theirs.items()):
        row = f"{title}, against {name}"
        part = name if position else None
        race.record(row, duration(seconds), duration(taken), seconds / taken, part=part, table="first")


@pytest.mark.parametrize("millions", [1, 10], ids=["first_auc_1m", "first_auc_10m"])
def test_auc(race, tmp_path, millions):
    load = loading(tmp_path, **dict(zip("ys", draw(scaled(millions * MILLION)))))
    rivals = {
        "NumPy": f"{load}{BY_HAND}print(roc_auc(y, s))",
        "scikit-learn": f"{load}from sklearn.metrics import roc_auc_score; print(roc_auc_score(y, s))",
    }
    ours = f"{load}import fastmetrics as fm; print(fm.roc_auc(y, s))"
    race_processes(race, f"`roc_auc`, {millions}M", ours, rivals)


JOBS = {
    "first_evaluate": (
        "`evaluate`, 1M",
        "fm.evaluate(y, s).average_precision",
        "(sk.roc_auc_score(y, s), sk.confusion_matrix(y, s >= 0.5), sk.average_precision_score(y, s))[-1]",
    ),
    "first_by_group": (
        "`by_group` AUC, 1M rows, 20 groups",
        "fm.by_group(y, s, g, 'roc_auc')['roc_auc'][19].as_py()",
        "[sk.roc_auc_score(y[g == group], s[g == group]) for group in range(20)][19]",
    ),
    "first_compare": (
        "`compare`, 2 models, 1M",
        "fm.compare(y, {'a': s, 'b': t}).to_dict()['pairs'][0]['difference']",
        "sk.roc_auc_score(y, s) - sk.roc_auc_score(y, t)",
    ),
}


@pytest.mark.parametrize("job", JOBS)
def test_long_jobs(race, tmp_path, job):
    """scikit-learn has no cut-points and no test, so it does less."""
    labels, scores = draw(scaled(MILLION))
    rng = np.random.default_rng(1)
    other = score(labels, rng, 1).astype(np.float32)
    load = loading(tmp_path, y=labels, s=scores, t=other, g=rng.integers(20, size=len(labels)))
    against_scikit_learn(race, load, *JOBS[job])


def against_scikit_learn(race, load, title, ours, theirs, **options):
    rivals = {"scikit-learn": f"{load}import sklearn.metrics as sk; print({theirs})"}
    race_processes(race, title, f"{load}import fastmetrics as fm; print({ours})", rivals, turns=5, **options)


@pytest.mark.parametrize("shape", [(600, 4), (20_000, 527)], ids=["first_small_matrix", "first_large_matrix"])
def test_multilabel(race, tmp_path, shape):
    rows, width = shape
    load = loading(tmp_path, **dict(zip("ys", multilabel(rows, scaled(width)))))
    title = f"Macro average precision, {rows:,} rows, {width} labels"
    ours = "fm.measure(y, s, 'average_precision', average='macro')"
    against_scikit_learn(race, load, title, ours, "sk.average_precision_score(y, s)")


def test_first_bootstrap(race, tmp_path):
    load = loading(tmp_path, **dict(zip("ys", draw(1000))))
    ours = "fm.interval(y, s, 'average_precision', method='bootstrap', n_resamples=200).low"
    resamples = "np.random.default_rng(0).integers(1000, size=(200, 1000))"
    theirs = f"np.quantile([sk.average_precision_score(y[rows], s[rows]) for rows in {resamples}], 0.025)"
    title = "Bootstrap of average precision, 1,000 rows, 200 resamples"
    against_scikit_learn(race, load, title, ours, theirs, agree=lambda one, other: abs(one - other) < 0.02)


EPOCH = """
import time, torch, torchmetrics
start = time.perf_counter()
{make_metric}
for batch in zip(torch.from_numpy(s).split({size}), torch.from_numpy(y).long().split({size})):
    metric.update(*batch)
result = metric.compute()
print(float(result["auprc"] if isinstance(result, dict) else result), time.perf_counter() - start)
"""


def against_torchmetrics(race, load, title, ours, theirs, batch_size):
    """Both must import torchmetrics, which varies by more than an epoch takes. So the rest is also judged alone."""
    metrics = (
        f"import fastmetrics.integrations.torch as fm; metric = fm.{ours}",
        f"import torchmetrics.classification as tm; metric = tm.{theirs}",
    )
    processes = [fresh("-c", load + EPOCH.format(make_metric=metric, size=batch_size)) for metric in metrics]

    def measured(process):
        seconds, printed = timed(process)
        return seconds, *map(float, printed.split())

    turns = [[measured(process) for process in processes] for _ in range(race.turns(11))]
    whole, answers, after_import = np.median(turns, axis=0).T
    assert near(*answers)
    for part, span, (mine, others) in (("whole", "", whole), (None, ", once that is imported", after_import)):
        row = f"{title}, against torchmetrics{span}"
        race.record(row, duration(mine), duration(others), mine / others, part=part, table="first")


def test_first_torch_epoch(race, tmp_path):
    load = loading(tmp_path, **dict(zip("ys", draw(scaled(1000) * 1024))))
    title = "torch epoch, AUC, 1,000 batches of 1,024"
    against_torchmetrics(race, load, title, "ScalarMetric('roc_auc')", "BinaryAUROC()", 1024)


def test_first_torch_multilabel_epoch(race, tmp_path):
    width = scaled(527)
    load = loading(tmp_path, **dict(zip("ys", multilabel(20_000, width))))
    title = "torch epoch, macro average precision, 20,000 rows, 527 labels"
    metrics = f"MultilabelMetrics({width}, 'auprc')", f"MultilabelAveragePrecision({width})"
    against_torchmetrics(race, load, title, *metrics, 256)


def against_an_import(race, title, process, module):
    race.relative(title, process, f"`import {module}`", fresh("-c", f"import {module}"), turns=9, table="first")


def test_first_summary(race, tmp_path):
    labels, _ = draw(332)
    rng = np.random.default_rng(1)
    markers = {f"marker_{number}": score(labels, rng).round(3) for number in range(3)}
    pd.DataFrame({"y": labels} | markers).to_csv(tmp_path / "study.csv", index=False)
    flags = ["--label=y", *(f"--score={name}" for name in markers)]
    process = fresh("-m", "fastmetrics", "summary", tmp_path / "study.csv", *flags)
    against_an_import(race, "`fastmetrics summary`, 332 rows, 3 markers", process, "pandas")


def test_cold_command(race):
    arguments = "evaluate docs/examples/breast_cancer.csv --label diagnosis --positive malignant --score logistic"
    process = fresh("-m", "fastmetrics", *arguments.split())
    against_an_import(race, "`fastmetrics evaluate`, 569 rows", process, "pandas")


def evaluation(size, first=""):
    return fresh("-c", f"{first}import fastmetrics as fm, bench.data; fm.evaluate(*bench.data.draw({size}))")


def test_cold_process(race):
    against_an_import(race, "`evaluate`, 1,000", evaluation(1000), "numpy.random")


def test_first_compile(race):
    seconds = statistics.median(timed(evaluation(MILLION, COMPILED))[0] for _ in range(race.turns(3)))
    title = "`evaluate`, 1M, made to compile"
    race.record(title, duration(seconds), f"{COMPILE_SECONDS} s", seconds / COMPILE_SECONDS, table="first")


def test_warmup(race, tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    filling, _ = timed(lambda: python("-m", "fastmetrics", "warmup", **cache))
    loading, _ = timed(lambda: python("-c", "import fastmetrics as fm; fm.warmup()", **cache))
    against = f"`fastmetrics warmup`, which filled it, {duration(filling)}"
    race.record("`fm.warmup()` with a filled cache", duration(loading), against, loading / filling, table="first")


def test_light_import(race):
    code = "import fastmetrics, sys; print(len({'numba', 'pyarrow', 'pandas', 'scipy'} & set(sys.modules)))"
    loaded = int(python("-c", code))
    against = "of Numba, pyarrow, pandas, SciPy"
    race.record("`import fastmetrics`", f"loads {loaded}", against, loaded / 4, table="first")
