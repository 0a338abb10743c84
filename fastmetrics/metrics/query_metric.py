"""`QueryMetric`: how well one query's items are ranked. The value is the mean over all orders of tied scores."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fastmetrics.data.gains import no_queries_error
from fastmetrics.engine.arithmetic import share
from fastmetrics.errors import InputError, mention
from fastmetrics.metrics.metric import Metric, Reading
from fastmetrics.samples.grouped import Grouped
from fastmetrics.samples.queries import Places, Queries
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.streamed import Streamed
from fastmetrics.typing import Array


@dataclass(frozen=True)
class QueryMetric(Metric):
    """A subclass gives `name` and `of_queries`."""

    is_of_queries = True

    k: float = field(default=math.inf, kw_only=True)
    """The last rank that counts."""

    def of_queries(self, queries: Queries) -> Array:
        raise NotImplementedError

    def read(self, sample: Sample) -> Reading:
        if isinstance(sample, Streamed):
            raise InputError(
                f"{self.key} ranks each query as a whole, and one has {len(sample.columns.labels):,} rows. ",
                mention("Check the queries' keys, or raise {memory_limit}."),
            )
        if not isinstance(sample, Grouped):
            raise no_queries_error(self.key)
        queries = sample.queries
        values = np.minimum(self.of_queries(queries), 1.0)
        return Reading(values, {"no item is relevant": queries.n_relevant == 0})

    def taken_at(self, word: str, number: float | None) -> Self:
        if word != "k" or number is None or number % 1:
            raise InputError(f"Only a whole number of ranks may follow its @, as in {self.name}@k=10.")
        return replace(self, k=number)


class AveragePrecisionOfQuery(QueryMetric):
    """`average_precision@k=10`: trec_eval's `map_cut`, which divides by all the relevant items."""

    name = "average_precision"

    def of_queries(self, queries: Queries) -> Array:
        return share(queries.sum_over_places(_expected_precision, self.k), queries.n_relevant)


def _expected_precision(places: Places) -> Array:
    """The chance that the place holds a relevant item, times the precision that it then has on average."""
    others_before = places.earlier_in_tie * share(places.relevant - 1, places.tied - 1)
    return places.relevant / places.tied * (places.relevant_before + others_before + 1) / places.ranks
