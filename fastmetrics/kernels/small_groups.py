"""Counts the pairs behind each group's AUC by comparing them all, which SIMD does sooner than it sorts a few rows."""

from typing import Any

from numpy import add, int32, int64, uint32, uint64

from fastmetrics.kernels.compiler import Array, Out, helper, kernel

STRIDE = 32  # scores that one turn of a SIMD loop takes; it would take a remainder one by one
FEW = 12  # scores that are sooner taken so


@kernel
def number_classes(groups: Array, labels: Array, classes: Out) -> None:
    """Each group's positives get one number, and its negatives the next."""
    for i in range(len(groups)):
        classes[i] = add(groups[i], groups[i]) + uint32(1) - uint32(labels[i])


@kernel
def net_wins(scores: Array, starts: Array, wins: Out) -> None:
    """For each group, the pairs whose positive has the higher score, less those whose negative has.

    The scores stand in the order of `number_classes`, and each class begins at one of the `starts`.
    """
    for group in range(len(wins)):
        start, middle, stop = uint64(starts[2 * group]), uint64(starts[2 * group + 1]), uint64(starts[2 * group + 2])
        if middle - start <= stop - middle:
            wins[group] = _net_wins(scores, start, middle, middle, stop)
        else:
            wins[group] = -_net_wins(scores, middle, stop, start, middle)


@helper
def _net_wins(scores: Array, start: Any, stop: Any, others_start: Any, others_stop: Any) -> Any:
    others = others_stop - others_start
    padded = (others + uint64(STRIDE - 1)) // uint64(STRIDE) * uint64(STRIDE)
    read = padded if others > FEW and others_start + padded <= len(scores) else others
    total = int64(0)
    for row in range(start, stop):
        score = scores[row]
        wins = int32(0)
        for i in range(read):
            other = scores[others_start + i]
            sign = int32(int32(score > other) - int32(score < other))
            wins = int32(wins + (sign if int32(i) < int32(others) else int32(0)))
        total += int64(wins)
    return total
