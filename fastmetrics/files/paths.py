"""A path, a pattern or a list of them as `data=`. Typed columns come as they are, and text is read by its role."""

import glob
import os
from collections.abc import Generator, Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastmetrics.data.lab_results import rank_beyond_limits
from fastmetrics.data.vectors import Vector
from fastmetrics.data.weights import WEIGHING
from fastmetrics.errors import InputError
from fastmetrics.files.averaged import FRACTION, ClassColumn
from fastmetrics.files.categories import GroupColumn, are_among, grade_key
from fastmetrics.files.columnar import Part, data_files, is_bookkeeping, parts_named
from fastmetrics.files.formats import readable
from fastmetrics.files.numerals import FIRST_LOOK_ROWS, NumberColumn, is_text
from fastmetrics.files.origins import Origin, Roles
from fastmetrics.files.reader import joined_vectors
from fastmetrics.files.request import Request
from fastmetrics.files.scan import Cells, Column, Scan
from fastmetrics.files.source import CellError, Source
from fastmetrics.options import Options

SIDES = "sides"
OPTIONS_OF_FILES = frozenset({"encoding", "sheet", "no_header", "levels", "test_positive"})


def parts_of(data: Any) -> list[Part]:
    """A name that exists is no pattern."""
    listed = list(map(os.fspath, data if isinstance(data, list | tuple) else [data]))
    paths = [path for given in listed for path in _paths_fitting(given)]
    if paths == [Path(listed[0])]:
        return [Part(paths[0], {})]
    _refuse_overlap(paths)
    return parts_named(paths)


def check_order_is_stated(data: Any, parts: Sequence[Part], argument: str) -> None:
    """For an array beside the files. Writers part rows by a key, and part-10 sorts before part-2."""
    n_files = sum(len(list(data_files(path))) if path.is_dir() else 1 for path, _ in parts)
    if n_files > (len(data) if isinstance(data, list | tuple) else 1):
        raise InputError(
            f"{argument} holds its own rows, but the {n_files:,} files of data have no order to pair them by. Name a "
            "column of the files, or list each file in the order of those rows."
        )


def _paths_fitting(given: str) -> list[Path]:
    if not given or "://" in given:
        raise InputError(f"{given!r} is no local path; open it with pyarrow.dataset, Polars or DuckDB, and pass that.")
    given = os.path.expanduser(given)
    if not glob.has_magic(given) or os.path.exists(given):
        return [Path(given)]
    n_fixed = len(list(takewhile(lambda name: not glob.has_magic(name), Path(given).parts)))
    fitting = map(Path, sorted(glob.glob(given, recursive=True)))
    found = [path for path in fitting if not _is_left_by_a_writer(path, path.parts[n_fixed:])]
    if not found:
        raise InputError(f"No file fits the pattern {given!r}.")
    return found


def _is_left_by_a_writer(path: Path, fitted: Sequence[str]) -> bool:
    """Such as `_SUCCESS`, or anything under `_temporary`."""
    is_a_table = bool(path.suffix) and not path.is_dir()
    return any(map(is_bookkeeping, fitted[:-1] if is_a_table else fitted))


def _refuse_overlap(paths: Sequence[Path]) -> None:
    seen: set[Path] = set()
    for path in sorted((path.resolve() for path in paths), key=lambda path: len(path.parts)):
        if not seen.isdisjoint([path, *path.parents]):
            raise InputError(f"data names {path} twice, by itself or by its folder, so its rows would count twice.")
        seen.add(path)


