"""`fastmetrics explain`."""

from typing import Annotated

from typer import Argument

from fastmetrics.cli import options
from fastmetrics.metrics.catalog import CLASSES
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.metrics.texts import words_of

EXAMPLE = "explain ppv --lang zh"
CAPTIONS = {
    "en": ("Formula: ", "Names: ", "Range: {} to {}; {} is better", {"higher": "higher", "lower": "lower"}),
    "zh": ("公式：", "名称：", "范围：{} 到 {}，{}", {"higher": "越高越好", "lower": "越低越好"}),
}
LEGEND = {
    "en": "TP: has the condition, tests positive.   FN: has it, tests negative; a missed diagnosis (漏诊).\n"
    "TN: free of it, tests negative.          FP: free of it, tests positive; a false diagnosis (误诊).",
    "zh": "TP：真阳性，患病且检测为阳性。    FN：假阴性，患病但检测为阴性，即漏诊。\n"
    "TN：真阴性，未患病且检测为阴性。  FP：假阳性，未患病但检测为阳性，即误诊。",
}
OTHER_NAMES = {"auc": "roc_auc", "精确率": "ppv", "召回率": "recall", "灵敏度": "sensitivity", "特异度": "specificity"}


def explain(
    metric: Annotated[str | None, Argument(help="Any name of a metric. [default: all]")] = None,
    lang: options.Lang = options.Language.EN,
) -> None:
    """Say what a metric means, with its formula, other names and relations."""
    print(explanation(metric, lang.value))


def explanation(name: str | None, lang: str) -> str:
    """Of one metric, by any of its names in either language, or of them all."""
    titles = {words_of(kind, each).title.casefold(): kind.name for kind in CLASSES for each in CAPTIONS}
    key = (name or "").strip().casefold()
    metrics = CLASSES if name is None else [type(read_metric((titles | OTHER_NAMES).get(key, key)))]
    return "\n\n".join([*(_entry(metric, lang) for metric in metrics), LEGEND[lang]])


def _entry(metric: type[Metric], lang: str) -> str:
    formula, names, span, better = CAPTIONS[lang]
    words = words_of(metric, lang)
    other_language = words_of(metric, "zh" if lang == "en" else "en")
    lines = [
        words.meaning,
        formula + words.equation,
        names + ", ".join((metric.name, *metric.aliases, other_language.title)),
        span.format(*(f"{bound:.3g}" for bound in metric.bounds), better[metric.better]),
        words.relations,
    ]
    return "\n  ".join([words.title, *lines])
