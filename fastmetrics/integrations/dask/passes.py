"""The passes over a Dask collection, as the client drives them: a survey, and then shuffles."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastmetrics.data.columns import Columns, no_rows_error
from fastmetrics.data.labels import check_labels
from fastmetrics.data.thresholds import are_probabilities
from fastmetrics.data.widening import common_scale, widened
from fastmetrics.errors import InputError, needs
from fastmetrics.integrations.dask import tasks
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.metric import Metric
from fastmetrics.samples.streamed import Question, Streamed
from fastmetrics.streams.ranges import pivots_of
from fastmetrics.streams.settings import Settings
from fastmetrics.streams.store import Store

with needs('"dask[dataframe]"'):
    import dask
    import dask.dataframe as dd

MERGED_AT_ONCE = 8
Parts = list[list[Any]]


def binned(settings: Settings, parts: Parts) -> Store:
    """All the rows in bins, by a tree of merges."""
    level = [dask.delayed(tasks.accumulate)(settings, *part) for part in parts]
    while len(level) > 1:
        starts = range(0, len(level), MERGED_AT_ONCE)
        level = [dask.delayed(tasks.merge)(*level[at : at + MERGED_AT_ONCE]) for at in starts]
    return level[0].compute()


def read_outline(outline: Columns, settings: Settings) -> Columns:
    """Booleans were widened to int32, and a partition of integers that could be flags was refused."""
    were_flags = outline.scores.dtype == np.int32 and are_probabilities(outline.scores)
    return outline if were_flags else settings.with_predictions(outline, "y_score")


class Shuffler:
    """Surveys the partitions, and can then shuffle their rows any number of times."""

    def __init__(self, settings: Settings, parts: Parts, choose_threshold: Callable[[Columns], float]) -> None:
        surveys = dask.compute(*(dask.delayed(tasks.survey)(settings, *part) for part in parts))
        self.parts = parts
        self.surveyed = _checked([each.tally for each in surveys], settings)
        self.filled = [each for each in surveys if each.rows]
        scale = common_scale([each.scale for each in self.filled], [each.sample for each in self.filled])
        scores = np.concatenate([widened(each.outline, scale) for each in self.filled])
        outline = read_outline(Columns(np.zeros(len(scores), bool), scores, scale, found=self.surveyed.found), settings)
        self.job = tasks.Job(settings, outline.scale, choose_threshold(outline))

    def ask_ranges(self, questions: Sequence[Question]) -> tuple[list[list[Any]], tasks.Tally]:
        sample = np.concatenate([widened(each.sample, self.job.scale) for each in self.filled])
        shares = np.concatenate([np.full(len(each.sample), float(each.rows)) for each in self.filled])
        pivots = pivots_of(sample, len(self.parts), shares)
        send = partial(self.job.by_range, pivots)
        return self._shuffle(send, len(pivots) + 1, partial(self.job.summarise, questions))

    def group_table(self, metrics: Mapping[str, Metric], key_names: list[str]) -> pa.Table:
        key_types = [pd.concat(empty).dtype for empty in zip(*(each.no_keys for each in self.filled))]
        targets = len(self.parts)
        send = partial(self.job.by_key, targets, key_types)
        tables, tally = self._shuffle(send, targets, partial(self.job.tabulate, metrics, key_names))
        table = pa.concat_tables(tables, promote_options="permissive")
        table = table.sort_by([(number, "ascending") for number in range(len(key_names))])
        return table.replace_schema_metadata({"n_omitted": str(tally.n_omitted)})

    def _shuffle(
        self, send: Callable[..., pd.DataFrame], targets: int, receive: Callable[[pd.DataFrame], Any]
    ) -> tuple[list[Any], tasks.Tally]:
        """The result of each target that has rows, and the tally of this very pass."""
        sent = [dask.delayed(send)(source, *part) for source, part in enumerate(self.parts)]
        parcels = dd.from_delayed(sent, meta=tasks.packed({}), verify_meta=False)
        arrived = parcels.set_index("target", divisions=[*range(targets), targets - 1]).to_delayed()
        received = dask.compute(*map(dask.delayed(receive), arrived))
        results = [result for result, _ in received if result is not None]
        tallies = [tally for _, its_tallies in received for tally in its_tallies]
        return results, _checked(tallies, self.job.settings)


def _checked(tallies: list[tasks.Tally], settings: Settings) -> tasks.Tally:
    """Apply the rules that span partitions."""
    tally = tasks.join_tallies(tallies)
    check_labels(tally.found, settings.pos_label)
    if not tally.totals.any():
        raise no_rows_error(tally.n_omitted)
    return tally


class Shuffled(Streamed):
    """Each pass is a shuffle by score range.

    A frame may hold other rows each time it is computed, so the first shuffle's tally replaces the survey's. What
    rests on two readings of the frame is refused if they differ.
    """

    def __init__(self, shuffler: Shuffler) -> None:
        job = shuffler.job
        self.tally = shuffler.surveyed
        self._n_shuffles = 0
        self._totals_were_read = False
        super().__init__(partial(self._pass, shuffler), job.scale, self.tally.totals, np.zeros(2), job.threshold)

    def totals(self) -> Array:
        self._totals_were_read = True
        return self.tally.totals[None]

    def score_range(self) -> Array:
        return np.array([self.tally.lowest, self.tally.highest])

    def _pass(self, shuffler: Shuffler, questions: Sequence[Question]) -> list[list[Any]]:
        answers, tally = shuffler.ask_ranges(questions)
        if self._contradicts(tally):
            raise InputError(
                "The metrics need several passes, but the frame holds other rows each time it is computed; "
                "persist it first."
            )
        self.tally = tally
        self._n_shuffles += 1
        return answers

    def _contradicts(self, tally: tasks.Tally) -> bool:
        """Whether this pass read other rows than those that some answer already rests on."""
        has_other_totals = not np.allclose(tally.totals, self.tally.totals, rtol=1e-12, atol=0)
        if self._n_shuffles:
            return has_other_totals or tally.checksum != self.tally.checksum
        return has_other_totals and self._totals_were_read
