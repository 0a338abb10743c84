"""Sums and sums of squares by class or by bin, for `inference/design.py`."""

from typing import Any

from numpy import uint64

from fastmetrics.engine.compiled.compiler import Out, kernel, summing_helper
from fastmetrics.engine.compiled.hints import prefetch
from fastmetrics.typing import Array

AHEAD = uint64(32)
STRIP = uint64(2048)  # rows summed at a time, lest rounding pile up over equal weights in few SIMD lanes


@summing_helper
def _sums(labels: Array, values: Array | None, weights: Array | None, start: Any, by_class: Any) -> tuple[float, ...]:
    """Of the strip of rows from `start` on."""
    centres, scales = by_class
    pos = neg = pos_squares = neg_squares = 0.0
    for i in range(start, min(start + STRIP, uint64(len(labels)))):
        value = 1.0 if values is None else float(values[i])
        gap = (value - (centres[0] if labels[i] else centres[1])) * (scales[0] if labels[i] else scales[1])
        if weights is not None:
            gap *= weights[i]
        pos_gap = gap if labels[i] else 0.0
        neg_gap = 0.0 if labels[i] else gap
        pos += pos_gap
        neg += neg_gap
        pos_squares += pos_gap * pos_gap
        neg_squares += neg_gap * neg_gap
    return pos, neg, pos_squares, neg_squares


@kernel
def sums_about_centres(
    first_side: Array, values: Array | None, weights: Array | None, centres: Array, scales: Array
) -> tuple[float, ...]:
    """Both kernels below with a bin for either side, in SIMD lanes: sums, then squares."""
    by_class = (centres[0], centres[1]), (scales[0], scales[1])
    pos = neg = pos_squares = neg_squares = 0.0
    for start in range(uint64(0), uint64(len(first_side)), STRIP):
        of_strip = _sums(first_side, values, weights, uint64(start), by_class)
        pos += of_strip[0]
        neg += of_strip[1]
        pos_squares += of_strip[2]
        neg_squares += of_strip[3]
    return pos, neg, pos_squares, neg_squares


@kernel
def add_by_bin(bins: Array, values: Array | None, weights: Array | None, sums: Out) -> None:
    length = uint64(len(bins))
    for i in range(length):
        if i + AHEAD < length:
            prefetch(sums, bins[i + AHEAD])
        value = 1.0 if values is None else float(values[i])
        sums[bins[i]] += value if weights is None else value * weights[i]


@kernel
def add_squares_by_bin(
    bins: Array, values: Array | None, weights: Array | None, centres: Array, scales: Array, sums: Out
) -> None:
    for i in range(len(bins)):
        at = bins[i]
        value = 1.0 if values is None else float(values[i])
        deviation = (value - centres[at]) * scales[at]
        if weights is not None:
            deviation *= weights[i]
        sums[at] += deviation * deviation
