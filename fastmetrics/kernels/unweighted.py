"""The two areas straight from sorted keys without weights, in SIMD lanes: the short way round `walk.py`."""

from typing import Any

from numpy import int32, uint64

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


@helper
def _misordered_pairs(keys: Array) -> tuple[Any, Any]:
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


@kernel
def misordered_pairs(keys: Array) -> tuple[Any, Any]:
    return _misordered_pairs(keys)


@kernel
def pair_sums(keys: Array, offsets: Array, before: Array, sums: Out) -> None:
    """For each segment, twice the pairs in which its negatives follow a positive, a tie counting half."""
    for segment in range(len(sums)):
        inside = keys[offsets[segment] : offsets[segment + 1]]
        positives, misordered = _misordered_pairs(inside)
        negatives = uint64(len(inside)) - positives
        sums[segment] = float(uint64(2) * negatives * positives - misordered) + 2.0 * negatives * before[segment, 0]


@summing_helper
def _precisions(tp: Array, called: Array, points: Any, tp_before: float, called_before: float) -> float:
    total = 0.0
    for i in range(points):
        total += int32(tp[i + ONE] - tp[i]) * ((tp_before + tp[i + ONE]) / (called_before + called[i]))
    return total


@kernel
def precision_sums(keys: Array, offsets: Array, before: Array, tp: Out, called: Out, sums: Out) -> None:
    """For each segment, the sum over its positives of the precision at their score. `tp` and `called` are scratch.

    Only a tie that ends in a positive holds any, so only those ends are kept.
    """
    tp[0] = 0
    for segment in range(len(sums)):
        inside, found, points = keys[offsets[segment] : offsets[segment + 1]], uint64(0), uint64(0)
        for i in range(ONE, uint64(len(inside))):
            key = uint64(inside[i - ONE])
            found += key & ONE
            tp[points + ONE], called[points] = found, i
            points += key & uint64(key != inside[i])
        last = uint64(inside[-1]) & ONE
        tp[points + ONE], called[points] = found + last, len(inside)
        tp_before, fp_before = float(before[segment, 0]), float(before[segment, 1])
        sums[segment] = _precisions(tp, called, points + last, tp_before, tp_before + fp_before)
