"""Which rows are independent, and the variance that follows from their influence values.

The rows of each *slice* have two *sides*, such as the two classes. A *unit* is what is independent: a person, or a
cluster. Figures by side are arrays with a row per slice and two columns.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.changeover import taken_over
from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import ALL_ROWS, Slices, group_codes
from fastmetrics.data.held import is_held, kept, mapped, summed
from fastmetrics.data.regrouping import one_part_each, regrouped
from fastmetrics.data.vectors import Vector
from fastmetrics.engine.arithmetic import share, unit_of
from fastmetrics.engine.plain import sides_in_groups
from fastmetrics.engine.values import Blocks, labels_of
from fastmetrics.metrics.metric import RowInfluence
from fastmetrics.typing import Array

CANCELLED = 1e-13
"""What rounding may leave of a sum of squares that the mean accounts for in full."""
SAFE_WEIGHTS = 2.0**64
"""Products of weights within this factor of 1 do not overflow."""

OfRows = Callable[[slice], Array]
"""Computes a value for each of some rows, or several values along a first axis."""


class Spread(NamedTuple):
    """By slice: a variance and its degrees of freedom; NaN where a side that counts has fewer than two units."""

    variance: Array
    df: Array


class Influence(NamedTuple):
    """The derivative of a statistic by each row's weight: its value, less its side's centre, times its side's scale.

    So the values may be small integers, and models that rank the rows alike differ by exactly 0.
    """

    values: Array
    """By row, or weighted and summed by side and cluster."""
    means: Array
    """Of the values, weighted."""
    centres: Array
    scales: Array
    squares: Array | None = None
    """In place of the values, for independent rows: the weighted sums of squares about the centres."""

    @property
    def is_centred(self) -> bool:
        """Whether it sums to 0 on each side, as an AUC's does."""
        return np.array_equal(self.means, self.centres)


