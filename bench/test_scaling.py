"""Ten times the job takes about ten times as long, and an unusual input costs about what its usual twin does."""

import contextlib
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

import fastmetrics as fm
from bench.data import MILLION, draw, scaled
from fastmetrics.cli.app import app
from fastmetrics.integrations.torch import BinaryMetrics


@pytest.mark.huge
def test_growth_rows(race):
    def job(size):
        data = draw(size)
        return lambda: fm.roc_auc(*data)

    race.growth("`roc_auc`, rows", job, 10 * MILLION, turns=7)


def test_growth_named_columns(race):
    labels, _ = draw(200)

    def job(width):
        names = [f"marker{column}" for column in range(width)]
        frame = pd.DataFrame(np.random.default_rng(1).random((len(labels), width)), columns=names)
        return lambda: fm.by_column(labels, names, data=frame)

    race.growth("`by_column`, named columns of a frame", job, 300)


def macro_auc(size, width, container=np.asarray):
    labels, scores = draw((size, width))
    labels[:2] = [[0], [1]]  # both classes in every column
    given = container(labels), container(scores)
    return lambda: fm.measure(*given, "roc_auc", average="macro")


def as_table(matrix):
    return pa.table(list(np.ascontiguousarray(matrix.T)), [f"label{column}" for column in range(matrix.shape[1])])


def test_growth_matrix_rows(race):
    race.growth("Macro AUC of 100 labels, rows", lambda size: macro_auc(size, 100), 50_000)


def test_growth_array_columns(race):
    race.growth("Macro AUC of 200 rows, columns of an array", lambda width: macro_auc(200, width), 10_000)


def test_growth_table_columns(race):
    title = "Macro AUC of 200 rows, columns of an Arrow table"
    race.growth(title, lambda width: macro_auc(200, width, as_table), 10_000, turns=3)


def test_growth_mixed_batches(race):
    labels, scores = draw(10_000)
    narrow = (scores * 1000).astype(np.int32)

    def accumulate(batches):
        accumulator = fm.Accumulator()
        accumulator.update(labels, narrow.astype(np.int64))
        for _ in range(batches):
            accumulator.update(labels, narrow)
        assert accumulator.compute().n_pos == (batches + 1) * labels.sum()

    race.growth("`Accumulator`, int32 batches after an int64 one", lambda count: lambda: accumulate(count), 100)


def test_growth_merges(race):
    labels, scores = draw(100)
    part = fm.Accumulator()
    part.update(labels, scores)

    def merge(times):
        total = fm.Accumulator()
        for _ in range(times):
            total.merge(part)
        assert total.compute().n_pos == times * labels.sum()

    race.growth("`Accumulator.merge`, calls", lambda count: lambda: merge(count), 1000)


@pytest.mark.parametrize("max_bins", [None, 2**18], ids=["growth_torch_exact", "growth_torch_binned"])
def test_updates(race, max_bins):
    """With so many bins, thousands of small batches wait between two folds."""
    labels, scores = draw(32)
    target = torch.from_numpy(labels)
    preds = torch.from_numpy(scores)

    def update(times):
        metric = BinaryMetrics("roc_auc", max_bins=max_bins)
        for _ in range(times):
            metric.update(preds, target)
        assert metric.compute()["roc_auc"].item() == pytest.approx(fm.roc_auc(labels, scores))

    title = f"`BinaryMetrics`, {'binned' if max_bins else 'exact'}, updates of 32 rows"
    race.growth(title, lambda count: lambda: update(count), 500)


class Terminal(io.StringIO):
    def isatty(self):
        return True


def printing_groups(folder, groups, screen):
    labels, scores = draw(5 * groups)
    path = folder / f"{groups}.parquet"
    pq.write_table(pa.table({"y": labels, "s": scores, "id": np.arange(len(labels)) % groups}), path)

    def run():
        with contextlib.redirect_stdout(screen()) as output:
            app(["evaluate", str(path), "--label", "y", "--score", "s", "--by", "id"], standalone_mode=False)
        assert "roc_auc" in output.getvalue()

    return run


def test_growth_terminal_groups(race, tmp_path):
    title = "`evaluate --by` on a terminal, groups"
    race.growth(title, lambda groups: printing_groups(tmp_path, groups, Terminal), 2000, turns=3)


def test_terminal_against_pipe(race, tmp_path):
    terminal, pipe = (printing_groups(tmp_path, scaled(20_000), screen) for screen in (Terminal, io.StringIO))
    race.relative("`evaluate --by`, 20,000 groups, on a terminal", terminal, "in a pipe", pipe, turns=3)


def grouping_by_day(size, as_periods=True):
    labels, scores = draw(size)
    days = pd.Series(pd.to_datetime(np.random.default_rng(1).integers(365, size=size), unit="D"))
    keys = days.dt.to_period("D") if as_periods else days
    return lambda: fm.by_group(labels, scores, keys)


def test_growth_period_keys(race):
    race.growth("`by_group` with pandas `Period` keys, rows", grouping_by_day, 100_000)


def test_periods_against_dates(race):
    periods = grouping_by_day(scaled(MILLION))
    dates = grouping_by_day(scaled(MILLION), as_periods=False)
    race.relative("`by_group`, 1M rows, pandas `Period` keys", periods, "dates", dates, turns=5)


def file_with_ids(folder, size):
    labels, scores = draw(size)
    path = folder / f"{size}.parquet"
    pq.write_table(pa.table({"id": np.arange(size), "y": labels, "s": scores}), path)
    return path


def refusing(path):
    def run():
        with pytest.raises(fm.InputError):
            fm.evaluate_file(path, "id", "s")

    return run


def test_growth_refused_labels(race, tmp_path):
    race.growth("Refusing an id as the label, Parquet rows", lambda n: refusing(file_with_ids(tmp_path, n)), 200_000)


def test_refusal_against_reading(race, tmp_path):
    path = file_with_ids(tmp_path, scaled(2 * MILLION))
    title = "Refusing an id as the label, 2M Parquet rows"
    race.relative(title, refusing(path), "evaluating the file", lambda: fm.evaluate_file(path, "y", "s"), turns=5)


def test_growth_blank_rows(race, tmp_path):
    labels, scores = draw(500)
    thousand_rows = "".join(f"{label},{score:.6f}\n,\n" for label, score in zip(labels, scores))

    def job(size):
        path = tmp_path / f"{size}.csv"
        path.write_text("y,s\n" + thousand_rows * (size // 1000))
        assert fm.evaluate_file(path, "y", "s").n_pos == labels.sum() * (size // 1000)
        return lambda: fm.evaluate_file(path, "y", "s")

    race.growth("CSV with every other row blank, rows", job, MILLION, turns=3)
