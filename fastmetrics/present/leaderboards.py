"""Comparisons of the same models by several metrics, as one table."""

import math
from collections.abc import Mapping
from typing import Any

from fastmetrics.errors import InputError, Worded, listing
from fastmetrics.inference.estimates import Estimate
from fastmetrics.present.phrases import say
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.display import Section, Stacked, format_cell

BEST = "* "
UNRANKED = "\N{DAGGER} "
ENDS = {"": "value", "_low": "low", "_high": "high"}


def are_comparisons(shown: Any) -> bool:
    return isinstance(shown, Mapping) and bool(shown) and all(isinstance(each, Comparison) for each in shown.values())


class Leaderboard:
    """A row for each model in each slice, in the order of the first metric, and a column for each metric."""

    def __init__(self, results: Mapping[Any, Comparison]) -> None:
        self.results = results
        first = next(iter(results.values()))
        for key, result in results.items():
            if _entrants(result) != _entrants(first):
                raise InputError(
                    f"The comparisons {listing([next(iter(results)), key])} differ in their models or slices, so they "
                    "make no one table; show each by itself."
                )
        self.places = [
            (index, name)
            for index, estimates in enumerate(first._estimates_by_slice())
            for name in sorted(estimates, key=lambda name: name in first._unranked)
        ]
        self.keys = first._section("", [{"model": str(name)} for _, name in self.places])

    def estimates(self, result: Comparison) -> list[Estimate]:
        by_slice = result._estimates_by_slice()
        return [by_slice[index][name] for index, name in self.places]

    def _best_rows(self, result: Comparison) -> set[int]:
        leaders = result._leaders_by_slice()
        return {row for row, (index, name) in enumerate(self.places) if name in leaders[index]}

    def with_columns(self, title: str, header: list[str], columns: list[list[Any]]) -> Section:
        """Each metric has equally many, and its first is marked where it is the best."""
        rows = [(*keys, *cells) for keys, cells in zip(self.keys.rows, zip(*columns))]
        firsts = range(self.keys.n_keys, self.keys.n_keys + len(columns), len(columns) // len(self.results))
        best = frozenset(
            (row, at) for at, result in zip(firsts, self.results.values()) for row in self._best_rows(result)
        )
        return Section(title, [*self.keys.header, *header], rows, self.keys.n_keys, best)

    def for_reading(self, digits: int, lang: str, has_bold: bool) -> list[Section]:
        """Each estimate with its interval. Without bold type, a star marks the best."""
        columns = []
        for result in self.results.values():
            leading = self._best_rows(result)
            marks = [
                UNRANKED if name in result._unranked else BEST if row in leading and not has_bold else ""
                for row, (_, name) in enumerate(self.places)
            ]
            columns.append([_cell(mark, found, digits, lang) for mark, found in zip(marks, self.estimates(result))])
        header = [Worded(key) if key == result.metric else str(key) for key, result in self.results.items()]
        board = self.with_columns(Worded("Leaderboard"), header, columns)
        return [board._replace(notes=self._notes(has_bold)), *self.at_operating_points()]

    def _notes(self, has_bold: bool) -> list[str]:
        results = self.results.values()
        notes: list[str] = [Worded("Bold: the best estimate." if has_bold else "* The best estimate.")]
        notes += [Worded("{sentence}.", sentence=result._heading()) for result in results]
        if any(result._unranked for result in results):
            notes.append(Worded("† Not ranked: a yes/no model has one operating point, and no curve."))
        return notes

    def at_operating_points(self) -> list[Section]:
        """Once, since every area has the same tests there."""
        return next((result._point_sections() for result in self.results.values() if result._point_tests), [])

    def in_full(self) -> Section:
        """For a spreadsheet, where each number has a cell of its own."""
        header: list[str] = []
        columns: list[list[float]] = []
        for key, result in self.results.items():
            estimates = self.estimates(result)
            header += [f"{key}{suffix}" for suffix in ENDS]
            columns += [[getattr(found, end) for found in estimates] for end in ENDS.values()]
        return self.with_columns(Worded("The numbers in full"), header, columns)


def _entrants(result: Comparison) -> tuple[set[Any], str]:
    """The slices as text, in which a NaN equals itself."""
    slices = None if result._slices is None else result._slices.to_pylist()
    return {name for name, _ in result._leaderboard}, repr(slices)


def _cell(mark: str, found: Estimate, digits: int, lang: str) -> Stacked:
    if math.isnan(found.value):
        return Stacked(say("undefined", lang), "")
    value, low, high = (format_cell(each, digits) for each in (found.value, found.low, found.high))
    has_interval = not (math.isnan(found.low) or math.isnan(found.high))
    ends = say("signed_range", lang, low=low, high=high) if has_interval else say("no_interval", lang)
    return Stacked(mark + value, f"({ends})")
