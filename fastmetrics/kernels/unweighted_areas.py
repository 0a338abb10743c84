"""The two areas straight from sorted keys without weights, in SIMD lanes: the short way round `walk.py`.

Two keys have the same score if their XOR is at most 1, and also differ in label if it is exactly 1.
"""

from typing import Any

from numpy import uint64

from fastmetrics.kernels.compiler import Array, Out, helper, in_order, kernel, summing_helper
from fastmetrics.kernels.interpreter import MOST_ITEMS

ONE = uint64(1)
STRIP = 1024  # short enough for 32-bit sums of positions
LONGEST_LAG = 12


@helper
def _tied_pairs_by_lags(keys: Array) -> tuple[bool, Any]:
    """Compare keys 1, 2, ... apart, with SIMD. Returns whether that reached the end of every tie, and the pairs."""
    word = keys.dtype.type
    pairs = uint64(0)
    for lag in range(1, LONGEST_LAG):
        later = keys[lag:]
        same_score = other_label = word(0)
        for i in range(len(later)):
            difference = word(keys[i] ^ later[i])
            other_label = word(other_label + word(difference == word(1)))
            same_score = word(same_score + word(difference <= word(1)))
        pairs += uint64(other_label)
        if same_score == 0:
            return True, pairs
        if same_score > len(keys) * 2 // 3:  # the ties are long, so more lags would be wasted
            break
    return False, pairs


@helper
def _tied_pairs_by_runs(keys: Array) -> Any:
    word = keys.dtype.type
    pairs = negatives_in_tie = uint64(0)
    previous = keys[0]
    for i in range(len(keys)):
        label = uint64(keys[i] & word(1))
        same_score = word(keys[i] ^ previous) <= word(1)
        negatives_in_tie = negatives_in_tie if same_score else uint64(0)
        negatives_in_tie += ONE - label
        pairs += negatives_in_tie * label
        previous = keys[i]
    return pairs


@helper
def _tied_pairs(keys: Array) -> Any:
    """The pairs of a positive and a negative with the same score."""
    if len(keys) < 2 * STRIP:
        is_complete, pairs = _tied_pairs_by_lags(keys)
        if is_complete:
            return pairs
    return _tied_pairs_by_runs(keys)


@kernel
def misordered_pairs(keys: Array) -> tuple[Any, Any]:
    """The positives, and twice the pairs whose negative comes first, a tie counting half.

    A positive's position is the number of keys before it. In a tie the negatives stand first, so the positions count
    tied pairs in full.
    """
    word = keys.dtype.type
    positives = positions = tied = uint64(0)
    ties_counted_to = 0
    for start in range(0, len(keys), STRIP):
        strip = keys[start : start + STRIP]
        strip_positives = strip_positions = word(0)
        for i in range(len(strip)):
            label = word(strip[i] & word(1))
            mask_if_positive = word(word(0) - label)
            strip_positives = word(strip_positives + label)
            strip_positions = word(strip_positions + word(word(i) & mask_if_positive))
        positives += uint64(strip_positives)
        positions += uint64(strip_positives) * uint64(start) + uint64(strip_positions)

        stop = start + len(strip)
        if ties_counted_to < stop:
            while stop < len(keys) and keys[stop] <= (keys[stop - 1] | word(1)):  # to the end of the last tie
                stop += 1
            tied += _tied_pairs(keys[ties_counted_to:stop])
            ties_counted_to = stop
    twice_the_pairs_of_positives = positives * (positives - ONE)
    return positives, uint64(2) * positions - twice_the_pairs_of_positives - tied


@summing_helper
def _areas(tp: Array, tie_starts: Array, tie_stops: Array, ties: Any, tp_before: float, called_before: float) -> Any:
    """Summed over the positives: twice the negatives before each, a tie counting half, and the precision at each."""
    misordered = precision = 0.0
    for i in range(ties):
        tp_from, tp_to = float(tp[i]), float(tp[i + ONE])
        called = float(tie_stops[i])
        fp_from = float(tie_starts[i]) - tp_from
        fp_to = called - tp_to
        positives = tp_to - tp_from
        misordered += positives * (fp_from + fp_to)
        precision += positives * ((tp_before + tp_to) / (called_before + called))
    return misordered, precision


_areas_in_order = in_order(_areas)


@kernel
def areas_of_keys(
    keys: Array, starts: Array, stops: Array, before: Array, tp: Out, tie_starts: Out, tie_stops: Out, sums: Out
) -> None:
    """`walk.areas_of_keys` in units of one row. Only a tie that ends in a positive holds any, so only those are kept.

    The scratch arrays take each such tie's TP, start and stop. Every key writes and only the end of a kept tie
    advances, which leaves no branch to mispredict.
    """
    tp[0] = 0
    for block in range(len(starts)):
        start = uint64(starts[block])
        rows = uint64(stops[block]) - start
        found = ties = tie_start = uint64(0)
        for i in range(ONE, rows):
            key = uint64(keys[start + i - ONE])
            label = key & ONE
            difference = key ^ keys[start + i]
            found += label
            tp[ties + ONE] = found
            tie_starts[ties] = tie_start
            tie_stops[ties] = i
            ties += label & uint64(difference != 0)
            tie_start = uint64(i) if difference > ONE else tie_start

        last_label = keys[start + rows - ONE] & ONE
        found += last_label
        tp[ties + ONE] = found
        tie_starts[ties] = tie_start
        tie_stops[ties] = rows
        ties += last_label

        positives = float(found)
        negatives = rows - positives
        tp_before, fp_before = float(before[block, 0]), float(before[block, 1])
        if len(keys) <= MOST_ITEMS:
            misordered, precision = _areas_in_order(tp, tie_starts, tie_stops, ties, tp_before, tp_before + fp_before)
        else:
            misordered, precision = _areas(tp, tie_starts, tie_stops, ties, tp_before, tp_before + fp_before)
        sums[block, 0] = 2 * negatives * (tp_before + positives) - misordered
        sums[block, 1] = precision
