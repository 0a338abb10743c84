"""`screen` against illico, its memory, and its growth."""

import anndata
import illico
import numpy as np
import pandas as pd
import pytest

import fastmetrics as fm
from bench.data import scaled
from bench.sparse_data import expression
from bench.test_resources import in_child
from fastmetrics.threads import thread_count

JOB = "50,000 x 2,000, 8% filled, 20 classes"


def agree_outside_far_tails(ours, theirs):
    """illico takes the normal tail even in mostly tied columns, where it is too light. The tests check ours there."""
    return np.allclose(np.maximum(ours, 1e-3), np.maximum(theirs, 1e-3))


@pytest.mark.parametrize("layout", ["csr", "csc"], ids=["screen_csr", "screen_csc"])
def test_screen(race, layout):
    classes, matrix = expression(scaled(50_000), 2000, layout)
    cells = pd.DataFrame({"kind": pd.Categorical(np.char.mod("%02d", classes))}).rename(index=str)
    annotated = anndata.AnnData(matrix, obs=cells)

    def rival(**options):
        return lambda: illico.asymptotic_wilcoxon(annotated, False, "kind", n_threads=thread_count(), **options).p_value

    with_numba = rival(use_rust=False, precompile=False)
    with_numba()  # compiles
    race.rivals(
        f"`screen`, {layout.upper()}, {JOB}",
        lambda: fm.screen(classes, matrix)["p_value"],
        {},
        {"illico": rival(), "illico with Numba": with_numba},
        agree=agree_outside_far_tails,
        quick=["illico"],
        turns=5,
        calls=1,
    )


@pytest.mark.parametrize("layout", ["csr", "csc"], ids=["memory_of_screen_csr", "memory_of_screen_csc"])
def test_memory_of_screen(race, layout):
    code = f"""
import fastmetrics as fm
from bench import child
from bench.sparse_data import expression
fm.screen(*expression(100, 20, {layout!r}))
classes, matrix = expression({scaled(50_000)}, 2000, {layout!r})
print(child.extra_bytes(lambda: fm.screen(classes, matrix)), matrix.data.nbytes + matrix.indices.nbytes)
"""
    extra, given = (int(count) / 1e6 for count in in_child(code).split())
    title = f"Extra memory of `screen`, {layout.upper()}"
    race.record(title, f"{extra:.0f} MB", f"input {given:.0f} MB", extra / given)


def screening(rows, width):
    classes, matrix = expression(rows, width, "csr")
    return lambda: fm.screen(classes, matrix)


def test_growth_screen_rows(race):
    race.growth("`screen`, CSR with 500 columns, rows", lambda rows: screening(rows, 500), 30_000)


def test_growth_screen_columns(race):
    race.growth("`screen`, CSR with 2,000 rows, columns", lambda width: screening(2000, width), 10_000)
