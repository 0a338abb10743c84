"""SPSS and Stata files. Declared missing values are missing, and codes are read as their value labels.

A column stays in codes if the user names one of them. A score does unless every code has a label; those are grades.
Where a threshold that is a number would be taken for a grade's position, grades stay in codes too.
"""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastmetrics.errors import InputError, Option, listing, mention, needs
from fastmetrics.files.categories import grade_key
from fastmetrics.files.columnar import Typed
from fastmetrics.files.numerals import MISSING
from fastmetrics.files.request import Request
from fastmetrics.files.selection import positions_of
from fastmetrics.files.source import fold

with needs("pyreadstat"):
    import pyreadstat

READERS = {"SPSS": pyreadstat.read_sav, "Stata": pyreadstat.read_dta}
NEGATIVE = re.compile(
    r"(no|non|not)([- ].*)?|neg(ative)?|normal|controls?|healthy|well|benign|absent|阴性|正常|对照|否"
)
"""As the label of the code 1, where a program has numbered the words by the alphabet: case 0, control 1."""


class Coded:
    """A column of codes, and the labels of some of them."""

    def __init__(self, values: Any, labels: Mapping[Any, str], missing: Sequence[str]) -> None:
        """A labelled code is missing if the user says so of the code or of its label."""
        self.cells = _cells_of(values)
        if gaps := _codes_named(labels, missing):
            self.cells = _cells_of(values.mask(values.isin(gaps)))
        self.used = sorted(self.cells.drop_null().unique().to_pylist()) if labels else []
        self.labels = {code: labels[code] for code in self.used if code in labels}
        self.all_labels = labels

    def is_named_by_code(self, typed: Sequence[Any]) -> bool:
        codes = set(map(grade_key, self.used)) - set(map(grade_key, self.labels.values()))
        return not codes.isdisjoint(map(grade_key, typed))

    def check_named_alike(self, name: str, typed: Sequence[Any], are_words: bool) -> None:
        """A code would match no cell among words, nor a label among codes."""
        shown = set(self._words() if are_words else map(grade_key, self.used))
        for each in typed:
            if grade_key(each) not in shown and (codes := _codes_named(self.labels, [each])):
                problem = "Name the values of {name!r} all by code or all by label: write {meant!r} for {given!r}."
                meant = self.labels[codes[0]] if are_words else codes[0]
                raise InputError(mention(problem, name=name, meant=meant, given=each))

    def check_order_is_meant(self, name: str, left_out: Sequence[str]) -> None:
        """Two results are as often coded 1 for yes and 2 for no as the other way."""
        codes = [code for code in self.used if code not in _codes_named(self.labels, left_out)]
        if len(codes) == 2 and not self.are_flags(codes):
            results = listing([self.labels[code] for code in codes])
            problem = "Column {name!r} holds {results}; say which is positive with {test_positive}."
            raise InputError(mention(problem, name=name, results=results))

    def are_flags(self, codes: Sequence[Any]) -> bool:
        """Whether these are 0 for no and 1 for yes."""
        return set(codes) <= {0, 1} and not NEGATIVE.fullmatch(fold(self.labels.get(1, "")))

    def holds_codes_of(self, other: "Coded") -> bool:
        """Whether it may be that column's predictions, saved without their labels."""
        return not self.labels and set(self.cells.drop_null().unique()[:100].to_pylist()) <= set(other.used)

    def has_words_of(self, other: "Coded") -> bool:
        return self.labels.items() <= other.all_labels.items() or set(self._words()) <= set(
            map(grade_key, other.all_labels.values())
        )

    def in_codes_of(self, other: "Coded") -> Any:
        """Those that the other gives the same labels."""
        if self.labels.items() <= other.all_labels.items():
            return self.cells
        code_of = {grade_key(label): code for code, label in other.all_labels.items()}
        return _cells_of([code_of[word] for word in self._words()]).take(self._positions())

    def _words(self) -> list[Any]:
        return [grade_key(self.labels.get(code, code)) for code in self.used]

    def _positions(self) -> Any:
        return pc.index_in(self.cells, pa.array(self.used, self.cells.type))

    @property
    def are_grades(self) -> bool:
        return len(set(self.labels.values())) == len(self.used) > 0

    def in_words(self, are_ordered: bool) -> Any:
        words = pa.array([self.labels.get(code, str(code)) for code in self.used], pa.string())
        return pa.DictionaryArray.from_arrays(self._positions(), words, ordered=are_ordered)


