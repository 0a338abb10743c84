"""How well the scores rank the rows: the ROC, precision-recall and gains curves."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from fastmetrics.kernels.compiler import Array
from fastmetrics.present.plots.arguments import OneOrNamed, by_name, table_columns
from fastmetrics.present.plots.phrases import say, series_label
from fastmetrics.present.plots.style import (
    GUIDE,
    SOLID_GUIDE,
    draw_diagonal,
    draw_legend,
    line_styles,
    name_guide,
    name_series,
    unit_square,
)
from fastmetrics.present.plots.thinning import thinned
from fastmetrics.results.curves import Curve
from fastmetrics.typing import Language

if TYPE_CHECKING:
    import pyarrow as pa


def roc(result: OneOrNamed[Curve], ax: Axes | None = None, *, lang: Language = "en") -> Axes:
    """ROC curves, with each AUC in the legend.

    Parameters
    ----------
    result : Curve or dict of Curve
        The keys of a dict name the curves in the legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    lang : {"en", "zh"}, default "en"
        The language of the labels. Chinese needs a Chinese font in Matplotlib's ``font.family``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastmetrics as fm
    >>> from matplotlib.figure import Figure
    >>> curve = fm.curve([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.7, 0.4, 0.3, 0.1])
    >>> ax = fm.plots.roc({"new": curve}, Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['new: AUC 0.889']
    """
    curves = by_name(result, Curve)
    ax = unit_square(ax, "1 − Specificity", "Sensitivity", lang)
    draw_diagonal(ax)
    for (name, curve), style in zip(curves, line_styles()):
        (line,) = ax.plot(*thinned(np.append(0, curve.fpr), np.append(0, curve.tpr)), **style)
        name_series(ax, line, series_label(name, f"AUC {curve.roc_auc:.3f}"))
    return draw_legend(ax, "lower right")


def precision_recall(result: OneOrNamed[Curve], ax: Axes | None = None, *, lang: Language = "en") -> Axes:
    """Steps, whose area is the average precision, over a guide at the prevalence.

    Parameters
    ----------
    result : Curve or dict of Curve
        The keys of a dict name the curves in the legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    lang : {"en", "zh"}, default "en"
        The language of the labels. Chinese needs a Chinese font in Matplotlib's ``font.family``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastmetrics as fm
    >>> from matplotlib.figure import Figure
    >>> curve = fm.curve([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.7, 0.4, 0.3, 0.1])
    >>> ax = fm.plots.precision_recall({"new": curve}, Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['new: AP 0.917']
    """
    curves = by_name(result, Curve)
    ax = unit_square(ax, "Recall (sensitivity)", "Precision (PPV)", lang)
    for (name, curve), style in zip(curves, line_styles()):
        precision = curve.ppv
        points = thinned(np.append(0, curve.recall), np.append(precision[0], precision))
        (line,) = ax.plot(*points, drawstyle="steps-pre", **style)
        name_series(ax, line, series_label(name, f"AP {curve.average_precision:.3f}"))
    for prevalence in {_prevalence(curve) for _, curve in curves}:
        ax.axhline(prevalence, **GUIDE)
    return draw_legend(ax, "best")


def gains(result: "OneOrNamed[Curve | pa.Table]", ax: Axes | None = None, *, lang: Language = "en") -> Axes:
    """The share of the positives that the top rows capture, between guides for chance and for a perfect model.

    Parameters
    ----------
    result : Curve, pyarrow.Table or dict of them
        A curve, or its table from `Curve.gains`. The keys of a dict go in the legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    lang : {"en", "zh"}, default "en"
        The language of the labels. Chinese needs a Chinese font in Matplotlib's ``font.family``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastmetrics as fm
    >>> from matplotlib.figure import Figure
    >>> curve = fm.curve([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.7, 0.4, 0.3, 0.1])
    >>> ax = fm.plots.gains({"new": curve}, Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['new', 'Chance', 'Perfect model']
    """
    models = [(name, _gains_of(each)) for name, each in by_name(result)]
    ax = unit_square(ax, "Share of rows called positive", "Share of positives captured", lang)
    for (name, model), style in zip(models, line_styles()):
        (line,) = ax.plot(*thinned(np.append(0, model.top), np.append(0, model.capture)), **style)
        name_series(ax, line, name or say("Model", lang))
    name_guide(ax, draw_diagonal(ax), say("Chance", lang))
    for prevalence in {model.prevalence for _, model in models}:
        top = np.append(0, np.geomspace(1e-6, 1, 200))  # many points, for a logarithmic axis
        (perfect,) = ax.plot(np.append(top * prevalence, 1), np.append(top, 1), **SOLID_GUIDE)
        name_guide(ax, perfect, say("Perfect model", lang))
    return draw_legend(ax, "lower right")


class _Gains(NamedTuple):
    top: Array
    capture: Array
    prevalence: float


def _gains_of(result: "Curve | pa.Table") -> _Gains:
    if isinstance(result, Curve):
        return _Gains(result["alert_rate"], result.recall, _prevalence(result))
    top, capture, positives, rows = table_columns(result, "top", "capture", "positives", "rows")
    return _Gains(top, capture, positives.sum() / rows.sum())


def _prevalence(curve: Curve) -> float:
    return curve.n_pos / (curve.n_pos + curve.n_neg)
