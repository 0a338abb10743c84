"""Whether predicted probabilities can be believed, and whether acting on them pays."""

from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from matplotlib.axes import Axes

from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError
from fastmetrics.present.phrases import say
from fastmetrics.present.plots.drawing import (
    GUIDE,
    LineStyle,
    OneOrNamed,
    by_name,
    draw_band,
    draw_diagonal,
    draw_series,
    labelled_axes,
    name_guide,
    read_style,
    table_columns,
    unit_square,
)
from fastmetrics.present.plots.labels import draw_legend, marked, series_label
from fastmetrics.results.calibrations import Calibration
from fastmetrics.results.curves import Curve
from fastmetrics.typing import Language

if TYPE_CHECKING:
    import pyarrow as pa

MARKERS = "os^DvPX<>*"
RISKS = np.arange(1, 100) / 100


@with_shared_parameters
def calibration(
    result: "OneOrNamed[Calibration | Curve | pa.Table]",
    ax: Axes | None = None,
    *,
    lang: Language = "en",
    **style: Unpack[LineStyle],
) -> Axes:
    """Observed against predicted rates: a smooth curve with its band, or bins with their intervals.

    Parameters
    ----------
    result : Calibration, Curve, pyarrow.Table or dict of them
        A `Calibration` or its `smooth` table gives the smooth curve. A curve or its table from `Curve.calibration`
        gives bins. The keys of a dict go in the legend.
    {ax}
    {plot_lang}
    {line_style}

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastmetrics as fm
    >>> from matplotlib.figure import Figure
    >>> curve = fm.curve([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.7, 0.4, 0.3, 0.1])
    >>> fm.plots.calibration(curve.calibration(bins=2), Figure().subplots()).get_ylabel()
    'Observed rate'
    """
    models = by_name(result)
    given_style = read_style(style, len(models))
    ax = unit_square(ax, "predicted_probability", "observed_rate", lang)
    draw_diagonal(ax)
    for name, model in models:
        table = model.smooth if isinstance(model, Calibration) else model
        if "score" in getattr(table, "column_names", ()):
            _draw_smooth(ax, table, name, given_style)
        else:
            _draw_bins(ax, table.calibration() if isinstance(table, Curve) else table, name, given_style)
    return draw_legend(ax, "upper left")


def _draw_bins(ax: Axes, table: "pa.Table", name: str, style: dict[str, Any]) -> None:
    predicted, observed, low, high = table_columns(table, "mean_score", "observed_rate", "low", "high")
    marker = MARKERS[len(marked(ax, "series")) % len(MARKERS)]
    line = draw_series(ax, (predicted, observed), name, style, marker=marker, markersize=4)
    ax.vlines(predicted, low, high, color=line.get_color(), linewidth=0.8)


def _draw_smooth(ax: Axes, table: "pa.Table", name: str, style: dict[str, Any]) -> None:
    predicted, observed, low, high = table_columns(table, "score", "observed_rate", "low", "high")
    if not len(predicted):
        raise InputError("These rows have no smooth curve, since ici is undefined; pass their Curve to draw bins.")
    if len(predicted) == 1:  # constant scores
        _draw_bins(ax, table.append_column("mean_score", table["score"]), name, style)
        return
    line = draw_series(ax, (predicted, observed), name, style)
    draw_band(ax, line, (predicted, low, high))


@with_shared_parameters
def decision_curve(
    result: "OneOrNamed[Curve | pa.Table]", ax: Axes | None = None, *, lang: Language = "en", **style: Unpack[LineStyle]
) -> Axes:
    """Net benefit beside that of treating all and of treating none.

    Parameters
    ----------
    result : Curve, pyarrow.Table or dict of them
        A curve, or its table from `Curve.net_benefit`. The keys of a dict go in the legend.
    {ax}
    {plot_lang}
    {line_style}

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastmetrics as fm
    >>> from matplotlib.figure import Figure
    >>> curve = fm.curve([1, 1, 0, 1, 0, 0], [0.9, 0.8, 0.7, 0.4, 0.3, 0.1])
    >>> ax = fm.plots.decision_curve({"new": curve}, Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['new', 'Treat all', 'Treat none']
    """
    models = by_name(result)
    given_style = read_style(style, len(models))
    ax = labelled_axes(ax, "threshold_probability", "metrics.net_benefit.title", lang)
    highest = 0.01
    treating_all: dict[bytes, Any] = {}  # by its values, so that models on the same rows share one guide
    for name, model in models:
        table = model.net_benefit(_risks_of(model)) if isinstance(model, Curve) else model
        risks, benefit, treat_all = table_columns(table, "threshold", "model", "treat_all")
        line = draw_series(ax, (risks, benefit), name or say("model", lang), given_style)
        treating_all.setdefault(treat_all.tobytes(), (risks, treat_all, name, line.get_color()))
        highest = max(highest, benefit.max(), treat_all.max())
    is_shared = len(treating_all) == 1
    for risks, treat_all, name, colour in treating_all.values():
        (guide,) = ax.plot(risks, treat_all, **(GUIDE if is_shared else GUIDE | {"color": colour}))
        name_guide(ax, guide, series_label("" if is_shared else name, say("treat_all", lang)))
    name_guide(ax, ax.axhline(0, color="0.2", linewidth=0.8), say("treat_none", lang))
    ax.set_ylim(-0.15 * highest, 1.1 * highest)
    return draw_legend(ax, "best")


def _risks_of(curve: Curve) -> list[float]:
    """Beyond a limit such as <0.05, nobody knows which rows are called."""
    return [risk for risk in RISKS.tolist() if curve._scale.limit_hiding(risk) is None]
