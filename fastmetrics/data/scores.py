"""How scores are ordered and compared with a threshold."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from fastmetrics.changeover import taken_over
from fastmetrics.data.arrays import to_vector, unmixed, values_like
from fastmetrics.data.lab_results import BELOW, reading_of, score_of_word
from fastmetrics.data.labels import UNSIGNED
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, Worded, mention
from fastmetrics.typing import Array, Direction


class _ChosenProbability(float):
    """A cut-point among logits. Near 1 a probability no longer tells them apart, so it carries its own."""

    log_odds: float


@dataclass(frozen=True)
class Scale:
    """The scores' type and direction."""

    dtype: np.dtype[Any]
    direction: Direction
    half: str | None = None
    """The 16-bit float type that the scores were widened from."""
    logits: bool = False
    """Whether the scores are log odds, while thresholds and losses speak of probabilities."""
    words: tuple[tuple[float, str], ...] = ()
    """The scores that stand for a grade or a limit, each with its text."""
    decimal_mark: str | None = field(default=None, compare=False)
    """That of the file's column, by which a typed cut-off such as 1,800 is read."""

    @property
    def is_graded(self) -> bool:
        """Whether every score is the position of a grade, and not a measurement."""
        return bool(self.words) and self.dtype.kind != "f"

    @property
    def is_qualitative(self) -> bool:
        """Whether there are just two grades, which leave no threshold to choose."""
        return self.is_graded and len(self.words) == 2

    def spelled(self, threshold: float) -> float | str:
        """As the user knows it."""
        return dict(self.words).get(threshold, threshold)

    @functools.cached_property
    def word(self) -> Any:
        """The unsigned type of the scores' width."""
        return UNSIGNED[self.dtype.itemsize]

    @functools.cached_property
    def top_bit(self) -> int:
        return 1 << (8 * self.dtype.itemsize - 1)

    @functools.cached_property
    def encoding(self) -> Array:
        """What turns a score's bits into its ordered bits: a float's sign bit, and the bits to flip."""
        sign = self.top_bit if self.dtype.kind == "f" else 0
        flip = 0 if self.dtype.kind == "u" else self.top_bit  # puts negative numbers below the others
        if self.direction == "higher":
            flip ^= 2 * self.top_bit - 1  # reverses the order
        return np.array([sign, flip], self.word)

    def ordered_bits(self, scores: Array) -> Array:
        """Unsigned integers that rise from the strictest score to the most lenient."""
        return self._encode(np.ascontiguousarray(scores, self.dtype).view(self.word))

    @taken_over("keys")
    def _encode(self, bits: Array) -> Array:
        ordered = self._twos_complement(bits)
        ordered ^= self.encoding[1]
        return ordered

    def scores_of(self, ordered_bits: Array) -> Array:
        return self._twos_complement(ordered_bits ^ self.encoding[1]).view(self.dtype)

    def _twos_complement(self, bits: Array) -> Array:
        """A new array, with a float's sign and magnitude as two's complement, or back. Both zeros become 0."""
        if self.dtype.kind != "f":
            return bits.copy()
        signed = bits.view(f"i{bits.itemsize}")
        magnitudes = signed & (self.top_bit - 1)
        magnitudes *= 1 - 2 * (signed < 0).view(np.int8)
        return magnitudes.view(self.word)

    def cutoff(self, threshold: float) -> Any:
        """The threshold in the scores' own type; `None` if it is stricter than every value of that type."""
        if self.words:
            self.check_limits(threshold)
        if self.logits:
            threshold = _log_odds(threshold)
        if self.dtype.kind == "f":
            return self._rounded(threshold)
        limits = np.iinfo(self.dtype)
        if self.direction == "higher":
            return None if threshold > limits.max else self.dtype.type(math.ceil(max(threshold, limits.min)))
        return None if threshold < limits.min else self.dtype.type(math.floor(min(threshold, limits.max)))

    def limit_hiding(self, threshold: float) -> str | None:
        """The limit, such as <0.5, whose results may lie on either side of this threshold."""
        for score, word in () if self.is_graded else self.words:
            reading = reading_of(word)
            if reading is None or threshold == score or math.isinf(threshold):
                continue
            side, limit = reading
            is_under_any_amount = side == BELOW and threshold <= 0 < limit
            if side * threshold > side * limit and not is_under_any_amount:
                return word
        return None

    def check_limits(self, threshold: float) -> None:
        limit = self.limit_hiding(threshold)
        if limit is not None:
            raise InputError(
                mention(
                    "The threshold {value:g} lies beyond the limit of the results {limit}, which may be on either "
                    "side of it. Choose a threshold of {bound} {way}.",
                    value=threshold,
                    limit=limit,
                    bound=limit[1:],
                    way=mention("or more" if limit[0] == "<" else "or less"),
                )
            )

    def as_thresholds(self, scores: Array) -> Array:
        """The threshold that just calls each score: the score itself, or for a logit its probability."""
        if not self.logits:
            return scores
        thresholds = self.probabilities(scores)
        side = 1 if self.direction == "higher" else -1
        while True:  # rounding may leave a probability a little too strict for its own logit
            with np.errstate(divide="ignore"):
                cutoffs = np.log(thresholds / (1 - thresholds)).astype(
                    scores.dtype if scores.dtype.kind == "f" else float
                )
            misses = cutoffs > scores if side > 0 else cutoffs < scores
            if not misses.any():
                return thresholds
            thresholds[misses] = np.nextafter(thresholds[misses], -side * math.inf)

    def called(self, scores: Array, threshold: float) -> Array:
        """Which scores are called positive."""
        cutoff = self.cutoff(threshold)
        if cutoff is None:
            return np.zeros(len(scores), bool)
        return scores >= cutoff if self.direction == "higher" else scores <= cutoff

    def called_by_owner(self, scores: Array, threshold: Any, owners: Array) -> Array:
        """The same with one threshold for all, or an array of them that `owners` index."""
        if np.ndim(threshold) == 0:
            return self.called(scores, threshold)
        cutoffs, calls_any = self.cutoffs(threshold.tolist())
        reached = scores >= cutoffs[owners] if self.direction == "higher" else scores <= cutoffs[owners]
        return reached if calls_any.all() else reached & calls_any[owners]

    def cutoffs(self, thresholds: Sequence[float]) -> tuple[Array, Array]:
        """Each threshold's `cutoff`, and whether it has one."""
        found = [self.cutoff(threshold) for threshold in thresholds]
        values = np.array([0 if cutoff is None else cutoff for cutoff in found], self.dtype)
        return values, np.array([cutoff is not None for cutoff in found], bool)

    @property
    def calling_none(self) -> float:
        """The threshold that stands for calling no row."""
        return math.inf if self.direction == "higher" else -math.inf

    def probabilities(self, scores: Array) -> Array:
        """The scores as float64 probabilities."""
        values = scores.astype(np.float64)
        return np.exp(-np.logaddexp(0, -values)) if self.logits else values

    @property
    def epsilon(self) -> float:
        """The machine epsilon of the type that the probabilities are held in, which for half floats is float32."""
        return float(np.finfo(self.dtype if self.dtype.kind == "f" and not self.logits else np.float64).eps)

    def _rounded(self, threshold: float) -> Any:
        if self.half is None and -1e38 < threshold < 1e38:
            return self.dtype.type(threshold)
        if abs(threshold) > np.finfo(np.float64).max.item():
            threshold = math.inf if threshold > 0 else -math.inf
        half = None if self.logits else self.half  # log odds are our own, and no user wrote them in a half type
        with np.errstate(over="ignore"):
            rounded = self.dtype.type(np.float16(threshold) if half == "float16" else threshold)
        return _nearest_bfloat16(rounded) if half == "bfloat16" else rounded


