"""`fastmetrics explain`."""

import difflib
import functools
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
from fastmetrics.present.phrases import LANGUAGES, catalog, meaning_of, place_of, say, say_first, title_of
from fastmetrics.results.rounding import as_given

EXAMPLE = "explain recall@fpr=0.01 --lang zh"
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
"""The English ones are the parser's own."""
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
    return "\n\n".join([*paragraphs, say("explain.legend", lang)])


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
    title = title_of(kind.name, "zh")
    try:
        read_metric(head)
    except InputError:
        if not options_of(kind):
            return CHINESE_ERRORS["no options"].format(title, text)
        return "\n  ".join([CHINESE_ERRORS["options"].format(text, title), *_option_lines(kind, "zh")])
    return CHINESE_ERRORS["place"].format(text, title) + _spelling_guide("zh")


def _unknown_in_chinese(name: str) -> str:
    sentences = [CHINESE_ERRORS["unknown"].format(name)]
    nearest = _name_nearest(name)
    if nearest is not None:
        sentences.append(CHINESE_ERRORS["nearest"].format(title_of(BY_NAME[nearest].name, "zh"), nearest))
    return "".join([*sentences, CHINESE_ERRORS["all"]])


def _entry(metric: Metric | type[Metric], lang: str) -> str:
    kind = metric if isinstance(metric, type) else type(metric)
    lines = [title_of(kind.name, lang), meaning_of(kind, lang)]
    if equation := say_first([f"metrics.{kind.name}.equation"], lang):
        lines.append(say("explain.formula", lang, equation=equation))
    lines += _option_lines(metric, lang)
    if isinstance(metric, Metric):
        lines.append(_place_line(metric, lang))
    title_in_translation = title_of(kind.name, "zh" if lang == "en" else "en")
    names = dict.fromkeys([kind.name, *kind.aliases, title_in_translation])
    lines.append(say("explain.names", lang, names=", ".join(names)))
    low, high = (f"{bound:.3g}" for bound in metric.bounds)
    lines.append(say(f"explain.{metric.better}", lang, low=low, high=high, ideal=metric.ideal))
    lines.append(say_first([f"metrics.{kind.name}.relations"], lang))
    return "\n  ".join(line for line in lines if line)


def _option_lines(metric: Metric | type[Metric], lang: str) -> Iterator[str]:
    kind = metric if isinstance(metric, type) else type(metric)
    for name, option in options_of(kind).items():
        value = getattr(metric, name, MISSING)
        if value is MISSING:
            setting = say("explain.required", lang, option=name)
        elif value is None:
            setting = say("explain.optional", lang, option=name)
        elif value == option.default:
            setting = say("explain.default", lang, option=name, value=as_given(value))
        else:
            setting = f"{name} = {as_given(value)}"
        meaning = say_first([f"metrics.{kind.name}.options.{name}"], lang)
        yield say("colon", lang, subject=setting, note=meaning) if meaning else setting


def _place_line(metric: Metric, lang: str) -> str:
    meaning = place_of(metric, "meaning", lang)
    return say("colon", lang, subject=metric.key, note=meaning) if meaning else ""


def _spelling_guide(lang: str) -> str:
    examples = [_place_line(read_metric(spelling), lang) for spelling in ONE_OF_EACH_PLACE]
    return "\n  ".join([say("explain.spelling", lang), *examples])


def name_meant(typed: str) -> str | None:
    """The catalog's name for a title or a usual name in either language, whatever its case, width and spacing."""
    return _usual_names().get(_folded(typed))


def _name_nearest(typed: str) -> str | None:
    """The catalog's name for the title or usual name that is most like this one, if any is."""
    close = difflib.get_close_matches(_folded(typed), _usual_names(), n=1)
    return _usual_names()[close[0]] if close else None


@functools.cache
def _usual_names() -> dict[str, str]:
    found: dict[str, str] = {}
    for kind in CLASSES:
        titles = [title_of(kind.name, lang) for lang in LANGUAGES]
        others = catalog().get(f"metrics.{kind.name}.other_names", [])
        found |= {_folded(name): kind.name for name in (*titles, *others)}
        found |= {_folded(name): name for name in (kind.name, *kind.aliases)}
    return found


def _folded(name: str) -> str:
    """A hyphen at either end is kept, since it is the minus of LR-."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    plain = re.sub("[\N{MINUS SIGN}\N{EN DASH}]", "-", plain)
    plain = re.sub(r"[\s_'\N{RIGHT SINGLE QUOTATION MARK}()]", "", plain)
    return re.sub("(?<=.)-(?=.)", "", plain)
