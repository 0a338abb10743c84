"""The derivative of a sum over steps by each row's weight: one more cumulative pass, from the lenient end."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastmetrics import threads
from fastmetrics.changeover import shortcut
from fastmetrics.engine.arithmetic import cumsum_in_runs, share
from fastmetrics.engine.plain import keys_of_blocks, precision_pulls, totals_after, totals_before
from fastmetrics.engine.values import Blocks
from fastmetrics.samples.rows import BlockSteps, RowSample, chunks_of, stretches_of
from fastmetrics.samples.sample import Term, Within
from fastmetrics.samples.steps import Steps
from fastmetrics.samples.streamed import Streamed
from fastmetrics.typing import Array

NUDGE = 2.0**-13
"""Of a row's mean weight."""


class Pulls(NamedTuple):
    """How each step's term changes with the weight of a row. Each has a row for positives and one for negatives."""

    own: Array
    """For a row at the step's own score."""
    stricter: Array
    more_lenient: Array


def derivative_of_sum(sample: RowSample, term: Term, within: Within | None) -> Array:
    """Of `sample.sum_over_steps(term)`, by finite differences of the term."""
    n_rows = len(sample.columns.labels) if sample.owners is None else np.bincount(sample.owners, minlength=sample.size)
    pulls_of = partial(_pulls_of_term, term, NUDGE * share(sample.totals().sum(axis=1), n_rows))

    def of_rows(own: RowSample) -> Array:
        return _by_row(*own.numbered(), pulls_of, within)

    if isinstance(sample, Streamed):
        return sample.by_row(of_rows, _pulls_on_other_ranges(sample, pulls_of, within))
    return of_rows(sample)


def _pulls_on_other_ranges(sample: Streamed, pulls_of: Callable[[Steps], Pulls], within: Within | None = None) -> Any:
    """Of a positive and of a negative in each range."""
    on_each = sample.in_each_range(lambda own: own.sum_over_steps(lambda steps: pulls_of(steps)[1:], within)[..., 0])
    as_stricter, as_more_lenient = np.stack(on_each, axis=1)
    return _pulls_on_others(as_stricter, as_more_lenient, np.zeros(len(on_each), np.int64), 1)


def _pulls_on_others(as_stricter: Array, as_more_lenient: Array, owners: Array, curves: int) -> Array:
    """Of a row in each stretch, on the later and the earlier stretches of its curve."""
    nothing = np.zeros(2)
    on_earlier, _ = totals_before(as_more_lenient, owners, nothing, curves)
    return np.asarray(totals_after(as_stricter, owners, nothing, curves) + on_earlier)


def _pulls_of_term(term: Term, nudges: Array, steps: Steps) -> Pulls:
    nudge = nudges[steps.owners]
    unchanged = term(steps)

    def slope(before: str, after: str, at_score: str | None = None) -> Array:
        """For a row that stands in these cells before the step and after it."""
        moved = copy.copy(steps)
        moved.before = steps.before._replace(**{before: getattr(steps.before, before) + nudge})
        moved.after = steps.after._replace(**{after: getattr(steps.after, after) + nudge})
        moved.positives, moved.negatives = steps.positives, steps.negatives
        if at_score:
            setattr(moved, at_score, getattr(steps, at_score) + nudge)
        return np.asarray((term(moved) - unchanged) / nudge)

    return Pulls(
        own=np.array([slope("fn", "tp", "positives"), slope("tn", "fp", "negatives")]),
        stricter=np.array([slope("tp", "tp"), slope("fp", "fp")]),
        more_lenient=np.array([slope("fn", "fn"), slope("tn", "tn")]),
    )


def derivative_of_precision(sample: RowSample, row_weights: Array, by_key: Blocks | None) -> tuple[Array, Array]:
    """Of the sum of the precision over the positives; and each curve's bias, given the weight of one of its rows.

    Given blocks that stand for the sample, there is a value for each of their keys, which needs no row numbers.
    """

    def pulls_of(steps: Steps) -> tuple[Array, Array, Array]:
        return precision_pulls(steps.positives, steps.after.tp, steps.after.fp, row_weights[steps.owners])

    def pulls(steps: Steps) -> Pulls:
        by_tp, by_fp, _ = pulls_of(steps)
        return Pulls(np.array([steps.after.ppv + by_tp, by_fp]), np.array([by_tp, by_fp]), np.zeros((2, len(by_tp))))

    def bias_of(own: RowSample) -> Array:
        return own.sum_over_steps(lambda steps: pulls_of(steps)[2])

    def of_rows(own: RowSample) -> tuple[Array, Array]:
        blocks, rows = own.numbered() if by_key is None else (by_key, None)

        def by_kernels() -> tuple[Array, Array]:
            from fastmetrics.engine.compiled.derivatives import derive_precision

            return derive_precision(blocks, rows, row_weights)

        return shortcut(by_kernels, lambda: (_by_row(blocks, rows, pulls, None), bias_of(own)))

    if isinstance(sample, Streamed):
        return sample.by_row(lambda own: of_rows(own)[0], _pulls_on_other_ranges(sample, pulls)), bias_of(sample)
    return of_rows(sample)


def _by_row(blocks: Blocks, rows: Array | None, pulls_of: Callable[[Steps], Pulls], within: Within | None) -> Array:
    """Each row's pull on the steps of its own block is found first, and that on all others is then added."""
    values = np.zeros(len(blocks.keys))
    as_stricter, as_more_lenient = np.zeros((2, len(blocks.starts), 2))

    def within_blocks(some: Array) -> None:
        piece = blocks.take(some)
        own, stricter, more_lenient = pulls_of(BlockSteps(piece))
        stricter_so_far, lenient_so_far = cumsum_in_runs(np.array([stricter, more_lenient]), piece.distinct)
        lasts = piece.distinct.cumsum() - 1
        as_stricter[some], as_more_lenient[some] = stricter_so_far[:, lasts].T, lenient_so_far[:, lasts].T
        places, is_positive, tied = keys_of_blocks(piece)
        by_class = own - stricter_so_far + lenient_so_far - more_lenient
        values[places if rows is None else rows[places]] = np.where(is_positive, *by_class.repeat(tied, axis=1))

    def across_blocks(some: Array) -> None:
        piece = blocks.take(some)
        places, is_positive, _ = keys_of_blocks(piece)
        values[places if rows is None else rows[places]] += np.where(
            is_positive, *offsets[some].T.repeat(piece.stops - piece.starts, axis=1)
        )

    every_block = np.arange(len(blocks.starts))
    _in_chunks(within_blocks, blocks, every_block if within is None else every_block[within(stretches_of(blocks))])
    offsets = as_stricter + _pulls_on_others(as_stricter, as_more_lenient, blocks.owners, len(blocks.totals))
    _in_chunks(across_blocks, blocks, every_block)
    return values


def _in_chunks(work: Callable[[Array], None], blocks: Blocks, chosen: Array) -> None:
    if len(chosen):
        rows = (blocks.stops - blocks.starts)[chosen].cumsum()
        threads.run(lambda chunk: work(chosen[chunk]), chunks_of(rows), int(rows[-1]))