scale_for = functools.cache(Scale)


def _nearest_bfloat16(value: Any) -> Any:
    """A float32 rounded to its upper 16 bits, with ties going to the even neighbour."""
    bits = int(value.view(np.uint32))
    is_odd = (bits >> 16) & 1
    carried = bits + 0x7FFF + is_odd
    return np.uint32(carried & 0xFFFF0000).view(np.float32)


def _log_odds(probability: float) -> float:
    if isinstance(probability, _ChosenProbability):
        return probability.log_odds
    if 0 < probability < 1:
        return float(np.log(probability / (1 - probability)))
    if probability < 0 or probability > 1:
        if math.isinf(probability):  # calls no row, or all
            return probability
        raise InputError(
            f"threshold is {probability!r}, ", mention("but with {from_logits=True} it is a probability in [0, 1].")
        )
    return math.inf if probability == 1 else -math.inf


def with_nan(vector: Vector) -> Array:
    """Its numbers as floats, with NaN for a gap."""
    values = numbers_of(vector).astype(float)
    if vector.missing is not None:
        values[vector.missing] = np.nan
    return values


def numbers_of(vector: Vector) -> Array:
    if vector.categories is not None:
        example = vector.categories[vector.values[0]] if len(vector.values) else ""
        raise InputError(f"{vector.name} holds {values_like(example)}, but numbers are needed; convert it first.")
    return vector.values


