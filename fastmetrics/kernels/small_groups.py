"""Counts the pairs behind each group's AUC by comparing them all, which SIMD does sooner than it sorts a few rows."""

from typing import Any

from numpy import int32, int64, uint64

from fastmetrics.kernels.compiler import Array, Out, helper, kernel

STRIDE = 32  # scores that one turn of a SIMD loop takes; it would take a remainder one by one
FEW = 12  # scores that are sooner taken so


@kernel
def net_wins(scores: Array, starts: Array, wins: Out) -> None:
    """For each group, the pairs whose positive has the higher score, less those whose negative has.

    The scores stand by group with its positives first, and each class begins at one of the `starts`.
    """
    for group in range(len(wins)):
        start, middle, stop = uint64(starts[2 * group]), uint64(starts[2 * group + 1]), uint64(starts[2 * group + 2])
        if middle - start <= stop - middle:
            wins[group] = _net_wins(scores, start, middle, middle, stop)
        else:
            wins[group] = -_net_wins(scores, middle, stop, start, middle)


@kernel
def net_wins_by_class(scores: Array, starts: Array, sums: Out, squares: Out) -> None:
    """Each row has net wins over the other class of its group. For each class: their sum, and their centred squares."""
    for own in range(len(sums)):
        start, stop = uint64(starts[own]), uint64(starts[own + 1])
        others_start, others_stop = uint64(starts[own ^ 1]), uint64(starts[(own ^ 1) + 1])
        read = _scores_to_read(scores, others_start, others_stop)
        first = total = int64(0)
        squared = 0.0
        for row in range(start, stop):
            wins = _net_wins_of(scores[row], scores, others_start, others_stop, read)
            first = wins if row == start else first  # about one of the values, the squares hardly cancel
            total += wins - first
            squared += float((wins - first) * (wins - first))
        rows = int64(stop - start)
        sums[own] = total + rows * first
        squares[own] = squared - float(total) * (total / rows) if rows else 0.0


@helper
def _net_wins(scores: Array, start: Any, stop: Any, others_start: Any, others_stop: Any) -> Any:
    read = _scores_to_read(scores, others_start, others_stop)
    total = int64(0)
    for row in range(start, stop):
        total += _net_wins_of(scores[row], scores, others_start, others_stop, read)
    return total


@helper
def _scores_to_read(scores: Array, start: Any, stop: Any) -> Any:
    """Those of a class, and mostly some after them, which do not count."""
    length = stop - start
    padded = (length + uint64(STRIDE - 1)) // uint64(STRIDE) * uint64(STRIDE)
    return padded if length > FEW and start + padded <= len(scores) else length


@helper
def _net_wins_of(score: Any, scores: Array, start: Any, stop: Any, read: Any) -> Any:
    wins = int32(0)
    for i in range(read):
        other = scores[start + i]
        sign = int32(int32(score > other) - int32(score < other))
        wins = int32(wins + (sign if int32(i) < int32(stop - start) else int32(0)))
    return int64(wins)