class Files(Origin):
    """A batch is an Arrow table or, from text, a dict of vectors."""

    def __init__(
        self, parts: Sequence[Part], roles: Roles, options: Options, classes: Sequence[Any], prefers_codes: bool
    ) -> None:
        if not all(isinstance(name, str) for name in roles.names):
            raise InputError("The columns of a file are given by name; pass text, such as '1' for the first of a .npy.")
        self._parts = parts
        self._roles = roles
        self._classes = classes
        self._prefers_codes = prefers_codes
        as_arrays: dict[str, Any] = {name: None for name in WEIGHING if not isinstance(getattr(options, name), str)}
        self._options = options._replace(data=None, **as_arrays)
        self._listed = [label for label in (options.pos_label, options.ignore_index) if label is not None]
        self._labels = _Labels([*classes, *self._listed])
        only_keys = {*roles.keys, *roles.ids} - {*roles.labels, *roles.scores, *roles.numbers}
        self._keys = {name: GroupColumn(name, holds_ids=name not in roles.keys) for name in only_keys}
        self._results = {name: _Results(self._labels) for name in roles.scores}
        self._kinds: dict[str, str] = {}
        """What each column has held so far."""
        self._is_text = False

    def batches(self, whole: bool) -> Iterator[Any]:
        roles = self._roles
        by_file = {}
        for path, folder_keys in self._parts:
            request = Request(
                path,
                roles.labels[0] if roles.labels else "",
                roles.scores,
                self._options,
                by=roles.keys,
                ignore=[] if self._options.ignore_index is None else [self._options.ignore_index],
                classes=self._classes,
                takes_vectors=True,
                prefers_codes=self._prefers_codes,
                folder_keys=folder_keys,
            )
            try:
                by_file[path] = yield from self._of_file(Scan(request), whole)
            except InputError as error:
                if len(self._parts) > 1:
                    error._add_context(before=f"{path}: ")
                if not OPTIONS_OF_FILES.isdisjoint(error.options):
                    error._add_context(after=" That is an option of fm.evaluate_file; or load the file, and pass that.")
                raise
        for name in (*roles.numbers, *roles.scores) if len(by_file) > 1 else ():
            _check_notation(name, {path: numbers[name] for path, numbers in by_file.items()})

    def _of_file(self, scan: Scan, whole: bool) -> Generator[Any, None, dict[str, NumberColumn]]:
        """Its batches; and in the end, what its columns of numbers have shown."""
        numbers = {name: NumberColumn() for name in self._roles.numbers}
        for results in self._results.values():
            results.begin_file(takes_limits=whole)
        for cells in scan.batches(self._roles.names, whole):
            self._is_text = not scan.source.is_typed
            self._check_kinds(cells, scan)
            batch = self._of_text(scan, cells, numbers) if self._is_text else pa.table(dict(cells))
            if scan.first_gap is None:  # after one, the rest is read only to count them
                yield batch
        numbers |= {name: each.numbers for name, each in self._results.items()}
        with readable(scan.request.path):
            scan.finish(numbers)
        return numbers

    def _check_kinds(self, cells: Cells, scan: Scan) -> None:
        source = scan.source
        for name, column in cells.items():
            if name in source.lost_orders and name in self._results:
                raise InputError(f"Column {name!r} was saved as ordered categories, but the file lost their order.")
            if column.null_count == len(column):
                continue
            kind = _kind_of(column) if source.is_typed else "the cells of a text file or a sheet"
            if self._kinds.setdefault(name, kind) != kind:
                raise InputError(
                    f"Column {name!r} holds {kind} at {source.where(scan.start)}, but {self._kinds[name]} before. "
                    "Give it one type throughout."
                )

    def _of_text(self, scan: Scan, cells: Cells, numbers: Mapping[str, Column]) -> dict[Any, Vector]:
        columns = {**self._keys, **numbers, **self._results, **dict.fromkeys(self._roles.labels, self._labels)}
        vectors = {name: scan.read(name, column, cells) for name, column in columns.items()}
        blank, n_rows = scan.with_blank_rows(vectors), len(cells[self._roles.names[0]])
        if self._options.nan_policy == "raise":  # here, where a gap has its line
            is_absent = np.zeros(n_rows, bool) if blank is None else blank.copy()
            for name in self._roles.labels if scan.request.ignore else ():
                is_absent |= are_among(cells[name], scan.request.ignore)
            weighing = {argument: vectors[name] for argument, name in scan.request.weighing.items()}
            scan.keep(vectors | weighing, is_absent, scan.start)
        batch: dict[Any, Vector] = {
            **vectors,
            **{(SIDES, name): each.sides(n_rows) for name, each in self._results.items()},
        }
        return batch if blank is None else {name: vector.take(~blank) for name, vector in batch.items()}

    def n_rows(self, batch: Any) -> int:
        return len(next(iter(batch.values())).values) if self._is_text else super().n_rows(batch)

    def joined(self, batches: Sequence[Any], are_all: bool) -> Mapping[Any, Any]:
        if not (self._is_text and batches):
            return super().joined(batches, are_all)
        vectors = {name: joined_vectors([batch[name] for batch in batches]) for name in batches[0]}
        return {name: _tidied(self._finished(name, vectors, are_all)) for name in self._roles.names}

    def _finished(self, name: str, vectors: Mapping[Any, Vector], are_all: bool) -> Vector:
        vector = vectors[name]
        if name in self._roles.labels:
            return self._labels.vector(vector)
        if name in self._results:
            return self._results[name].vector(vector, vectors[SIDES, name])
        if name not in self._keys:
            return vector
        return self._keys[name].vector(vector.values) if are_all else self._keys[name].so_far(vector)

    def keys_of(self, name: str, cells: Any) -> Vector:
        is_coded = self._is_text and name in self._keys
        return self._keys[name].vector(cells.to_numpy()) if is_coded else super().keys_of(name, cells)


