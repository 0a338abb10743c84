"""The whole algorithm, in NumPy: pack each row into a key, sort the keys, and sum the labels along them.

    Columns --rank--> Ranking --cut--> Blocks --count--> Counts

`values.py` defines those four. Every call can run on this file alone, at any size. A step marked `taken_over` has a
tuned form in `compiled/`, which gives the same counts; `changeover.py` says when that runs instead.
"""

from typing import Any, NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.changeover import foresee, taken_over
from fastmetrics.data.columns import Columns
from fastmetrics.data.scores import Scale
from fastmetrics.data.vectors import gathered
from fastmetrics.engine.arithmetic import (
    STRIP,
    cumsum_in_runs,
    previous_in_runs,
    run_lengths,
    share,
    sort_on_threads,
    stable_order,
    unit_of,
)
from fastmetrics.engine.values import Areas, Blocks, Counts, Outside, Ranking, Runs, WeightSums, labels_of, tasks_of
from fastmetrics.typing import Array

PAYLOAD_COST = 4  # times that of sorting the keys alone


# The sort


@taken_over("tally")
def rank(columns: Columns) -> Ranking:
    """The rows in order, with their weights."""
    keys, sign_boundary, weights = _sorted(columns, columns.weights)
    return Ranking(keys, sign_boundary, columns.scale, weights=weights)


def rank_rows(columns: Columns) -> Ranking:
    """One key per row, and each key's row number. The weights are left out."""
    keys, sign_boundary, rows = _sorted(columns, np.arange(len(columns.scores), dtype=np.uint32))
    return Ranking(keys, sign_boundary, columns.scale, rows=rows)


def _sorted(columns: Columns, payload: Array | None) -> tuple[Array, int, Any]:
    foresee(len(columns.scores) * (1 if payload is None else PAYLOAD_COST))
    return _pack_and_sort(columns, payload)


@taken_over("sorting")
def _pack_and_sort(columns: Columns, payload: Array | None) -> tuple[Array, int, Array | None]:
    """The sorted keys, their sign boundary, and the payload in their order. Equal keys keep the order of their rows."""
    keys = columns.scale.ordered_bits(columns.scores)
    is_first_side = keys < columns.scale.top_bit
    sign_boundary = int(np.count_nonzero(is_first_side))
    keys <<= 1
    keys |= columns.labels

    if 0 < sign_boundary < len(keys):
        keys[:sign_boundary], keys[sign_boundary:] = keys[is_first_side], keys[~is_first_side]
        if payload is not None:
            payload = np.concatenate([payload.compress(is_first_side), payload.compress(~is_first_side)])
    if payload is None:
        sort_each_side(keys, sign_boundary)
        return keys, sign_boundary, None
    order = np.concatenate([stable_order(keys[:sign_boundary]), sign_boundary + stable_order(keys[sign_boundary:])])
    return keys[order], sign_boundary, payload[order]


def sort_each_side(keys: Array, sign_boundary: int) -> None:
    if 0 < sign_boundary < len(keys):
        sort_on_threads(keys[:sign_boundary])
        sort_on_threads(keys[sign_boundary:])
    else:
        sort_on_threads(keys)


# The cumulative pass


def cut(ranking: Ranking, outside: Outside | None = None) -> Blocks:
    """The blocks of one curve."""
    edges = np.array([0, ranking.sign_boundary, len(ranking.keys)])
    return cut_runs(Runs(ranking.keys, edges, ranking.scale, ranking.weights), outside)


def cut_runs(runs: Runs, outside: Outside | None = None) -> Blocks:
    """The blocks of a curve per ranking. A ranking without rows has none."""
    keys, edges, scale, weights = runs
    starts, stops, run_of_block = _cut_every(tuning.BLOCK_ROWS, keys, edges[:-1], edges[1:])
    owners = run_of_block >> 1
    sides = run_of_block & 1
    inside, distinct = block_totals(keys, weights, starts, stops)

    stricter, more_lenient = np.zeros((2, 2), inside.dtype) if outside is None else np.array(outside, inside.dtype)
    curves = len(edges) // 2
    before, totals = totals_before(inside, owners, stricter, curves)
    summed_after = None
    if inside.dtype.kind == "f":
        summed_after = totals_after(inside, owners, more_lenient, curves)
    totals += more_lenient
    return Blocks(keys, weights, scale, totals, starts, stops, owners, sides, distinct, before, inside, summed_after)


