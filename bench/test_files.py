"""Large files. These write about 10 GB to the temporary folder."""

import json
import tempfile
from functools import partial
from pathlib import Path

import dask.dataframe as dd
import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv
from scipy.special import expit, logit
from scipy.stats import norm

import fastmetrics as fm
from bench.child import in_child
from bench.data import MILLION, draw, rows, scaled
from bench.race import timed
from bench.tables import duration
from fastmetrics.changeover import change_now
from fastmetrics.cli.app import app
from fastmetrics.integrations import dask as distributed
from tests.integrations.dask.cluster import local_client


@pytest.fixture(scope="module")
def folder():
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@pytest.mark.parametrize("kind", ["0 and 1", "text"], ids=["csv_numbers", "csv_text"])
def test_csv(race, folder, kind):
    labels, scores = rows(scaled(10 * MILLION))
    path, positive = folder / "rows.csv", "ill" if kind == "text" else 1
    outcome = pa.array(["well", "ill"]).take(labels) if kind == "text" else labels
    csv.write_csv(pa.table({"id": np.arange(len(labels)), "y": outcome, "s": scores}), path)

    def by_hand():
        table = csv.read_csv(path, convert_options=csv.ConvertOptions(include_columns=["y", "s"]))
        return fm.evaluate("y", "s", data=table, pos_label=positive)

    def ours():
        return fm.evaluate_file(path, "y", "s", pos_label=positive)

    assert ours() == by_hand()
    race.relative(f"CSV of 10M rows, labels {kind}", ours, "pyarrow and `evaluate`", by_hand, turns=9)


@pytest.mark.huge
def test_report_size(race, folder):
    pq.write_table(pa.table(dict(zip("ys", rows(scaled(10 * MILLION))))), folder / "report.parquet")
    arguments = ["report", folder / "report.parquet", "--label", "y", "--score", "s", "-o", folder / "report.html"]
    seconds, _ = timed(lambda: app([*map(str, arguments)], standalone_mode=False))
    size = (folder / "report.html").stat().st_size / 1e6
    race.record("`report` of 10M rows", f"{size:.2f} MB, in {duration(seconds)}", "2 MB", size / 2)


