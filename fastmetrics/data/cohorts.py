"""`Cohort`: the markers of a study, each on its own rows among all that were enrolled."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.checking import vectors_of
from fastmetrics.data.columns import Columns, missing_error
from fastmetrics.data.groups import group_codes, key_columns_of
from fastmetrics.data.keys import Keys
from fastmetrics.data.reading import Data, Models, read
from fastmetrics.data.vectors import Vector
from fastmetrics.data.weights import keep_rows, people_by_row
from fastmetrics.errors import InputError, listing, mention
from fastmetrics.options import Options
from fastmetrics.typing import Array


class Indeterminate(NamedTuple):
    """The results that are neither positive nor negative, by outcome; with weights, the sums of those."""

    cases: float = 0
    controls: float = 0


@dataclass(kw_only=True)
class Cohort(Data):
    """Its arrays have an entry for each row that was given, complete or not."""

    people: Array
    """How many each row stands for; 0 if it is absent."""
    rows_of: Mapping[Any, Array]
    """For each marker, the rows that it has."""
    groups: Vector | None = None
    indeterminate_rows: Mapping[Any, Array] = field(default_factory=dict)
    weight_by_outcome: Array | None = None
    """Where results are indeterminate: each row's weight as a case, and as a control."""
    keys: Mapping[str, Any] = field(default_factory=dict)
    """If this is one group of a study, its value of each key."""

    @property
    def name(self) -> str:
        return ", ".join(map(str, self.keys.values()))

    def label_of(self, marker: Any) -> Any:
        """For a message or a legend."""
        return f"{marker} ({self.name})" if self.keys else marker

    @property
    def is_grouped(self) -> Array:
        """The rows that are present and have every key."""
        assert self.groups is not None
        is_present = self.people > 0
        return is_present if self.groups.missing is None else is_present & ~self.groups.missing

    @property
    def n_without_group(self) -> int:
        return 0 if self.groups is None or self.groups.missing is None else int(self.people[self.groups.missing].sum())

    def common(self, names: Sequence[Any]) -> dict[Any, Columns]:
        """These markers on the rows that have them all."""
        shared = self._having(names)
        if not shared.any():
            raise no_shared_rows(names)
        return {name: self._on(name, shared, self._n_omitted(names)) for name in names}

    def indeterminate(self, names: Sequence[Any]) -> Indeterminate | None:
        """Of the rows that these markers would share but for such a result; `None` unless they were looked for."""
        if self.weight_by_outcome is None:
            return None
        return Indeterminate(*self.weight_by_outcome[self._undecided(names)].sum(axis=0).tolist())

    def right_at_worst(self, calls: Mapping[Any, Array], combined: Callable[[Array], Array]) -> Indeterminate:
        """Of those rows, the ones that the other markers' `calls` get right even if each such result is wrong."""
        if self.weight_by_outcome is None:
            return Indeterminate()
        is_case = self.weight_by_outcome[:, 0] > 0
        at_worst = np.tile(~is_case, (len(calls), 1))
        for of_marker, (name, own) in zip(at_worst, calls.items()):
            of_marker[self.rows_of[name]] = own
        is_right = self._undecided(list(calls)) & (combined(at_worst) == is_case)
        return Indeterminate(*self.weight_by_outcome[is_right].sum(axis=0).tolist())

    def by_group(self) -> list["Cohort"]:
        """In the order of their keys. A marker may have no rows in one."""
        assert self.groups is not None
        is_grouped = self.is_grouped
        if not is_grouped.any():
            raise InputError(mention("No row has a value in {by}; choose another column."))
        codes, keys = group_codes(self.groups.take(is_grouped))
        group_of_row = np.full(len(is_grouped), -1)
        group_of_row[is_grouped] = codes
        columns = {name: column.to_pylist() for name, column in key_columns_of(keys).items()}
        return [
            self._part(group_of_row == code, {name: values[code] for name, values in columns.items()})
            for code in range(len(keys))
        ]

    def _part(self, rows: Array, keys: Mapping[str, Any]) -> "Cohort":
        part = replace(
            self,
            people=self.people[rows],
            rows_of={name: own[rows] for name, own in self.rows_of.items()},
            groups=None,
            indeterminate_rows={name: own[rows] for name, own in self.indeterminate_rows.items()},
            weight_by_outcome=None if self.weight_by_outcome is None else self.weight_by_outcome[rows],
            keys=keys,
        )
        part.models = {
            name: self._on(name, rows, part._n_omitted([name]))._replace(groups=None) for name in self.models
        }
        return part

    def _on(self, name: Any, rows: Array, n_omitted: int) -> Columns:
        model: Columns = self.models[name]
        kept = rows[self.rows_of[name]]
        return (model if kept.all() else model.take(kept))._replace(n_omitted=n_omitted)

    def _having(self, names: Sequence[Any]) -> Array:
        return np.asarray(np.logical_and.reduce([self.rows_of[name] for name in names]))

    def _tested(self, names: Sequence[Any]) -> Array:
        """With an indeterminate result, if with no other."""
        by_marker = [self.rows_of[name] | self.indeterminate_rows.get(name, False) for name in names]
        return np.asarray(np.logical_and.reduce(by_marker))

    def _undecided(self, names: Sequence[Any]) -> Array:
        return np.asarray(self._tested(names) & ~self._having(names))

    def _n_omitted(self, names: Sequence[Any]) -> int:
        return int(self.people[~self._tested(names)].sum())


def read_cohort(
    y_true: Any, markers: Models, options: Options, threshold: Any, by: Keys | None, cluster: Any
) -> Cohort:
    data = read(y_true, markers, options, threshold=threshold, cluster=cluster, for_inference=True, own_rows=True)
    by = by and by.as_one(y_true, options.data)
    arguments = dict(zip(markers, markers.by_argument()))
    vectors, absent, _ = vectors_of(y_true, markers.by_argument(), options, [by], cluster)
    groups = by and by.described(vectors.pop(by.argument))
    results = {name: vectors.pop(argument) for name, argument in arguments.items()}
    rows_of = {
        name: keep_rows(vectors | {"y_score": own}, absent).flags(len(own.values)) for name, own in results.items()
    }
    cohort = Cohort(**vars(data), people=people_by_row(vectors, absent), rows_of=rows_of, groups=groups)
    if groups is not None:
        cohort.models = {name: own._replace(groups=groups.take(rows_of[name])) for name, own in data.models.items()}
    if options.nan_policy == "raise" and cohort.n_without_group:
        assert groups is not None and groups.missing is not None
        raise missing_error("by", cohort.n_without_group, int((groups.missing & (cohort.people > 0)).argmax()))
    return cohort


def no_shared_rows(names: Sequence[Any]) -> InputError:
    return InputError(
        mention("No row has both a label and a result in {names}; leave out such a {y_score}.", names=listing(names))
    )