class StatisticsFile(Typed):
    def __init__(self, content: bytes, program: str, request: Request, wanted: Sequence[str]) -> None:
        super().__init__(request, wanted)
        self._content = content
        self._program = program

    def _read(self, **options: Any) -> tuple[Any, Any]:
        encoding = None if self.request.encoding == "utf-8" else self.request.encoding  # by default, the file's own
        try:
            columns, about = READERS[self._program](io.BytesIO(self._content), encoding=encoding, **options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise InputError(
                mention(
                    "The {program} file cannot be read ({error}); check that it is whole.",
                    program=self._program,
                    error=error,
                )
            ) from None
        return columns, about

    def batches(self, whole: bool) -> Iterator[list[Any]]:
        self.names = header = self._read(metadataonly=True)[1].column_names
        matches = self.find(header)
        frame, about = self._read(usecols=[header[position] for position in positions_of(matches)])
        stored = {match.name: header[match.positions[0]] for match in matches}
        request, labels = self.request, about.variable_value_labels
        # Stata's usual type. Widened, its 0.7 would lie below a threshold of 0.7.
        frame = frame.astype({own: "float32" for own in frame if about.readstat_variable_types[own] == "float"})
        coded = {name: Coded(frame[own], labels.get(own, {}), self._missing_in(name)) for name, own in stored.items()}
        cells = {name: self._cells(name, coded) for name in coded}
        for name, left_out in {request.label: request.ignore, **request.indeterminate}.items():
            if name in coded:
                coded[name].check_named_alike(name, left_out, pa.types.is_dictionary(cells[name].type))
        yield [pa.chunked_array([cells[name]]) for name in self.wanted]

    def _missing_in(self, name: str) -> list[str]:
        """A score may stay in codes, which would hide a label such as "Missing". A word that is named is a value."""
        request = self.request
        results = [*self._ranked_in(name), *request.indeterminate.get(name, ())]
        named = set(map(grade_key, [*results, *request.classes, request.options.pos_label]))
        return [*request.missing_in(name), *(set(MISSING) - named if name in request.scores else ())]

    def _ranked_in(self, score: str) -> list[str]:
        return [*self.request.levels_of(score), *self.request.test_positive, *self.request.test_negative]

    def _cells(self, name: str, coded: Mapping[str, Coded]) -> Any:
        request, column = self.request, coded[name]
        if not column.labels or name in request.weighing.values():
            return column.cells
        outcome = coded.get(request.label)
        is_outcome = outcome is not None and name in (request.label, *request.scores) and column.has_words_of(outcome)
        if outcome is not None and is_outcome:
            if self._is_outcome_in_codes(outcome, {each: coded[each] for each in request.scores if each in coded}):
                return column.in_codes_of(outcome)
            if name == request.label:
                return column.in_words(are_ordered=False)
        typed = [value for own, value in request.where if own == name]
        if name not in request.scores:
            return column.cells if column.is_named_by_code(typed) else column.in_words(are_ordered=False)
        ranked, left_out = self._ranked_in(name), request.indeterminate.get(name, ())
        if column.is_named_by_code([*typed, *ranked, *left_out]) or not column.are_grades:
            return column.cells
        if not (is_outcome or _codes_named(column.labels, ranked)):
            column.check_order_is_meant(name, left_out)
            if request.prefers_codes:
                return column.cells
        return column.in_words(are_ordered=True)

    def _is_outcome_in_codes(self, outcome: Coded, scores: Mapping[str, Coded]) -> bool:
        request, positive = self.request, self.request.options.pos_label
        has_bare_predictions = any(score.holds_codes_of(outcome) for score in scores.values())
        if positive is None and request.classes:
            return outcome.is_named_by_code(request.classes)
        if positive is None:
            is_one_per_class = len(scores) > 1 and not any(score.labels for score in scores.values())
            are_named = all(any(fold(label) in fold(name) for name in scores) for label in outcome.labels.values())
            go_by_order = is_one_per_class and not are_named  # which is that of the codes, and not of their labels
            is_binary = outcome.are_flags(outcome.used)
            return has_bare_predictions or go_by_order or is_binary or outcome.is_named_by_code(request.ignore)
        if outcome.is_named_by_code([positive]):
            return True
        code = next((code for code, label in outcome.labels.items() if grade_key(label) == grade_key(positive)), None)
        if has_bare_predictions and code not in (None, outcome.used[-1]):
            raise InputError(
                "A score holds only the codes of the outcome, without their labels. Pass the positive code: ",
                Option("pos_label", code),
                ".",
            )
        return False


def _codes_named(labels: Mapping[Any, str], typed: Sequence[Any]) -> list[Any]:
    """By themselves or by their labels."""
    keys = set(map(grade_key, typed))
    return [code for code, label in labels.items() if not keys.isdisjoint([grade_key(code), grade_key(label)])]


def _cells_of(values: Any) -> Any:
    """These programs keep whole numbers as floats, and missing text as an empty one."""
    cells = pa.array(values, from_pandas=True)
    if pa.types.is_floating(cells.type):
        is_whole = pc.all(pc.and_(pc.equal(cells, pc.floor(cells)), pc.less(pc.abs(cells), 2.0**53))).as_py()
        return cells.cast(pa.int64()) if is_whole else cells
    is_text = pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
    return pc.if_else(pc.equal(cells, ""), None, cells) if is_text else cells
