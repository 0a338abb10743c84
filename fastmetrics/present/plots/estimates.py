"""Estimates with their intervals, a line for each model or group."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fastmetrics.data.scores import read_number
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, check_choice, listing
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.present.phrases import LANGUAGES, label_of, listed, say
from fastmetrics.present.plots.drawing import COLOURS, GUIDE, OneOrNamed, by_name, labelled_axes
from fastmetrics.present.plots.fonts import with_chinese_font
from fastmetrics.present.plots.labels import WORD, drawable, series_label, width_of, wrapped
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.intervals import Interval
from fastmetrics.results.rounding import count, given_percent, rounded
from fastmetrics.typing import Language

if TYPE_CHECKING:
    import pyarrow as pa

WIDEST_LABEL = 18  # in units of the font's size
WIDEST_WORD = 12
NAMES_SHARE = 0.33
LONGEST_LINE = 30  # characters of a metric's label that leave room for the confidence level

MOST_LINES = 100
LONGEST_LABEL = 60


class Row(NamedTuple):
    label: str
    estimate: float
    low: float
    high: float
    sizes: str = ""
    overall: float = math.nan
    """The value of all groups together, at which a line passes behind this one."""


class RoomyTicks(MaxNLocator):
    """Half as many as usual: close estimates take several decimals, and the names leave little width."""

    def __call__(self) -> Sequence[float]:
        axis: Any = self.axis
        self.set_params(nbins=max(axis.get_tick_space() // 2, 2), steps=[1, 2, 5, 10])
        return super().__call__()


@with_shared_parameters
def comparison(result: OneOrNamed[Comparison | Interval], ax: Axes | None = None, *, lang: Language = "en") -> Axes:
    """Estimates with their intervals. An unbounded interval ends in an arrow.

    Parameters
    ----------
    result : Comparison, Interval or dict of them
        Each model (in each slice) or interval gets a line.
        If all share a metric and a confidence level, the axis names them.
    {ax}
    {plot_lang}

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastmetrics as fm
    >>> from matplotlib.figure import Figure
    >>> found = fm.interval([1, 1, 0, 0] * 9, [0.9, 0.4, 0.6, 0.1] * 9, "recall@threshold=0.7")
    >>> fm.plots.comparison({"new": found}, Figure().subplots()).get_xlabel()
    'Sensitivity at threshold 0.7 (95% CI)'
    """
    return draw_estimates(result, ax, lang)


def draw_estimates(result: Any, ax: Axes | None, lang: str, width: float | None = None) -> Axes:
    results = by_name(result, Comparison, Interval)
    rows = [row for name, each in results for row in _model_rows(name, each)]
    check_choice("lang", lang, LANGUAGES)
    measures = {(each.metric, each.confidence_level) for _, each in results}
    label = _axis_label(*measures.pop(), lang) if len(measures) == 1 else say("value", lang)
    return _draw(rows, label, ax, lang, width)


def _draw(rows: list[Row], label: str, ax: Axes | None, lang: str, width: float | None) -> Axes:
    """In a figure of a given `width` in inches, or the caller's, the names take at most a share of it."""
    if width is None and ax is not None:
        width = ax.figure.bbox.width / ax.figure.dpi
    longest_word = max((width_of(word.rstrip()) for row in rows for word in WORD.findall(row.label)), default=0)
    room = WIDEST_LABEL if width is None else min(WIDEST_LABEL, NAMES_SHARE * width / _font_inches())
    room = max(room, min(longest_word, WIDEST_WORD))
    rows = [row._replace(label=wrapped(drawable(row.label), room)) for row in rows]
    names_width = max(width_of(row.label) for row in rows) * _font_inches()
    size = (width or 4.8 + names_width, 1.4 + height_of_lines([row.label for row in rows], bool(rows[0].sizes)))
    ax = labelled_axes(ax, "", "", lang, size=size)
    ax.set_xlabel(
        drawable(label if width is None else _wrapped_lines(label, width / _font_inches() - room)), parse_math=False
    )
    _draw_rows(ax, rows)
    _write_figures(ax, rows, lang)
    return with_chinese_font(ax)


def _wrapped_lines(text: str, room: float) -> str:
    return "\n".join(wrapped(line, room) for line in text.split("\n"))


def height_of_lines(labels: Sequence[str], has_sizes: bool) -> float:
    """In inches, of axes that have a line for each of these wrapped names."""
    lines = 1 + max(has_sizes, *(label.count("\n") for label in labels))
    return len(labels) * (1.25 * lines + 0.8) * _font_inches()