def read_scores(vector: Vector, direction: Direction, from_logits: bool = False) -> tuple[Array, Scale]:
    """Logits stay as they are, since a sigmoid would round large ones into ties. Thresholds are moved instead."""
    scores = numbers_of(vector)
    if scores.dtype.itemsize < 4:
        scores = scores.astype(np.int32)
    if from_logits and vector.words:
        raise InputError(vector.name, mention(" holds grades or limits, which are no logits; leave out {from_logits}."))
    scale = scale_for(scores.dtype, direction, vector.half, bool(from_logits))
    return scores, replace(scale, words=vector.words) if vector.words else scale


def read_number(value: Any, name: str) -> float:
    """A real number that is not NaN, as a Python int or float."""
    number = value.item() if getattr(value, "ndim", None) == 0 else value
    if not isinstance(number, Real | Decimal) or number != number:
        raise InputError(f"{name} is {value!r}; pass a number that is not NaN.")
    return number if isinstance(number, int) else float(number)


def read_threshold(value: Any, direction: Direction | None = None) -> float:
    """A number, or the threshold of a `Cutpoint`, which must have been chosen in this direction."""
    if type(value) is float and value == value:
        return value
    chosen = getattr(value, "_direction", None)
    if chosen and direction and chosen != direction:
        raise InputError(
            f"The threshold was chosen with direction={chosen!r}, and would call the other rows here. Pass that "
            "direction here too."
        )
    return read_number(getattr(value, "threshold", value), "threshold")


def threshold_on(scale: Scale, value: Any) -> float:
    """As `read_threshold`; or one of the grades or limits that these scores were read from."""
    if isinstance(value, str) and scale.words:
        return score_of_word(value, scale.words)
    number = read_threshold(value, scale.direction)
    if scale.logits:
        return _probability_threshold(number, getattr(value, "_logit", None))
    if not scale.words:
        return number
    if spells_another_grade(scale, number) and not hasattr(value, "threshold"):
        raise InputError(f"threshold is the number {number:g}, but the grades are text; pass '{number:g}'.")
    scale.check_limits(number)
    return number


def _probability_threshold(probability: float, log_odds: float | None) -> float:
    if log_odds is None:
        _log_odds(probability)  # refuses one that is no probability
        return probability
    chosen = _ChosenProbability(probability)
    chosen.log_odds = log_odds
    return chosen


def spells_another_grade(scale: Scale, number: float) -> bool:
    """Whether the number could mean two grades, as 2 could among "1", "2" and "3", which score 0, 1 and 2."""
    return any(word == f"{number:g}" and score != number for score, word in scale.words)


def read_count(value: Any, name: str, most: int) -> int:
    if not (isinstance(value, Integral) and 1 <= int(value) <= most):
        raise InputError(f"{name} is {value!r}; pass a whole number from 1 to {most:,}.")
    return int(value)


def read_numbers(value: Any, name: str) -> Array:
    """One number or several, none of them missing."""
    single = isinstance(value, Real) or getattr(value, "ndim", None) == 0
    vector = to_vector([value] if single else value, name)
    if vector.missing is not None:
        raise InputError(f"{name} holds a NaN or null at position {vector.missing.argmax()}; pass numbers only.")
    return numbers_of(unmixed(vector))


def read_fraction(value: Any, name: str, *, zero: bool = False, one: bool = False) -> float:
    """A number between 0 and 1; `zero` and `one` allow the ends."""
    number = read_number(value, name)
    if not (0 < number < 1 or (zero and number == 0) or (one and number == 1)):
        opening = "[" if zero else "("
        closing = "]" if one else ")"
        raise InputError(f"{name} is {value!r}; pass a number in {opening}0, 1{closing}.")
    return float(number)


def check_probabilities(scores: Array, scale: Scale, needed_by: str) -> None:
    low = scores.min()
    high = scores.max()
    if not scale.logits and (low < 0 or high > 1):
        raise InputError(
            mention(
                "{needed_by} needs probabilities in [0, 1], but the scores run from {low:.6g} to {high:.6g}. If they "
                "are logits, pass {from_logits=True}.",
                needed_by=Worded(needed_by),
                low=low,
                high=high,
            )
        )
    if scale.direction == "lower":
        raise InputError(
            f"{needed_by} needs the probability of the positive class, but direction is 'lower'. ",
            mention("Pass 1 - score with {direction='higher'}."),
        )
