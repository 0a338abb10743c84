"""`fastmetrics explain`."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import MISSING
from typing import Annotated

from typer import Argument, Exit

from fastmetrics.cli import options, output
from fastmetrics.errors import InputError
from fastmetrics.metrics.catalog import BY_NAME, CLASSES
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import F_BETA, LONGEST, options_of, read_metric
from fastmetrics.metrics.texts import name_meant, name_nearest, number_text, place_of, words_of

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
        "spelling": "评价指标写作 名称[:选项=值,...][@取值位置]。例如：",
    },
}
LEGEND = {
    "en": "TP, true positive: has the condition, and tests positive.\n"
    "FN, false negative: has it, and tests negative; a missed diagnosis (漏诊).\n"
    "TN, true negative: is free of it, and tests negative.\n"
    "FP, false positive: is free of it, and tests positive; a false diagnosis (误诊).",
    "zh": "真阳性（TP）：患病且检测为阳性。    假阴性（FN）：患病但检测为阴性，即漏诊。\n"
    "真阴性（TN）：未患病且检测为阴性。  假阳性（FP）：未患病但检测为阳性，即误诊。",
}
CHINESE_ERRORS = {
    "error": "错误：{}",
    "long": "名称长达 {:,} 个字符，最多只能有 {} 个。",
    "unknown": "没有名为 {!r} 的评价指标。",
    "nearest": "是否想查“{}”（{}）？",
    "all": "运行 fastmetrics explain --lang zh 可列出全部评价指标。",
    "no options": "{}没有选项，请去掉 {!r} 中的冒号及其后的选项。",
    "options": "{!r} 的选项缺失或有误。选项写作 名称:选项=值，{}的选项有：",
    "place": "{!r} 中 @ 之后的取值位置有误，或不适用于{}。",
}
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
    try:
        print(explanation(metric, lang.value))
    except InputError:
        if metric is None or lang.value == "en":
            raise
        output.note(CHINESE_ERRORS["error"].format(_fault_in_chinese(metric)))
        raise Exit(2) from None


def explanation(text: str | None, lang: str) -> str:
    """Of one metric, by any of its names in either language, or of them all."""
    if text is None:
        paragraphs = [*(_entry(kind, lang) for kind in CLASSES), _spelling_guide(lang)]
    else:
        paragraphs = [_entry(_look_up(text), lang)]
    return "\n\n".join([*paragraphs, LEGEND[lang]])


def _look_up(text: str) -> Metric | type[Metric]:
    """A bare name gives the class, since its options may have no default."""
    spelling = _in_catalog_names(text)
    return BY_NAME.get(spelling) or read_metric(spelling)


def _in_catalog_names(text: str) -> str:
    """The metric's name, and that of a limit after the @, may be any that people use."""
    plain = unicodedata.normalize("NFKC", text).strip().casefold()
    return re.sub(r"(?:^|(?<=@))[^:@=]+", lambda name: name_meant(name[0]) or name[0], plain)


def _fault_in_chinese(text: str) -> str:
    """Which part cannot be read (the name, the options or the place), and what may stand there."""
    spelling = _in_catalog_names(text)
    if len(spelling) > LONGEST:
        return CHINESE_ERRORS["long"].format(len(spelling), LONGEST)
    head = spelling.partition("@")[0]
    name = head.partition(":")[0]
    kind = BY_NAME.get("fbeta" if F_BETA.fullmatch(name) and name not in BY_NAME else name)
    if kind is None:
        return _unknown_in_chinese(name)
    title = words_of(kind, "zh").title
    try:
        read_metric(head)
    except InputError:
        if not options_of(kind):
            return CHINESE_ERRORS["no options"].format(title, text)
        return "\n  ".join([CHINESE_ERRORS["options"].format(text, title), *_option_lines(kind, "zh")])
    return CHINESE_ERRORS["place"].format(text, title) + _spelling_guide("zh")


def _unknown_in_chinese(name: str) -> str:
    sentences = [CHINESE_ERRORS["unknown"].format(name)]
    nearest = name_nearest(name)
    if nearest is not None:
        sentences.append(CHINESE_ERRORS["nearest"].format(words_of(BY_NAME[nearest], "zh").title, nearest))
    return "".join([*sentences, CHINESE_ERRORS["all"]])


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