class Design:
    """Independent rows, which may be weighted or stand for several people."""

    blocks: Blocks | None = None
    """Set if their keys stand in for the rows."""

    def __init__(self, columns: Columns, first_side: Array, slices: Slices) -> None:
        self.first_side = first_side
        self.slices = slices
        self.frequencies = columns.frequencies
        self.weights = columns.weights
        self.weight_unit = 1.0
        """What the user's weights were multiplied by, lest their products overflow."""
        if columns.is_weighted and columns.weights is not None:
            unit = unit_of(columns.weights.max())
            if not 1 / SAFE_WEIGHTS < unit < SAFE_WEIGHTS:
                self.weight_unit, self.weights = unit, columns.weights * unit
        self.is_weighted = columns.is_weighted

    @functools.cached_property
    def _bins(self) -> Array:
        assert self.slices.codes is not None
        return sides_in_groups(self.slices.codes, self.first_side)

    def _sums(self, values: Array | None, weights: Array | None) -> Array:
        if self.slices.codes is None:
            return summed(_sums_by_side, self.first_side, values, weights)
        return _sums_by_bin(self._bins, values, weights, self.slices.size)

    def _squares(self, values: Array | None, centres: Array, scales: Array) -> Array:
        """Over the people, each of whom has the same share of their row's weight."""
        weights = self.weights
        if self.frequencies is not None:
            weights = weights / np.sqrt(self.frequencies)
        if self.slices.codes is None:
            _, squares = summed(_centred_sums, self.first_side, values, weights, centres.ravel(), scales.ravel())
            return squares
        sums = np.zeros(2 * self.slices.size)
        _add_squares_by_bin(self._bins, values, weights, centres.ravel(), scales.ravel(), sums)
        return sums.reshape(-1, 2)

    @functools.cached_property
    def totals(self) -> Array:
        return self._sums(None, self.weights)

    @functools.cached_property
    def people(self) -> Array:
        return self._sums(None, self.frequencies) if self.is_weighted else self.totals

    @functools.cached_property
    def effective_people(self) -> Array:
        """Kish's (1965): as many people of equal weight would tell as much."""
        if not self.is_weighted:
            return self.people
        squared_shares = self._squares(None, np.zeros_like(self.totals), share(self.totals > 0, self.totals))
        return share(squared_shares > 0, squared_shares)

    @property
    def units(self) -> Array:
        return self.people

    @property
    def effective_units(self) -> Array:
        return self.effective_people

    @property
    def has_variance(self) -> Array:
        """The slices with two units on each side."""
        return np.asarray(np.minimum(*self.units.T) >= 2)

    @property
    def all_units(self) -> Array:
        """By slice, whatever their side."""
        return np.asarray(_of_both(self.effective_units))

    def summarise(self, values: Array) -> Influence:
        """About their own means, and on their own scale."""
        means = share(self._sums(values, self.weights), self.totals)
        return Influence(values, means, means, np.ones_like(means))

    def summarise_computed(self, of_rows: OfRows) -> Influence:
        """`summarise`, holding no more of the values at once than the design needs."""
        return self.summarise(_computed(of_rows, range(len(self.first_side)))[0])

    def as_squares(self, influence: Influence) -> Influence:
        """Without the values, so that it serves any order of the same rows."""
        squares = self._squares(influence.values, influence.centres, np.ones_like(influence.scales))
        return influence._replace(values=np.empty(0), squares=squares)

    def flat(self, influence: Influence) -> Array:
        """The values with their centres and scales applied."""
        bins = mapped(_side_numbers, self.first_side) if self.slices.codes is None else self._bins
        return mapped(_deviations, bins, influence.values, None, influence.centres.ravel(), influence.scales.ravel())

    def sum_of(self, first: Influence, second: Influence, sign: int = 1) -> Influence:
        """Row by row, since var + var - 2 cov cancels for similar models."""
        assert first.squares is None and second.squares is None  # they are not linear
        add = np.add if sign > 0 else np.subtract
        if np.array_equal(first.scales, second.scales):
            values, means, centres = map(add, first[:3], second[:3])
            return Influence(values, means, centres, first.scales)
        means = add(*((each.means - each.centres) * each.scales for each in (first, second)))
        return Influence(add(self.flat(first), self.flat(second)), means, np.zeros_like(means), np.ones_like(means))

    def spread(self, influence: Influence, stratified: bool = False) -> Spread:
        """`stratified` says that the units on each side are fixed in number, and not only all of them together."""
        squares = influence.squares
        if squares is None:
            squares = self._squares(influence.values, influence.centres, influence.scales)
        else:
            squares = squares * influence.scales**2
        if not influence.is_centred:
            squares = self._about_the_mean(squares, influence, stratified)
        parts = self._unbiased(squares, influence.scales)
        return Spread(_of_both(parts), self._welch_df(parts))

    def _about_the_mean(self, squares: Array, influence: Influence, stratified: bool) -> Array:
        """That of each side or, with each giving its part, that of all people."""
        sums = (influence.means - influence.centres) * influence.scales * self.totals
        if stratified:
            kept = 1 - share(share(sums**2, self.people), squares)
        else:
            kept = 1 - share(share(_of_both(sums) ** 2, _of_both(self.people)), _of_both(squares))[:, None]
        return squares * np.where(kept < CANCELLED, 0, kept)

    def _unbiased(self, squares: Array, scales: Array) -> Array:
        units = self.units
        correction = np.where(units > 1, share(units, units - 1), np.nan)
        return np.where(scales != 0, squares * correction, 0.0)

    def _welch_df(self, parts: Array) -> Array:
        """Satterthwaite's, from the two sides' parts of a variance. Without any, those of the smaller side."""
        df = np.maximum(self.effective_units - 1, 1)
        shares = share(parts, _of_both(parts)[:, None])
        inverse = _of_both(shares**2 / df)
        return np.where(inverse == 0, np.minimum(*df.T), share(1, inverse))


class SortedKeys(Design):
    """Sorted keys in place of independent rows. That serves an area, to which the rows of a key are all alike."""

    def __init__(self, columns: Columns, blocks: Blocks) -> None:
        keys = columns._replace(weights=blocks.weights, frequencies=None if columns.is_weighted else blocks.weights)
        curves = len(blocks.totals)
        owners = None if curves == 1 else blocks.owners.astype(np.uint32).repeat(blocks.stops - blocks.starts)
        super().__init__(keys, labels_of(blocks.keys), Slices(owners, curves))
        self.blocks = blocks


