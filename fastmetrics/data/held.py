"""`HeldArray`: a value for each row, where the rows are too many for memory and lie in parts on a *shelf*.

Arithmetic on it is put off until something is summed, and is then done a part at a time. So a formula that is written
for NumPy serves rows in memory, on a disk and on a cluster alike. The functions here take plain arrays too, and look
for held ones inside tuples, lists and dicts.
"""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from fastmetrics.data.vectors import Vector
from fastmetrics.typing import Array

Result = TypeVar("Result")
Tree = TypeVar("Tree")
Record = Mapping[Any, Array]
"""The arrays of one part, by name."""


class Task(NamedTuple):
    """`work` takes the record behind each handle."""

    work: Callable[..., Any]
    handles: list[Any]
    name: str = "fastmetrics"
    """As a cluster's dashboard shows it."""
    fills_memory: bool = False
    """Whether it measures or derives a metric, or sorts whole rows. Other tasks need half the memory at most."""


class Shelf(Protocol):
    """Holds records, each for as long as its *handle* lives."""

    part_rows: int
    """The rows that one task has memory for."""

    def run(self, tasks: Sequence[Task]) -> list[Any]:
        """Each task's result, which is small."""

    def keep(self, tasks: Sequence[Task]) -> list[Any]:
        """A handle to the record that each task gives."""

    def deal(self, tasks: Sequence[Task], n_targets: int) -> tuple[list[Any], list[int]]:
        """Each task gives a record whose rows stand by target, and how many each target gets.

        The result is a handle to each target's rows, which keep the order of the tasks, and their number.
        """


class Layout:
    """How some rows are parted."""

    def __init__(self, shelf: Shelf, sizes: Sequence[int]) -> None:
        self.shelf = shelf
        self.sizes = sizes

    def __getstate__(self) -> dict[str, Any]:
        """A formula may refer to held arrays, and so carry them to a worker, which has no use for their parts."""
        return {}


class Parts:
    """Something for each part: the handle of a record, or a small value as it is."""

    _tokens = itertools.count()

    def __init__(self, items: Sequence[Any] | Array, are_handles: bool = False) -> None:
        self.items = items
        self.are_handles = are_handles
        self.token = next(self._tokens)

    def __getstate__(self) -> dict[str, Any]:
        return {"token": self.token}


class HeldArray(NDArrayOperatorsMixin):
    """In each part, `formula` of that part of its `arguments`. The rows lie along the last axis.

    If the formula `fills_memory`, so does every task that needs its values.
    """

    def __init__(
        self,
        layout: Layout,
        formula: Callable[..., Any],
        *arguments: Any,
        dtype: Any = None,
        fills_memory: bool = False,
    ) -> None:
        self.layout = layout
        self.formula = formula
        self.arguments = arguments
        self.fills_memory = fills_memory
        self._dtype = dtype
        self.outline: Array | None = None
        """Of scores, their `outline_of`."""

    @property
    def dtype(self) -> np.dtype[Any]:
        if self._dtype is None:
            (self._dtype,) = each(operator.attrgetter("dtype"), some_parts(self, [0]))
        return np.dtype(self._dtype)

    def like(self, layout: Layout, formula: Callable[..., Any], *arguments: Any) -> "HeldArray":
        """Some of the same values in other parts. Scores keep the outline of them all."""
        found = HeldArray(layout, formula, *arguments, dtype=self._dtype, fills_memory=self.fills_memory)
        found.outline = self.outline
        return found

    def __len__(self) -> int:
        return sum(self.layout.sizes)

    def __bool__(self) -> bool:
        raise TypeError("a held array is neither true nor false")

    def __array__(self, *_: Any, **__: Any) -> Array:
        raise TypeError("a held array does not fit in memory")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None) -> Any:
        """`a *= b` gives a new array too."""
        return mapped(ufunc, *inputs) if method == "__call__" else NotImplemented

    def __array_function__(self, function: Callable[..., Any], _: Any, arguments: Any, __: Any) -> Any:
        return mapped(function, *arguments) if function is np.where else NotImplemented

    def __getitem__(self, index: int) -> Any:
        """Along the first of several axes."""
        return mapped(operator.getitem, self, index)

    __iter__ = None

    def astype(self, dtype: Any) -> Any:
        return HeldArray(self.layout, operator.methodcaller("astype", dtype), self, dtype=dtype)

    def sum(self, **options: Any) -> Any:
        return summed(operator.methodcaller("sum", **options), self)

    def mean(self) -> Any:
        return self.sum() / len(self)

    def any(self, axis: int | None = None) -> Any:
        return np.any(each(np.any, self))

    def all(self) -> Any:
        return np.all(each(np.all, self))

    def min(self) -> Any:
        return np.min(each(np.min, self) if self.outline is None else self.outline)

    def max(self) -> Any:
        return np.max(each(np.max, self) if self.outline is None else self.outline)