def parquet(folder, millions):
    """A folder of files of 10M distinct float64 scores, grown to this many rows."""
    (folder / "parts").mkdir(exist_ok=True)
    for part in range(len(list((folder / "parts").iterdir())), millions // 10):
        table = pa.table(dict(zip("ys", draw(scaled(10 * MILLION), np.float64, seed=part))))
        pq.write_table(table, folder / "parts" / f"{part:03}.parquet", use_dictionary=["y"])
    return folder / "parts"


def in_fresh_process(call, figures="result.roc_auc, result.best_youden.threshold"):
    """The seconds, the peak resident bytes and the figures. Loading the kernels is not timed."""
    code = f"""
import json, time, fastmetrics as fm, pyarrow.parquet as pq
from bench import child, data
for dtype in ("f4", "f8"):
    labels, scores = data.draw(300_000, dtype)
    for limit in (None, "16MB"):
        fm.evaluate(labels, scores, memory_limit=limit)
        fm.compare(labels, dict(a=scores, b=scores[::-1].copy()), memory_limit=limit)
start = time.perf_counter()
result = {call}
print(json.dumps([time.perf_counter() - start, child.peak_bytes(), {figures}]))
"""
    return json.loads(in_child(code))


@pytest.mark.huge
def test_parquet_100m(race, folder):
    path = str(parquet(folder, 100))
    whole = in_fresh_process(f"fm.evaluate('y', 's', data=pq.read_table({path!r}))")
    seconds, peak, *answer = in_fresh_process(f"fm.evaluate_file({path!r}, 'y', 's', memory_limit='256MB')")
    assert answer == pytest.approx(whole[2:], rel=1e-12)
    against = f"read whole {duration(whole[0])}, peak {whole[1] / 1e6:,.0f} MB"
    race.record("Parquet of 100M rows, `memory_limit` 256MB", duration(seconds), against, seconds / whole[0])
    race.record("Its peak resident size", f"{peak / 1e6:.0f} MB", "700 MB", peak / 700e6, part="peak")
    for workers in (1, 2):
        with local_client(workers) as client:
            client.run(change_now)
            frame = dd.read_parquet(path)
            distributed.evaluate(frame.head(scaled(MILLION), compute=False).repartition(npartitions=4), "y", "s")
            seconds, result = timed(lambda frame=frame: distributed.evaluate(frame, "y", "s"))
        assert [result.roc_auc, result.best_youden.threshold] == pytest.approx(answer, rel=1e-12)
        title = f"The same on Dask, {workers} worker(s)"
        race.record(title, duration(seconds), "read whole", seconds / whole[0], part=f"dask_{workers}")


@pytest.mark.huge
def test_parquet_300m(race, folder):
    seconds, peak, auc, _ = in_fresh_process(
        f"fm.evaluate_file({str(parquet(folder, 300))!r}, 'y', 's', memory_limit='256MB')"
    )
    assert auc == pytest.approx(norm.cdf(1.2 / 2**0.5), abs=2e-4 * (MILLION / scaled(MILLION)) ** 0.5)
    race.record(
        "Peak resident size at 300M rows", f"{peak / 1e6:.0f} MB, in {duration(seconds)}", "700 MB", peak / 700e6
    )


def two_models(folder, millions):
    """Files of 10M rows, with two models' float32 scores and a key of 300 groups."""
    paths = [folder / f"models-{part}.parquet" for part in range(millions // 10)]
    for part, path in enumerate(paths):
        if not path.exists():
            labels, old = draw(scaled(10 * MILLION), seed=part)
            rng = np.random.default_rng([1, part])
            new = expit(logit(old) + 0.3 * rng.standard_normal(len(old), np.float32))
            groups = rng.integers(300, size=len(old), dtype=np.int32)
            pq.write_table(
                pa.table({"y": labels, "old": old, "new": new, "g": groups}), path, use_dictionary=["y", "g"]
            )
    return list(map(str, paths))


WINDOW_SUM = """
with steps as (select g, old, sum(y) as positives, sum(1 - y) as negatives from read_parquet($paths) group by g, old),
placed as (select *, sum(negatives) over (partition by g order by old) - negatives / 2 as below from steps)
select sum(positives * below) / sum(positives) / sum(negatives) from placed group by g order by g
"""


@pytest.mark.huge
def test_groups_past_memory(race, folder):
    paths = two_models(folder, 30)

    def ours():
        return fm.by_group("y", "old", "g", "roc_auc", data=paths, memory_limit="512MB")["roc_auc"].to_pylist()

    def in_sql():
        """With all the memory that it likes."""
        return [auc for (auc,) in duckdb.connect().execute(WINDOW_SUM, {"paths": paths}).fetchall()]

    title = "`by_group` AUC of 30M Parquet rows in 300 groups, `memory_limit` 512MB"
    race.rivals(
        title,
        ours,
        {},
        {"DuckDB": in_sql},
        agree=partial(np.allclose, rtol=1e-12, atol=0),
        quick=["DuckDB"],
        turns=3,
        calls=1,
    )


@pytest.mark.huge
def test_compare_past_memory(race, folder):
    figures = "result.pair('old', 'new').difference, result.pair('old', 'new').standard_error"

    def runs(millions, limit):
        data = two_models(folder, millions)
        source = repr(data) if limit else f"pq.read_table({data!r}, columns=['y', 'old', 'new'])"
        call = f"fm.compare('y', ['old', 'new'], data={source}, memory_limit={limit!r})"
        return [in_fresh_process(call, figures) for _ in range(3)]

    whole, held, few = (np.median(runs(*each), axis=0) for each in ((100, None), (100, "256MB"), (10, "256MB")))
    assert held[2:] == pytest.approx(whole[2:], rel=1e-9)
    against = f"read whole {duration(whole[0])}, peak {whole[1] / 1e6:,.0f} MB"
    race.record("`compare` of 100M Parquet rows, `memory_limit` 256MB", duration(held[0]), against, held[0] / whole[0])
    race.record(
        "The comparison's peak resident size", f"{held[1] / 1e6:.0f} MB", "700 MB", held[1] / 700e6, part="peak"
    )
    title = "`compare` under `memory_limit`, rows, 10,000,000 and 100,000,000"
    race.record(title, duration(held[0]), duration(few[0]), held[0] / few[0], part="growth", table="growth")
    with local_client(2) as client:
        client.run(change_now)
        frame = dd.read_parquet(two_models(folder, 100))
        fm.compare("y", ["old", "new"], data=frame.partitions[:1])
        seconds, result = timed(lambda: fm.compare("y", ["old", "new"], data=frame))
    assert result.pair("old", "new").standard_error == pytest.approx(whole[3], rel=1e-9)
    race.record("The comparison on Dask, 2 workers", duration(seconds), "read whole", seconds / whole[0], part="dask")
