"""`SampleSize`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fastmetrics.errors import Message, Worded, mention
from fastmetrics.pickles import public
from fastmetrics.results.display import Displayed, Section
from fastmetrics.results.rounding import as_given, given_percent


@public
@dataclass(frozen=True, repr=False)
class SampleSize(Displayed):
    """How many people a study needs. `fastmetrics.sample_size` makes it.

    Attributes
    ----------
    n_pos, n_neg : int
        Those with the condition, and those without.
    n : int
        Both together.
    sentence : str
        For a protocol. ``fm.show(size, lang="zh")`` gives it in Chinese.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> size = fm.sample_size("specificity", expected=0.9, width=0.1, prevalence=0.2)
    >>> size.n_neg, size.n
    (141, 177)
    """

    n_pos: int
    n_neg: int
    n: int
    _aim: dict[str, Any] = field(hash=False)

    @property
    def sentence(self) -> str:
        """For a protocol."""
        return str(_sentence_for(self._aim, self.n_pos, self.n_neg))

    def to_dict(self) -> dict[str, Any]:
        """The size as plain values.

        Returns
        -------
        dict
            Each attribute by its name.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> list(fm.sample_size("specificity", expected=0.9, width=0.1, prevalence=0.2).to_dict())
        ['n_pos', 'n_neg', 'n', 'sentence']
        """
        return {"n_pos": self.n_pos, "n_neg": self.n_neg, "n": self.n, "sentence": self.sentence}

    def _sections(self) -> list[Section]:
        names = "With the condition", "Without the condition", "Total"
        rows = list(zip(map(Worded, names), (self.n_pos, self.n_neg, self.n)))
        return [Section(Worded("Sample size"), (), rows, notes=[_sentence_for(self._aim, self.n_pos, self.n_neg)])]


def _sentence_for(aim: Mapping[str, Any], cases: int, controls: int) -> Message:
    is_auc = aim["metric"] == "roc_auc"
    written = as_given if is_auc else given_percent
    fields = {
        "metric": mention("AUC") if is_auc else Worded(aim["metric"]),
        "expected": written(aim["expected"]),
        "value": written(aim["value"]),
        "level": given_percent(aim["level"]),
        "power": given_percent(aim["power"]),
        "alpha": given_percent(1 - aim["level"]),
        "correlation": as_given(aim["correlation"]),
    }
    sizes = mention(
        "At a prevalence of {prevalence}, {n:,} participants ({cases:,} with the condition and {controls:,} without) ",
        prevalence=given_percent(aim["prevalence"]),
        n=cases + controls,
        cases=cases,
        controls=controls,
    )
    aims = {
        "width": (
            "give a two-sided {level} confidence interval with a total width of {value}, if the {metric} is {expected}"
        ),
        "above": (
            "give {power} power to show that the {metric} is above {value}, by the lower end of its two-sided {level} "
            "confidence interval, if it is truly {expected}"
        ),
        "versus": (
            "who take both tests give {power} power to find a difference in {metric} of {expected} against {value}, "
            "at the two-sided {alpha} level, if the tests have a correlation of {correlation}"
        ),
    }
    methods = {
        (False, False): " (Wilson's interval).",
        (False, True): " (McNemar's exact test).",
        (True, False): " (DeLong's variance on the logit scale, for binormal scores of equal variance).",
        (True, True): " (DeLong's paired test, for binormal scores of equal variance).",
    }
    return Message(sizes, mention(aims[aim["kind"]], **fields), mention(methods[is_auc, aim["kind"] == "versus"]))
