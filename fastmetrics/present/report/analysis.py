"""What a report was asked for."""

from collections.abc import Sequence
from typing import NamedTuple

from fastmetrics.api.studies import REPORTED
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_metric, read_metrics
from fastmetrics.metrics.texts import words_of
from fastmetrics.present.report.phrases import say


class Analysis(NamedTuple):
    lang: str = "en"
    method: str | None = None
    seed: int = 0
    cluster: str | None = None
    """The name of its column."""
    prevalence: float | None = None
    in_population: Sequence[str] = ()
    """The spellings of PPV and NPV at that prevalence."""
    risk: bool = False
    """Whether the scores are probabilities."""
    cuts_at_half: bool = False
    """Whether risks on both sides of 0.5 are cut there, and not at Youden's best."""

    def say(self, phrase: str, **values: object) -> str:
        return say(self.lang, phrase, **values)

    def title(self, spelling: str) -> str:
        """With a prevalence there are two of each predictive value, so each says whose it is."""
        title = words_of(read_metric(spelling), self.lang).title
        if self.prevalence is None:
            return title
        if spelling in self.in_population:
            return self.say("in_population", metric=title, percent=f"{100 * self.prevalence:.10g}")
        return self.say("in_sample", metric=title) if spelling in ("ppv", "npv") else title

    def meaning(self, spelling: str) -> str:
        return words_of(read_metric(spelling), self.lang).meaning

    @property
    def metrics(self) -> dict[str, Metric]:
        """Those that each score gets an interval for."""
        return read_metrics((*self.in_population, *REPORTED))

    @property
    def rates(self) -> dict[str, str]:
        """The spelling of each headline rate. With a prevalence, the predictive values are the population's."""
        ppv, npv = self.in_population or ("ppv", "npv")
        return {"sensitivity": "sensitivity", "specificity": "specificity", "ppv": ppv, "npv": npv}
