"""The 2x2 table as a picture."""

import numpy as np
from matplotlib.axes import Axes

from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError
from fastmetrics.present.phrases import say
from fastmetrics.present.plots.drawing import OneOrNamed, by_name, labelled_axes
from fastmetrics.present.plots.fonts import with_chinese_font
from fastmetrics.present.plots.labels import drawable, wrapped
from fastmetrics.results.evaluations import Evaluation
from fastmetrics.results.rounding import count, percentage
from fastmetrics.results.two_by_two import Confusion, Cutpoint
from fastmetrics.typing import Language

WIDEST_NAME = 15  # in units of the font's size
TABLE_SPACING = 2.4  # two cells and a gap


@with_shared_parameters
def confusion(
    result: OneOrNamed[Confusion | Evaluation | Cutpoint], ax: Axes | None = None, *, lang: Language = "en"
) -> Axes:
    """2x2 tables, shaded by each cell's share of its actual class.

    Parameters
    ----------
    result : Confusion, Evaluation, Cutpoint or dict of them
        The tables of a dict stand side by side, under their keys.
    {ax}
    {plot_lang}

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastmetrics as fm
    >>> from matplotlib.figure import Figure
    >>> table = fm.confusion_matrix([1, 1, 0, 0], [0.9, 0.4, 0.3, 0.1])
    >>> fm.plots.confusion(table, Figure().subplots()).texts[0].get_text().split()
    ['TP', '1', '50.0%']
    """
    tables = by_name({name: _table_of(each) for name, each in by_name(result)}, Confusion)
    titles = [wrapped(drawable(name), WIDEST_NAME) for name, _ in tables]
    extra_lines = max(title.count("\n") for title in titles)
    ax = labelled_axes(ax, "predicted", "actual", lang, size=(1.2 + 2.7 * len(tables), 3.4 + 0.18 * extra_lines))
    left_edges = TABLE_SPACING * np.arange(len(tables))
    for (_, table), title, left in zip(tables, titles, left_edges):
        _draw_table(ax, table, left, lang)
        ax.text(left + 1, -0.06, title, ha="center", va="bottom", parse_math=False)
    classes = [say("positive", lang), say("negative", lang)]
    ax.set_xticks([left + centre for left in left_edges for centre in (0.5, 1.5)], classes * len(tables))
    ax.set_yticks([0.5, 1.5], [say("cases", lang), say("controls", lang)])
    ax.set(ylim=(2, 0), aspect="equal", frame_on=False)
    ax.tick_params(length=0)
    return with_chinese_font(ax)


def _table_of(result: object) -> object:
    if isinstance(result, Evaluation) and result.confusion is None:
        raise InputError(
            "This evaluation has no 2x2 table, since its scores are not probabilities and it was given no threshold. "
            "Evaluate with threshold=, or with from_logits=True for logits; or plot its best_youden."
        )
    return getattr(result, "confusion", result)


def _draw_table(ax: Axes, table: Confusion, left: float, lang: str) -> None:
    counts = np.array([[table.tp, table.fn], [table.fp, table.tn]])
    class_sizes = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(class_sizes > 0, class_sizes, 1)
    ax.pcolormesh(left + np.arange(3), np.arange(3), shares, cmap="Blues", vmin=0, vmax=1, edgecolor="white")
    for (row, column), cell in np.ndenumerate([["tp", "fn"], ["fp", "tn"]]):
        share = f"{percentage(shares[row, column])}%" if class_sizes[row, 0] else ""
        name = say(f"cells.{cell}.short", lang)
        text = f"{name}\n{count(counts[row, column].item())}\n{share}".rstrip()
        colour = "white" if shares[row, column] > 0.6 else "black"
        ax.text(left + column + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