def _check_notation(name: str, by_file: Mapping[Path, NumberColumn]) -> None:
    """What one file would be refused for, such as 80 beside 90%, is no clearer in two."""
    try:
        NumberColumn.of_all(by_file.values()).finish(set)
    except CellError as error:
        path = next(path for path, own in by_file.items() if error in (own.first_bare_number, own.first_unsure_point))
        raise InputError(error.at(f"Among the files of data, row {error.row + 1} of {path}", name)) from None


def _tidied(vector: Vector) -> Vector:
    """A gap has a value that can be looked up, and there are no flags without gaps."""
    if vector.missing is None or not vector.missing.any():
        return vector._replace(missing=None)
    if vector.categories is None:
        return vector
    return vector._replace(values=np.maximum(vector.values, 0), categories=vector.categories or [None])


def _kind_of(cells: Any) -> str:
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return "numbers"
    return "text" if is_text(cells) else f"values of the type {cells.type}"


class _Labels(ClassColumn):
    """Each as Python would have it: a number, a word, or the very value that the call names."""

    def __init__(self, listed: Sequence[Any]) -> None:
        super().__init__(listed)
        self._as_listed = {grade_key(label): label for label in listed}

    def spelling(self, value: Any) -> Any:
        key = self.key(value)
        if key in self._as_listed:
            return self._as_listed[key]
        if isinstance(key, str) and FRACTION.fullmatch(key) and not key.endswith("%"):
            return float(key.replace(",", "."))
        return key if isinstance(key, int) else super().spelling(value)

    def vector(self, codes: Vector) -> Vector:
        labels = super().vector(codes)
        assert labels.categories is not None
        if not labels.categories or any(isinstance(label, str) for label in labels.categories):
            return labels
        return labels._replace(values=np.array(labels.categories)[labels.values], categories=None)


class _Results:
    """A score: numbers and limits or, if it starts with words, predicted classes."""

    def __init__(self, labels: _Labels) -> None:
        self._labels = labels
        self._are_words: bool | None = None
        self.begin_file(takes_limits=False)

    def begin_file(self, takes_limits: bool) -> None:
        """Each has its own decimal mark."""
        self.numbers = NumberColumn(takes_limits=True)
        self._takes_limits = takes_limits

    def read(self, cells: Any, start: int, source: Source) -> Vector:
        if self._are_words:
            return self._labels.read(cells, start, source)
        try:
            vector = self.numbers.read(cells, start)
        except CellError:
            firsts = map(grade_key, cells.slice(0, FIRST_LOOK_ROWS).to_pylist())
            if self._are_words is False or any(FRACTION.fullmatch(str(key)) for key in firsts):
                raise
            self._are_words = True
            return self.read(cells, start, source)
        self._are_words = False
        if not self._takes_limits:
            self.numbers.refuse_limits(cells)
        return vector

    def sides(self, n_rows: int) -> Vector:
        """Of the last batch: on which side of its number each result lies."""
        return Vector("", np.zeros(n_rows, np.int8) if self.numbers.sides is None else self.numbers.sides)

    def vector(self, read: Vector, sides: Vector) -> Vector:
        if self._are_words:
            return self._labels.vector(read)
        if not sides.values.any():
            return read
        numbers = read.values if read.missing is None else np.where(read.missing, np.nan, read.values)
        ranked = rank_beyond_limits(f"column {read.name!r}", numbers, sides.values, "row {}".format)
        return ranked._replace(missing=read.missing)
