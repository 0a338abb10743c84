"""The two areas straight from sorted keys without weights, in SIMD lanes: the short way round `walk.py`."""

from typing import Any

from numpy import uint64

from fastmetrics.kernels.compiler import Array, Out, helper, kernel, summing_helper

ONE = uint64(1)
STRIP = 1024  # short enough for 32-bit sums of positions
LONGEST_LAG = 12


@helper
def _tied_by_lags(keys: Array) -> Any:
    """Pairs of one score and two labels, found by comparing keys 1, 2, ... apart. Fails on long ties."""
    word = keys.dtype.type
    tied = uint64(0)
    for lag in range(1, LONGEST_LAG):
        later, mixed, level = keys[lag:], word(0), word(0)
        for i in range(len(later)):
            difference = word(keys[i] ^ later[i])
            mixed = word(mixed + word(difference == word(1)))
            level = word(level + word(difference <= word(1)))
        tied += uint64(mixed)
        if level == 0:
            return True, tied
        if level > len(keys) * 2 // 3:
            break
    return False, tied


@helper
def _tied_by_runs(keys: Array) -> Any:
    word = keys.dtype.type
    tied, negatives, previous = uint64(0), uint64(0), keys[0]
    for i in range(len(keys)):
        label = uint64(keys[i] & word(1))
        negatives = (negatives if word(keys[i] ^ previous) <= word(1) else uint64(0)) + uint64(1) - label
        tied += negatives * label
        previous = keys[i]
    return tied


@kernel
def misordered_pairs(keys: Array) -> tuple[Any, Any]:
    """The positives, and twice the pairs whose negative comes first, a tie counting half.

    In a tie the negatives stand first, so a positive's position counts its ties in full.
    """
    word = keys.dtype.type
    positives, positions, tied, tied_until = uint64(0), uint64(0), uint64(0), 0
    for start in range(0, len(keys), STRIP):
        strip, found, inside = keys[start : start + STRIP], word(0), word(0)
        for i in range(len(strip)):
            label = word(strip[i] & word(1))
            found = word(found + label)
            inside = word(inside + word(word(i) & word(word(0) - label)))
        positives += uint64(found)
        positions += uint64(found) * uint64(start) + uint64(inside)
        stop = start + len(strip)
        if tied_until < stop:
            while stop < len(keys) and keys[stop] <= keys[stop - 1] | word(1):
                stop += 1
            whole, by_lags = _tied_by_lags(keys[tied_until:stop]) if stop - tied_until < 2 * STRIP else (False, tied)
            tied += by_lags if whole else _tied_by_runs(keys[tied_until:stop])
            tied_until = stop
    return positives, uint64(2) * positions - positives * (positives - uint64(1)) - tied


@summing_helper
def _areas(tp: Array, opened: Array, called: Array, points: Any, tp_before: float, called_before: float) -> Any:
    """Summed over the positives: twice the negatives before each, a tie counting half, and the precision at each."""
    misordered = precision = 0.0
    for i in range(points):
        tp_from, tp_to, called_to = float(tp[i]), float(tp[i + ONE]), float(called[i])
        misordered += (tp_to - tp_from) * (float(opened[i]) - tp_from + called_to - tp_to)
        precision += (tp_to - tp_from) * ((tp_before + tp_to) / (called_before + called_to))
    return misordered, precision


@kernel
def areas_of_keys(
    keys: Array, starts: Array, stops: Array, before: Array, tp: Out, opened: Out, called: Out, sums: Out
) -> None:
    """`walk.areas_of_keys` in units of one row. Only a tie that ends in a positive holds any, so only those are kept.

    The scratch arrays take each such tie's TP, and the rows before its start and its end.
    """
    tp[0] = 0
    for block in range(len(starts)):
        start = uint64(starts[block])
        rows = uint64(stops[block]) - start
        found = points = tie_start = uint64(0)
        for i in range(ONE, rows):
            key = uint64(keys[start + i - ONE])
            change = key ^ keys[start + i]
            found += key & ONE
            tp[points + ONE] = found
            opened[points] = tie_start
            called[points] = i
            points += key & uint64(change != 0)
            tie_start = uint64(i) if change > ONE else tie_start
        last_label = keys[start + rows - ONE] & ONE
        tp[points + ONE] = found + last_label
        opened[points] = tie_start
        called[points] = rows
        positives = float(found + last_label)
        tp_before, fp_before = float(before[block, 0]), float(before[block, 1])
        misordered, precision = _areas(tp, opened, called, points + last_label, tp_before, tp_before + fp_before)
        sums[block, 0] = 2 * (rows - positives) * (tp_before + positives) - misordered
        sums[block, 1] = precision