def pieces_by_target(record: Record, sizes: Array) -> Iterator[tuple[int, Record]]:
    """What a task of `Shelf.deal` gives, for each target that gets any rows."""
    for target, (start, stop) in enumerate(itertools.pairwise([0, *sizes.cumsum().tolist()])):
        if start < stop:
            yield target, {name: array[start:stop] for name, array in record.items()}


def stored(layout: Layout, records: Parts, name: Any, dtype: Any = None) -> Any:
    """One array of each of these records."""
    return HeldArray(layout, operator.itemgetter(name), records, dtype=dtype)


def is_held(array: object) -> bool:
    return isinstance(array, HeldArray)


def outlined(scores: Any) -> Array:
    """The scores or, of held ones, all that a default depends on."""
    return np.asarray(scores.outline if isinstance(scores, HeldArray) else scores)


def mapped(formula: Callable[..., Any], *arguments: Any, fills_memory: bool = False) -> Any:
    """For a formula that gives a value for each row."""
    layout = _layout_of(arguments)
    return formula(*arguments) if layout is None else HeldArray(layout, formula, *arguments, fills_memory=fills_memory)


def each(work: Callable[..., Result], *arguments: Any, fills_memory: bool = False) -> list[Result]:
    """`work` on each part, with the results in their order."""
    layout = _layout_of(arguments)
    return (
        [work(*arguments)]
        if layout is None
        else layout.shelf.run(tasks_of(work, *arguments, fills_memory=fills_memory))
    )


def summed(work: Callable[..., Any], *arguments: Any) -> Any:
    """For work whose results add up over the parts."""
    results = each(work, *arguments)
    return results[0] if len(results) == 1 else np.sum(results, axis=0)


def kept(work: Callable[..., Record], *arguments: Any, fills_memory: bool = False) -> Callable[[Any], Any]:
    """Store the record that `work` makes of each part. The result gives its arrays by name."""
    layout = _layout_of(arguments)
    assert layout is not None
    records = Parts(layout.shelf.keep(tasks_of(work, *arguments, fills_memory=fills_memory)), are_handles=True)
    return functools.partial(stored, Layout(layout.shelf, layout.sizes), records)


def gathered_whole(tree: Tree) -> Tree:
    """In memory."""
    arrays = held_in(tree)
    by_array = zip(*each(tuple, arrays))
    return with_arrays(tree, arrays, [np.concatenate(parts) for parts in by_array])


def selected(tree: Tree, flags: Any) -> Tree:
    """Only the flagged rows of each array, and none of the parts that this leaves empty."""
    if not is_held(flags):
        return _changed(tree, lambda item: item[flags] if isinstance(item, np.ndarray) else item)
    layout = Layout(flags.layout.shelf, each(np.count_nonzero, flags))
    arrays = held_in(tree)
    fewer = [array.like(layout, operator.getitem, array, flags) for array in arrays]
    return some_parts(with_arrays(tree, arrays, fewer), np.flatnonzero(layout.sizes).tolist())


