"""How the scores of the two outcomes lie."""

from typing import Unpack

import numpy as np
from matplotlib.axes import Axes

from fastmetrics.data.scores import read_count
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError
from fastmetrics.kernels.compiler import Array
from fastmetrics.present.plots.arguments import OneOrNamed, by_name
from fastmetrics.present.plots.cutpoints import Cutpoints, mark_score, name_grades, read_cutpoints
from fastmetrics.present.plots.legends import draw_legend
from fastmetrics.present.plots.phrases import say, series_label
from fastmetrics.present.plots.style import (
    LineStyle,
    draw_series,
    labelled_axes,
    read_style,
)
from fastmetrics.results.curves import Curve
from fastmetrics.typing import Language

MOST_BINS = 1000


@with_shared_parameters
def distributions(
    result: OneOrNamed[Curve],
    ax: Axes | None = None,
    *,
    bins: int = 30,
    lang: Language = "en",
    cutpoint: Cutpoints = None,
    **style: Unpack[LineStyle],
) -> Axes:
    """A histogram of the scores for each outcome, as shares of that outcome, so that a rare one shows too.

    Parameters
    ----------
    {curves}
    {ax}
    bins : int, default 30
        Bins of equal width; the outer ones take infinite scores too. Ratings that fit in as many get one each.
    {plot_lang}
    {cutpoint}
    {line_style}

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastmetrics as fm
    >>> from matplotlib.figure import Figure
    >>> curve = fm.curve([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.7, 0.4, 0.3, 0.1])
    >>> ax = fm.plots.distributions(curve, Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['Negative', 'Positive']
    """
    models = by_name(result, Curve)
    given_style = read_style(style, len(models))
    cutoffs = read_cutpoints(cutpoint, models)
    scores = np.concatenate([curve.thresholds.astype(float) for _, curve in models])
    edges = _edges(scores, read_count(bins, "bins", MOST_BINS))
    are_from_logits = all(curve._scale.logits for _, curve in models)
    ax = labelled_axes(ax, "Predicted probability" if are_from_logits else "Score", "Share of the outcome's rows", lang)
    label = given_style.pop("label", None)  # it names the curve, which has a line for each outcome
    for (name, curve), cutoff in zip(models, cutoffs):
        inside = curve.thresholds.astype(float).clip(edges[0], edges[-1])
        positives, negatives = curve._counts.steps()
        for outcome, rows in (("Negative", negatives), ("Positive", positives)):
            if not rows.any():
                continue
            shares, _ = np.histogram(inside, edges, weights=rows / rows.sum())
            outline = edges.repeat(2), np.pad(shares.repeat(2), 1)
            line = draw_series(ax, outline, series_label(label or name, say(outcome, lang)), given_style)
            ax.fill(*outline, color=line.get_color(), alpha=0.15, linewidth=0)
        mark_score(ax, line, curve, cutoff, lang)
    ax.set_ylim(bottom=0, auto=None)
    name_grades(ax, models)
    return draw_legend(ax, "best")


def _edges(scores: Array, bins: int) -> Array:
    finite = scores[np.isfinite(scores)]
    if not len(finite):
        raise InputError("Every score is infinite, so there is no axis to draw them on; pass finite scores.")
    are_ratings = np.ptp(finite) < bins and np.all(finite == np.round(finite))
    if are_ratings:
        return np.arange(finite.min() - 0.5, finite.max() + 1)
    return np.histogram_bin_edges(finite, bins)
