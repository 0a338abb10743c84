"""The sizes at which the engine changes strategy. Tests shrink them so that small inputs reach every path."""

TASK_ROWS = 1 << 17
"""Rows that make a task worth handing to a thread."""

NUMPY_SORT_BYTES = 3 << 20
"""Below this, keys without a payload are packed in one pass and sorted by NumPy, which beats partitioning them."""

PAIRED_ROWS = 1 << 14
"""From this many rows in groups on, comparing all pairs of each group repays compiling for it."""

MOST_PAIRS_PER_ROW = 64
"""And up to this many pairs for each row, as in groups of 250 to 300, it is quicker than a sort."""

PARTITION_ROWS = 1 << 14
"""Rows in a partition: a range of scores that is sorted alone."""

BUCKETED_ROWS = 1 << 18
"""The longest partition whose table of buckets is still near enough in the caches."""

CACHED_ROWS = 1 << 19
"""The longest partition that the radix sort orders faster than NumPy does. A longer one is oversized."""

LONG_SEGMENT_ROWS = 3 << 17
"""From this many rows on, a column of a matrix is sorted sooner in partitions than whole."""

BLOCK_ROWS = 1 << 10
"""Rows per block of the cumulative pass, whose counts then stay in the L1 cache."""

PIECE_ROWS = 1 << 12
"""The fewest rows that the plain engine takes at a time to save memory."""

TILE_UNITS = 1 << 14
"""Rows or clusters that a bootstrap draws from at a time. A power of two, up to 2**16."""

TALLY_SCORES = 1 << 12
"""With at most this many distinct scores, a large input is counted instead of sorted."""

CHUNK_STEPS = 1 << 15
"""Steps of a curve that a formula is applied to at a time, so that its arrays stay in the L2 cache."""

HISTOGRAM_ROWS = 1 << 18
"""From this many rows on, one operating point is found from a histogram sooner than from a sort."""

SEARCH_STRIDE = 32
"""Points of a curve that a search rules out at a time."""

RARE_SHARE = 1 / 100
"""Up to this share of positives, counting the other rows around them beats sorting all."""

MOST_BESIDE_RARE = 0.6
"""And up to this share of the rows in the same buckets as the rare ones, where each takes a search of its own."""

RARE_ROWS = 1 << 16
"""Below this, a sort takes less time than setting up that count."""

RARE_CURVE_ROWS = 256
"""The same for the rows of each curve in a batch."""

SHORT_COLUMN_ROWS = 1 << 11
"""Up to this length, rounding a column's scores to 31 bits seldom ties a positive. At most 2**16, for 32-bit sums."""

MANY_COLUMNS = 32
"""From this many short columns in a batch on, sorting their rounded scores repays trying it on a few."""