def some_parts(tree: Tree, chosen: Sequence[int]) -> Tree:
    """The rows of these parts."""
    whole = _layout_of(tree)
    assert whole is not None
    layout = Layout(whole.shelf, [whole.sizes[part] for part in chosen])

    def of_array(array: HeldArray, arguments: Any) -> HeldArray:
        return array.like(layout, array.formula, *arguments)

    def of_parts(parts: Parts) -> Parts:
        return Parts([parts.items[part] for part in chosen], parts.are_handles)

    return _Walk(of_array, of_parts).over(tree)


def held_in(tree: Any) -> list[HeldArray]:
    """Each once."""
    return list({id(item): item for item in _items(tree) if isinstance(item, HeldArray)}.values())


def with_arrays(tree: Tree, old: Sequence[HeldArray], new: Sequence[Any]) -> Tree:
    new_by_old = dict(zip(map(id, old), new))
    return _changed(tree, lambda item: new_by_old.get(id(item), item))


def tasks_of(work: Callable[..., Any], *arguments: Any, fills_memory: bool = False) -> list[Task]:
    """One for each part."""
    sources: dict[int, Parts] = {}
    arrays: list[HeldArray] = []
    _Walk(lambda array, _: arrays.append(array), lambda parts: sources.setdefault(parts.token, parts)).over(arguments)
    fills_memory = fills_memory or any(array.fills_memory for array in arrays)
    on_shelf = [parts for parts in sources.values() if parts.are_handles]
    tokens = [parts.token for parts in on_shelf]

    name = getattr(getattr(work, "func", work), "__name__", "sum").strip("_<>")

    def task_of(part: int) -> Task:
        at_hand = {parts.token: parts.items[part] for parts in sources.values() if not parts.are_handles}
        on_records = functools.partial(_on_one_part, work, arguments, at_hand, tokens)
        return Task(on_records, [parts.items[part] for parts in on_shelf], name, fills_memory)

    return [task_of(part) for part in range(len(on_shelf[0].items))]


def _on_one_part(
    work: Callable[..., Result], arguments: Any, at_hand: dict[int, Any], tokens: list[int], *records: Record
) -> Result:
    by_token = at_hand | dict(zip(tokens, records))
    with np.errstate(all="ignore"):  # the setting under which a formula was written is long gone
        arrays = _Walk(lambda array, own: array.formula(*own), lambda parts: by_token[parts.token]).over(arguments)
    return work(*arrays)


class _Walk:
    """Makes something of each held array, from what it has made of its arguments. One that is shared is met once."""

    def __init__(self, of_array: Callable[[HeldArray, Any], Any], of_parts: Callable[[Parts], Any]) -> None:
        self._of_array = of_array
        self._of_parts = of_parts
        self._made: dict[int, Any] = {}

    def over(self, tree: Any) -> Any:
        return _changed(tree, self._of_item)

    def _of_item(self, item: Any) -> Any:
        if id(item) not in self._made and isinstance(item, HeldArray):
            self._made[id(item)] = self._of_array(item, self.over(item.arguments))
        elif id(item) not in self._made and isinstance(item, Parts):
            self._made[id(item)] = self._of_parts(item)
        return self._made.get(id(item), item)


def _layout_of(tree: Any) -> Layout | None:
    return next((item.layout for item in _items(tree) if isinstance(item, HeldArray)), None)


def _items(tree: Any) -> Iterator[Any]:
    if isinstance(tree, Vector):
        yield from (tree.values, tree.missing)
    elif isinstance(tree, tuple | list | dict):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _items(branch)
    else:
        yield tree


def _changed(tree: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(tree, Vector):  # its categories are no rows
        return tree._replace(values=change(tree.values), missing=change(tree.missing))
    if isinstance(tree, dict):
        return {key: _changed(branch, change) for key, branch in tree.items()}
    if not isinstance(tree, tuple | list):
        return change(tree)
    branches = [_changed(branch, change) for branch in tree]
    return tree._make(branches) if hasattr(tree, "_make") else type(tree)(branches)