def cut_finer(blocks: Blocks, rows: int) -> Blocks:
    """The same keys, which must have no weights, in blocks of about so many rows."""
    starts, stops, parents = _cut_every(rows, blocks.keys, blocks.starts, blocks.stops)
    inside, distinct = block_totals(blocks.keys, None, starts, stops)
    within_parent, _ = totals_before(inside, parents, np.zeros(2, inside.dtype), len(blocks.starts))
    finer = blocks.take(parents)
    before = finer.before + within_parent
    return finer._replace(starts=starts, stops=stops, distinct=distinct, before=before, inside=inside)


@taken_over("walk")
def _cut_every(rows: int, keys: Array, run_starts: Array, run_stops: Array) -> tuple[Array, Array, Array]:
    """The start, the stop and the run of each block. A cut that would part a tie moves to its end."""
    cuts = [run_starts[run_starts < run_stops]]
    for long_run in np.flatnonzero(run_stops - run_starts > rows):
        own_keys = keys[run_starts[long_run] : run_stops[long_run]]
        ends_of_ties = own_keys.searchsorted(own_keys[rows - 1 :: rows] | 1, "right")
        is_new = np.diff(ends_of_ties, append=len(own_keys)) > 0
        cuts.append(run_starts[long_run] + ends_of_ties[is_new])
    starts = np.sort(np.concatenate(cuts))
    runs = run_stops.searchsorted(starts, "right")
    return starts, np.minimum(np.append(starts, len(keys))[1:], run_stops[runs]), runs


def block_totals(keys: Array, weights: Array | None, starts: Array, stops: Array) -> tuple[Array, Array]:
    """The class totals of each stretch of the keys, and its distinct scores."""
    totals = np.empty((len(starts), 2), np.int64 if weights is None else weights.dtype)
    distinct = np.empty(len(starts), np.int64)

    def add_up(some: slice) -> None:
        _add_up_blocks(keys, weights, starts[some], stops[some], totals[some], distinct[some])

    threads.run(add_up, tasks_of(keys, starts, stops))
    return totals, distinct


@taken_over("walk")
def _add_up_blocks(
    keys: Array, weights: Array | None, starts: Array, stops: Array, totals: Array, distinct: Array
) -> None:
    totals[:] = distinct[:] = 0
    filled = np.flatnonzero(starts < stops)
    for piece in _pieces(keys, starts[filled], stops[filled]):
        some = filled[piece]
        rows = _Rows.of(keys, weights, starts[some], stops[some])
        totals[some] = rows.totals_up_to(rows.lengths.cumsum() - 1).T
        distinct[some] = np.diff(rows.ends_of_ties().searchsorted(rows.lengths.cumsum()), prepend=0)


