"""Forest plots: a line for each group of rows."""

from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes

from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, listing
from fastmetrics.present.plots.estimates import (
    Row,
    axis_label,
    draw_rows,
    inches_of_labels,
    slice_label,
    with_wrapped_labels,
)
from fastmetrics.present.plots.fonts import with_chinese_font
from fastmetrics.present.plots.phrases import drawable, say, series_label
from fastmetrics.present.plots.style import GUIDE, labelled_axes
from fastmetrics.results.comparisons import Comparison
from fastmetrics.typing import Language

if TYPE_CHECKING:
    import pyarrow as pa

MOST_LINES = 100
LONGEST_LABEL = 60


@with_shared_parameters
def groups(
    result: "pa.Table | Comparison", metric: str | None = None, ax: Axes | None = None, *, lang: Language = "en"
) -> Axes:
    """A forest plot, of at most 100 lines. A group that has no interval is a bare point.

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
    if not isinstance(result, Comparison):
        return _of_table(result, metric, ax, lang)
    if metric not in (None, result.metric):
        raise InputError(f"metric is {metric!r}, but this comparison is by {result.metric}; leave it out.")
    label = axis_label(result.metric, result.confidence_level, lang)
    if result._slices is None:
        models = result.to_dict()["models"]
        rows = [Row(_name(each["model"]), each["estimate"], each["low"], each["high"]) for each in models]
        return _forest(rows, label, ax, lang)
    pairs = result.to_dict()["pairs"]
    names = [f"{pair['first']} − {pair['second']}" for pair in pairs]
    is_one_pair = len(set(names)) == 1
    rows = []
    for pair, name in zip(pairs, names):
        where = slice_label(pair, result._slices.column_names)
        rows.append(
            Row(where if is_one_pair else series_label(where, name), pair["difference"], pair["low"], pair["high"])
        )
    subject = names[0] if is_one_pair else say("Difference", lang)
    ax = _forest(rows, f"{subject}\n{label}", ax, lang)
    ax.axvline(0, **GUIDE)
    return with_chinese_font(ax)


def _of_table(table: Any, metric: str | None, ax: Axes | None, lang: str) -> Axes:
    columns = list(getattr(table, "column_names", ()))
    metrics = [name for name in columns if {f"{name}_low", f"{name}_high"} <= set(columns)]
    if not metrics or not {"n_pos", "n_neg"} <= set(columns):
        raise InputError("This plot takes a Comparison, or the table of by_group(..., intervals=True); pass one.")
    if metric is None:
        metric = metrics[0]
    if metric not in metrics:
        raise InputError(f"metric is {metric!r}; the table has intervals of {listing(metrics)}.")
    _check_lines(table.num_rows)
    keys = columns[: columns.index("n_pos")]
    records = table.to_pylist()
    rows = [Row(slice_label(row, keys), row[metric], row[f"{metric}_low"], row[f"{metric}_high"]) for row in records]
    level = (table.schema.metadata or {}).get(b"confidence_level")
    ax = _forest(rows, axis_label(metric, None if level is None else float(level), lang), ax, lang, beside=1.2)

    sizes = ax.secondary_yaxis("right")
    sizes.set_ticks(range(len(rows)), [f"{_size(row['n_pos'])} / {_size(row['n_neg'])}" for row in records])
    sizes.tick_params(length=0, labelsize="small")
    sizes.spines["right"].set_visible(False)
    heading = say("Positive / negative", lang)
    ax.annotate(heading, (1, 1), (3, 3), xycoords="axes fraction", textcoords="offset points", fontsize="small")
    return with_chinese_font(ax)


def _forest(rows: list[Row], label: str, ax: Axes | None, lang: str, beside: float = 0.0) -> Axes:
    """`beside` is the inches to leave for text on the right."""
    _check_lines(len(rows))
    rows = [row._replace(label=_shortened(row.label)) for row in rows]
    rows = with_wrapped_labels(rows, ax)
    label_width, label_height = inches_of_labels(rows)
    ax = labelled_axes(ax, "", "", lang, size=(4.2 + label_width + beside, 1.3 + label_height * len(rows)))
    ax.set_xlabel(drawable(label), parse_math=False)
    draw_rows(ax, rows)
    return with_chinese_font(ax)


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


def _size(total: float) -> str:
    """With weights a size need not be whole."""
    return f"{total:,.0f}" if total >= 100 else f"{total:.3g}"
