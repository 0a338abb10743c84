"""`Cutpoint`, the threshold chosen for a 2x2 table."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from fastmetrics.inference.optimism import optimism_of
from fastmetrics.metrics.cell_metric import Best, CellMetric
from fastmetrics.metrics.cutpoints import CutpointRule
from fastmetrics.pickles import public
from fastmetrics.results.attributes import STANDARD
from fastmetrics.results.confusion import CELLS, Confusion, confusion_of, without_warning
from fastmetrics.results.display import Displayed, Section
from fastmetrics.samples.goals import Limit
from fastmetrics.samples.pooled import Pooled, pooled
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.steps import Points
from fastmetrics.typing import OnUndefined

__all__ = [
    "CELLS",
    "Confusion",
    "Cutpoint",
    "chosen_by",
    "confusion_of",
    "cutpoint_of",
    "cutpoint_table",
    "without_warning",
]


@public
@dataclass(frozen=True, repr=False)
class Cutpoint(Displayed):
    """The threshold at which a metric is best. It serves as the `threshold` of any function.

    Attributes
    ----------
    metric : str
        What was made best.
    threshold : float
        An observed score, or under ``from_logits`` its probability. For a metric with an ``@``, infinity if calling
        no row is best.
    value : float
        The metric there.
    confusion : Confusion
        The 2x2 table there. Its intervals allow for the choice of the threshold.
    ties : tuple of float
        Every equally good threshold, strictest first.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> chosen = fm.curve([1, 1, 0, 0], [0.9, 0.4, 0.3, 0.1]).best("youden")
    >>> chosen.threshold, fm.recall([1, 1], [0.45, 0.35], threshold=chosen)
    (0.4, 0.5)
    """

    metric: str
    threshold: float
    value: float
    confusion: Confusion
    ties: tuple[float, ...]

    # The scores that stand for a grade or a limit. It has no annotation, so that it is no field.
    _words = ()
    # Under from_logits, the score whose probability is the threshold.
    _logit = None
    # That in which it was chosen. Older pickles do not know it.
    _direction = None

    def __post_init__(self) -> None:
        if not self.confusion._is_chosen:
            marked = self.confusion._at_chosen_threshold(_call_on_rows=_interval_call(self.metric))
            object.__setattr__(self, "confusion", marked)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()  # the table in a pickle of 0.1.0 does not know that it was chosen

    def to_dict(self) -> dict[str, Any]:
        """The cut-point as plain values.

        Returns
        -------
        dict
            ``metric``, ``threshold``, ``value``, ``ties``, and the table's counts and metrics as ``confusion``.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> fm.curve([1, 1, 0], [0.9, 0.4, 0.3]).best().to_dict()["ties"]
        [0.4]
        """
        confusion = self.confusion._as_dict(quiet=True)
        head = {"metric": self.metric, "threshold": self.threshold, "value": self.value, "ties": list(self.ties)}
        return head | {"confusion": confusion}

    def _knowing(self, words: tuple[tuple[float, str], ...]) -> "Cutpoint":
        if words:
            object.__setattr__(self, "_words", words)
        return self

    def _spelled(self, threshold: float) -> str:
        """As its grade, or in full, so that it can be typed back in."""
        words: dict[float, str] = dict(self._words)
        return words.get(threshold, str(threshold))

    def _sections(self) -> list[Section]:
        table = self.confusion._table("")
        chosen = self.confusion._chosen()
        if chosen and chosen.optimism:
            sensitivity, specificity = chosen.optimism
            note = f"Optimism of this choice: {sensitivity:z.3f} in sensitivity, {specificity:z.3f} in specificity."
            table = table._replace(notes=[note])
        return [cutpoint_table([self]), table]


def cutpoint_table(cutpoints: list[Cutpoint]) -> Section:
    shown = ("sensitivity", "specificity")
    rows = [
        (
            f"{cut.metric} (first of {len(cut.ties):,} ties)" if len(cut.ties) > 1 else cut.metric,
            cut._spelled(cut.threshold),
            cut.value,
            *(cut.confusion._quietly(STANDARD[name]) for name in shown),
        )
        for cut in cutpoints
    ]
    title = "Best cut-points" if len(rows) > 1 else "Best cut-point"
    return Section(title, ("", "threshold", "value", *shown), rows)


def cutpoint_of(
    ties: Points,
    metric: CellMetric,
    sample: Sample,
    n_omitted: int,
    on_undefined: OnUndefined,
    limits: tuple[Limit, ...] = (),
    curve: Pooled | None = None,
) -> Cutpoint:
    """`limits` are those of a metric without an @; one with an @ holds its own. `curve` is the sample's, if known."""
    confusion = confusion_of(ties.cells, sample.is_weighted, n_omitted, on_undefined)
    thresholds = sample.scale.as_thresholds(ties.thresholds).tolist()
    calls_none = ties.cells.called[0] == 0
    if calls_none:
        thresholds[0] = sample.scale.calling_none
    name = metric.name if metric.key in metric.aliases else metric.key
    if not sample.is_weighted:  # a table of weights gives no intervals
        rule = CutpointRule(metric, metric.where.limits if isinstance(metric.where, Best) else limits)
        confusion = chosen_by(rule, curve or pooled(sample), confusion)
    cutpoint = Cutpoint(name, thresholds[0], confusion._quietly(metric), confusion, tuple(thresholds))
    object.__setattr__(cutpoint, "_direction", sample.scale.direction)
    if sample.scale.logits and not calls_none:
        object.__setattr__(cutpoint, "_logit", ties.thresholds.item(0))
    return cutpoint._knowing(sample.scale.words)


def chosen_by(rule: CutpointRule, curve: Pooled, table: Confusion) -> Confusion:
    """The table, able to allow for the choice. Nothing is resampled until that is asked for."""
    return table._at_chosen_threshold(_find_optimism=partial(optimism_of, rule, curve))


def _interval_call(spelling: str) -> str:
    placed = spelling if "@" in spelling else f"{spelling}@best"
    return f'fm.interval(y_true, y_score, "{placed}", method="robust")'
