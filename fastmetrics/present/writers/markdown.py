"""Markdown, in which users' text must stay text, and the bold cells that LaTeX has too."""

import re
from collections.abc import Callable, Sequence

from fastmetrics.results.display import Section, format_cell, padded, texts_of

MARKDOWN_SPECIALS = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
"""An underscore inside a word, as in roc_auc, means nothing."""
MARKDOWN_TAGS = {"<": "&lt;", ">": "&gt;"}


def as_markdown(sections: Sequence[Section], digits: int) -> str:
    return "\n\n".join(_section_as_markdown(section, digits) for section in sections) + "\n"


def _section_as_markdown(section: Section, digits: int) -> str:
    header = [_markdown(name) for name in section.header] or [""] * section.width
    body = marked_up(section, digits, _markdown, bold="**{}**")
    header, rule, *body = padded([header, ["---"] * section.width, *body], section.n_keys)
    dashes = ["-" * (len(cell) - 1) for cell in rule]
    rule = [f":{each}" if column < section.n_keys else f"{each}:" for column, each in enumerate(dashes)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))
    title = [f"**{_markdown(section.title)}**"] if section.title else []
    return "\n\n".join([*title, table, *map(_markdown, section.notes)])


def _markdown(text: str) -> str:
    text = MARKDOWN_SPECIALS.sub(r"\\\g<0>", format_cell(text))
    text = re.sub(r"&(?=#?\w+;)", "&amp;", text)
    return text.translate(str.maketrans(MARKDOWN_TAGS))


def marked_up(section: Section, digits: int, escaped: Callable[[str], str], bold: str) -> list[list[str]]:
    table = [list(map(escaped, row)) for row in texts_of(section, digits)]
    for row, column in section.best:
        table[row][column] = bold.format(table[row][column])
    return table
