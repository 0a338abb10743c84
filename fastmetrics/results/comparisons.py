"""`Comparison`."""

import math
from collections.abc import Collection, Hashable
from dataclasses import KW_ONLY, dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastmetrics.data.groups import as_column
from fastmetrics.errors import InputError, Worded, listing
from fastmetrics.inference.estimates import Estimate
from fastmetrics.inference.rounding import DOUBLE_ROUNDING
from fastmetrics.pickles import public
from fastmetrics.results.differences import Difference, Omnibus
from fastmetrics.results.display import Displayed, Section, Verbatim, worded
from fastmetrics.results.rounding import given_percent
from fastmetrics.typing import ModelName

if TYPE_CHECKING:
    import pyarrow as pa

POINT_FIGURES = ("difference", "low", "high", "statistic", "df", "p_value", "p_adjusted", "method")

NamedDifference = tuple[ModelName, ModelName, Difference]
"""The first model, the second, and first minus second."""


class PairTest(NamedTuple):
    """Two models' values of one metric, and the test of their difference."""

    first: ModelName
    second: ModelName
    metric: str
    at_specificity: float | None
    """Where a scored model is taken at the specificity of a yes/no one."""
    first_value: float
    second_value: float
    found: Difference

    @property
    def judged_by(self) -> Worded:
        return Worded(self.metric if self.at_specificity is None else "sensitivity at the same specificity")

    def to_dict(self) -> dict[str, Any]:
        row = self._asdict() | self.found.to_dict()
        return {name: row[name] for name in (*self._fields[:-1], *POINT_FIGURES)}