def _pieces(keys: Array, starts: Array, stops: Array) -> list[slice]:
    """Of these blocks. NumPy needs up to 100 bytes a row, so all threads take an eighth of the keys at a time."""
    piece_rows = max(len(keys) // (8 * threads.thread_count()), tuning.PIECE_ROWS)
    return threads.evenly(len(starts), min(1 + int((stops - starts).sum()) // piece_rows, len(starts)))


@taken_over("walk")
def totals_before(inside: Array, owners: Array, outside: Array, curves: int) -> tuple[Array, Array]:
    """The class totals before each block, and of each curve. Each curve starts anew from `outside`."""
    lengths = run_lengths(owners)
    lasts = lengths.cumsum() - 1
    added = inside.copy()
    added[lasts + 1 - lengths] += outside
    reached = cumsum_in_runs(added.T, lengths)
    totals = np.zeros((curves, 2), inside.dtype)
    totals[owners[lasts]] = reached[:, lasts].T
    return previous_in_runs(reached, lengths, outside[:, None]).T.copy(), totals


def totals_after(inside: Array, owners: Array, outside: Array, curves: int) -> Array:
    """The same after each block, summed from the lenient end."""
    from_the_end, _ = totals_before(inside[::-1].copy(), owners[::-1].copy(), outside, curves)
    return from_the_end[::-1].copy()


def count(blocks: Blocks) -> Counts:
    """TP and FP at each distinct score of the blocks, one block after another."""
    size = int(blocks.distinct.sum())
    sums = None if blocks.summed_after is None else WeightSums(*np.empty((4, size)))
    tp, fp = np.empty(size, blocks.before.dtype), np.empty(size, blocks.before.dtype)
    counts = Counts(np.empty(size, blocks.scale.dtype), tp, fp, sums)
    blocks.in_tasks(lambda part, points: _cumulate(part, counts.take(points)))
    return counts


@taken_over("walk")
def _cumulate(blocks: Blocks, counts: Counts) -> None:
    for some in _pieces(blocks.keys, blocks.starts, blocks.stops):
        _cumulate_piece(blocks.take(some), counts.take(blocks.points_of(some)))


def _cumulate_piece(blocks: Blocks, counts: Counts) -> None:
    rows = _Rows.of_blocks(blocks)
    ends = rows.ends_of_ties()
    counts.tp[:], counts.fp[:] = _totals_called(blocks, rows, ends)
    levels = rows.keys[ends]
    decode(levels, blocks.distinct, blocks.sides, blocks.scale)
    counts.thresholds[:] = levels.view(blocks.scale.dtype)
    if counts.weight_sums is None:
        return

    # FN and TN are summed from the lenient end, since a difference of large sums would lose a small weight.
    at_score = np.add.reduceat(rows.by_class(), np.append(0, ends[:-1] + 1), axis=1)
    lengths = blocks.distinct[::-1]
    later = previous_in_runs(cumsum_in_runs(at_score[:, ::-1], lengths), lengths, 0)[:, ::-1]
    positives, negatives, fn, tn = counts.weight_sums
    positives[:], negatives[:] = at_score
    fn[:], tn[:] = blocks.after.T.repeat(blocks.distinct, axis=1) + later


def _totals_called(blocks: Blocks, rows: "_Rows", ends: Array) -> Array:
    """TP and FP at the end of each tie."""
    return blocks.before.T.repeat(blocks.distinct, axis=1) + rows.totals_up_to(ends)


def _steps_of(blocks: Blocks, rows: "_Rows", ends: Array) -> tuple[Array, Array]:
    """TP and FP before each tie, and after it."""
    after = _totals_called(blocks, rows, ends)
    return previous_in_runs(after, blocks.distinct, blocks.before.T), after


@taken_over("keys")
def decode(keys: Array, lengths: Array, sides: Array, scale: Scale) -> None:
    """Turn keys back into the bits of their scores. They come in runs of these lengths, each from side 0 or 1."""
    keys >>= 1
    keys |= (sides.astype(scale.word) * scale.word(scale.top_bit)).repeat(lengths)
    keys[:] = scale.scores_of(keys).view(scale.word)


class _Rows(NamedTuple):
    """The rows of some blocks, end to end."""

    places: slice | Array
    """Where they stand among all keys."""
    keys: Array
    weights: Array | None
    lengths: Array
    """Of the blocks."""

    @classmethod
    def of(cls, keys: Array, weights: Array | None, starts: Array, stops: Array) -> "_Rows":
        lengths = stops - starts
        places: slice | Array = slice(starts[0], stops[-1])
        if (starts[1:] != stops[:-1]).any():
            places = np.arange(lengths.sum()) + (stops - lengths.cumsum()).repeat(lengths)
        return cls(places, keys[places], None if weights is None else weights[places], lengths)

    @classmethod
    def of_blocks(cls, blocks: Blocks) -> "_Rows":
        return cls.of(blocks.keys, blocks.weights, blocks.starts, blocks.stops)

    def ends_of_ties(self) -> Array:
        """The last row of each distinct score."""
        is_last = np.append(self.keys[1:] ^ self.keys[:-1] > 1, True)
        is_last[self.lengths.cumsum() - 1] = True
        return np.flatnonzero(is_last)

    def by_class(self) -> Array:
        """What each row adds to the positives, and to the negatives."""
        is_positive = labels_of(self.keys)
        members = np.stack([is_positive, ~is_positive])
        return members if self.weights is None else members * self.weights

    def totals_up_to(self, lasts: Array) -> Array:
        """The positives and the negatives from the start of its block up to each of these rows."""
        return cumsum_in_runs(self.by_class(), self.lengths, STRIP).take(lasts, axis=1)


def keys_of_blocks(blocks: Blocks) -> tuple[slice | Array, Array, Array]:
    """Where these blocks' keys stand among all, their labels, and how many there are at each distinct score."""
    rows = _Rows.of_blocks(blocks)
    return rows.places, labels_of(rows.keys), np.diff(rows.ends_of_ties(), prepend=-1)


def effective_rows(columns: Columns, blocks: Blocks, weight_by_score: tuple[Array, Array]) -> Array:
    """How many rows of equal weight the weighted rows at each distinct score are worth (Kish, 1965), strictest first.

    `blocks` hold these rows in order, and `weight_by_score` is that of each class.
    """
    positives, negatives = weight_by_score
    if len(positives) == columns.n_people:
        return np.ones(len(positives))
    if columns.frequencies is not None:  # f people of weight w / f have the squares of one row of w / sqrt(f)
        blocks = cut(rank(columns._replace(weights=columns.weights / np.sqrt(columns.frequencies))))
    sizes = np.empty(len(positives))
    blocks.in_tasks(lambda part, points: _kish_sizes(part, positives[points], negatives[points], sizes[points]))
    return sizes


@taken_over("walk")
def _kish_sizes(blocks: Blocks, positives: Array, negatives: Array, sizes: Array) -> None:
    rows = _Rows.of_blocks(blocks)
    tied = np.diff(rows.ends_of_ties(), prepend=-1)
    shares = rows.weights / (positives + negatives).repeat(tied)
    sizes[:] = 1 / np.minimum(np.add.reduceat(shares * shares, tied.cumsum() - tied), 1)


# The two areas, with no curve kept


def areas_of_step(tp_from: Any, tp_to: Any, fp_from: Any, fp_to: Any, pos_unit: Any, neg_unit: Any) -> tuple[Any, Any]:
    """Twice the pairs that a step of the curve orders rightly, and its rise in TP times the precision that it reaches.

    Counts are taken in units, lest products of weights overflow. Kernels call this too.
    """
    pairs = (fp_to - fp_from) * neg_unit * (tp_to * pos_unit + tp_from * pos_unit)
    return pairs, (tp_to - tp_from) * pos_unit * share(tp_to, tp_to + fp_to)


def precision_pulls(positives: Any, tp: Any, fp: Any, row_weight: Any) -> tuple[Any, Any, Any]:
    """Of a step's positives times the precision that it reaches: its change by TP and by FP, and its bias.

    A change is that of leaving one row out, which among the first few rows exceeds the derivative. The bias comes from
    each positive counting in its own precision. Kernels call this too.
    """
    called = tp + fp
    others = called - row_weight
    others = others + (others < row_weight) * (row_weight - others)  # at least one row
    part = positives / others
    return part * (fp / called), -part * (tp / called), part * fp * (row_weight / others)


def areas_of_blocks(blocks: Blocks) -> Areas:
    curves = len(blocks.totals)
    if not len(blocks.starts):
        return Areas(np.zeros(curves), np.zeros(curves))
    sums = np.empty((len(blocks.starts), 2))
    units = None if blocks.weights is None else unit_of(blocks.totals)
    threads.run(lambda some: _sum_areas(blocks.take(some), units, sums[some]), blocks.tasks())
    pairs, precision = (_sum_by_owner(column, blocks.owners, curves) for column in sums.T)
    return _normalised(pairs, precision, blocks.totals * (1.0 if units is None else units))


@taken_over("unweighted")
def _sum_areas(blocks: Blocks, units: Array | None, sums: Array) -> None:
    """Write both `areas_of_step` for each block. With weights, `units` has a row per curve."""
    for some in _pieces(blocks.keys, blocks.starts, blocks.stops):
        piece = blocks.take(some)
        rows = _Rows.of_blocks(piece)
        (tp_from, fp_from), (tp_to, fp_to) = _steps_of(piece, rows, rows.ends_of_ties())
        pos_unit, neg_unit = (1.0, 1.0) if units is None else units[piece.owners].T.repeat(piece.distinct, axis=1)
        first_steps = piece.distinct.cumsum() - piece.distinct
        for column, of_steps in zip(sums.T, areas_of_step(tp_from, tp_to, fp_from, fp_to, pos_unit, neg_unit)):
            column[some] = np.add.reduceat(of_steps, first_steps)


def areas_of_counts(tp: Array, fp: Array) -> Areas:
    """Each row of the matrices is a curve from the origin to the totals."""
    totals = np.stack([tp[:, -1], fp[:, -1]], axis=1)
    units = unit_of(totals)
    return _normalised(*_sum_areas_of_counts(tp, fp, units), totals * units)


@taken_over("walk")
def _sum_areas_of_counts(tp: Array, fp: Array, units: Array) -> tuple[Array, Array]:
    tp, fp = tp.astype(float, copy=False), fp.astype(float, copy=False)
    pairs, precision = areas_of_step(tp[:, :-1], tp[:, 1:], fp[:, :-1], fp[:, 1:], units[:, :1], units[:, 1:])
    return pairs.sum(axis=1), precision.sum(axis=1)


def _normalised(twice_the_pairs: Array, precision: Array, totals: Array) -> Areas:
    positives, negatives = totals.T
    return Areas(share(twice_the_pairs, 2 * positives * negatives), share(precision, positives))


def _sum_by_owner(values: Array, owners: Array, curves: int) -> Array:
    if curves == 1:
        return np.array([values.sum()])  # pairwise, and so more accurate than bincount
    return np.bincount(owners, values, curves)


@taken_over("unweighted")
def misordered_pairs(keys: Array) -> tuple[int, int]:
    """Of keys from one side: the positives, and twice the pairs whose negative comes first, a tie counting half.

    A positive's position is the number of keys before it. In a tie the negatives stand first, so the positions count
    tied pairs in full.
    """
    positions = np.flatnonzero(labels_of(keys))
    positives = len(positions)
    negatives_before = int(positions.sum()) - positives * (positives - 1) // 2

    turns = 1 + np.flatnonzero(keys[1:] ^ keys[:-1] == 1)  # where a tie's positives follow its negatives
    tied_negatives = turns - keys.searchsorted(keys[turns - 1])
    tied_positives = keys.searchsorted(keys[turns], "right") - turns
    return positives, 2 * negatives_before - int(tied_negatives @ tied_positives)


# Groups, and the columns of a matrix: a ranking for each, end to end


@taken_over("sorting")
def rank_segments(columns: Columns, offsets: Array) -> Runs:
    """A ranking for each run of rows between two offsets."""
    segments = len(offsets) - 1
    return rank_in_groups(columns, np.arange(segments, dtype=np.uint32).repeat(np.diff(offsets)), segments)


def rank_in_groups(columns: Columns, codes: Array, groups: int) -> Runs:
    """A ranking for each group, from one sort of all the rows. `codes` number the groups from 0."""
    codes = codes.astype(np.uint32, copy=False)
    if columns.weights is not None:
        return rank_numbered(columns, codes, groups)[0]
    keys, sign_boundary, sorted_codes = _sorted(columns, codes)
    return _part_by_group(Ranking(keys, sign_boundary, columns.scale), sorted_codes, groups)[0]


def rank_numbered(columns: Columns, codes: Array | None, groups: int) -> tuple[Runs, Array]:
    """The same, and each key's row number. Without `codes`, all rows are one group."""
    ranking = rank_rows(columns)
    rows = ranking.rows
    assert rows is not None
    if codes is None:
        runs = Runs(ranking.keys, np.array([0, ranking.sign_boundary, len(rows)]), columns.scale)
    else:
        runs, rows = _part_by_group(ranking, gathered(codes.astype(np.uint32, copy=False), rows), groups)
        assert rows is not None
    weights = None if columns.weights is None else gathered(columns.weights, rows)
    return runs._replace(weights=weights), rows


@taken_over("grouping")
def _part_by_group(ranking: Ranking, codes: Array, groups: int) -> tuple[Runs, Array | None]:
    """`codes` are those of the sorted keys. Their row numbers, if they have any, move with them."""
    sizes = [np.bincount(side, minlength=groups) for side in np.split(codes, [ranking.sign_boundary])]
    edges = np.append(0, np.stack(sizes, axis=1).cumsum())
    order = stable_order(codes)
    return Runs(ranking.keys[order], edges, ranking.scale), None if ranking.rows is None else ranking.rows[order]


@taken_over("grouping")
def sides_in_groups(codes: Array, first_side: Array) -> Array:
    """Parts each group in two, as by class: twice each row's code, and one more unless it is on the first side."""
    return 2 * codes.astype(np.uint32, copy=False) + ~first_side


# DeLong's placements: for each row, twice the weight of the other class that is stricter, a tie counting half


def stricter_in_blocks(blocks: Blocks, rows: Array) -> Array:
    """`rows` holds each key's row number."""
    stricter: Array = np.empty(len(rows), placement_type(len(rows), blocks.weights))
    threads.run(lambda some: _place(blocks.take(some), rows, stricter), blocks.tasks())
    return stricter


def placement_type(rows: int, weights: Array | None) -> type:
    return np.int32 if weights is None and rows < 2**30 else np.float64


@taken_over("placements")
def _place(blocks: Blocks, row_numbers: Array, stricter: Array) -> None:
    rows = _Rows.of_blocks(blocks)
    ends = rows.ends_of_ties()
    before, after = _steps_of(blocks, rows, ends)
    positives, negatives = (before + after).repeat(np.diff(ends, prepend=-1), axis=1)
    stricter[row_numbers[rows.places]] = np.where(labels_of(rows.keys), negatives, positives)
