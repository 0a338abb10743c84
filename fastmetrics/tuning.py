"""The sizes at which the engine changes strategy. Tests shrink them so that small inputs reach every path."""

TASK_ROWS = 1 << 17
"""Rows that make a task worth handing to a thread."""

DEAL_ROWS = 1 << 21
"""Below this, keys without a load are made in one pass and partitioned in place, which beats dealing them."""

RANGES = 4
"""Ranges of scores sorted apart, unless the threads need more. Each one costs a SIMD comparison per row."""

LOADED_RANGES = 20
"""The same when keys carry a weight or a row number, which is fetched from inside the range after the sort."""

BLOCK_ROWS = 1 << 10
"""Rows per block of the cumulative pass, whose counts then stay in the L1 cache."""

TALLY_SCORES = 1 << 12
"""With at most this many distinct scores, a large input is counted instead of sorted."""
