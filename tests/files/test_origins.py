"""What `data=` takes. Every source is a local file or an engine in this process."""

import os
import shutil
import tempfile
from pathlib import Path

import dask.dataframe as dd
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pyarrow import csv
from pytest import approx
from sklearn import metrics as sk

import fastmetrics as fm
from fastmetrics.files.columnar import Parquet
from tests.holding import assert_same, little_room, predictions, stream_of

ROWS = predictions(1500).select(["y", "new", "tied", "w", "site", "day", "patient", "query"])
AUC = sk.roc_auc_score(ROWS["y"], ROWS["new"])
with_and_without_a_limit = pytest.mark.parametrize("limit", [None, 1], ids=["whole", "held"])
CONNECTIONS = []


def connected():
    """In older releases of DuckDB, a relation does not keep its connection open."""
    CONNECTIONS.append(duckdb.connect())
    return CONNECTIONS[-1]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(ROWS, "rows.parquet", row_group_size=400)
    pq.write_to_dataset(ROWS, "folder", partition_cols=["day"])
    with little_room(400):
        yield


class OnlyAStream:
    def __init__(self):
        self.stream = stream_of(ROWS)

    def __arrow_c_stream__(self, requested_schema=None):
        stream, self.stream = self.stream, None
        return stream.__arrow_c_stream__(requested_schema)


def text_files():
    csv.write_csv(ROWS[:700], "a.csv")
    ROWS[700:].to_pandas().to_csv("b.csv", sep=";", decimal=",", index=False)
    return ["a.csv", "b.csv"]


def delta_table():
    deltalake = pytest.importorskip("deltalake")
    deltalake.write_deltalake("delta", ROWS[:10])
    deltalake.write_deltalake("delta", ROWS, mode="overwrite")
    return deltalake.DeltaTable("delta").to_pyarrow_dataset()


SOURCES = {
    "path": lambda: "rows.parquet",
    "folder": lambda: "folder",
    "pattern of files": lambda: "folder/*/*.parquet",
    "pattern of folders": lambda: "folder/day=*",
    "text files": text_files,
    "dataset": lambda: ds.dataset("folder", partitioning="hive"),
    "scanner": lambda: ds.dataset("rows.parquet").scanner(),
    "polars": lambda: pl.scan_parquet("rows.parquet"),
    "duckdb": lambda: connected().read_parquet("rows.parquet"),
    "dask": lambda: dd.read_parquet("rows.parquet", split_row_groups=True),
    "delta": delta_table,
    "stream": OnlyAStream,
}


@with_and_without_a_limit
@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_tables_results(source, limit):
    options = {"by": ["site", "day"], "sample_weight": "w", "cluster": "patient"}
    found = fm.compare("y", ["new", "tied"], data=SOURCES[source](), memory_limit=limit, **options)
    assert_same(found, fm.compare("y", ["new", "tied"], data=ROWS, **options))


@pytest.mark.parametrize("source", ["path", "text files", "stream"])
def test_every_function_takes_a_source(source):
    def update(data):
        accumulator = fm.Accumulator()
        accumulator.update("y", "new", data=data)
        return accumulator.compute().roc_auc

    chance = sk.roc_auc_score(ROWS["y"], ROWS["w"])
    for call in (
        update,
        lambda data: fm.roc_auc("y", "new", data=data),
        lambda data: fm.curve("y", "new", data=data).roc_auc,
        lambda data: fm.by_column("y", ["new", "tied"], data=data)["roc_auc"][0].as_py(),
        lambda data: fm.screen("y", ["new", "tied"], data=data, pos_label=1)["roc_auc"][0].as_py(),
        lambda data: fm.summary("y", ["new"], data=data, n_resamples=20)["roc_auc"][0].as_py(),
        lambda data: fm.compare_independent(("y", "new"), ("y", "w"), data=data).difference + chance,
    ):
        assert call(SOURCES[source]()) == approx(AUC)


def test_only_the_named_columns_are_read():
    lazy = pl.scan_parquet("rows.parquet").with_columns(broken=pl.col("site").cast(pl.Int8))
    relation = connected().sql("select *, error(site) as broken from 'rows.parquet'")
    for source in (lazy, relation):
        assert fm.roc_auc("y", "new", data=source) == approx(AUC)


@pytest.mark.parametrize("name", ['a"); drop table x; --', "^.*$", "*", "scores.yes", "#1"])
def test_a_name_is_no_expression(name):
    table = pa.table({"y": ROWS["y"], "other": ROWS["w"], name: ROWS["new"]})
    for source in (pl.from_arrow(table).lazy(), connected().from_arrow(table), ds.dataset(table)):
        assert fm.roc_auc("y", name, data=source) == approx(AUC)


