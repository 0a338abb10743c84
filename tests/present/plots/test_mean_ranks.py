from itertools import combinations

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import fastmetrics as fm


def benchmark_of(values, names=None, **options):
    datasets, models = np.indices(values.shape).reshape(2, -1)
    data = {"model": np.array(names)[models] if names else models, "dataset": datasets, "auc": values.ravel()}
    return fm.benchmark(data, model="model", dataset="dataset", value="auc", **options)


def figures(n_datasets, n_models, seed=0):
    """Models differ in their noise, so that pairs that differ need not be the far ones."""
    rng = np.random.default_rng(seed)
    return rng.normal(np.linspace(3, 0, n_models), rng.uniform(0.05, 2, n_models), (n_datasets, n_models))


def drawn(benchmark, **options):
    return fm.plots.critical_difference(benchmark, Figure().subplots(), **options)


def joined(ax):
    """The models whose stems each bar touches."""
    stems = np.array([line.get_xdata()[1] for line in ax.lines if line.get_marker() == "None"])
    bars = [line.get_xdata() for line in ax.lines if line.get_marker() == "o" and len(line.get_xdata()) > 1]
    return [set(np.flatnonzero((bar.min() <= stems) & (stems <= bar.max())).tolist()) for bar in bars]


@pytest.mark.parametrize("seed", range(8))
def test_bars_are_the_longest_runs_without_a_pair_that_differs(seed):
    benchmark = benchmark_of(figures(20, 2 + seed, seed))
    models = benchmark.models["model"].to_pylist()
    differing = [
        {models.index(pair["first"]), models.index(pair["second"])}
        for pair in benchmark.pairs.to_pylist()
        if pair["p_adjusted"] <= 0.05
    ]
    runs = [set(range(first, last + 1)) for first, last in combinations(range(len(models)), 2)]
    allowed = [run for run in runs if not any(pair <= run for pair in differing)]
    ax = drawn(benchmark)
    assert joined(ax) == [run for run in allowed if not any(run < other for other in allowed)]
    assert [line.get_xdata()[0] for line in ax.lines[: len(models)]] == benchmark.models["mean_rank"].to_pylist()


def test_models_of_equal_rank_have_stems_of_their_own():
    ax = drawn(benchmark_of(np.ones((12, 4))))
    assert len({line.get_xdata()[1] for line in ax.lines[:4]}) == 4


def test_a_baseline_shows_only_what_was_tested():
    values = np.tile([[4, 3, 2, 1], [4, 2, 3, 1]], (6, 1))
    ax = drawn(benchmark_of(values, list("abcd"), baseline="b"))
    assert joined(ax) == []
    assert [line.get_markerfacecolor() != "white" for line in ax.lines if line.get_marker() == "o"] == [1, 0, 1]
    assert {"b (2.50, baseline)", "c (2.50, p = 1.000)"} <= {text.get_text() for text in ax.texts}


@pytest.mark.parametrize(("lang", "warning"), [("en", "Too few data sets"), ("zh", "数据集太少")])
@pytest.mark.parametrize(("n_datasets", "n_models", "too_few"), [(6, 2, False), (6, 3, True), (7, 3, False)])
def test_too_few_data_sets_are_said(lang, warning, n_datasets, n_models, too_few):
    ax = drawn(benchmark_of(figures(n_datasets, n_models)), lang=lang)
    assert (warning in ax.texts[-1].get_text()) == too_few


@pytest.mark.parametrize("n_models", [2, 7, 30])
def test_long_names_fit_and_do_not_overlap(n_models):
    names = [f"Gradient boosting with a long name, tuned, number {index}" for index in range(n_models)]
    ax = fm.plots.critical_difference(benchmark_of(figures(20, n_models), names))
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts]
    pyplot.close(ax.figure)
    assert all(ax.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_refusals():
    with pytest.raises(fm.InputError, match="takes a Benchmark"):
        drawn({"a": 1})
    with pytest.raises(fm.InputError, match="at most 100 models"):
        drawn(benchmark_of(figures(20, 101), baseline=0))