def _font_inches() -> float:
    return rcParams["font.size"] / 72


def _model_rows(name: str, result: Comparison | Interval) -> Iterator[Row]:
    if isinstance(result, Interval):
        yield Row(name, result.estimate, result.low, result.high)
        return
    keys = [] if result._slices is None else result._slices.column_names
    for model in result.to_dict()["models"]:
        label = series_label(_slice_label(model, keys), str(model["model"]))
        yield Row(series_label(name, label), model["estimate"], model["low"], model["high"])


def _slice_label(row: Mapping[str, Any], keys: Sequence[str]) -> str:
    """Several keys are named, since a bare number says little."""
    if len(keys) == 1:
        return str(row[keys[0]])
    return ", ".join(f"{key} {row[key]}" for key in keys)


def _axis_label(key: str, level: float | None, lang: str) -> str:
    try:
        label = label_of(read_metric(key), lang)
    except InputError:  # a result keeps only the name of the user's own metric
        label = key
    if level is None:
        return label
    separator = "\n" if len(label) > LONGEST_LINE else " "
    return f"{label}{separator}({given_percent(level)} {say('ci', lang)})"


def _draw_rows(ax: Axes, rows: list[Row]) -> None:
    labels, estimates, lows, highs, _, overall = zip(*rows)
    lines = np.arange(len(rows))
    values = np.array([estimates, lows, highs], float)
    finite = values[np.isfinite(values)]
    beyond_all = finite.max() + 0.1 * (np.ptp(finite) or 1) if len(finite) else 1.0
    is_unbounded = np.isposinf(highs)
    ax.hlines(lines, lows, np.where(is_unbounded, beyond_all, highs), color=COLOURS[0])
    ax.plot(estimates, lines, "o", color=COLOURS[0])
    for line in lines[is_unbounded]:
        ax.plot(beyond_all, line, ">", color=COLOURS[0])
    for value in np.unique(overall):
        if math.isfinite(value):
            across = np.where(np.equal(overall, value), value, np.nan).repeat(2)
            ax.plot(across, np.add.outer(lines, [-0.5, 0.5]).ravel(), **GUIDE, gid="overall")
    if ax.get_xscale() == "linear":
        ax.xaxis.set_major_locator(RoomyTicks())
    ax.set_yticks(lines, labels, parse_math=False)
    ax.set_ylim(len(rows) - 0.5, -0.5)


def _write_figures(ax: Axes, rows: list[Row], lang: str) -> None:
    """On the right, each estimate with its interval, over any sizes."""

    def text_of(row: Row) -> str:
        ends = say("signed_range" if row.low < 0 else "range", lang, low=rounded(row.low), high=rounded(row.high))
        figure = rounded(row.estimate) + ("" if math.isnan(row.low + row.high) else f" ({ends})")
        return "\n".join(filter(None, [say("undefined", lang) if math.isnan(row.estimate) else figure, row.sizes]))

    figures = ax.secondary_yaxis("right")
    figures.set_ticks(range(len(rows)), list(map(text_of, rows)))
    figures.tick_params(length=0, labelsize="small")
    figures.spines["right"].set_visible(False)


