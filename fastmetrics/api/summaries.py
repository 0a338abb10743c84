"""`summary`: the usual table of a diagnostic study, with a row per marker."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from fastmetrics.analysis.markers import judge_markers, summary_table
from fastmetrics.data.options import Options
from fastmetrics.data.reading import Models, read
from fastmetrics.data.tables import column_names
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import check_choice
from fastmetrics.inference.methods import METHODS
from fastmetrics.inference.plans import Plan
from fastmetrics.typing import Column, Direction, IntervalMethod, Label, NanPolicy, OnUndefined, Seed, Table, Threshold

if TYPE_CHECKING:
    import pyarrow as pa


@with_shared_parameters
def summary(
    y_true: Column,
    scores: Table | Sequence[str] | Column,
    threshold: Threshold | Mapping[Any, Threshold | None] | None = None,
    direction: Direction | Mapping[Any, Direction] = "higher",
    *,
    prevalence: float | None = None,
    method: IntervalMethod | None = None,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = 0,
    progress: bool | None = None,
    data: Table | None = None,
    pos_label: Label | None = None,
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "omit",
    on_undefined: OnUndefined = "warn",
) -> pa.Table:
    """The usual table of a diagnostic study: a row per marker, each on its own complete rows, with intervals.

    Where the threshold is chosen here, the interval of Youden's index allows for that. The others take it as given, as
    papers do, and so flatter the marker somewhat.

    Parameters
    ----------
    {y_true}
    scores : dict, table, list of column names, or one marker
        Each marker's results: numbers, limits such as ``"<0.5"`` among them, an ordered categorical of grades, or
        results in the labels' own words.
    threshold : float, grade, Cutpoint or dict, optional
        One for all markers, or a dict by marker. By default the one with the best Youden's index.
    direction : {"higher", "lower"} or dict, default "higher"
        Which results point to the positive class: the same for all markers, or a dict by marker.
    prevalence : float, optional
        PPV and NPV are then those in a population with this prevalence, and not in the sample.
    method : str, default "robust"
        Any of `interval`'s, such as "classic" for R's. A metric that it cannot serve gets the robust one.
    {resampling}
    {data}
    {pos_label}
    {from_logits}
    {sample_weight}
    {frequency}
    nan_policy : {"omit", "raise"}, default "omit"
        Whether a row with a missing value is left out of that marker and counted, or is an error.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        A figure without a denominator, such as the NPV where no result is negative, is NaN and has no interval. This
        says whether it also warns, or is an error.

    Returns
    -------
    pyarrow.Table
        `score`, `n_pos`, `n_neg`, `n_omitted`, `roc_auc`, `p_value` (against 0.5, by the interval's own variance),
        `threshold`, `youden`, `sensitivity`, `specificity`, `ppv`, `npv`, `lr_pos` and `lr_neg`; each estimate with
        `_low` and `_high`. If any threshold is a grade, that column is text. `fm.show` lays it out for a paper.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> table = fm.summary([1, 1, 1, 0, 0, 0] * 10, {"crp": [9, 7, 3, 6, 2, 1] * 10}, n_resamples=200)
    >>> table.select(["score", "threshold", "specificity"]).to_pylist()
    [{'score': 'crp', 'threshold': 7.0, 'specificity': 1.0}]
    """
    options = Options.among(locals())
    check_choice("method", method, (None, *METHODS))
    plan = Plan.among(locals(), for_table=True)
    markers = _name_markers(scores, data)
    rows = read(y_true, markers, options, threshold=threshold, cluster=cluster, for_inference=True, own_rows=True)
    return summary_table(judge_markers(rows, prevalence, plan), prevalence, plan.level)


def _name_markers(scores: Any, data: Any) -> Models:
    if isinstance(scores, str):
        return Models([(scores, scores)], "scores")
    lists_columns = data is not None and isinstance(scores, list | tuple) and all(isinstance(n, str) for n in scores)
    if lists_columns or column_names(scores) is not None:
        return Models.named_in(scores, data, fewest=1, argument="scores")
    return Models([(str(getattr(scores, "name", None) or "score"), scores)], "scores")
