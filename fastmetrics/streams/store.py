"""What an accumulator holds: checked rows, which are folded into bins now and then if memory is bounded."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.columns import MOST_ROWS, Columns, are_plain, check_size, join_columns, no_rows_error
from fastmetrics.data.labels import check_labels
from fastmetrics.data.scans import SAW_ONE, SAW_ZERO, screen_and_copy
from fastmetrics.data.scores import Scale, scale_for
from fastmetrics.data.thresholds import are_probabilities
from fastmetrics.data.vectors import join
from fastmetrics.data.widening import common_scale, scale_within
from fastmetrics.pickles import store_state
from fastmetrics.streams.bins import Bins, bins_of, merged
from fastmetrics.streams.settings import Settings
from fastmetrics.typing import Array

FOLD_ROWS = 1 << 16
OPEN_ROWS = 1 << 22  # enough for NumPy to ask for huge pages; faults on small ones cost more than the copying
PART_OVERHEAD = 64  # the memory of a batch's array objects, in rows


class Contents(NamedTuple):
    """The rows and bins of a stream, as a value that never changes, so that replacing it is one indivisible step."""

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


@dataclass(slots=True)
class Buffer:
    """Room for plain batches. Rows count once `used` has moved past them."""

    labels: Array
    scores: Array
    seen: int
    """The labels that it may take, as `screen_and_copy` reports them."""
    used: int = 0


class Store:
    """Rows once taken in are never written to, so stores may share them.

    Every change is prepared aside and takes effect in one assignment. So an error, Ctrl-C or a fork at any moment
    finds the store whole, as it was before the change or after it.
    """

    def __init__(self, settings: Settings, contents: Contents | None = None) -> None:
        self.settings = settings
        self.max_bins = settings.max_bins
        self._state: tuple[Contents, Buffer | None] = (contents or Contents(), None)

    @property
    def contents(self) -> Contents:
        """Everything taken in, the buffer's rows included."""
        contents, buffer = self._state
        if buffer is None or not buffer.used:
            return contents
        assert contents.scale is not None
        filled = Columns(buffer.labels[: buffer.used], buffer.scores[: buffer.used], contents.scale)
        return contents.plus(contents_of(filled._replace(found=contents.found)), self.settings.pos_label)

    @property
    def scale(self) -> Scale | None:
        return self._state[0].scale

    @property
    def is_empty(self) -> bool:
        return self.scale is None

    @property
    def found(self) -> tuple[Any, ...]:
        return self._state[0].found

    @property
    def n_omitted(self) -> int:
        return self._state[0].n_omitted

    @n_omitted.setter
    def n_omitted(self, count: int) -> None:
        contents, buffer = self._state
        self._state = (contents._replace(n_omitted=count), buffer)

    def append_plain(self, labels: Any, scores: Any) -> bool:
        """Check and copy, in one pass, a batch with the score type and the labels of earlier ones. False for others."""
        if not are_plain(labels, scores):
            return False
        buffer = self._state[1]
        if buffer is None or buffer.used + len(labels) > len(buffer.labels):
            buffer = self._open_buffer(scores)
        if buffer is None or scores.dtype != buffer.scores.dtype:
            return False
        if screen_and_copy(labels, scores, buffer.labels, buffer.scores, buffer.used) & ~buffer.seen:
            return False
        buffer.used += len(labels)
        return True

    def _open_buffer(self, scores: Array) -> Buffer | None:
        """A new buffer for batches like this one, if they can use one."""
        scale = self.scale
        if scale is None or scale.half or scale.dtype != scores.dtype:
            return None
        one_is_positive = self.settings.pos_label in (None, 1)
        if not one_is_positive or len(scores) >= FOLD_ROWS:
            return None
        contents = self._bounded(self.contents)
        if contents.n_rows > MOST_ROWS // 2:
            return None
        stays_small = self.max_bins is not None or contents.n_rows < FOLD_ROWS // 2
        size = FOLD_ROWS if stays_small else OPEN_ROWS
        seen = SAW_ZERO if 0 in contents.found else 0
        seen |= SAW_ONE if 1 in contents.found else 0
        buffer = Buffer(np.empty(size, bool), np.empty(size, scale.dtype), seen)
        few_so_far = size == OPEN_ROWS and 0 < contents.n_rows < size // 8
        if few_so_far and all(batch.weights is None for batch in contents.batches()):
            earlier = join_columns(contents.batches(), scale)  # moved in, so that the many to come need no joining
            buffer.labels[: contents.n_rows] = earlier.labels
            buffer.scores[: contents.n_rows] = earlier.scores
            buffer.used = contents.n_rows
            contents = contents.holding([])
        self._state = (contents, buffer)
        return buffer

    def add(self, batch: Columns) -> None:
        """The store keeps the batch's own arrays."""
        contents = self.contents.plus(contents_of(batch), self.settings.pos_label)
        self._replace_contents(self._bounded(contents))

    def absorb(self, *others: "Store") -> None:
        """Take in the rows of all the others or, if one is refused, of none."""
        contents = self.contents
        for other in others:
            contents = self._bounded(contents.plus(other.contents, self.settings.pos_label))
        self._replace_contents(contents)

    def copy(self) -> "Store":
        return Store(self.settings, self.contents)

    def _replace_contents(self, contents: Contents) -> None:
        """`contents` include the buffer's rows. The rest of the buffer stays open if it still suits them."""
        before, buffer = self._state
        if buffer is None or contents.found != before.found or contents.scale != before.scale:
            self._state = (contents, None)
        else:
            self._state = (contents, Buffer(buffer.labels[buffer.used :], buffer.scores[buffer.used :], buffer.seen))

    def _bounded(self, contents: Contents) -> Contents:
        """Folded if memory is bounded and enough has gathered to be worth a pass over the bins."""
        if self.max_bins is None:
            return contents
        waiting_rows = contents.n_rows + PART_OVERHEAD * contents.n_parts
        if waiting_rows > max(FOLD_ROWS, 2 * self.max_bins) or contents.n_bins >= 2 * self.max_bins:
            return contents.folded(self.max_bins)
        return contents

    def fold(self) -> None:
        """Bring everything into one batch or, if memory is bounded, one set of bins."""
        folded = self.contents.folded(self.max_bins)
        if self.max_bins is None:
            self._state = (folded, None)  # frees the buffer, whose rows were copied
        else:
            self._replace_contents(folded)

    def columns(self) -> Columns:
        if self.scale is None:
            raise no_rows_error(self.n_omitted)
        self.fold()
        (part,) = self.contents.parts()
        rows = part.as_columns(self.scale) if isinstance(part, Bins) else part
        return rows._replace(n_omitted=self.n_omitted, found=self.found)

    def outline(self) -> Columns:
        """Its rows, but with scores that only outline theirs. A bin's row stands at just one of its ends."""
        return self.columns()._replace(scores=outline_of(join(list(self.contents.score_arrays()))))

    def doubt(self) -> float | None:
        """After `columns`: how far their AUC may be from the true one; `None` if nothing was lost."""
        bins = self.contents.bins()
        return bins[0].doubt() if bins and (bins[0].low < bins[0].high).any() else None

    def __getstate__(self) -> dict[str, Any]:
        """Built-in types, arrays and the user's own labels, so that a pickle names no private class."""
        contents = self.contents
        scale = contents.scale
        return {
            "pickle_version": 1,
            "settings": self.settings.stored(),
            "scale": None if scale is None else (scale.dtype.name, scale.half),
            "found": contents.found,
            "n_omitted": contents.n_omitted,
            "batches": [(batch.labels, batch.scores, batch.weights) for batch in contents.batches()],
            "bins": [tuple(bins) for bins in contents.bins()],
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = store_state(state)
        settings = Settings(**state["settings"])
        scale, parts = _unpacked(state, settings)
        contents = Contents(scale=scale, found=state["found"], n_omitted=state["n_omitted"])
        Store.__init__(self, settings, contents.holding(parts))


def outline_of(scores: Array) -> Array:
    """The least score, the greatest, and one between them if there is one: all that a default depends on."""
    if not len(scores):
        return scores
    low, high = scores[scores.argmin()], scores[scores.argmax()]  # quicker than min and max on a small batch
    is_inside = (scores > low) & (scores < high)
    return np.array([low, high, scores[is_inside.argmax()]])


def read_outline(outline: Columns, settings: Settings) -> Columns:
    """As predicted labels, if the scores of all batches are such."""
    return outline if were_flags(outline.scores) else settings.with_predictions(outline, "y_score")


def were_flags(scores: Array) -> bool:
    """Whether stored scores came as booleans: those were widened to int32, and integers like them were refused."""
    return scores.dtype == np.int32 and are_probabilities(scores)


def _unpacked(state: dict[str, Any], settings: Settings) -> tuple[Scale | None, list[Columns | Bins]]:
    if state["scale"] is None:
        return None, []
    dtype, half = state["scale"]
    scale = scale_for(np.dtype(dtype), settings.direction, half, settings.from_logits)
    batches = [Columns(labels, scores, scale, weights) for labels, scores, weights in state["batches"]]
    return scale, [*batches, *(Bins(*fields) for fields in state["bins"])]
