"""Figures as a paper prints them, and the notes that its tables share."""

import math
from collections.abc import Mapping

from fastmetrics.results.display import Stacked

PERCENTAGES = ("sensitivity", "specificity", "ppv", "npv", "accuracy", "balanced_accuracy", "fpr", "fnr")
RATIOS = ("lr_pos", "lr_neg", "dor", "lift")
MOST_DECIMALS = 12
ROUNDING_ERROR = 1e-12

Words = Mapping[str, str]


def rounded(value: float, decimals: int, whole: float) -> str:
    """With more decimals where fewer would turn some into none, or into the `whole`."""
    if math.isnan(value):
        return "?"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    is_at_an_end = min(abs(value), abs(value - whole)) < ROUNDING_ERROR
    while not is_at_an_end and round(value, decimals) in (0, whole) and decimals < MOST_DECIMALS:
        decimals += 1
    return f"{value:z.{decimals}f}"


def figure(metric: str, estimate: float, low: float, high: float, digits: int, words: Words) -> Stacked:
    if math.isnan(estimate):
        return Stacked(words["undefined"], "")

    def text(value: float) -> str:
        if metric in PERCENTAGES:
            return rounded(100 * value, max(digits - 2, 0), whole=100)
        if metric in RATIOS:
            return rounded(value, digits - 1, whole=0)
        return rounded(value, digits, whole=1)

    between = words["signed_range" if low < 0 else "range"]
    return Stacked(text(estimate), f"({text(low)}{between}{text(high)})")


def heading(metric: str, words: Words) -> str:
    name = words.get(metric, metric)
    return words["percent"].format(name) if metric in PERCENTAGES else name


def level_heading(level: float) -> str:
    return f"({100 * level:g}% CI)"


def note_on_methods(methods: Mapping[str, Mapping[str, str]], words: Words) -> str:
    """`methods` is by metric and then by marker. Where the markers differ in one, each method names its own."""
    served: dict[str, list[str]] = {}
    for metric, used in methods.items():
        markers_by_method: dict[str, list[str]] = {}
        for marker, method in used.items():
            markers_by_method.setdefault(_method_name(method, metric, words), []).append(marker)
        for method, markers in markers_by_method.items():
            subject = words.get(metric, metric)
            if len(markers_by_method) > 1:
                subject = words["of_markers"].format(metric=subject, markers=words["comma"].join(markers))
            served.setdefault(method, []).append(subject)
    clauses = [
        words["method_for"].format(method=method, metrics=words["comma"].join(metrics))
        for method, metrics in served.items()
    ]
    return words["methods"].format(words["semicolon"].join(clauses))


def _method_name(method: str, metric: str, words: Words) -> str:
    if (method, metric) == ("logit", "roc_auc"):
        return words["logit_of_auc"]
    if method == "score":
        return words["score_method"]
    return words.get(method, words["bootstrap"] if "bootstrap" in method else method)


def note_on_prevalence(prevalence: float | None, words: Words) -> str:
    return words["in_sample"] if prevalence is None else words["at_prevalence"].format(f"{100 * prevalence:.10g}")