class Clusters(Design):
    """Deviations are summed by cluster before they are squared (Obuchowski, 1997)."""

    def __init__(self, columns: Columns, first_side: Array, slices: Slices) -> None:
        super().__init__(columns, first_side, slices)
        assert columns.clusters is not None
        self._find_clusters(columns.clusters)
        self._cluster_totals = self._by_cluster(None)

    def _find_clusters(self, clusters: Vector) -> None:
        cluster_of_row, self._slice_of_cluster = _clusters_in_slices(clusters, self.slices)
        self._cluster_bins = sides_in_groups(cluster_of_row, self.first_side)

    def _by_cluster(self, values: Array | None) -> Array:
        """A row per side, since NumPy is slow along an axis of two."""
        return _sums_by_bin(self._cluster_bins, values, self.weights, len(self._slice_of_cluster)).T.copy()

    def _computed_by_cluster(self, of_rows: OfRows, n_values: int = 1) -> list[Array]:
        """`_by_cluster` of each value, summed a piece of the rows at a time."""
        n_rows, n_clusters = len(self.first_side), len(self._slice_of_cluster)
        sums = np.zeros((n_values, 2 * n_clusters))
        size = max(2 * tuning.TASK_ROWS, n_clusters)  # the plain engine passes over all clusters for each piece
        for start in range(0, n_rows, size):
            piece = slice(start, start + size)
            weights = None if self.weights is None else self.weights[piece]
            for values, own_sums in zip(_computed(of_rows, range(n_rows)[piece], n_values), sums):
                _add_by_bin(self._cluster_bins[piece], values, weights, own_sums)
        return [own_sums.reshape(n_clusters, 2).T.copy() for own_sums in sums]

    def _by_slice(self, of_clusters: Array) -> Array:
        if self.slices.codes is None:
            return of_clusters.sum(keepdims=True, dtype=float)
        return np.bincount(self._slice_of_cluster, of_clusters, self.slices.size)

    def _by_slice_and_side(self, of_clusters: Array) -> Array:
        return np.stack([self._by_slice(of_clusters[side]) for side in (0, 1)], axis=1)

    def _of_own_slice(self, of_slices: Array) -> Array:
        return of_slices.T if self.slices.codes is None else of_slices.T[:, self._slice_of_cluster]

    @functools.cached_property
    def totals(self) -> Array:
        return self._by_slice_and_side(self._cluster_totals)

    @functools.cached_property
    def units(self) -> Array:
        return self._by_slice_and_side(self._cluster_totals > 0)

    @functools.cached_property
    def clusters(self) -> Array:
        """By slice."""
        return self._by_slice(self._cluster_totals[0] >= 0)

    @property
    def all_units(self) -> Array:
        return self.clusters

    @functools.cached_property
    def effective_units(self) -> Array:
        squared_shares = self._by_slice_and_side(share(self._cluster_totals, self._of_own_slice(self.totals)) ** 2)
        return share(squared_shares > 0, squared_shares)

    def summarise(self, values: Array) -> Influence:
        return self._summarise_sums(self._by_cluster(values))

    def summarise_computed(self, of_rows: OfRows) -> Influence:
        return self._summarise_sums(self._computed_by_cluster(of_rows)[0])

    def _summarise_sums(self, sums: Array) -> Influence:
        means = share(self._by_slice_and_side(sums), self.totals)
        return Influence(sums, means, means, np.ones_like(means))

    def flat(self, influence: Influence) -> Array:
        deviations = influence.values - self._cluster_totals * self._of_own_slice(influence.centres)
        deviations *= self._of_own_slice(influence.scales)
        return deviations

    def spread(self, influence: Influence, stratified: bool = False) -> Spread:
        """Stratified, the clusters of one side, of the other and of both are each fixed in number."""
        deviations = self.flat(influence)
        if not influence.is_centred:
            deviations = self._about_strata(deviations, stratified)
        parts = self._unbiased(self._by_slice_and_side(deviations**2), influence.scales)
        products = self._by_slice(deviations[0] * deviations[1])
        covariance = products * share(self.clusters, self.clusters - 1)
        variance = np.maximum(_of_both(parts) + 2 * covariance, 0)
        # Clusters that hold both sides count once.
        return Spread(variance, np.minimum(self._welch_df(parts), np.maximum(self.clusters - 1, 1)))

    def _about_strata(self, deviations: Array, stratified: bool) -> Array:
        """Less the mean of each cluster's stratum, in equal parts from the sides that it holds."""
        holds = self._cluster_totals > 0
        holds_both, sums = holds[0] & holds[1], deviations[0] + deviations[1]

        def mean_of(members: Array) -> Array:
            means = share(self._by_slice(sums * members), self._by_slice(members))
            return self._of_own_slice(means[:, None])[0] * members

        strata = [holds[0] > holds[1], holds[0] < holds[1], holds_both] if stratified else [holds[0] | holds[1]]
        return deviations - holds * (sum(map(mean_of, strata)) / (1 + holds_both))

    @functools.cached_property
    def leverage(self) -> Array:
        """By slice, how much more variance leaving out whole clusters shows, since a large one pulls a fit to itself.

        It is 1 for clusters of one size.
        """
        sizes = self._cluster_totals[0] + self._cluster_totals[1]
        shares = share(sizes, self._of_own_slice(_of_both(self.totals)[:, None])[0])
        left_out = self._by_slice(share(shares, 1 - shares) ** 2) * (1 - share(1, self.clusters)) ** 2
        return np.asarray(share(left_out, self._by_slice(shares**2)))

    def covariances(self, of_rows: OfRows, n_values: int, unit: float = 1.0) -> Array:
        """By slice, of the weighted sums of several values per row, each of which has a mean of 0.

        The user's weights are taken in this unit.
        """
        by_side = self._computed_by_cluster(of_rows, n_values)
        sums = [(sides[0] + sides[1]) / (unit * self.weight_unit) for sides in by_side]
        products = np.array([[self._by_slice(one * other) for other in sums] for one in sums])
        return np.asarray((products * share(self.clusters, self.clusters - 1)).T)


