"""`Benchmark`: several models on several data sets."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics.inference.rounding import DOUBLE_ROUNDING
from fastmetrics.pickles import public
from fastmetrics.results.differences import Omnibus
from fastmetrics.results.display import DIGITS, Displayed, MeanAndSpread, PValue, Section, Verbatim, section_of_table
from fastmetrics.typing import Array, ModelName

if TYPE_CHECKING:
    import pyarrow as pa

BETTER = b"fastmetrics.better"
"""In the metadata of `cells` and `models`: "higher", "lower", or the ideal value."""
HEADINGS = {"mean_rank": "mean rank", "mean_difference": "difference", "p_value": "p", "p_adjusted": "adjusted p"}
"""For readers. A spreadsheet keeps the names of the columns."""


@public
@dataclass(frozen=True, repr=False, kw_only=True)
class Benchmark(Displayed):
    """Several models on several data sets, as `benchmark` returns them.

    Attributes
    ----------
    metric : str
        The metric, or the name of the column of values.
    better : {"higher", "lower", "nearer"}
        Which way the metric is good.
    cells : pyarrow.Table
        `dataset`, `model`, and over the runs their `mean`, `sd` (NaN for one run) and number, `runs`.
    models : pyarrow.Table
        `model`, `mean`, `mean_rank` and `wins` (the data sets on which no other is better), the best rank first.
    pairs : pyarrow.Table
        `first`, `second`, `mean_difference` (first minus second), the first's `wins`, `ties` and `losses`, `p_value`
        (Wilcoxon's signed-rank test over the data sets) and `p_adjusted` (Holm's).
    omnibus : Omnibus
        Friedman's test that all models rank alike, corrected for ties.
    baseline : model name or None
        The one that each other model was compared with, if any.
    n_datasets : int
        The data sets that were ranked and tested.
    n_omitted : int
        The rows that were left out for a missing value.
    notes : tuple of str
        What a reader of the tables must know, such as a missing cell.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> data = {"model": ["a", "b"] * 6, "task": sorted([*range(6)] * 2), "auc": [0.9, 0.8] * 6}
    >>> fm.benchmark(data, model="model", dataset="task", value="auc").models["mean_rank"].to_pylist()
    [1.0, 2.0]
    """

    metric: str
    better: str
    cells: "pa.Table"
    models: "pa.Table"
    pairs: "pa.Table"
    omnibus: Omnibus
    baseline: ModelName | None
    n_datasets: int
    n_omitted: int
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The benchmark as plain values.

        Returns
        -------
        dict
            The attributes, with a list of rows for each table.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> data = {"model": ["a", "b"] * 6, "task": sorted([*range(6)] * 2), "auc": [0.9, 0.8] * 6}
        >>> fm.benchmark(data, model="model", dataset="task", value="auc").to_dict()["pairs"][0]["wins"]
        6
        """
        tables = {name: getattr(self, name).to_pylist() for name in ("cells", "models", "pairs")}
        return vars(self) | tables | {"omnibus": self.omnibus.to_dict(), "notes": list(self.notes)}

    def _sections(self) -> list[Section]:
        models, pairs = self._models_section(), self._pairs_section()
        pair_rows = [(*figures, PValue(p_value), PValue(p_adjusted)) for *figures, p_value, p_adjusted in pairs.rows]
        return [self._grid(), _with_headings(models), _with_headings(pairs._replace(rows=pair_rows))]

    def _sheets(self) -> list[Section]:
        cells = section_of_table(self.metric, self.cells, n_keys=2)._replace(best=best_of_benchmark_table(self.cells))
        return [cells, self._models_section(), self._pairs_section()]

    def _grid(self) -> Section:
        """A row per data set and a column per model."""
        models = self.models["model"].to_pylist()
        column_of = {model: column for column, model in enumerate(models, start=1)}
        row_of: dict[Any, int] = {}
        rows: list[list[Any]] = []
        places = []
        for cell in self.cells.to_pylist():
            row = row_of.setdefault(cell["dataset"], len(rows))
            if row == len(rows):
                rows.append([Verbatim(cell["dataset"]), *[None] * len(models)])
            places.append((row, column_of[cell["model"]]))
            rows[row][column_of[cell["model"]]] = MeanAndSpread(cell["mean"], cell["sd"]) if cell["runs"] else "missing"
        best = frozenset(places[row] for row, _ in best_of_benchmark_table(self.cells))
        title = f"{self.metric} ({self.better} is better){self._runs_text()}"
        return Section(title, ("dataset", *map(str, models)), rows, best=best)

    def _runs_text(self) -> str:
        runs = self.cells["runs"].to_numpy()
        fewest, most = runs[runs > 0].min(), runs.max()
        if most == 1:
            return ""
        return f": mean ± SD over {most if fewest == most else f'{fewest} to {most}'} runs"

    def _models_section(self) -> Section:
        test = self.omnibus
        p_value = PValue(test.p_value).statement(DIGITS)
        friedman = f"Friedman's test: chi-square {test.statistic:.2f}, df {test.df}, {p_value}."
        section = section_of_table(f"Over {self.n_datasets:,} data sets", self.models, n_keys=1)
        return section._replace(
            best=best_of_benchmark_table(self.models), notes=[] if math.isnan(test.p_value) else [friedman]
        )

    def _pairs_section(self) -> Section:
        section = section_of_table("Wilcoxon's test of each pair, with Holm's adjustment", self.pairs, n_keys=2)
        return section._replace(notes=self.notes)


def _with_headings(section: Section) -> Section:
    return section._replace(header=[HEADINGS.get(name, name) for name in section.header])


def _merits(means: Array, better: bytes) -> Array:
    if better == b"higher":
        return means
    if better == b"lower":
        return -means
    return -abs(means - float(better))


def best_of_benchmark_table(table: "pa.Table") -> frozenset[tuple[int, int]]:
    """The best mean of each data set in `cells`; the best mean and mean rank in `models`. None in other tables."""
    better = (table.schema.metadata or {}).get(BETTER)
    names = table.column_names
    if better is None or "mean" not in names or not table.num_rows:
        return frozenset()
    means = table["mean"].to_numpy()
    merits = {"mean": _merits(means, better)}
    if "mean_rank" in names:
        merits["mean_rank"] = -table["mean_rank"].to_numpy()
    contests = np.zeros(table.num_rows, int)
    if "dataset" in names:
        contests = table["dataset"].combine_chunks().dictionary_encode().indices.to_numpy()

    best: set[tuple[int, int]] = set()
    for name, values in merits.items():
        highest = np.full(contests.max() + 1, -np.inf)
        np.fmax.at(highest, contests, values)
        is_best = np.isclose(values, highest[contests], rtol=DOUBLE_ROUNDING, atol=0)
        best |= {(row, names.index(name)) for row in np.flatnonzero(is_best).tolist()}
    return frozenset(best)
