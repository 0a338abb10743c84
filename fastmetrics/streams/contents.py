"""The rows and bins of a stream as a value that never changes, so that replacing it is one indivisible step."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from fastmetrics.data.columns import Columns, check_size, join_columns
from fastmetrics.data.labels import check_labels
from fastmetrics.data.scores import Scale
from fastmetrics.data.widening import common_scale, scale_within
from fastmetrics.kernels.compiler import Array
from fastmetrics.streams.bins import Bins, bins_of, merged


class Contents(NamedTuple):
    tree: Any = ()
    """A batch, a set of bins, or a tuple of such trees. Two trees are joined without copying either."""
    n_parts: int = 0
    n_rows: int = 0
    """In batches, not in bins."""
    n_bins: int = 0
    scale: Scale | None = None
    """Holds the scores of every part exactly."""
    found: tuple[Any, ...] = ()
    n_omitted: int = 0

    def parts(self) -> Iterator[Columns | Bins]:
        """Oldest first. The tree is too deep for recursion."""
        pending = [self.tree]
        while pending:
            node = pending.pop()
            if isinstance(node, Columns | Bins):
                yield node
            else:
                pending.extend(reversed(node))

    def batches(self) -> list[Columns]:
        return [part for part in self.parts() if isinstance(part, Columns)]

    def bins(self) -> list[Bins]:
        return [part for part in self.parts() if isinstance(part, Bins)]

    def score_arrays(self) -> Iterator[Array]:
        for part in self.parts():
            yield from [part.scores] if isinstance(part, Columns) else [part.low, part.high]

    def holding(self, parts: list[Columns | Bins]) -> "Contents":
        """With these parts in place of its own."""
        n_rows = sum(len(part.labels) for part in parts if isinstance(part, Columns))
        n_bins = sum(len(part.low) for part in parts if isinstance(part, Bins))
        return self._replace(tree=tuple(parts), n_parts=len(parts), n_rows=n_rows, n_bins=n_bins)

    def plus(self, other: "Contents", pos_label: Any) -> "Contents":
        found = self.found
        if other.found != found:
            found = tuple(dict.fromkeys(found + other.found))
            check_labels(found, pos_label, "y_true, over all batches,")
        n_rows = self.n_rows + other.n_rows
        check_size(n_rows, "The accumulator")
        return Contents(
            tree=(self.tree, other.tree) if other.n_parts else self.tree,
            n_parts=self.n_parts + other.n_parts,
            n_rows=n_rows,
            n_bins=self.n_bins + other.n_bins,
            scale=_joint_scale(self, other),
            found=found,
            n_omitted=self.n_omitted + other.n_omitted,
        )

    def folded(self, max_bins: int | None) -> "Contents":
        """As one batch or, if memory is bounded, one set of bins."""
        if self.scale is None:
            return self
        bins = self.bins()
        is_one_set_of_bins = self.n_parts == 1 and len(bins) == 1
        if is_one_set_of_bins and bins[0].low.dtype == self.scale.dtype:
            return self
        joined = [join_columns(self.batches(), self.scale)] if self.n_rows else []
        if max_bins is None:
            return self.holding([*joined])
        new_bins = [bins_of(batch) for batch in joined]
        return self.holding([merged(bins + new_bins, self.scale, max_bins)])


def contents_of(batch: Columns) -> Contents:
    if not len(batch.labels):
        return Contents(found=batch.found, n_omitted=batch.n_omitted)
    return Contents(
        tree=batch, n_parts=1, n_rows=len(batch.labels), scale=batch.scale, found=batch.found, n_omitted=batch.n_omitted
    )


def _joint_scale(first: Contents, second: Contents) -> Scale | None:
    """A side is read again only if its type changes, which happens a few times at most."""
    if first.scale is None or second.scale is None:
        return first.scale or second.scale
    if first.scale is second.scale or first.scale == second.scale:
        return first.scale
    return (
        scale_within(first.scale, second.scale, second.score_arrays())
        or scale_within(second.scale, first.scale, first.score_arrays())
        or common_scale([first.scale, second.scale], [*first.score_arrays(), *second.score_arrays()])
    )