class HeldClusters(Clusters):
    """Of a single slice whose rows are held. So are the figures of its clusters, since those may be as many."""

    def _find_clusters(self, clusters: Vector) -> None:
        self._ids = clusters.values

    def _by_cluster(self, values: Array | None) -> Array:
        rows, ranges = regrouped((self._ids, self.first_side, values, self.weights), self._ids)
        firsts, of_long = one_part_each(rows, ranges, lambda own: summed(_sums_by_id, *own))
        return kept(lambda own, sums: {0: _sums_by_id(*own) if sums is None else sums}, firsts, of_long)(0)

    def _computed_by_cluster(self, of_rows: OfRows, n_values: int = 1) -> list[Array]:
        values = _computed(of_rows, range(len(self.first_side)), n_values)
        return [self._by_cluster(values[index]) for index in range(n_values)]


def _sums_by_id(ids: Array, first_side: Array, values: Array | None, weights: Array | None) -> Array:
    codes, distinct = group_codes(Vector("cluster", ids))
    return _sums_by_bin(sides_in_groups(codes, first_side), values, weights, len(distinct)).T


def design_of(columns: Columns, first_side: Array, slices: Slices = ALL_ROWS) -> Design:
    if columns.clusters is None:
        return Design(columns, first_side, slices)
    return (HeldClusters if is_held(first_side) else Clusters)(columns, first_side, slices)


@dataclass(frozen=True)
class _Formula:
    """An `OfRows`."""

    formula: RowInfluence
    rows: Columns
    owners: Array | None

    def __call__(self, chunk: slice) -> Array:
        return self.formula(self.rows.take(chunk), 0 if self.owners is None else self.owners[chunk])

    def of_part(self, n_values: int, rows: Columns) -> Array:
        return _computed(_Formula(self.formula, rows, None), range(len(rows.labels)), n_values)


def in_chunks(formula: RowInfluence, columns: Columns, owners: Array | None) -> OfRows:
    """`formula` takes some rows, and the slice of each."""
    return _Formula(formula, columns._replace(clusters=None, groups=None), owners)


