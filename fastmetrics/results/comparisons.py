"""`Comparison`."""

from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics.errors import InputError, listing
from fastmetrics.inference.estimates import Estimate
from fastmetrics.inference.rounding import DOUBLE_ROUNDING
from fastmetrics.pickles import public
from fastmetrics.results.differences import Difference, Omnibus
from fastmetrics.results.display import Displayed, Section, Verbatim
from fastmetrics.results.group_tables import as_column
from fastmetrics.results.intervals import heading
from fastmetrics.typing import ModelName

if TYPE_CHECKING:
    import pyarrow as pa


NamedDifference = tuple[ModelName, ModelName, Difference]
"""The first model, the second, and first minus second."""


@public
@dataclass(frozen=True, repr=False)
class Comparison(Displayed):
    """Several models on the same rows, as `compare` returns them, or the groups of `compare_groups`.

    Attributes
    ----------
    metric, method : str
    confidence_level : float
    alternative : {"two-sided", "better", "worse"}
    margin : float
    adjust : {"holm", "bh"} or None
    n_omitted : int
        The rows that were left out, for all models, for a missing value.
    omnibus : Omnibus or None
        The test that all are equal: for groups, and for models if the method is DeLong's and there are no slices.
    n_groups : int or None
        With `per`, the groups that were usable.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> models = {"old": [9, 4, 3, 6, 5, 1] * 10, "new": [9, 7, 3, 6, 2, 1] * 10}
    >>> result = fm.compare([1, 1, 1, 0, 0, 0] * 10, models)
    >>> result.method, result.models["model"].to_pylist()
    ('delong_t', ['new', 'old'])
    """

    metric: str
    method: str
    confidence_level: float
    alternative: str
    margin: float
    adjust: str | None
    n_omitted: int
    omnibus: Omnibus | None
    _leaderboard: tuple[tuple[ModelName, Estimate], ...]
    _pairs: tuple[NamedDifference, ...]
    _reversed_pairs: tuple[NamedDifference, ...]
    _: KW_ONLY
    n_groups: int | None = None
    _slices: "pa.Table | None" = None
    """Their keys. The models and the pairs then stand slice by slice."""

    def __getstate__(self) -> dict[str, Any]:
        """With plain tuples, since `Estimate` is private."""
        leaderboard = tuple((name, tuple(found)) for name, found in self._leaderboard)
        return vars(self) | {"_leaderboard": leaderboard}

    def __setstate__(self, state: dict[str, Any]) -> None:
        leaderboard = tuple((name, Estimate(*found)) for name, found in state["_leaderboard"])
        vars(self).update(state, _leaderboard=leaderboard)

    @property
    def models(self) -> "pa.Table":
        """A table of `model`, `estimate`, `low` and `high`, the best model first; after the keys of any slices."""
        return self._table(self._model_rows())

    @property
    def pairs(self) -> "pa.Table":
        """Every pair, or each model against the baseline: first, second, and the fields of `Difference`."""
        return self._table(self._pair_rows())

    def pair(self, first: ModelName, second: ModelName, by: Hashable = None) -> Difference:
        """The difference between two of the models.

        Parameters
        ----------
        first, second : model name
            A pair that was compared, in either order. A one-sided test speaks of `first`.
        by : key or tuple of keys, optional
            Which slice, if there are slices.

        Returns
        -------
        Difference
            First minus second.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> models = {"old": [9, 4, 3, 6, 5, 1] * 10, "new": [9, 7, 3, 6, 2, 1] * 10}
        >>> result = fm.compare([1, 1, 1, 0, 0, 0] * 10, models)
        >>> round(result.pair("old", "new").difference, 2)
        -0.33
        """
        of_slice = self._pairs_of(by)
        for one, other, difference in self._pairs[of_slice] + self._reversed_pairs[of_slice]:
            if is_named(one, first) and is_named(other, second):
                return difference
        compared = listing([(one, other) for one, other, _ in self._pairs[of_slice]])
        raise InputError(f"{first!r} and {second!r} were not compared; the pairs are {compared}, in either order.")

    def _pairs_of(self, by: Hashable) -> slice:
        if self._slices is None:
            if by is not None:
                raise InputError(f"by is {by!r}, but this comparison has no slices; leave it out.")
            return slice(None)
        keys = [tuple(row.values()) for row in self._slices.to_pylist()]
        wanted = tuple(by) if isinstance(by, tuple | list) else (by,)
        if wanted not in keys:
            raise InputError(f"by is {by!r}; name one of the slices {listing(keys)}, or read the table `pairs`.")
        per_slice = len(self._pairs) // len(keys)
        start = keys.index(wanted) * per_slice
        return slice(start, start + per_slice)

    def to_dict(self) -> dict[str, Any]:
        """The comparison as plain values.

        Returns
        -------
        dict
            The attributes, with a list of rows for each of `models` and `pairs`.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> models = {"old": [9, 4, 3, 6, 5, 1] * 10, "new": [9, 7, 3, 6, 2, 1] * 10}
        >>> result = fm.compare([1, 1, 1, 0, 0, 0] * 10, models)
        >>> result.to_dict()["models"][0]["model"]
        'new'
        """
        settings = {field.name: getattr(self, field.name) for field in fields(self) if not field.name.startswith("_")}
        if self.n_groups is None:
            del settings["n_groups"]
        omnibus = None if self.omnibus is None else self.omnibus.to_dict()
        models, pairs = self._with_keys(self._model_rows()), self._with_keys(self._pair_rows())
        return settings | {"omnibus": omnibus, "models": models, "pairs": pairs}

    def _keys_of(self, n_rows: int) -> "pa.Table":
        """The slice of each of the models' rows, or of the pairs'."""
        assert self._slices is not None
        n_slices = self._slices.num_rows
        return self._slices.take(np.arange(n_slices).repeat(n_rows // n_slices))

    def _with_keys(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if self._slices is None:
            return rows
        return [keys | row for keys, row in zip(self._keys_of(len(rows)).to_pylist(), rows)]

    def _table(self, rows: list[dict[str, Any]]) -> "pa.Table":
        import pyarrow as pa

        table = pa.table({field: as_column([row[field] for row in rows]) for field in rows[0]})
        if self._slices is None:
            return table
        keys = self._keys_of(len(rows))
        return pa.table(keys.columns + table.columns, names=keys.column_names + table.column_names)

    def _model_rows(self) -> list[dict[str, Any]]:
        return [
            {"model": name, "estimate": found.value, "low": found.low, "high": found.high}
            for name, found in self._leaderboard
        ]

    def _pair_rows(self) -> list[dict[str, Any]]:
        rows = [{"first": first, "second": second} | found.to_dict() for first, second, found in self._pairs]
        for row in rows:
            del row["n_omitted"]  # the same for all pairs
        return rows

    def _sections(self) -> list[Section]:
        sections = [self._models_section(), self._pairs_section()]
        if self.omnibus is not None and len(self._leaderboard) > 2:  # for two models it repeats the pair's test
            sections += self.omnibus._sections()
        return sections

    def _section(self, title: str, rows: list[dict[str, Any]]) -> Section:
        rows = self._with_keys(rows)
        n_keys = 0 if self._slices is None else self._slices.num_columns
        cells = [list(row.values()) for row in rows]
        return Section(
            title, tuple(rows[0]), [(*map(Verbatim, row[:n_keys]), *row[n_keys:]) for row in cells], n_keys + 1
        )

    def _models_section(self) -> Section:
        title = f"{self.metric}: {heading(self.confidence_level, self.method, self.n_omitted, self.n_groups)}"
        section = self._section(title, [row | {"model": str(row["model"])} for row in self._model_rows()])
        return section._replace(best=frozenset((row, section.n_keys) for row in self._leading_rows()))

    def _leading_rows(self) -> list[int]:
        """In each slice, the first model and any that equal it."""
        values = np.array([found.value for _, found in self._leaderboard])
        by_slice = values.reshape(1 if self._slices is None else self._slices.num_rows, -1)
        return np.flatnonzero(np.isclose(by_slice, by_slice[:, :1], rtol=DOUBLE_ROUNDING, atol=0)).tolist()

    def _pairs_section(self) -> Section:
        margin = f", margin {self.margin:g}" if self.margin > 0 else ""
        rows = []
        for first, second, found in self._pairs:
            row = {"pair": f"{first} - {second}", "difference": found.difference, "low": found.low, "high": found.high}
            row |= dict(zip(("p", "adjusted p"), found._shown_p_values().values()))
            if found.only_first is not None:
                row |= {"only first": found.only_first, "only second": found.only_second}
            rows.append(row)
        return self._section(f"Differences ({self.alternative}{margin}, adjustment {self.adjust})", rows)


def is_named(name: ModelName, given: object) -> bool:
    """Several keys may be given in their own types, or as the tables show them: a list, of text if they differ."""
    if isinstance(name, tuple) and isinstance(given, tuple | list):
        return name in (tuple(given), tuple(map(str, given)))
    return name == given
