"""How a paper's tables write a metric: its heading, its figures and its tests, and the note on their methods."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fastmetrics.errors import InputError
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.present.phrases import label_of, say, served_by_method, short_title_of, test_in_words
from fastmetrics.results.differences import Omnibus
from fastmetrics.results.display import Stacked
from fastmetrics.results.rounding import PAPER_DIGITS, fixed, given_percent, p_text, percentage, rounded

PERCENTAGES = ("sensitivity", "specificity", "ppv", "npv", "accuracy", "balanced_accuracy", "fpr", "fnr")
RATIOS = ("lr_pos", "lr_neg", "dor", "lift")


def name_and_title(key: str, lang: str) -> tuple[str, str]:
    """A metric's name in the catalog, and its words in a heading. A result keeps only the key of the user's own."""
    try:
        metric = read_metric(key)
    except InputError:
        return key, key
    is_plain = not set(metric.key) & set(":@") and metric.name != "fbeta"
    return metric.name, short_title_of(metric.name, lang) if is_plain else label_of(metric, lang)


class Paper(NamedTuple):
    lang: str
    level: float
    digits: int = PAPER_DIGITS

    def say(self, key: str, /, **fields: object) -> str:
        return say(key, self.lang, **fields)

    def note(self, sentences: Iterable[str]) -> str:
        return self.say("space").join(filter(None, sentences))

    def heading(self, metric: str, title: str = "") -> str:
        name, own_title = name_and_title(metric, self.lang)
        return self.say("in_percent", metric=title or own_title) if name in PERCENTAGES else title or own_title

    @property
    def interval_heading(self) -> str:
        return f"{given_percent(self.level)} CI"

    def with_level(self, metric: str, title: str = "") -> str:
        return f"{self.heading(metric, title)} ({self.interval_heading})"

    def number(self, metric: str, value: float | None) -> str:
        if value is None or math.isnan(value):
            return self.say("undefined")
        name, _ = name_and_title(metric, self.lang)
        if name in PERCENTAGES:
            return percentage(value, max(self.digits - 2, 0))
        return rounded(value, self.digits - 1 if name in RATIOS else self.digits)

    def figure(self, metric: str, estimate: float, low: float, high: float) -> Stacked:
        if math.isnan(estimate):
            return Stacked(self.say("undefined"), "")
        if math.isnan(low) and math.isnan(high):
            return Stacked(self.number(metric, estimate), f"({self.say('no_interval')})")
        ends = {
            name: "?" if math.isnan(end) else self.number(metric, end) for name, end in (("low", low), ("high", high))
        }
        return Stacked(self.number(metric, estimate), f"({self.say('signed_range' if low < 0 else 'range', **ends)})")

    def p_value(self, p: float, is_bound: bool = False) -> str:
        return self.say("undefined") if math.isnan(p) else p_text(p, self.digits, is_bound).replace(" ", "")

    def p_statement(self, p: float) -> str:
        text = p_text(p, self.digits)
        return f"P {text}" if text.startswith("<") else f"P = {text}"

    def statistic(self, value: float) -> str:
        return self.say("undefined") if math.isnan(value) else fixed(value, 2).replace("inf", "∞")

    def between_groups(self, test: Omnibus | None) -> Stacked:
        if test is None:
            return Stacked(self.say("no_test"), "")
        return Stacked(f"χ²({test.df:g}) = {self.statistic(test.statistic)}", self.p_statement(test.p_value))

    def test_statement(self, test: Omnibus) -> str:
        cell = self.between_groups(test)
        return self.say("between_options").join([cell.above, cell.below])

    def on_group_tests(self, tests: Mapping[str, Omnibus]) -> str:
        """`tests` is by the title of what was tested."""
        served: dict[str, list[str]] = {}
        for title, test in tests.items():
            served.setdefault(test_in_words(test.method, self.lang, of_groups=True), []).append(title)
        clauses = [
            self.say("method_for", method=method, metrics=self.say("comma").join(titles))
            for method, titles in served.items()
        ]
        return self.say("between_groups_note", methods=self.say("semicolon").join(clauses)) if tests else ""

    def on_methods(self, methods: Mapping[str, Mapping[str, str]]) -> str:
        """`methods` is by metric and then by marker."""
        served = served_by_method({name_and_title(key, self.lang): used for key, used in methods.items()}, self.lang)
        clauses = [self.say("method_for", method=method, metrics=metrics) for method, metrics in served.items()]
        return self.say("methods_note", methods=self.say("semicolon").join(clauses))

    def on_prevalence(self, prevalence: float | None) -> str:
        if prevalence is None:
            return self.say("at_sample_share")
        return self.say("at_prevalence", percent=given_percent(prevalence))