def _computed(of_rows: OfRows, rows: range, n_values: int = 1) -> Array:
    """In chunks, so that the arrays of a formula stay small."""
    if isinstance(of_rows, _Formula) and is_held(of_rows.rows.labels):
        return mapped(of_rows.of_part, n_values, of_rows.rows, fills_memory=True)
    values = np.empty((n_values, len(rows)))

    def fill(start: int) -> None:
        chunk = slice(start, start + tuning.CHUNK_STEPS)
        with np.errstate(all="ignore"):  # in a slice that has no value
            values[:, chunk] = of_rows(slice(rows[chunk].start, rows[chunk].stop))

    threads.run(fill, range(0, len(rows), tuning.CHUNK_STEPS), len(rows))
    return values


def _of_both(by_side: Array) -> Array:
    """NumPy's own sum is slow along an axis of two."""
    return np.asarray(by_side[:, 0] + by_side[:, 1])


def _side_numbers(first_side: Array) -> Array:
    return (~first_side).view(np.uint8)


def _sums_by_side(first_side: Array, values: Array | None, weights: Array | None) -> Array:
    if values is None and weights is None:
        on_first_side = np.count_nonzero(first_side)
        return np.array([[on_first_side, len(first_side) - on_first_side]], float)
    sums, _ = _centred_sums(first_side, values, weights, np.zeros(2), np.ones(2))
    return sums


def _centred_sums(
    first_side: Array, values: Array | None, weights: Array | None, centres: Array, scales: Array
) -> tuple[Array, Array]:
    """The sums and the sums of squares of a single slice."""
    size = 2 * tuning.TASK_ROWS  # since a row takes so little time

    def add_up(start: int) -> tuple[float, ...]:
        rows = slice(start, start + size)
        own_values, own_weights = (None if each is None else each[rows] for each in (values, weights))
        return _sums_about_centres(first_side[rows], own_values, own_weights, centres, scales)

    by_task = threads.run(add_up, range(0, max(len(first_side), 1), size))
    sums, squares = np.sum(by_task, axis=0).reshape(2, 1, 2)
    return sums, squares


def _sums_by_bin(bins: Array, values: Array | None, weights: Array | None, size: int) -> Array:
    sums = np.zeros(2 * size)
    _add_by_bin(bins, values, weights, sums)
    return sums.reshape(-1, 2)


@taken_over("moments")
def _sums_about_centres(
    first_side: Array, values: Array | None, weights: Array | None, centres: Array, scales: Array
) -> tuple[float, ...]:
    """The sum of `_deviations` on either side, and then that of their squares."""
    deviations = _deviations(_side_numbers(first_side), values, weights, centres, scales)
    sides = deviations.compress(first_side), deviations.compress(~first_side)
    return *(side.sum() for side in sides), *(np.square(side).sum() for side in sides)


@taken_over("moments")
def _add_by_bin(bins: Array, values: Array | None, weights: Array | None, sums: Array) -> None:
    """Add each row's weighted value to the sum of its bin. Either may be `None` for ones."""
    weighted = weights if values is None else values if weights is None else values * weights.astype(float, copy=False)
    sums += np.bincount(bins, weighted, len(sums))


@taken_over("moments")
def _add_squares_by_bin(
    bins: Array, values: Array | None, weights: Array | None, centres: Array, scales: Array, sums: Array
) -> None:
    sums += np.bincount(bins, np.square(_deviations(bins, values, weights, centres, scales)), len(sums))


def _deviations(bins: Array, values: Array | None, weights: Array | None, centres: Array, scales: Array) -> Array:
    """Each row's weighted value, taken about its bin's centre and on its bin's scale."""
    deviations = ((1.0 if values is None else values) - centres.take(bins)) * scales.take(bins)
    return deviations if weights is None else deviations * weights


def _clusters_in_slices(clusters: Vector, slices: Slices) -> tuple[Array, Array]:
    """Each row's cluster, and each cluster's slice. A cluster with rows in several slices is one in each."""
    codes, keys = group_codes(clusters)
    if slices.codes is None:
        return codes, np.zeros(len(keys), np.intp)
    codes, pairs = group_codes(Vector("cluster", slices.codes.astype(np.int64) * len(keys) + codes))
    return codes, pairs // len(keys)
