"""Figures for papers, drawn with Matplotlib.

Each function takes a result, or a dict of them by name, and returns the axes. Series differ in dash as well as in
Okabe and Ito's colours, so they stay apart for colour-blind readers and in grey print. `lang="zh"` labels in Chinese.
"""

from collections.abc import Iterable, Mapping
from itertools import cycle, pairwise
from typing import Any

import numpy as np

from fastmetrics.errors import InputError, check_choice, needs
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.catalog import BY_NAME
from fastmetrics.metrics.spelling import read_cell_metric, read_metrics
from fastmetrics.metrics.texts import words_of
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.curves import Curve
from fastmetrics.results.display import format_cell
from fastmetrics.results.intervals import Interval
from fastmetrics.results.two_by_two import Confusion

with needs("matplotlib"):
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

__all__ = ["calibration", "comparison", "confusion", "decision_curve", "precision_recall", "roc", "thresholds"]

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", (0, (1, 1)), (0, (5, 1, 1, 1, 1, 1)))
GUIDE: dict[str, Any] = {"color": "0.55", "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 1}
COLUMNS = 1500  # strips across a plot, finer than a printed figure's dots
POINTS_PER_COLUMN = 4
CHINESE = {
    "1 − Specificity": "1 − 特异性",
    "Sensitivity": "敏感性",
    "Recall (sensitivity)": "召回率（敏感性）",
    "Precision (PPV)": "精确率（阳性预测值）",
    "Threshold": "阈值",
    "Value": "数值",
    "Predicted probability": "预测概率",
    "Observed rate": "实际发生率",
    "Threshold probability": "阈值概率",
    "Net benefit": "净获益",
    "Treat all": "全部干预",
    "Treat none": "均不干预",
    "Model": "模型",
    "Predicted": "预测",
    "Actual": "实际",
    "Positive": "阳性",
    "Negative": "阴性",
}


def roc(result: Curve | Mapping[Any, Curve], ax: Axes | None = None, *, lang: str = "en") -> Axes:
    """ROC curves, with each AUC in the legend."""
    ax, entries = _square(ax, "1 − Specificity", "Sensitivity", lang), []
    _draw_diagonal(ax)
    for (name, curve), style in zip(_named(result, Curve), _styles()):
        (line,) = ax.plot(*_thinned(np.append(0, curve.fpr), np.append(0, curve.tpr)), **style)
        entries.append((line, _label(name, f"AUC {curve.roc_auc:.3f}")))
    return _legend(ax, entries, "lower right")


def precision_recall(result: Curve | Mapping[Any, Curve], ax: Axes | None = None, *, lang: str = "en") -> Axes:
    """Steps, whose area is the average precision, over a guide at the prevalence."""
    ax, entries, curves = _square(ax, "Recall (sensitivity)", "Precision (PPV)", lang), [], _named(result, Curve)
    for (name, curve), style in zip(curves, _styles()):
        precision = curve.ppv
        points = _thinned(np.append(0, curve.recall), np.append(precision[0], precision))
        (line,) = ax.plot(*points, drawstyle="steps-pre", **style)
        entries.append((line, _label(name, f"AP {curve.average_precision:.3f}")))
    for prevalence in {curve.n_pos / (curve.n_pos + curve.n_neg) for _, curve in curves}:
        ax.axhline(prevalence, **GUIDE)
    return _legend(ax, entries, "best")


def thresholds(
    result: Curve | Mapping[Any, Curve],
    ax: Axes | None = None,
    *,
    metrics: str | Iterable[str] = ("sensitivity", "specificity"),
    lang: str = "en",
) -> Axes:
    """Threshold metrics against the threshold."""
    ax, entries, styles, names = _axes(ax, "Threshold", "Value", lang), [], _styles(), read_metrics(metrics).values()
    for name, curve in _named(result, Curve):
        finite = np.isfinite(curve.thresholds)
        for metric, style in zip(map(read_cell_metric, names), styles):
            points = _thinned(curve.thresholds[finite].astype(float), curve[metric][finite])
            (line,) = ax.plot(*points, drawstyle="steps-post", **style)
            entries.append((line, _label(name, words_of(metric, lang).title)))
    return _legend(ax, entries, "best")


def calibration(result: Any, ax: Axes | None = None, *, lang: str = "en") -> Axes:
    """Observed against predicted rates. Takes curves, or tables from `Curve.calibration`."""
    ax, entries = _square(ax, "Predicted probability", "Observed rate", lang), []
    _draw_diagonal(ax)
    for (name, each), style, marker in zip(_named(result), _styles(), cycle("os^Dv")):
        table = each.calibration() if isinstance(each, Curve) else each
        x, y, low, high = _columns(table, "mean_score", "observed_rate", "low", "high")
        ax.vlines(x, low, high, color=style["color"], linewidth=0.8)
        entries.append((ax.plot(x, y, marker=marker, markersize=4, **style)[0], name))
    return _legend(ax, entries, "upper left")


def decision_curve(result: Any, ax: Axes | None = None, *, lang: str = "en") -> Axes:
    """Net benefit beside treating all and none. Takes curves, or tables from `Curve.net_benefit`."""
    ax, entries, top = _axes(ax, "Threshold probability", "Net benefit", lang), [], 0.01
    treating_all = {}
    for (name, each), style in zip(_named(result), _styles()):
        table = each.net_benefit(np.arange(1, 100) / 100) if isinstance(each, Curve) else each
        x, model, treat_all = _columns(table, "threshold", "model", "treat_all")
        entries.append((ax.plot(x, model, **style)[0], name or _say("Model", lang)))
        treating_all[treat_all.tobytes()], top = (x, treat_all), max(top, model.max(), treat_all.max())
    guides = [ax.plot(*points, **GUIDE)[0] for points in treating_all.values()]
    entries += [
        (guides[0], _say("Treat all", lang)),
        (ax.axhline(0, color="0.2", linewidth=0.8), _say("Treat none", lang)),
    ]
    ax.set_ylim(-0.15 * top, 1.1 * top)
    return _legend(ax, entries, "best")


def confusion(result: Any, ax: Axes | None = None, *, lang: str = "en") -> Axes:
    """2x2 tables, shaded by each cell's share of its actual class. Takes a confusion, evaluation or cut-point."""
    given = _named(result)
    tables = _named({name: getattr(each, "confusion", each) for name, each in given}, Confusion)
    ax = _axes(ax, "Predicted", "Actual", lang, size=(1.2 + 2.7 * len(tables), 3.4))
    for index, (name, (tp, fp, tn, fn)) in enumerate(tables):
        counts, left = np.array([[tp, fn], [fp, tn]]), 2.4 * index
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
        ax.pcolormesh(left + np.arange(3), np.arange(3), shares, cmap="Blues", vmin=0, vmax=1, edgecolor="white")
        for (row, column), cell in np.ndenumerate([["TP", "FN"], ["FP", "TN"]]):
            text = f"{cell}\n{format_cell(counts[row, column].item())}\n{shares[row, column]:.1%}"
            colour = "white" if shares[row, column] > 0.6 else "black"
            ax.text(left + column + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
        ax.text(left + 1, -0.06, name, ha="center", va="bottom", parse_math=False)
    classes = [_say("Positive", lang), _say("Negative", lang)]
    ax.set_xticks([2.4 * index + at for index in range(len(tables)) for at in (0.5, 1.5)], classes * len(tables))
    ax.set_yticks([0.5, 1.5], classes)
    ax.set(ylim=(2, 0), aspect="equal", frame_on=False)
    ax.tick_params(length=0)
    return ax


def comparison(result: Any, ax: Axes | None = None, *, lang: str = "en") -> Axes:
    """Estimates with their intervals. Takes a comparison, or a dict of comparisons or of intervals."""
    rows, given = [], _named(result, (Comparison, Interval))
    for name, each in given:
        models = each.to_dict()["models"] if isinstance(each, Comparison) else [each.to_dict() | {"model": ""}]
        rows += [(_label(name, str(row["model"])), row["estimate"], row["low"], row["high"]) for row in models]
    names, estimates, lows, highs = zip(*rows)
    ax = _axes(ax, "Value", "", lang, size=(4.8, 1.1 + 0.4 * len(rows)))
    if len(kinds := {(each.metric, each.confidence_level) for _, each in given}) == 1:
        metric, level = kinds.pop()
        ax.set_xlabel(f"{words_of(BY_NAME[metric], lang).title if metric in BY_NAME else metric} ({100 * level:g}% CI)")
    ax.hlines(range(len(rows)), lows, highs, color=COLOURS[0])
    ax.plot(estimates, range(len(rows)), "o", color=COLOURS[0])
    ax.set_yticks(range(len(rows)), names, parse_math=False)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    return ax


def _named(result: Any, kind: Any = object) -> list[tuple[str, Any]]:
    named = [(str(name), each) for name, each in result.items()] if isinstance(result, Mapping) else [("", result)]
    if not named or not all(isinstance(each, kind) for _, each in named):
        wanted = " or ".join(each.__name__ for each in (kind if isinstance(kind, tuple) else [kind]))
        raise InputError(f"This plot takes a {wanted}, or a dict of them by name; pass what fastmetrics returned.")
    return named


def _columns(table: Any, *names: str) -> list[Array]:
    if not set(names) <= set(getattr(table, "column_names", ())):
        raise InputError(f"This plot takes a Curve, or its table with the columns {', '.join(names)}; pass one.")
    return [table[name].to_numpy() for name in names]


def _say(text: str, lang: str) -> str:
    return CHINESE.get(text, text) if lang == "zh" else text


def _label(name: str, detail: str) -> str:
    return f"{name}: {detail}" if name and detail else name or detail


def _styles() -> Any:
    return ({"color": c, "linestyle": d, "linewidth": 1.6} for c, d in zip(cycle(COLOURS), cycle(DASHES)))


def _axes(ax: Axes | None, x: str, y: str, lang: str, size: tuple[float, float] = (4.8, 3.8)) -> Axes:
    check_choice("lang", lang, ("en", "zh"))
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="compressed")[1]
    ax.set(xlabel=_say(x, lang), ylabel=_say(y, lang))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _square(ax: Axes | None, x: str, y: str, lang: str) -> Axes:
    ax = _axes(ax, x, y, lang, size=(4.2, 4.2))
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return ax


def _legend(ax: Axes, entries: list[tuple[Any, str]], place: Any) -> Axes:
    """Adds to the series that an earlier call drew. Names stay text, even with `$` or a leading underscore."""
    for line, label in entries:
        line.set_label(label)
        line.set_gid(f"series-{ax.lines.index(line)}" if label else None)
    if lines := [line for line in ax.lines if (line.get_gid() or "").startswith("series-")]:
        legend = ax.legend(lines, ["-"] * len(lines), loc=place, frameon=False, fontsize="small")
        for text, line in zip(legend.get_texts(), lines):
            text.set(text=line.get_label(), parse_math=False)
    return ax


def _draw_diagonal(ax: Axes) -> None:
    """In many points, since it is curved if one axis is logarithmic. As a bare artist it widens no limits."""
    lower_half = np.append(0, np.geomspace(1e-12, 0.5, 400))
    points = np.append(lower_half, 1 - lower_half[::-1])
    ax.add_artist(Line2D(points, points, **GUIDE))


def _thinned(x: Array, y: Array) -> tuple[Array, Array]:
    """The first, last, lowest and highest point in each strip of a monotone `x`, which draw the same picture.

    The caller may yet make an axis logarithmic, so the strips are narrow on linear, log and logit scales alike.
    """
    most_points = POINTS_PER_COLUMN * COLUMNS
    if len(x) <= most_points:
        return x, y
    y_is_monotone = (y[1:] >= y[:-1]).all() or (y[1:] <= y[:-1]).all()
    strips = COLUMNS
    while True:
        starts = [_linear_starts(x, strips), _logarithmic_starts(x, strips // 2)]
        if y_is_monotone:
            starts.append(_logarithmic_starts(y, strips // 2))
        edges = np.unique(np.concatenate([[0, len(x)], *starts]))
        kept = np.unique([(a, a + y[a:b].argmin(), a + y[a:b].argmax(), b - 1) for a, b in pairwise(edges)])
        if len(kept) <= most_points:
            return x[kept], y[kept]
        strips = int(0.98 * strips * most_points / len(kept))


def _linear_starts(values: Array, strips: int) -> Array:
    return _positions(values, np.linspace(values[0], values[-1], strips))


def _logarithmic_starts(values: Array, strips: int) -> Array:
    """Strips that narrow towards 0 from either side and, for rates and probabilities, towards 1."""
    finite = values[np.isfinite(values)]
    bounds: list[Any] = [[0.0], _geometric_steps(finite, strips), -_geometric_steps(-finite, strips)]
    if np.all(finite <= 1):
        bounds += [[1.0], 1 - _geometric_steps(1 - finite[finite >= 0], strips)]
    return _positions(values, np.concatenate(bounds))


def _geometric_steps(distances: Array, count: int) -> Array:
    positive = distances[distances > 0]
    return np.geomspace(positive.min(), positive.max(), count) if len(positive) else positive


def _positions(values: Array, bounds: Array) -> Array:
    """Where monotone values cross the bounds."""
    if values[0] <= values[-1]:
        return values.searchsorted(bounds)
    return len(values) - values[::-1].searchsorted(bounds)
