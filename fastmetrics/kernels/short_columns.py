"""Keys of 32 bits for short columns of floats, and the pairs that they put in order.

A *rounded key* is a score's leading bits as a float32, with the label in the lowest bit. Rounding never swaps two
scores, but it can tie them.
"""

from numpy import float32, int64, uint32, uint64

from fastmetrics.kernels.compiler import Array, Out, kernel

ONE = uint32(1)
SIGN = uint32(1 << 31)


@kernel
def pack_rounded(scores: Array, labels: Array, flip: int, keys: Out) -> None:
    """Write each row's rounded key. `flip` is that of the float32 encoding."""
    for i in range(len(keys)):
        bits = float32(scores[i]).view(uint32)
        twos_complement = uint32(SIGN - bits) if bits & SIGN else bits
        ordered = uint32(twos_complement ^ uint32(flip))
        keys[i] = uint32(ordered & ~ONE) | uint32(labels[i])


@kernel
def survey_sorted(keys: Array, positives: Out, misordered: Out, is_doubtful: Out) -> None:
    """For each row of `keys`: its positives, the pairs whose negative comes first, and whether a positive is tied."""
    length = uint64(keys.shape[1])
    for column in range(len(keys)):
        own = keys[column]
        found = uint32(own[0] & ONE)
        positions = tied = uint32(0)
        for i in range(uint64(1), length):
            label = uint32(own[i] & ONE)
            is_tied = uint32(own[i] ^ own[uint64(i) - uint64(1)]) <= ONE
            found = uint32(found + label)
            positions = uint32(positions + uint32(uint32(i) * label))
            tied = uint32(tied | uint32(label & uint32(is_tied)))  # positives stand last in a tie
        positives[column] = found
        misordered[column] = int64(positions) - int64(found) * (int64(found) - 1) // 2
        is_doubtful[column] = tied != 0