@with_and_without_a_limit
def test_a_source_that_fails_half_way(limit, tmp_path, monkeypatch):
    def batches():
        yield from ROWS.to_batches(200)[:5]
        raise ConnectionError("the line went dead")

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "folder"))
    late = "select y, case when query = 100 then error('no such row') else new end as new from 'rows.parquet'"
    before = os.listdir("folder")
    for source, message in (
        (pa.RecordBatchReader.from_batches(ROWS.schema, batches()), "the line went dead"),
        (connected().sql(late), "no such row"),
        (pl.scan_parquet("rows.parquet").with_columns(new=pl.col("site").cast(pl.Float32)), "conversion"),
        (dd.from_pandas(ROWS.to_pandas(), 2).map_partitions(lambda _: 1 / 0, meta=ROWS[:0].to_pandas()), "by zero"),
    ):
        with pytest.raises(fm.InputError, match=f"could not be read to its end.*{message}"):
            fm.interval("y", "new", data=source, memory_limit=limit)
    assert os.listdir("folder") == before


@with_and_without_a_limit
def test_a_file_that_changes_while_it_is_read(limit, monkeypatch):
    read = Parquet.batches

    def read_and_add(source, whole):
        yield from read(source, whole)
        pq.write_table(ROWS, "folder/late.parquet")

    monkeypatch.setattr(Parquet, "batches", read_and_add)
    with pytest.raises(fm.InputError, match="changed while it was being read"):
        fm.evaluate("y", "new", data="folder", memory_limit=limit)


@with_and_without_a_limit
@pytest.mark.parametrize("column", ["y", "new", "query"])
def test_a_column_that_changes_its_type(limit, column):
    pq.write_table(ROWS.drop_columns(column).append_column(column, ROWS[column].cast(pa.string())), "text.parquet")
    with pytest.raises(fm.InputError, match=f"text.parquet: Column '{column}' holds text .* but numbers before"):
        fm.measure("y", "new", "roc_auc", per="query", data=["rows.parquet", "text.parquet"], memory_limit=limit)


@with_and_without_a_limit
def test_numbers_that_only_widen_are_the_same(limit):
    frame = ROWS.to_pandas()
    frame[:700].to_parquet("a.parquet")
    frame[700:].astype({"y": float, "query": float, "day": np.int8}).to_parquet("b.parquet")
    found = fm.by_group("y", "new", "day", per="query", data="[ab].parquet", memory_limit=limit)
    assert_same(found, fm.by_group("y", "new", "day", per="query", data=ROWS))


def test_messages():
    stream = stream_of(ROWS)
    stream.read_all()
    os.makedirs("table/_delta_log")
    shutil.copy("rows.parquet", "table")
    for source, message in (
        (stream, "gives its rows only once"),
        ("none/*.parquet", "No file fits"),
        ("none.parquet", "cannot be read"),
        ("s3://bucket/rows.parquet", "no local path"),
        (["folder", "folder/day=1"], "count twice"),
        ("table/*.parquet", "Delta Lake"),
        (["rows.parquet", text_files()[0]], "one type throughout"),
        (pl.scan_parquet("rows.parquet").drop("new"), "no column named 'new'. Its columns are 'y', 'tied'"),
        (3, "pass a table"),
    ):
        with pytest.raises(fm.InputError, match=message):
            fm.roc_auc("y", "new", data=source)


@with_and_without_a_limit
def test_text_is_read_as_the_commands_read_it(limit):
    lines = [
        f"{' Ill' if y else 'WELL'};{risk:.4%};{site.upper()}".replace(".", ",")
        for y, risk, site in zip(*ROWS.select(["y", "tied", "site"]).to_pydict().values())
    ]
    with open("sheet.csv", "w") as file:
        file.write("\n".join(["A title", "Status;Risk;Site", *lines[:900], ";;", *lines[900:]]))
    found = fm.by_group("status", "risk", "site", "roc_auc", data="sheet.csv", pos_label="ill", memory_limit=limit)
    assert found["roc_auc"].to_pylist() == approx(fm.by_group("y", "tied", "site", data=ROWS)["roc_auc"].to_pylist())
    with open("sheet.csv", "a") as file:
        file.write("\nill;NA;A\n")
    with pytest.raises(fm.InputError, match="missing value, the first at line 1504, column 'risk'"):
        fm.evaluate("status", "risk", data="sheet.csv", pos_label="ill", memory_limit=limit)
    options = {"pos_label": "ill", "nan_policy": "omit", "memory_limit": limit}
    assert fm.evaluate("status", "risk", data="sheet.csv", **options).n_omitted == 1


def test_classes_limits_and_vectors_in_a_file():
    with open("classes.csv", "w") as file:
        file.write("y,said,crp\ncat,Cat,<0.5\ndog,cat,3\n\nDOG,dog,0.5\nbee,bee,<0.5\n")
    expected = sk.f1_score(["cat", "dog", "dog", "bee"], ["cat", "cat", "dog", "bee"], average="macro")
    assert fm.measure("y", "said", "f1", average="macro", data="classes.csv") == approx(expected)
    with pytest.warns(UserWarning, match="2 values lie below the limit"):
        assert fm.roc_auc("y", "crp", data="classes.csv", pos_label="dog", ignore_index="bee") == 1
    shares = np.stack([1 - np.array(ROWS["new"]), ROWS["new"]], axis=1)
    pq.write_table(pa.table({"y": ROWS["y"], "p": shares.tolist()}), "vectors.parquet")
    assert fm.roc_auc("y", "p[1]", data="vectors.parquet") == approx(AUC)
    assert fm.measure("y", "p", "roc_auc", average="macro", data="vectors.parquet") == approx(AUC)