@public
@dataclass(frozen=True, repr=False)
class Comparison(Displayed):
    """Several models on the same rows, as `compare` returns them, or the groups of `compare_groups`.

    Attributes
    ----------
    metric, method : str
        What was compared, and by which test.
    confidence_level : float
        Of the two-sided interval.
    alternative : {"two-sided", "better", "worse"}
        What was claimed of the first model of each pair.
    margin : float
        That of a test of non-inferiority, or 0.
    adjust : {"holm", "bh"} or None
        How the p-values allow for the number of pairs.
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
    _unranked: tuple[ModelName, ...] = ()
    """The yes/no models, where the metric is of the whole curve and others have one."""
    _point_tests: tuple[PairTest, ...] = ()
    _of_groups: bool = False

    def __getstate__(self) -> dict[str, Any]:
        """With plain tuples, since `Estimate` and `PairTest` are private."""
        leaderboard = tuple((name, tuple(found)) for name, found in self._leaderboard)
        return vars(self) | {"_leaderboard": leaderboard, "_point_tests": tuple(map(tuple, self._point_tests))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        leaderboard = tuple((name, Estimate(*found)) for name, found in state["_leaderboard"])
        point_tests = tuple(PairTest(*test) for test in state.get("_point_tests", ()))
        vars(self).update(state, _leaderboard=leaderboard, _point_tests=point_tests)

    @property
    def models(self) -> "pa.Table":
        """A table of `model`, `estimate`, `low` and `high`, the best model first; after the keys of any slices.

        Where an area would set yes/no models against scored ones, the column `ranked` is false for them.
        """
        return self._table(self._model_rows())

    @property
    def pairs(self) -> "pa.Table":
        """Every pair, or each model against the baseline: first, second, and the fields of `Difference`."""
        return self._table(self._pair_rows())

    @property
    def operating_points(self) -> "pa.Table | None":
        """Each pair that holds a model which is not `ranked`, at its operating point; `None` if there is none.

        Beside a scored model, the `metric` is the sensitivity of both `at_specificity`. Two yes/no models have a row
        for sensitivity and one for specificity.
        """
        return self._table([test.to_dict() for test in self._point_tests]) if self._point_tests else None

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
            The attributes, with a list of rows for each of `models` and `pairs`, and for any `operating_points`.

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
        values = settings | {"omnibus": omnibus, "models": models, "pairs": pairs}
        if self._point_tests:
            values["operating_points"] = self._with_keys([test.to_dict() for test in self._point_tests])
        return values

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
            | ({"ranked": self._is_ranked(name)} if self._unranked else {})
            for name, found in self._leaderboard
        ]

    def _pair_rows(self) -> list[dict[str, Any]]:
        rows = [{"first": first, "second": second} | found.to_dict() for first, second, found in self._pairs]
        for row in rows:
            del row["n_omitted"]  # the same for all pairs
        return rows

    def _is_ranked(self, *names: ModelName) -> bool:
        return not any(name in self._unranked for name in names)

    def _verdicts(self) -> list[tuple[dict[str, Any], PairTest]]:
        """The tests that may decide between two models, each with its slice's keys."""
        by_slice = self._estimates_by_slice()
        per_slice = len(self._pairs) // len(by_slice)
        of_pairs = []
        for index, (first, second, found) in enumerate(self._pairs):
            estimates = by_slice[index // per_slice]
            if self._is_ranked(first, second):
                values = estimates[first].value, estimates[second].value
                of_pairs.append(PairTest(first, second, self.metric, None, *values, found))
        return [
            verdict
            for tests in (of_pairs, self._point_tests)
            for verdict in zip(self._with_keys([{} for _ in tests]), tests)
        ]

    def _estimates_by_slice(self) -> list[dict[ModelName, Estimate]]:
        """By model, the best first."""
        size = len(self._leaderboard) // (1 if self._slices is None else self._slices.num_rows)
        return [dict(self._leaderboard[start : start + size]) for start in range(0, len(self._leaderboard), size)]

    def _leaders_by_slice(self) -> list[list[ModelName]]:
        """The first of the ranked models, and any that equal it. One that has no rival leads nobody."""

        def leaders(estimates: dict[ModelName, Estimate]) -> list[ModelName]:
            values = {name: found.value for name, found in estimates.items() if self._is_ranked(name)}
            best, *others = values.values()
            return [name for name in values if others and math.isclose(values[name], best, rel_tol=DOUBLE_ROUNDING)]

        return list(map(leaders, self._estimates_by_slice()))

    def _sections(self) -> list[Section]:
        return [*self._model_sections(), *self._test_sections(), *self._point_sections()]

    def _section(self, title: str, rows: list[dict[str, Any]], n_names: int = 1) -> Section:
        """The slices have equally many rows."""
        keys = [] if self._slices is None else self._slices.column_names
        cells = [list(row.values()) for row in self._with_keys(rows)]
        shown = [(*map(Verbatim, row[: len(keys)]), *row[len(keys) :]) for row in cells]
        return Section(title, (*key_headings(keys), *worded(*rows[0])), shown, len(keys) + n_names)

    def _heading(self) -> Worded:
        return Worded(
            "{metric}: {level} interval, method {method}{groups}{omitted}",
            metric=Worded(self.metric),
            level=given_percent(self.confidence_level),
            method=self.method,
            groups="" if self.n_groups is None else Worded(", {count:,} usable groups", count=self.n_groups),
            omitted=Worded(", {count:,} rows omitted", count=self.n_omitted) if self.n_omitted else "",
        )

    def _model_sections(self) -> list[Section]:
        ranked: list[dict[str, Any]] = []
        unranked: list[dict[str, Any]] = []
        best = []
        for estimates, leaders in zip(self._estimates_by_slice(), self._leaders_by_slice()):
            for name, found in estimates.items():
                if name in leaders:
                    best.append(len(ranked))
                row = {"model": str(name), "estimate": found.value, "low": found.low, "high": found.high}
                (ranked if self._is_ranked(name) else unranked).append(row)
        section = self._section(self._heading(), ranked)
        sections = [section._replace(best=frozenset((row, section.n_keys) for row in best))]
        if unranked:
            title = Worded("Not ranked: a yes/no model has one operating point, and no curve")
            sections.append(self._section(title, unranked))
        return sections

    def _test_sections(self) -> list[Section]:
        """Of the ranked models."""
        rows = []
        for first, second, found in self._pairs:
            if self._is_ranked(first, second):
                row = {"pair": f"{first} - {second}"} | _shown_test(found)
                if found.only_first is not None:
                    row |= {"only first": found.only_first, "only second": found.only_second}
                rows.append(row)
        sections = [self._section(self._with_question(Worded("Differences")), rows)] if rows else []
        # For two models it repeats the pair's test.
        if self.omnibus is not None and len(self._leaderboard) > 2 and not self._unranked:
            sections += self.omnibus._sections()
        return sections

    def _point_sections(self) -> list[Section]:
        if not self._point_tests:
            return []
        rows = [
            {"pair": f"{test.first} - {test.second}", "metric": Worded(test.metric)}
            | {"at specificity": test.at_specificity, "first": test.first_value, "second": test.second_value}
            | _shown_test(test.found)
            for test in self._point_tests
        ]
        return [self._section(self._with_question(Worded("At the yes/no model's operating point")), rows, n_names=2)]

    def _with_question(self, subject: Worded) -> Worded:
        return Worded(
            "{subject} ({alternative}{margin}, adjustment {adjust})",
            subject=subject,
            alternative=Worded(self.alternative),
            margin=Worded(", margin {margin:g}", margin=self.margin) if self.margin > 0 else "",
            adjust=self.adjust,
        )


def key_headings(keys: Collection[str]) -> tuple[str, ...]:
    """Several keys have the user's names, and a single one ours."""
    return worded(*keys) if list(keys) == ["group"] else tuple(keys)


def _shown_test(found: Difference) -> dict[str, Any]:
    figures = {"difference": found.difference, "low": found.low, "high": found.high}
    return figures | dict(zip(("p", "adjusted p"), found._shown_p_values().values()))


def is_named(name: ModelName, given: object) -> bool:
    """Several keys may be given in their own types, or as the tables show them: a list, of text if they differ."""
    if isinstance(name, tuple) and isinstance(given, tuple | list):
        return name in (tuple(given), tuple(map(str, given)))
    return name == given