@with_shared_parameters
def groups(
    result: "pa.Table | Comparison",
    metric: str | None = None,
    ax: Axes | None = None,
    *,
    lang: Language = "en",
    overall: float | Interval | None = None,
) -> Axes:
    """A forest plot of at most 100 lines, with their figures. A group that has no interval is a bare point.

    Parameters
    ----------
    result : pyarrow.Table or Comparison
        A table of ``by_group(intervals=True)`` gives each group's estimate and size, in the table's order.
        ``compare(by=...)`` gives the differences between the models in each slice, and `compare_groups` each group's
        estimate.
    metric : str, optional
        Which of a table's metrics. By default its first.
    {ax}
    {plot_lang}
    overall : float or Interval, optional
        The value of all groups together, for a dashed line.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastmetrics as fm
    >>> from matplotlib.figure import Figure
    >>> table = fm.by_group([1, 1, 0, 0] * 10, [9, 4, 6, 1] * 10, ["a"] * 20 + ["b"] * 20, "roc_auc", intervals=True)
    >>> [label.get_text() for label in fm.plots.groups(table, ax=Figure().subplots()).get_yticklabels()]
    ['a', 'b']
    """
    check_choice("lang", lang, LANGUAGES)
    line = math.nan if overall is None else read_number(getattr(overall, "estimate", overall), "overall")
    if not isinstance(result, Comparison):
        return _of_table(result, metric, line, ax, lang)
    if metric not in (None, result.metric):
        raise InputError(f"metric is {metric!r}, but this comparison is by {result.metric}; leave it out.")
    label = _axis_label(result.metric, result.confidence_level, lang)
    if result._slices is None:
        models = result.to_dict()["models"]
        rows = [Row(_name(each["model"]), each["estimate"], each["low"], each["high"], "", line) for each in models]
        return _forest(rows, label, ax, lang)
    pairs = result.to_dict()["pairs"]
    names = [f"{pair['first']} − {pair['second']}" for pair in pairs]
    is_one_pair = len(set(names)) == 1
    rows = []
    for pair, name in zip(pairs, names):
        where = _slice_label(pair, result._slices.column_names)
        rows.append(
            Row(
                where if is_one_pair else series_label(where, name),
                pair["difference"],
                pair["low"],
                pair["high"],
                "",
                line,
            )
        )
    subject = names[0] if is_one_pair else say("difference", lang)
    ax = _forest(rows, f"{subject}\n{label}", ax, lang)
    ax.axvline(0, **GUIDE)
    return with_chinese_font(ax)


def _of_table(table: Any, metric: str | None, overall: float, ax: Axes | None, lang: str) -> Axes:
    columns = list(getattr(table, "column_names", ()))
    metrics = [name for name in columns if {f"{name}_low", f"{name}_high"} <= set(columns)]
    if not metrics or not _size_columns(table):
        raise InputError("This plot takes a Comparison, or the table of by_group(..., intervals=True); pass one.")
    if metric is None:
        metric = metrics[0]
    if metric not in metrics:
        raise InputError(f"metric is {metric!r}; the table has intervals of {listing(metrics)}.")
    level = (table.schema.metadata or {}).get(b"confidence_level")
    return draw_groups(table, metric, None if level is None else float(level), [overall] * table.num_rows, ax, lang)


def _size_columns(table: "pa.Table") -> tuple[str, ...]:
    return next((names for names in (("n_pos", "n_neg"), ("n_rows",)) if set(names) <= set(table.column_names)), ())


def draw_groups(
    table: "pa.Table",
    metric: str,
    level: float | None,
    overall: Sequence[float],
    ax: Axes | None,
    lang: str,
    width: float | None = None,
) -> Axes:
    """The table has the keys, the class sizes, and the metric with its ends. `overall` has a value for each row."""
    _check_lines(table.num_rows)
    size_columns = _size_columns(table)
    keys = table.column_names[: table.column_names.index(size_columns[0])]
    rows = [
        Row(
            _slice_label(row, keys),
            row[metric],
            row[f"{metric}_low"],
            row[f"{metric}_high"],
            " / ".join(count(row[name]) for name in size_columns),
            line,
        )
        for row, line in zip(table.to_pylist(), overall)
    ]
    ax = _forest(rows, _axis_label(metric, level, lang), ax, lang, width)
    heading = "\n".join([say("estimate", lang), say("sizes" if len(size_columns) > 1 else "row_count", lang)])
    ax.annotate(heading, (1, 1), (3, 3), xycoords="axes fraction", textcoords="offset points", fontsize="small")
    return with_chinese_font(ax)


def _forest(rows: list[Row], label: str, ax: Axes | None, lang: str, width: float | None = None) -> Axes:
    _check_lines(len(rows))
    if values := list(dict.fromkeys(rounded(row.overall) for row in rows if not math.isnan(row.overall))):
        label += "\n" + say("overall", lang, value=listed(values, lang))
    return _draw([row._replace(label=_shortened(row.label)) for row in rows], label, ax, lang, width)


def _check_lines(lines: int) -> None:
    if not 1 <= lines <= MOST_LINES:
        raise InputError(
            f"A forest plot has 1 to {MOST_LINES} lines, and this would have {lines:,}. Merge groups, pass baseline= "
            "to compare, or plot a part of a table, such as table.sort_by('roc_auc').slice(0, 30)."
        )


def _name(group: object) -> str:
    return ", ".join(map(str, group)) if isinstance(group, tuple) else str(group)


def _shortened(label: str) -> str:
    """In the middle, since the last key tells neighbours apart."""
    half = LONGEST_LABEL // 2
    return label if len(label) <= LONGEST_LABEL else f"{label[:half]}…{label[-half:]}"
