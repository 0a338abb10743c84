"""Sections and messages in another language. Only our own words are looked up, so users' text stays as it is."""

import functools
from typing import Any

from fastmetrics.errors import InputError, Message, Worded, mention
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.present.phrases import catalog, label_of, read_words
from fastmetrics.results.display import Section


def translated(section: Section, lang: str) -> Section:
    if lang == "en":
        return section

    def each_of(cells: Any) -> list[Any]:
        return [in_language(cell, lang) for cell in cells]

    return section._replace(
        title=in_language(section.title, lang),
        header=each_of(section.header),
        rows=list(map(each_of, section.rows)),
        notes=each_of(section.notes),
    )


def in_language(text: Any, lang: str) -> Any:
    """Anything that has no translation, such as a method's name, is kept."""
    if lang == "en":
        return text
    if isinstance(text, Message):
        return _message(text, lang)
    return _words(text, lang) if isinstance(text, Worded) else text


def _message(message: Message, lang: str) -> Message:
    templates = read_words("chinese.toml")["messages"]
    if message.template:
        fields = {name: in_language(value, lang) for name, value in message.fields.items()}
        return mention(templates[message.template], **fields) if message.template in templates else message
    # A literal that names nothing needs no `mention`.
    pieces = (templates.get(piece, piece) if type(piece) is str else piece for piece in message.pieces)
    return Message(*(in_language(piece, lang) for piece in pieces))


def _words(words: Worded, lang: str) -> str:
    """A phrase, or else a metric's label."""
    if template := _by_english().get(words.template.lower()):
        return template.format(**{name: in_language(value, lang) for name, value in words.fields.items()})
    return words if words.fields else metric_label(words, lang)


def metric_label(words: str, lang: str) -> str:
    try:
        # Its aliases may follow a metric's name.
        return label_of(read_metric(words.partition(" = ")[0]), lang)
    except InputError:
        return words


@functools.cache
def _by_english() -> dict[str, str]:
    terms = {entry["en"]: entry["zh"] for key, entry in catalog().items() if "." not in key}
    return {english.lower(): chinese for english, chinese in (terms | read_words("chinese.toml")["tables"]).items()}
