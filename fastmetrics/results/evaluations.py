"""`Evaluation`: the areas, one 2x2 table, the usual cut-points and any other metrics that were asked for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastmetrics import tuning
from fastmetrics.changeover import shortcut
from fastmetrics.errors import InputError, mention
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.cutpoints import CutpointRule
from fastmetrics.metrics.families.areas import gini_of
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import MetricLike, read_metric, read_metrics
from fastmetrics.pickles import public
from fastmetrics.results.attributes import STANDARD, ThresholdMetrics
from fastmetrics.results.display import Displayed, Section
from fastmetrics.results.two_by_two import Confusion, Cutpoint, chosen_by, confusion_of, cutpoint_of, cutpoint_table
from fastmetrics.samples.pooled import Pooled, pooled
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.steps import Cells
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Direction, OnUndefined

# Average precision goes first, since its pass gives the AUC too.
OVER_ALL_THRESHOLDS = read_metrics(["average_precision", "roc_auc", "ks", "gini"])
SHOWN = ("roc_auc", "average_precision", "ks", "gini")
RULES = {name: CutpointRule(STANDARD[name]) for name in ("youden", "f1")}


@public
@dataclass(frozen=True, repr=False)
class Evaluation(Displayed, ThresholdMetrics[float]):
    """A whole evaluation. The usual threshold metrics are attributes too, taken at `threshold`.

    ``result[name]`` gives any metric that was passed as ``metrics=``, and any other of the 2x2 table.

    Attributes
    ----------
    roc_auc, average_precision, ks, gini : float
        The metrics over all thresholds.
    n_pos, n_neg : int or float
        The rows of each class, or their weight.
    n_omitted : int
        The rows that were left out for a missing value.
    threshold : float or None
        `None` if none was given and the scores are no probabilities. The threshold metrics are then refused.
    direction : {"higher", "lower"}
        Which scores point to the positive class.
    confusion : Confusion or None
        The 2x2 table at `threshold`.
    best_youden, best_f1 : Cutpoint
        Where Youden's index and F1 are greatest.
    exact : bool
        False once distinct scores have shared a bin, under ``max_bins``.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> result = fm.evaluate([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1], metrics=["eer"])
    >>> result.roc_auc, result.sensitivity, result["eer"]
    (0.75, 0.5, 0.5)
    """

    roc_auc: float
    average_precision: float
    ks: float
    gini: float
    n_pos: float
    n_neg: float
    n_omitted: int
    threshold: float | None
    direction: Direction
    confusion: Confusion | None
    best_youden: Cutpoint
    best_f1: Cutpoint
    exact: bool = True
    _doubt: float = 0.0
    _measured: tuple[tuple[str, float], ...] = ()

    __iter__ = None  # `__getitem__` takes names, so Python must not try it with 0, 1, 2

    @property
    def roc_auc_bounds(self) -> tuple[float, float]:
        """Guaranteed to hold the exact AUC."""
        return max(self.roc_auc - self._doubt, 0.0), min(self.roc_auc + self._doubt, 1.0)

    @property
    def auprc(self) -> float:
        """Another name for `average_precision`."""
        return self.average_precision

    def __getitem__(self, metric: MetricLike) -> float:
        """A metric that was passed as ``metrics=``, one of the attributes, or any other of the 2x2 table."""
        measured = dict(self._measured)
        key = metric.key if isinstance(metric, Metric) else metric
        if isinstance(key, str) and key in measured:
            return measured[key]
        found = read_metric(metric)
        if found == OVER_ALL_THRESHOLDS.get(found.name):
            return getattr(self, found.name)
        if isinstance(found, CellMetric) and found.uses_call_threshold and not found.needs_probabilities:
            return self._metric(found)
        raise InputError(f"{key!r} was not measured, and the rows are gone; pass metrics=[{key!r}] to the evaluation.")

    def to_dict(self) -> dict[str, Any]:
        """The evaluation as plain values.

        Returns
        -------
        dict
            Flat keys for the counts and each metric, those of ``metrics=`` too, and a dict for each cut-point.
            Without a threshold, those of the 2x2 table hold `None`.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> fm.evaluate([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1]).to_dict()["tp"]
        1
        """
        plain = (*SHOWN, "auprc", "n_pos", "n_neg", "threshold", "direction", "exact")
        values = {name: getattr(self, name) for name in plain}
        if self.confusion is None:
            values |= dict.fromkeys(self.best_youden.to_dict()["confusion"]) | {"n_omitted": self.n_omitted}
        else:
            values |= self.confusion.to_dict()
        values["roc_auc_bounds"] = list(self.roc_auc_bounds)
        values["best_youden"] = self.best_youden.to_dict()
        values["best_f1"] = self.best_f1.to_dict()
        return values | dict(self._measured)

    def _metric(self, metric: CellMetric) -> float:
        if self.confusion is None:
            raise InputError(
                f"{metric.key} needs a threshold, and none was given for scores that are no probabilities. Evaluate ",
                mention(
                    "with a threshold, or with {from_logits=True} if they are logits, or read best_youden.confusion."
                ),
            )
        return self.confusion._metric(metric)

    def _sections(self) -> list[Section]:
        sections = [overview("Evaluation", self.n_pos, self.n_neg, self.n_omitted)]
        if self._measured:
            sections.append(Section("Metrics asked for", (), self._measured))
        sections.append(Section("Over all thresholds", (), [(name, getattr(self, name)) for name in SHOWN]))
        if not self.exact:
            bounds = [f"{end:.6f}" for end in self.roc_auc_bounds]
            sections.append(Section("Binned, so approximate", (), [("roc_auc lies in", *bounds)]))
        if self.threshold is not None and self.confusion is not None:
            rule = f"score {'>=' if self.direction == 'higher' else '<='} {self.best_youden._spelled(self.threshold)}"
            sections += self.confusion._sections(f"Predicted positive when {rule}")
        return [*sections, cutpoint_table([self.best_youden, self.best_f1])]


def overview(title: str, n_pos: float, n_neg: float, n_omitted: int) -> Section:
    rows = [("positives", n_pos), ("negatives", n_neg)]
    return Section(title, (), [*rows, ("rows omitted", n_omitted)] if n_omitted else rows)


def evaluation_of(
    sample: Sample, metrics: Mapping[str, Metric], n_omitted: int, on_undefined: OnUndefined
) -> Evaluation:
    """Of a sample with one curve. One without a threshold gets no 2x2 table."""
    in_general = partial(_general_evaluation, sample, metrics, n_omitted, on_undefined)
    if isinstance(sample, Whole) and not metrics and _is_small(sample):
        return shortcut(partial(_small_evaluation, sample, n_omitted, on_undefined), in_general)
    return in_general()


def _general_evaluation(
    sample: Sample, metrics: Mapping[str, Metric], n_omitted: int, on_undefined: OnUndefined
) -> Evaluation:
    if isinstance(sample, Whole):
        sample.ranking()  # so many questions cost less from one sort than each by its own shortcut
    for key, metric in metrics.items():
        if STANDARD.get(key, OVER_ALL_THRESHOLDS.get(key, metric)) != metric:
            raise InputError(f"An evaluation has a {key} of its own; give {metric.key!r} another name.")
    wanted = OVER_ALL_THRESHOLDS | dict(metrics)
    computations: list[Any] = [partial(metric.read, sample) for metric in wanted.values()]
    computations += [partial(rule.choose, sample) for rule in RULES.values()]
    threshold = _threshold_of(sample)
    computations.append(sample.cells if threshold is not None else lambda: None)
    computations.append(lambda: None if sample.is_weighted else pooled(sample))
    *readings, best_youden, best_f1, cells, curve = sample.together(computations)
    values = {key: reading.settled(key, on_undefined) for key, reading in zip(wanted, readings)}
    n_pos, n_neg = sample.totals()[0].tolist()
    return Evaluation(
        roc_auc=values["roc_auc"],
        average_precision=values["average_precision"],
        ks=values["ks"],
        gini=values["gini"],
        n_pos=n_pos,
        n_neg=n_neg,
        n_omitted=n_omitted,
        threshold=threshold,
        direction=sample.scale.direction,
        confusion=None if cells is None else confusion_of(cells, sample.is_weighted, n_omitted, on_undefined),
        best_youden=cutpoint_of(best_youden, STANDARD["youden"], sample, n_omitted, on_undefined, curve=curve),
        best_f1=cutpoint_of(best_f1, STANDARD["f1"], sample, n_omitted, on_undefined, curve=curve),
        _measured=tuple((key, values[key]) for key in metrics),
    )


def _threshold_of(sample: Sample) -> float | None:
    threshold = sample.threshold
    if isinstance(threshold, int):
        return threshold
    return None if math.isnan(threshold) else float(threshold)


def _is_small(sample: Whole) -> bool:
    is_plain = sample.columns.weights is None and not sample.scale.logits
    return is_plain and len(sample.columns.labels) < tuning.TASK_ROWS


def _small_evaluation(sample: Whole, n_omitted: int, on_undefined: OnUndefined) -> Evaluation | None:
    from fastmetrics.engine.compiled.small import summarise_small

    summary = summarise_small(sample.ranking())
    if summary is None:
        return None
    n_pos, n_neg = summary.tp.item(-1), summary.fp.item(-1)
    curve = Pooled.of_counts(summary.tp[1:], summary.fp[1:])

    def table_at(point: int) -> Confusion:
        tp, fp = summary.tp.item(point), summary.fp.item(point)
        return Confusion(tp, fp, n_neg - fp, n_pos - tp, n_omitted=n_omitted, on_undefined=on_undefined)

    def cutpoint(name: str, points: list[int]) -> Cutpoint:
        table = chosen_by(RULES[name], curve, table_at(points[0]))
        ties = tuple([summary.scores.item(point - 1) for point in points])
        value = STANDARD[name].formula(Cells(table.tp, table.fp, table.tn, table.fn))
        return Cutpoint(name, ties[0], value, table, ties)._knowing(sample.scale.words)

    threshold = _threshold_of(sample)
    table = (
        None if threshold is None else table_at(int(np.count_nonzero(sample.scale.called(summary.scores, threshold))))
    )
    return Evaluation(
        roc_auc=summary.roc_auc,
        average_precision=summary.average_precision,
        ks=summary.ks,
        gini=gini_of(summary.roc_auc),
        n_pos=n_pos,
        n_neg=n_neg,
        n_omitted=n_omitted,
        threshold=threshold,
        direction=sample.scale.direction,
        confusion=table,
        best_youden=cutpoint("youden", summary.youden_points),
        best_f1=cutpoint("f1", summary.f1_points),
    )
