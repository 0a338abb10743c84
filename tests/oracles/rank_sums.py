"""Mann and Whitney's p-value: over all shuffles of the classes, and as `screen` defines it, term by term."""

import numpy as np
from scipy import stats


def permutation_p_value(inside, scores):
    """The share of all classes of this size whose rank sum is as far from its mean."""
    doubled = (2 * stats.rankdata(scores)).astype(int)
    size = int(inside.sum())
    ways = np.zeros((size + 1, np.sort(doubled)[-size:].sum() + 1))
    ways[0, 0] = 1
    for rank in doubled:
        ways[1:, rank:] = ways[1:, rank:] + ways[:-1, :-rank]
    mean = size * (len(scores) + 1)
    is_as_far = np.abs(np.arange(ways.shape[1]) - mean) >= abs(doubled[inside].sum() - mean)
    return ways[size, is_as_far].sum() / ways[size].sum()


def is_summed(inside, scores):
    """Whether `screen` leaves the normal curve."""
    ranks = stats.rankdata(scores)
    rows, size = len(ranks), min(inside.sum(), (~inside).sum())
    untied = size * (1 - np.unique(ranks, return_counts=True)[1].max() / rows)
    if not 0 < untied < 1000 or stats.tiecorrect(ranks) >= 0.9:
        return False
    return stats.mannwhitneyu(ranks[inside], ranks[~inside], method="asymptotic").pvalue < 2 * stats.norm.sf(
        untied**0.25
    )


def screen_p_value(inside, scores):
    """Of two largest ties, the one of the higher scores is taken."""
    ranks = stats.rankdata(scores)
    if np.ptp(ranks) == 0:
        return 1.0
    if not is_summed(inside, scores):
        return stats.mannwhitneyu(ranks[inside], ranks[~inside], method="asymptotic").pvalue
    inside = inside if 2 * inside.sum() <= len(inside) else ~inside
    size = int(inside.sum())
    centred = ranks - ranks.mean()
    distance = abs(centred[inside].sum())
    tie = -stats.mode(-centred).mode
    larger, smaller = sorted([centred[centred > tie], centred[centred < tie]], key=len, reverse=True)
    rest = centred[centred == tie]
    if size * len(smaller) >= 10 * len(ranks) or 2 * distance >= 50 * (len(smaller) + len(rest)):
        smaller, rest = smaller[:0], np.append(smaller, rest)

    first, second = np.indices((min(size, len(larger)) + 1, min(size, len(smaller)) + 1)).reshape(2, -1)
    counts = np.column_stack([first, second, size - first - second])
    counts = counts[(counts[:, 2] >= 0) & (counts[:, 2] <= len(rest))]
    chances = stats.multivariate_hypergeom.pmf(counts, [len(larger), len(smaller), len(rest)], size)
    mean, variance, allowance = np.zeros((3, len(counts)))
    for part, count in zip((larger, smaller, rest), counts.T):
        mean += count * (part.mean() if len(part) else 0)
        if len(np.unique(part)) > 1:
            own = count * part.var(ddof=1) * (1 - count / len(part))
            variance += own
            lasting = np.cbrt(np.sum(np.unique(part, return_counts=True)[1] ** 3.0)) / 4
            fading = len(part) * max(1 - 2 * len(part) / len(ranks), 0) ** 2
            allowance = np.maximum(allowance, (own > 0) * (lasting + fading / np.maximum(count, 1) ** 2))
    edge = np.maximum(distance - 0.25 - allowance, 0)
    curve = stats.norm(mean, np.sqrt(variance) + 1e-9)
    return min(chances @ (curve.sf(edge) + curve.cdf(-edge)), 1.0)
