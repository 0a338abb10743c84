"""What a report was asked for."""

from collections.abc import Sequence
from typing import NamedTuple

from fastmetrics.metrics.spelling import read_metric
from fastmetrics.metrics.texts import label_of, words_of
from fastmetrics.present.report.phrases import say


class Analysis(NamedTuple):
    lang: str = "en"
    method: str | None = "robust"
    seed: int = 0
    cluster: str | None = None
    """The name of its column."""
    prevalence: float | None = None
    in_population: Sequence[str] = ()
    """The spellings of PPV and NPV at that prevalence."""
    risk: bool = False
    """Whether the scores are probabilities."""

    def say(self, phrase: str, **values: object) -> str:
        return say(self.lang, phrase, **values)

    def title(self, spelling: str) -> str:
        metric = read_metric(spelling)
        return label_of(metric, self.lang) if spelling in self.in_population else words_of(metric, self.lang).title

    def meaning(self, spelling: str) -> str:
        return words_of(read_metric(spelling), self.lang).meaning

    @property
    def rates(self) -> dict[str, str]:
        """The spelling of each headline rate. With a prevalence, the predictive values are the population's."""
        ppv, npv = self.in_population or ("ppv", "npv")
        return {"sensitivity": "sensitivity", "specificity": "specificity", "ppv": ppv, "npv": npv}
