"""How near the top of a query's ranking its relevant items stand."""

import math

import numpy as np

from fastmetrics.engine.arithmetic import cumsum_in_runs, previous_in_runs, share
from fastmetrics.errors import InputError
from fastmetrics.metrics.query_metric import QueryMetric
from fastmetrics.samples.queries import Places, Queries
from fastmetrics.typing import Array


class NormalizedDiscountedGain(QueryMetric):
    name = "ndcg"

    def of_queries(self, queries: Queries) -> Array:
        return share(*queries.discounted_gains(self.k))


class ReciprocalRank(QueryMetric):
    name = "mrr"

    def of_queries(self, queries: Queries) -> Array:
        return queries.sum_over_places(lambda places: _chance_of_first_hit(places) / places.ranks, self.k, first=True)


class HitRate(QueryMetric):
    name = "hit_rate"

    def of_queries(self, queries: Queries) -> Array:
        if self.k == math.inf:
            raise InputError("hit_rate needs a number of ranks; write hit_rate@k=10.")
        return queries.sum_over_places(_chance_of_first_hit, self.k, first=True)


def _chance_of_first_hit(places: Places) -> Array:
    """That the place holds a relevant item, and that no earlier one of its tie does."""
    of_a_hit = np.minimum(places.relevant / (places.tied - places.earlier_in_tie), 1)
    with np.errstate(divide="ignore"):
        log_of_misses = cumsum_in_runs(np.log1p(-of_a_hit), places.lengths)
    return of_a_hit * np.exp(previous_in_runs(log_of_misses, places.lengths, 0))
