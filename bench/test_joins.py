"""Labels and scores in two files, joined by an id."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

import fastmetrics as fm
from bench.data import MILLION, rows, scaled
from fastmetrics.cli.study import Study

FORMATS = {"csv": (csv.write_csv, csv.read_csv), "parquet": (pq.write_table, pq.read_table)}
CASES = {
    "join_integer_ids": ("csv", "integer", "the same"),
    "join_integer_ids_shuffled": ("csv", "integer", "shuffled"),
    "join_text_ids": ("csv", "text", "the same"),
    "join_text_ids_shuffled": ("csv", "text", "shuffled"),
    "join_parquet_long_ids": ("parquet", "64-bit", "shuffled"),
    "join_parquet_text_ids": ("parquet", "text", "shuffled"),
}


def ids_of(kind, n_rows):
    numbers = pa.array(np.arange(n_rows))
    if kind == "text":
        return pc.binary_join_element_wise("case-", numbers.cast(pa.string()), "")
    return numbers if kind == "integer" else pa.array(np.random.default_rng(0).integers(2**63, size=n_rows))


def contenders(folder, suffix, kind, order, n_rows):
    """Our reading of two files, and pyarrow's."""
    write, read = FORMATS[suffix]
    labels, scores = rows(n_rows)
    ids = ids_of(kind, n_rows)
    scored = pa.table({"id": ids, "s": scores})
    if order == "shuffled":
        scored = scored.take(np.random.default_rng(1).permutation(n_rows))
    scores_file = folder / f"scores.{suffix}"
    labels_file = folder / f"labels.{suffix}"
    write(scored, scores_file)
    write(pa.table({"id": ids, "y": labels}), labels_file)

    def ours():
        return Study(scores_file, "y", labels=labels_file, on=["id"]).reader(["s"], None).read().rows

    def by_hand():
        return read(scores_file).join(read(labels_file), "id", join_type="inner")

    return ours, by_hand


@pytest.mark.parametrize(("suffix", "kind", "order"), CASES.values(), ids=CASES)
def test_join(race, tmp_path, suffix, kind, order):
    ours, by_hand = contenders(tmp_path, suffix, kind, order, scaled(10 * MILLION))
    joined = ours()
    assert fm.roc_auc(joined.labels, joined.scores) == pytest.approx(fm.roc_auc("y", "s", data=by_hand()))
    title = f"Joining two {suffix} files of 10M rows, {kind} ids in {order} order"
    race.relative(title, ours, "pyarrow's reading and join", by_hand, turns=3)
    for file in tmp_path.iterdir():  # pytest would keep them
        file.unlink()
