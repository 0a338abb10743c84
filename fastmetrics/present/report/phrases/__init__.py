"""The report's sentences, each in English and in Chinese. What a metric means comes from the catalog."""

from fastmetrics.present.report.phrases import comparisons, extras, scores

PHRASES = scores.PHRASES | comparisons.PHRASES | extras.PHRASES


def say(lang: str, phrase: str, **values: object) -> str:
    return PHRASES[phrase][lang == "zh"].format(**values)