@pytest.mark.long(keep=0)
def test_spark_through_arrow(monkeypatch):
    sql = pytest.importorskip("pyspark.sql")
    if shutil.which("java") is None:
        pytest.skip("needs Java")
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    settings = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}
    with sql.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
        frame = spark.read.parquet("rows.parquet").select("y", "new", "tied", "site").repartition(3)
        for source, limit in ((frame, 1), (frame.toArrow(), None)):
            found = fm.compare("y", ["new", "tied"], by="site", data=source, memory_limit=limit)
            assert_same(found, fm.compare("y", ["new", "tied"], by="site", data=ROWS))


def test_a_pattern_passes_over_what_a_writer_leaves():
    os.makedirs("folder/_temporary/day=0")
    shutil.copy("rows.parquet", "folder/_temporary/day=0")
    open("folder/_SUCCESS", "w").close()
    pq.write_table(ROWS[:700], "_a.pq")
    pq.write_table(ROWS[700:], "b.pq")
    for pattern in ("folder/**/*.parquet", "folder/*", "*.pq", "folder/_temporary/*/*"):
        assert fm.evaluate("y", "new", data=pattern).n_pos == sum(ROWS["y"].to_pylist())


@with_and_without_a_limit
@pytest.mark.parametrize("key", ["y", "tied", "day"])
def test_a_key_of_a_text_file_that_has_another_role_too(limit, key):
    found = fm.by_group("y", "tied", key, "accuracy", sample_weight="day", data=text_files(), memory_limit=limit)
    assert_same(found, fm.by_group("y", "tied", key, "accuracy", sample_weight="day", data=ROWS).cast(found.schema))


def test_an_argument_may_still_hold_its_own_rows():
    sites = ROWS["site"].to_pylist()
    assert fm.by_group("y", "new", sites, data="rows.parquet") == fm.by_group("y", "new", "site", data=ROWS)


@with_and_without_a_limit
def test_a_part_whose_whole_numbers_are_written_as_floats(limit):
    rows = ROWS.to_pandas().assign(user=np.arange(len(ROWS)) % 10)
    rows[:700].to_csv("a.csv")
    rows[700:].astype({"user": float}).to_csv("b.csv")
    expected = np.mean([sk.roc_auc_score(own["y"], own["new"]) for _, own in rows.groupby("user")])
    options = {"data": "?.csv", "memory_limit": limit}
    assert fm.measure("y", "new", "roc_auc", per="user", average="macro", **options) == approx(expected)
    with pytest.raises(fm.InputError, match=r"both 0 and 0\.0, which may be one group or two"):
        fm.by_group("y", "new", "user", **options)


@with_and_without_a_limit
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("cells", "message"),
    [(("90%", "80"), "'80' has no % sign"), (("240", "1.820"), "thousands"), (("0,5", "1.820"), "thousands")],
)
def test_numbers_are_written_one_way_in_all_files(cells, message, order, limit):
    for name, cell in zip(("a.csv", "b.csv"), cells):
        Path(name).write_text(f"y;p\n0;{cell}\n1;{cell}\n")
    with pytest.raises(fm.InputError, match=f"row 1 of b.csv.*{message}"):
        fm.measure("y", "p", "roc_auc", data=["a.csv", "b.csv"][::order], memory_limit=limit)


def test_an_array_pairs_only_with_files_whose_order_is_stated():
    names = [f"part-{number}.parquet" for number in range(15)]
    for number, name in enumerate(names):
        pq.write_table(ROWS.slice(100 * number, 100), name)
    labels = ROWS["y"].to_numpy()
    assert fm.roc_auc(labels, "new", data=names) == approx(AUC)
    for data in ("part-*.parquet", "folder"):
        with pytest.raises(fm.InputError, match="y_true holds its own rows.*no order"):
            fm.roc_auc(labels, "new", data=data)
        with pytest.raises(fm.InputError, match="no order"):
            fm.compare("y", {"named": "new", "given": ROWS["tied"].to_pylist()}, data=data)


def test_limits_rank_over_all_files():
    Path("a.csv").write_text("y,p\n0,<0.5\n1,0.7\n0,0.9\n")
    Path("b.csv").write_text("y,p\n1,<0.5\n0,0.6\n1,3\n")
    with pytest.warns(UserWarning, match="2 values lie below the limit"):
        found = fm.roc_auc("y", "p", data="?.csv")
    assert found == approx(sk.roc_auc_score([0, 1, 0, 1, 0, 1], [0, 0.7, 0.9, 0, 0.6, 3]))
    Path("c.csv").write_text("y,p\n1,0.2\n")
    with pytest.raises(fm.InputError, match="their order is unknown"):
        fm.roc_auc("y", "p", data="?.csv")


def test_a_polars_that_would_hide_a_failure_is_refused(monkeypatch):
    monkeypatch.setattr(pl, "__version__", "1.36.1")
    with pytest.raises(fm.InputError, match="upgrade it"):
        fm.roc_auc("y", "new", data=pl.scan_parquet("rows.parquet"))
