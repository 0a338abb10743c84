"""The critical-difference diagram (Demšar, 2006), with bars from the tests of pairs."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError
from fastmetrics.inference.ranks import least_p_value
from fastmetrics.present.phrases import say
from fastmetrics.present.plots.drawing import COLOURS, labelled_axes
from fastmetrics.present.plots.fonts import with_chinese_font
from fastmetrics.results.benchmarks import Benchmark
from fastmetrics.results.display import PValue, format_cell, screen_width
from fastmetrics.results.rounding import ALPHA
from fastmetrics.typing import Array, Language

MOST_MODELS = 100
WRAP_AT = 32  # letters
# Lengths in inches. The y axis counts inches down from the axis of ranks.
LETTER_WIDTH = 0.08
LINE_HEIGHT = 0.17
STEM_GAP = 0.12
BAR_GAP = 0.11
BEND = 0.16
LEAST_AXIS_WIDTH = 4.2
MARGIN = 0.05
"""On each side of the ranks, as a share of their range."""


@with_shared_parameters
def critical_difference(benchmark: Benchmark, ax: Axes | None = None, *, lang: Language = "en") -> Axes:
    """Models on an axis of mean ranks. A bar joins neighbours of which no pair differs.

    A pair differs if its adjusted p is at most 0.05. Against a baseline the other pairs were not tested, so there are
    no bars: each model has its p, and a dot that is filled if it differs from the baseline.

    Parameters
    ----------
    benchmark : Benchmark
        Of at most 100 models.
    ax : matplotlib.axes.Axes, optional
        Where to draw; the names stand outside it. By default, a new figure of a size that fits them.
    {plot_lang}

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastmetrics as fm
    >>> from matplotlib.figure import Figure
    >>> data = {"model": ["a", "b"] * 6, "task": sorted([*range(6)] * 2), "auc": [0.9, 0.8] * 6}
    >>> benchmark = fm.benchmark(data, model="model", dataset="task", value="auc")
    >>> [text.get_text() for text in fm.plots.critical_difference(benchmark, Figure().subplots()).texts[:2]]
    ['a (1.00)', 'b (2.00)']
    """
    if not isinstance(benchmark, Benchmark):
        raise InputError("This plot takes a Benchmark; pass what fastmetrics.benchmark returned.")
    models = benchmark.models["model"].to_pylist()
    if len(models) > MOST_MODELS:
        raise InputError(f"This plot shows at most {MOST_MODELS} models, and there are {len(models):,}; drop some.")
    ranks = benchmark.models["mean_rank"].to_numpy()
    p_values = _adjusted_p_values(benchmark, models)
    baseline = None if benchmark.baseline is None else models.index(benchmark.baseline)
    bars = _runs_without_difference(p_values) if baseline is None else []
    labels = _labels(models, ranks, p_values, baseline, lang)
    caption = _caption(benchmark, lang)

    row_height = LINE_HEIGHT * (1.3 + max(label.count("\n") for label in labels))
    first_row = BEND + BAR_GAP * (len(bars) + 2)
    n_left = math.ceil(len(models) / 2)
    depth = first_row + row_height * (n_left - 0.5)
    axis_width = max(LEAST_AXIS_WIDTH, 1.6 * STEM_GAP * len(models))
    width = axis_width + _text_width(labels[:n_left]) + _text_width(labels[n_left:]) + 0.3
    ax = labelled_axes(ax, "mean_rank", "", lang, size=(width, depth + LINE_HEIGHT * len(caption) + 0.7))
    _draw_axis(ax, len(models), depth)

    gap = STEM_GAP / axis_width * (len(models) - 1)
    stems = _spread(ranks, gap)
    for index, label in enumerate(labels):
        is_left = index < n_left
        row = index if is_left else len(models) - 1 - index  # the outer stems turn first, so that none cross
        _draw_model(ax, label, ranks[index], stems[index], first_row + row_height * row, is_left)
    for level, (first, last) in enumerate(bars, start=1):
        _draw_bar(ax, stems[first : last + 1], BEND + BAR_GAP * level)
    if baseline is not None:
        _draw_verdicts(ax, stems, p_values[baseline], baseline)
    _write(ax, "\n".join(caption), (0.5, 0), (0, -4), xycoords="axes fraction", ha="center", va="top", size="small")
    return with_chinese_font(ax)


def _adjusted_p_values(benchmark: Benchmark, models: list[Any]) -> Array:
    """A row and a column per model; NaN where the pair was not tested."""
    position = {model: index for index, model in enumerate(models)}
    p_values = np.full((len(models), len(models)), np.nan)
    for pair in benchmark.pairs.to_pylist():
        first, second = position[pair["first"]], position[pair["second"]]
        p_values[first, second] = p_values[second, first] = pair["p_adjusted"]
    return p_values


def _runs_without_difference(p_values: Array) -> list[tuple[int, int]]:
    """The first and last model of each run that lies inside no longer one."""
    differs = p_values <= ALPHA
    runs: list[tuple[int, int]] = []
    for first in range(len(differs)):
        last = first
        while last + 1 < len(differs) and not differs[last + 1, first : last + 1].any():
            last += 1
        if last > (runs[-1][1] if runs else 0) and last > first:
            runs.append((first, last))
    return runs


def _spread(ranks: Array, gap: float) -> Array:
    """The nearest places that are `gap` apart. If two stems lay together, a bar to one would seem to reach both."""
    from scipy.optimize import isotonic_regression

    steps = gap * np.arange(len(ranks))
    return np.clip(isotonic_regression(ranks - steps).x, 1, len(ranks) - steps[-1]) + steps


def _labels(models: list[Any], ranks: Array, p_values: Array, baseline: int | None, lang: str) -> list[str]:
    labels = []
    for index, model in enumerate(models):
        details = f"{ranks[index]:.2f}"
        if index == baseline:
            details += f", {say('baseline', lang)}"
        elif baseline is not None:
            details += f", {PValue(p_values[baseline, index]).statement(3)}"
        name = format_cell(str(model))
        lines = textwrap.wrap(name, max(WRAP_AT, len(name) // 3))
        labels.append("\n".join(lines) + f" ({details})")
    return labels


def _caption(benchmark: Benchmark, lang: str) -> list[str]:
    marks = say("bars_join" if benchmark.baseline is None else "dots_differ", lang, alpha=ALPHA)
    test = say("ranks_tested", lang, datasets=benchmark.n_datasets)
    lines = [marks, test.replace("(s)", "" if benchmark.n_datasets == 1 else "s")]
    if least_p_value(benchmark.n_datasets) * benchmark.pairs.num_rows > ALPHA:
        lines.append(say("too_few_datasets", lang, alpha=ALPHA))
    return lines


def _text_width(labels: list[str]) -> float:
    return LETTER_WIDTH * max(screen_width(line) for label in labels for line in label.splitlines())


def _draw_axis(ax: Axes, n_models: int, depth: float) -> None:
    margin = MARGIN * (n_models - 1)
    ticks = MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]).tick_values(1, n_models)
    ax.set_xticks([1, *(tick for tick in ticks if 1 < tick <= n_models)])
    ax.set_xticks(range(1, n_models + 1), minor=True)
    ax.set(xlim=(1 - margin, n_models + margin), ylim=(depth, 0), yticks=[])
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set(visible=True, bounds=(1, n_models))
    ax.grid(False)


def _draw_model(ax: Axes, label: str, rank: float, stem: float, depth: float, is_left: bool) -> None:
    edge = ax.get_xlim()[0 if is_left else 1]
    ax.plot([rank, stem, stem, edge], [0, BEND, depth, depth], color="0.3", linewidth=0.8)
    _write(ax, label, (edge, depth), (-3 if is_left else 3, 0), ha="right" if is_left else "left", va="center")


def _draw_bar(ax: Axes, stems: Array, depth: float) -> None:
    ax.plot(stems, np.full(len(stems), depth), "o-", color=COLOURS[0], linewidth=3, markersize=4.5)


def _draw_verdicts(ax: Axes, stems: Array, p_values: Array, baseline: int) -> None:
    for index, (stem, p_value) in enumerate(zip(stems, p_values)):
        if index == baseline:
            ax.plot(stem, BEND + BAR_GAP, "D", color=COLOURS[1])
        else:
            fill = COLOURS[0] if p_value <= ALPHA else "white"
            ax.plot(stem, BEND + BAR_GAP, "o", color=COLOURS[0], markerfacecolor=fill)


def _write(ax: Axes, text: str, at: tuple[float, float], offset: tuple[float, float], **style: Any) -> None:
    ax.annotate(text, at, offset, textcoords="offset points", annotation_clip=False, parse_math=False, **style)
