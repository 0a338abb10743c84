"""Counts rows by score, when few scores are distinct."""

from numpy import uint64

from fastmetrics.kernels.compiler import Array, Out, kernel, prefetch

SLOTS, AHEAD = 1 << 16, 1024
GOLDEN = uint64(0x9E3779B97F4A7C15)


@kernel
def tally(bits: Array, labels: Array, most: int, slots: Out, seen: Out, counts: Out) -> int:
    """Count rows by score and label. Returns the number of distinct scores, or 0 as soon as there are over `most`.

    `slots` is a sparse hash table of `SLOTS` small numbers. They point into `seen` and `counts`,
    which are dense and so stay in the L1 cache; entry 0 marks a free slot.
    """
    mask, distinct = uint64(SLOTS - 1), 0
    for i in range(len(bits)):
        prefetch(bits, i + AHEAD)
        value = bits[i]
        slot = uint64(value) * GOLDEN >> uint64(48)
        entry = slots[slot]
        while seen[entry] != value or entry == 0:
            if entry == 0:
                if distinct == most:
                    return 0
                distinct += 1
                slots[slot], seen[distinct] = distinct, value
            else:
                slot = (slot + uint64(1)) & mask
            entry = slots[slot]
        counts[uint64(2) * uint64(entry) + uint64(labels[i])] += 1
    return distinct
