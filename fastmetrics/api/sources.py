"""From the arguments of a public function to its options and its rows, wherever `data` has those."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import TYPE_CHECKING, Any

from fastmetrics.data.arrays import to_vector
from fastmetrics.data.reading import Data, Models, read
from fastmetrics.data.tables import ColumnPicker, are_paths, is_instance, is_source
from fastmetrics.errors import InputError
from fastmetrics.options import Options

if TYPE_CHECKING:
    from fastmetrics.files.origins import Origin
    from fastmetrics.inference.plans import Plan
    from fastmetrics.metrics.metric import Metric

ARGUMENTS_BY_ROLE = {
    "labels": ("y_true", "label"),
    "scores": ("y_score", "score", "scores", "matrix", "matrix_or_table"),
    "numbers": ("sample_weight", "frequency", "value", "models"),
    "keys": ("groups", "by", "model", "dataset", "run"),
    "ids": ("cluster", "per"),
}
"""Those that may name columns."""


def options_of(arguments: Mapping[str, Any]) -> Options:
    """`Options.among`, with the named columns of a source read into memory.

    A function that has a `memory_limit` gets an `Origin` instead, for `rows_within`.
    """
    options = Options.among(arguments)
    if options.data is None or not is_source(options.data):
        return options
    origin = _origin_of(arguments, options)
    return options._replace(data=origin if "memory_limit" in arguments else origin.whole())


def columns_of(data: Any, **arguments: Any) -> Any:
    """The same for a function that takes only some of the usual options: `data`, or the columns that it names."""
    return options_of(Options(data)._asdict() | arguments).data


def with_other_columns(data: Any, known: Sequence[Any]) -> tuple[Any, list[Any]]:
    """The names of all columns but these, and `data` as it can still be read afterwards."""
    if not is_source(data):
        return data, [name for name in ColumnPicker(data).names if name not in known]
    from fastmetrics.files import origins, paths, reader, request

    if are_paths(data):
        requests = (request.Request(path, "", [], Options()) for path, _ in paths.parts_of(data))
        return data, list(dict.fromkeys(name for each in requests for name in reader.other_columns(each, known)))
    data = origins.opened(data)
    return data, [name for name in origins.names_in(data) if name not in known]


def _origin_of(arguments: Mapping[str, Any], options: Options) -> "Origin":
    from fastmetrics.files import origins, paths

    roles = origins.Roles(
        **{
            role: [name for argument in its_arguments for name in _names_in(arguments.get(argument))]
            for role, its_arguments in ARGUMENTS_BY_ROLE.items()
        }
    )
    if not roles.names:
        raise InputError("No argument names a column of data; pass their names as text, or leave data out.")
    if are_paths(options.data):
        classes = arguments.get("classes")
        listed = [] if classes is None or isinstance(classes, str) else to_vector(classes, "classes").to_list()
        names_a_grade = any(isinstance(each, str) for each in _names_in(arguments.get("threshold")))
        parts = paths.parts_of(options.data)
        for argument in chain.from_iterable(ARGUMENTS_BY_ROLE.values()):
            if _holds_rows(arguments.get(argument)):
                paths.check_order_is_stated(options.data, parts, argument)
        return paths.Files(parts, roles, options, listed, prefers_codes=not names_a_grade)
    return origins.origin_of(origins.opened(options.data), roles.names)


def _names_in(given: Any) -> Iterator[Any]:
    if isinstance(given, str | int) and not isinstance(given, bool):
        yield given
    elif isinstance(given, dict):
        for each in given.values():
            yield from _names_in(each)
    elif isinstance(given, list | tuple):
        names = [each for each in given if isinstance(each, str)]
        if len(set(names)) == len(names) or len(names) == 2:  # many texts that repeat are the rows' own
            yield from names


def _holds_rows(given: Any) -> bool:
    if isinstance(given, dict):
        return any(map(_holds_rows, given.values()))
    if isinstance(given, list | tuple):
        return len(list(_names_in(given))) < len(given)
    return not (given is None or isinstance(given, str | int))


def rows_within(
    memory_limit: int | str | None,
    metrics: Mapping[str, "Metric"],
    plan: "Plan | None",
    y_true: Any,
    y_score: Any,
    options: Options,
    **how: Any,
) -> AbstractContextManager[Data]:
    """`read`, given what will be asked of the rows."""
    if memory_limit is None and not is_instance(options.data, "fastmetrics.files.origins", "Origin"):
        return nullcontext(read(y_true, y_score, options, **how))
    from fastmetrics.analysis.holding import Inquiry, read_within

    inquiry = Inquiry(metrics, plan, is_paired=isinstance(y_score, Models))
    return read_within(memory_limit, inquiry, y_true, y_score, options, **how)
