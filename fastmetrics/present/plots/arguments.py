"""What every plot takes: one result or a dict of them, the axes, and a language."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from fastmetrics.errors import InputError, listing
from fastmetrics.kernels.compiler import Array

Result = TypeVar("Result")
OneOrNamed: TypeAlias = Result | Mapping[Any, Result]


def by_name(result: object, *kinds: type) -> list[tuple[str, Any]]:
    """Each result with its name, which is empty for a single one. With `kinds`, any other type is refused."""
    given = result if isinstance(result, Mapping) else {"": result}
    if not given or not all(isinstance(each, kinds or object) for each in given.values()):
        wanted = " or ".join(kind.__name__ for kind in kinds) or "result"
        raise InputError(f"This plot takes a {wanted}, or a dict of them by name; pass what fastmetrics returned.")
    return [(str(name), each) for name, each in given.items()]


def for_each(value: Any, results: Sequence[tuple[str, Any]], argument: str) -> list[Any]:
    """One value for all the results, or a dict by name, which may leave some out."""
    names = [name for name, _ in results]
    if not isinstance(value, Mapping):
        return [value] * len(names)
    given = {str(name): each for name, each in value.items()}
    unknown = [name for name in given if name not in names]
    if unknown:
        raise InputError(f"{argument} names {listing(unknown)}, but the results are named {listing(names)}.")
    return [given.get(name) for name in names]


def table_columns(table: Any, *names: str) -> list[Array]:
    if not set(names) <= set(getattr(table, "column_names", ())):
        raise InputError(f"This plot takes a Curve, or its table with the columns {', '.join(names)}; pass one.")
    return [table[name].to_numpy() for name in names]
