"""`roc_auc`. Of clean arrays it needs the engine alone, so the other layers are imported only where it needs them."""

from __future__ import annotations

from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.engine.auc import unchecked_roc_area
from fastmetrics.errors import check_on_undefined
from fastmetrics.options import refuse_a_mean_over_batches, takes_rows_as_given
from fastmetrics.typing import Column, DataSource, Direction, Label, NanPolicy, OnUndefined


@with_shared_parameters
def roc_auc(
    y_true: Column,
    y_score: Column,
    *,
    max_fpr: float | None = None,
    data: DataSource | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
) -> float:
    """The area under the ROC curve: the chance that a positive outranks a negative, a tie counting half.

    Parameters
    ----------
    {rows}
    max_fpr : float, optional
        Gives McClish's standardised partial area, up to this false positive rate.
    {usual}

    Returns
    -------
    float
        0.5 is guessing, and the conventional value for one class.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.roc_auc([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1])
    0.75
    """
    # A small call takes microseconds, so this goes even before the options are gathered.
    if max_fpr is None and takes_rows_as_given(data, sample_weight, frequency, nan_policy, ignore_index):
        check_on_undefined(on_undefined)
        refuse_a_mean_over_batches()
        area = unchecked_roc_area(y_true, y_score, pos_label, direction)
        if area is not None:
            return area

    from fastmetrics.analysis.measuring import roc_auc_of
    from fastmetrics.api.sources import options_of

    return roc_auc_of(y_true, y_score, max_fpr, options_of(locals()))
