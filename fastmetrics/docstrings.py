"""The parameters that many public functions share, described once."""

import re
import textwrap
from typing import TypeVar

from fastmetrics.options import Options

Documented = TypeVar("Documented")

SHARED = {
    "y_true": """\
y_true : array-like or column name
    The labels, of two classes. In masks, which have three or more axes and the scores' shape, each cell is a row.""",
    "y_score": """\
y_score : array-like or column name
    The scores: probabilities, logits or any numbers that rank the rows.""",
    "multiclass": """\
y_true : array-like of shape (n,) or column name
    Each row's class, or a one-hot matrix. Tokens and pixels have the shape (N, ...), and each is a row.
y_score : array-like of shape (n, k) or (n,), table, or list of column names
    A score for each class, which may be a column of vectors; or each row's predicted class.""",
    "outputs": """\
y_true : array-like or column name
    The labels: of two classes or more, a matrix with a column per label, tokens or pixels, or a query's gains.
y_score : array-like, table, or column names
    A score for each row, label or class; or each row's predicted class.""",
    "classes": """\
classes : array-like, optional
    For a score per class, the class of each column. By default a table's names say so, as in ``prob_cat``; labels
    from 0 to k - 1 number the columns; and any other k labels take them in sorted order. For predicted classes, those
    that are averaged.""",
    "class_axis": """\
class_axis : int, optional
    Which axis of the scores of tokens or pixels holds the classes. Needed if both the second and the last could.""",
    "average": """\
average : {"macro", "weighted", "micro", "samples", "rows"}, optional
    For many labels (multilabel) or a class per row (multiclass): the plain mean over the labels or classes, their mean
    weighted by positives, all cells pooled, or for multilabel input the mean over the rows. Multilabel input may have
    a `threshold` per column. Multiclass input calls each row's best score, or holds the predicted classes.""",
    "per": """\
per : array-like, column name, list, dict or table, optional
    Keys, as for `by_group`, such as the user or the query. The metric is taken within each group, and averaged over
    the groups on which it is defined. `average` is then "rows" (weighted by their rows), "macro" or "weighted". The
    default is "macro" for ndcg, mrr, hit_rate and ``average_precision@k``, and "rows" for all others.""",
    "threshold": """\
threshold : float, grade or Cutpoint, optional
    Scores that reach it are called positive, for metrics of the 2x2 table that have no ``@``. By default 0.5 for
    scores within [0, 1] and under `from_logits`. Other scores have no default, and such a metric is refused.""",
    "cut": """\
threshold : float, grade or Cutpoint, optional
    Scores that reach it are called positive. By default 0.5 for scores within [0, 1] and under `from_logits`.
    Predicted labels need none, and other scores must be given one.""",
    "from_logits": """\
from_logits : bool, optional
    Whether the scores are logits. Thresholds, losses and calibration then speak of their sigmoid, or for classes of
    their softmax. Class scores outside [0, 1] need it stated for any metric that a softmax would change.""",
    "data": """\
data : table or source, optional
    A table, a frame or a dict, whose columns the other arguments may name. Or where to read those: a path, a pattern,
    a list of paths, a Dask frame, an Arrow dataset, a Polars lazy frame, a DuckDB relation, or any Arrow stream.""",
    "memory_limit": """\
memory_limit : int or str, optional
    Bytes, or text such as "512MB". Rows past it go to a temporary file, and the result stays the same. A bootstrap,
    classes and many labels are refused. On a Dask cluster it holds for each task.""",
    "pos_label": """\
pos_label : label, optional
    The positive class. Needed unless the labels are booleans, {0, 1} or {-1, 1}.""",
    "direction": """\
direction : {"higher", "lower"}, default "higher"
    Which scores point to the positive class.""",
    "sample_weight": """\
sample_weight : array-like or column name, optional
    A weight per row; for masks, per cell or per image. A row of weight zero is absent.""",
    "frequency": """\
frequency : array-like or column name, optional
    The number of people that each row stands for. The result is that of the repeated rows, which are never made.""",
    "nan_policy": """\
nan_policy : {"raise", "omit"}, default "raise"
    Whether a row with a missing value is an error, or is left out and counted.""",
    "on_undefined": """\
on_undefined : {"warn", "nan", "raise"}, default "warn"
    What a metric does when it has nothing to be computed from: take its conventional value with a warning, be NaN,
    or raise `InputError`.""",
    "ignore_index": """\
ignore_index : label, optional
    Rows or cells with this label are absent, as padding marked -100 should be. So is the class of that name.""",
    "intervals": """\
intervals : bool, default False
    Whether each metric gets the columns ``<metric>_low`` and ``<metric>_high``. They are NaN where a method needs two
    rows (or clusters) of each class and those are lacking.
method : str, default "robust"
    As for `interval`.""",
    "resampling": """\
confidence_level : float, default 0.95
    Intervals are always two-sided.
n_resamples : int, optional
    For a bootstrap. By default 2,000, falling to 200 between 250,000 and 2.5 million rows.
stratified : bool, default False
    Whether the size of each class was fixed beforehand, as in a case-control study.
cluster : array-like or column name, optional
    A key per row, or per image of a mask, such as the patient. Rows that share it are not taken to be independent.
    Without it, the images of a mask are the clusters.
rng : int or numpy.random.Generator, default 0
    The seed of the resamples. It repeats within a release, on any number of threads.
progress : bool, optional
    Whether to report on standard error while resampling. By default a terminal shows a bar after a second, and a log
    gets a line every ten seconds.""",
    "loop_limits": """\
threshold : float or Cutpoint, optional
    Scores that reach it are called positive, for a metric of the 2x2 table that has no ``@``. By default 0.5 for
    scores within [0, 1] and under `from_logits`; other scores have no default.
at_least, at_most : mapping of str to float, optional
    Limits on other metrics. The value is then the best under those limits, or the worst possible if no threshold
    meets them. They add to a limit after the ``@``, and conflict with a place that it fixes.
max_fpr : float, optional
    For "roc_auc" without an ``@``: the standardised partial area up to this false positive rate.""",
    "booster": """\
from_logits : bool, default False
    Whether the booster passes raw margins, as it does under a custom objective.
    `threshold` and the losses still speak of probabilities.
pos_label : label, optional
    The positive class, which is judged by its own probability. By default, the class that the booster predicts.
direction : {"higher", "lower"}, default "higher"
    Which end of the scores means positive.
nan_policy : {"raise", "omit"}, default "raise"
    What to do with a row that has a missing value.
on_undefined : {"warn", "nan", "raise"}, default "warn"
    What to do when the metric has nothing to be computed from.
average : {"macro", "weighted", "micro", "samples"}, optional
    For a booster of several classes or labels.
ignore_index : label, optional
    Rows with this label, as the booster codes it, are absent.""",
    "network": """\
metrics : str, list of str or dict
    Each written ``name[:option=value,...][@where]``, or made by `fastmetrics.threshold_metric`. A dict names the
    results.
average : {"macro", "weighted", "micro", "samples"}, optional
    For several classes or labels. Without it, two columns of scores are a binary task, whose positive class is 1.
threshold : float, or one per label, optional
    A probability, for metrics of the 2x2 table that have no ``@``; by default 0.5. Classes call each row's best.""",
    "sklearn_score": """\
y_true : array-like
    A label per row, or an indicator matrix with a column per label.
y_score : array-like
    A score per row, or a matrix with a column per class or label.
average : {"micro", "macro", "weighted", "samples"} or None, default "macro"
    How the values of several classes or labels are averaged. With `None`, each is returned.""",
    "sklearn_curve": """\
y_true : array-like
    The labels, of two classes.
y_score : array-like
    The scores. Higher ones point to the positive class.
pos_label : label, optional
    The positive class. Needed unless the labels are booleans, {0, 1} or {-1, 1}.
sample_weight : array-like, optional
    A weight per row.""",
    "curves": """\
result : Curve or dict of Curve
    The keys of a dict name the curves in the legend.""",
    "ax": """\
ax : matplotlib.axes.Axes, optional
    Where to draw. By default, a new figure.""",
    "plot_lang": """\
lang : {"en", "zh"}, default "en"
    The language of the labels.""",
    "cutpoint": """\
cutpoint : Cutpoint, float, grade or dict of them, optional
    A threshold to mark: one for all curves, or a dict by name.""",
    "line_style": """\
**style
    Matplotlib's arguments for the lines, such as ``color``, ``linestyle``, ``linewidth`` and ``label``.""",
}
SHARED["rows"] = "\n".join(SHARED[name] for name in ("y_true", "y_score"))
SHARED["usual"] = "\n".join(SHARED[name] for name in Options._fields)


def filled_in(docstring: str) -> str:
    """With each line that reads `{name}` replaced by the shared text of that name."""

    def shared(line: re.Match[str]) -> str:
        return textwrap.indent(SHARED[line["name"]], line["indent"])

    return re.sub(r"(?m)^(?P<indent> *)\{(?P<name>\w+)\}$", shared, docstring)


def with_shared_parameters(function: Documented) -> Documented:
    if function.__doc__:  # `python -OO` drops docstrings
        function.__doc__ = filled_in(function.__doc__)
    return function
