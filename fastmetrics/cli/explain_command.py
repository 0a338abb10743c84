"""`fastmetrics explain`."""

import re
from collections.abc import Iterator
from dataclasses import MISSING
from typing import Annotated

from typer import Argument

from fastmetrics.cli import options
from fastmetrics.metrics.catalog import BY_NAME, CLASSES
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import options_of, read_metric
from fastmetrics.metrics.texts import number_text, place_of, words_of

EXAMPLE = "explain recall@fpr=0.01 --lang zh"
CAPTIONS = {
    "en": {
        "formula": "Formula: {}",
        "names": "Names: {}",
        "higher": "Range: {} to {}; higher is better",
        "lower": "Range: {} to {}; lower is better",
        "nearer": "Range: {} to {}; nearer to {ideal:g} is better",
        "required": "{} (required)",
        "optional": "{} (optional)",
        "default": "{} = {} (default)",
        "means": "{}: {}",
        "spelling": "A metric is written name[:option=value,...][@where]. For example:",
    },
    "zh": {
        "formula": "公式：{}",
        "names": "名称：{}",
        "higher": "范围：{} 到 {}，越高越好",
        "lower": "范围：{} 到 {}，越低越好",
        "nearer": "范围：{} 到 {}，越接近 {ideal:g} 越好",
        "required": "{}（必填）",
        "optional": "{}（可选）",
        "default": "{} = {}（默认）",
        "means": "{}：{}",
        "spelling": "指标写作 名称[:选项=值,...][@取值位置]。例如：",
    },
}
LEGEND = {
    "en": "TP: has the condition, tests positive.   FN: has it, tests negative; a missed diagnosis (漏诊).\n"
    "TN: free of it, tests negative.          FP: free of it, tests positive; a false diagnosis (误诊).",
    "zh": "TP：真阳性，患病且检测为阳性。    FN：假阴性，患病但检测为阴性，即漏诊。\n"
    "TN：真阴性，未患病且检测为阴性。  FP：假阳性，未患病但检测为阳性，即误诊。",
}
OTHER_NAMES = {"auc": "roc_auc", "精确率": "ppv", "召回率": "recall", "灵敏度": "sensitivity", "特异度": "specificity"}
ONE_OF_EACH_PLACE = (
    "f1@threshold=0.3",
    "f1@best",
    "recall@fpr=0.01",
    "precision@k=1000",
    "lift@top=0.1",
    "roc_auc@fpr=0.1",
    "roc_auc@tpr=0.8",
)


def explain(
    metric: Annotated[str | None, Argument(help="A metric, by any name or spelling. [default: all]")] = None,
    lang: options.Lang = options.Language.EN,
) -> None:
    """Say what a metric means, with its formula, options, other names and relations."""
    print(explanation(metric, lang.value))


def explanation(text: str | None, lang: str) -> str:
    """Of one metric, by any of its names in either language, or of them all."""
    if text is None:
        paragraphs = [*(_entry(kind, lang) for kind in CLASSES), _spelling_guide(lang)]
    else:
        paragraphs = [_entry(_look_up(text), lang)]
    return "\n\n".join([*paragraphs, LEGEND[lang]])


def _look_up(text: str) -> Metric | type[Metric]:
    """A bare name gives the class, since its options may have no default."""
    titles = {words_of(kind, lang).title.casefold(): kind.name for kind in CLASSES for lang in CAPTIONS}
    names = titles | OTHER_NAMES
    name, *rest = re.split("(?=[:@])", text.strip().casefold())
    spelling = names.get(name, name) + "".join(rest)
    return BY_NAME.get(spelling) or read_metric(spelling)


def _entry(metric: Metric | type[Metric], lang: str) -> str:
    captions = CAPTIONS[lang]
    words = words_of(metric, lang)
    title_in_translation = words_of(metric, "zh" if lang == "en" else "en").title
    names = dict.fromkeys([metric.name, *metric.aliases, title_in_translation])
    lines = [words.title, words.meaning]
    if words.equation:
        lines.append(captions["formula"].format(words.equation))
    lines += _option_lines(metric, lang)
    if isinstance(metric, Metric):
        lines += _place_lines(metric, lang)
    lines.append(captions["names"].format(", ".join(names)))
    bounds = [f"{bound:.3g}" for bound in metric.bounds]
    lines.append(captions[metric.better].format(*bounds, ideal=metric.ideal))
    lines.append(words.relations)
    return "\n  ".join(line for line in lines if line)


def _option_lines(metric: Metric | type[Metric], lang: str) -> Iterator[str]:
    captions = CAPTIONS[lang]
    meanings = words_of(metric, lang).options
    kind = metric if isinstance(metric, type) else type(metric)
    for name, option in options_of(kind).items():
        value = getattr(metric, name, MISSING)
        if value is MISSING:
            setting = captions["required"].format(name)
        elif value is None:
            setting = captions["optional"].format(name)
        elif value == option.default:
            setting = captions["default"].format(name, number_text(value))
        else:
            setting = f"{name} = {number_text(value)}"
        yield captions["means"].format(setting, meanings[name]) if name in meanings else setting


def _place_lines(metric: Metric, lang: str) -> Iterator[str]:
    place = place_of(metric, lang)
    if place is not None:
        yield CAPTIONS[lang]["means"].format(metric.key, place.meaning)


def _spelling_guide(lang: str) -> str:
    examples = [line for spelling in ONE_OF_EACH_PLACE for line in _place_lines(read_metric(spelling), lang)]
    return "\n  ".join([CAPTIONS[lang]["spelling"], *examples])
