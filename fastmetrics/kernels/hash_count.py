"""Counts rows by score in a hash table, when few scores are distinct."""

from numpy import uint64

from fastmetrics.kernels.compiler import Array, Out, kernel, prefetch

SLOT_BITS = 16
SLOTS = 1 << SLOT_BITS
FREE = 0  # the entry of a slot that holds no score
GOLDEN = uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing: the top bits of a product with 2**64 / the golden ratio
AHEAD = 1024


@kernel
def tally(bits: Array, labels: Array, most: int, slots: Out, scores: Out, counts: Out) -> int:
    """Count rows by score and label. Returns the number of distinct scores, or 0 as soon as there are over `most`.

    `slots` is a sparse table of small numbers, with linear probing. Each is an entry of `scores`, and a pair of
    entries of `counts`; those two are dense and so stay in the L1 cache. All three come as zeros.
    """
    distinct = 0
    for i in range(len(bits)):
        prefetch(bits, i + AHEAD)
        score = bits[i]
        slot = (uint64(score) * GOLDEN) >> uint64(64 - SLOT_BITS)
        entry = slots[slot]
        while scores[entry] != score or entry == FREE:
            if entry == FREE:
                if distinct == most:
                    return 0
                distinct += 1
                slots[slot] = distinct
                scores[distinct] = score
            else:
                slot = (slot + uint64(1)) & uint64(SLOTS - 1)
            entry = slots[slot]
        counts[uint64(2) * uint64(entry) + uint64(labels[i])] += 1
    return distinct
