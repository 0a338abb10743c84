"""The metrics of one query, as the mean over every order that its scores allow."""

import math
from itertools import groupby, permutations, product
from statistics import fmean


def orders(gains, scores):
    """The gains of the retrieved items, best score first, in each order of the ties."""
    items = sorted(((score, gain) for score, gain in zip(scores, gains) if score > -math.inf), reverse=True)
    ties = [[gain for _, gain in tie] for _, tie in groupby(items, lambda item: item[0])]
    for arranged in product(*map(permutations, ties)):
        yield [gain for tie in arranged for gain in tie]


def discounted(gains):
    return sum(gain / math.log2(1 + rank) for rank, gain in enumerate(gains, 1))


def of_order(name, ranked, gains, k):
    hits = [rank for rank, gain in enumerate(ranked[:k], 1) if gain > 0]
    return {
        "ndcg": discounted(ranked[:k]) / discounted(sorted(gains, reverse=True)[:k]),
        "mrr": 1 / hits[0] if hits else 0,
        "hit_rate": bool(hits),
        "average_precision": sum(found / rank for found, rank in enumerate(hits, 1)) / sum(gain > 0 for gain in gains),
    }[name]


def of_query(spelling, gains, scores):
    """`None` without a relevant item."""
    name, _, k = spelling.partition("@k=")
    if not any(gains):
        return None
    return fmean(of_order(name, ranked, gains, int(k) if k else None) for ranked in orders(gains, scores))
