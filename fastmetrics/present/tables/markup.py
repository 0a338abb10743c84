"""Markdown and LaTeX, in which users' text must stay text."""

import re
from collections.abc import Callable, Sequence

from fastmetrics.results.display import Section, format_cell, padded, texts_of

MARKDOWN_SPECIALS = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
"""An underscore inside a word, as in roc_auc, means nothing."""
MARKDOWN_TAGS = {"<": "&lt;", ">": "&gt;"}
LATEX_SPECIALS = str.maketrans(
    {letter: "\\" + letter for letter in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after a line break they would be read as its options
    | {"±": r"$\pm$", "≤": r"$\leq$", "≥": r"$\geq$", "\N{MINUS SIGN}": "$-$"}
)
MOST_FLOATING_ROWS = 40
"""A longer table would run off the page."""


def as_markdown(sections: Sequence[Section], digits: int) -> str:
    return "\n\n".join(_section_as_markdown(section, digits) for section in sections) + "\n"


def _section_as_markdown(section: Section, digits: int) -> str:
    header = [_markdown(name) for name in section.header] or [""] * section.width
    body = _marked_up(section, digits, _markdown, bold="**{}**")
    header, rule, *body = padded([header, ["---"] * section.width, *body], section.n_keys)
    dashes = ["-" * (len(cell) - 1) for cell in rule]
    rule = [f":{each}" if column < section.n_keys else f"{each}:" for column, each in enumerate(dashes)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))
    title = f"**{_markdown(section.title)}**" if section.title else ""
    return "\n\n".join(filter(None, (title, table, _markdown(section.note))))


def _markdown(text: str) -> str:
    text = MARKDOWN_SPECIALS.sub(r"\\\g<0>", format_cell(text))
    text = re.sub(r"&(?=#?\w+;)", "&amp;", text)
    return text.translate(str.maketrans(MARKDOWN_TAGS))


def as_latex(sections: Sequence[Section], digits: int) -> str:
    is_long = any(len(section.rows) > MOST_FLOATING_ROWS for section in sections)
    packages = "booktabs,longtable" if is_long else "booktabs"
    tables = "\n\n".join(_section_as_latex(section, digits) for section in sections)
    return f"% Needs the packages: {packages}\n{tables}\n"


def _section_as_latex(section: Section, digits: int) -> str:
    def line(cells: Sequence[str]) -> str:
        return "  " + " & ".join(cells) + r" \\"

    sides = ("l" * section.n_keys + "r" * section.width)[: section.width]
    head = [line([_latex(name) for name in section.header]), r"\midrule"] if section.header else []
    body = list(map(line, _marked_up(section, digits, _latex, bold=r"\textbf{{{}}}")))
    caption = [rf"\caption{{{_latex(section.title)}}}"] if section.title else []
    note = [rf"\par\smallskip{{\footnotesize {_latex(section.note)}\par}}"] if section.note else []
    if len(body) > MOST_FLOATING_ROWS:
        top = [rf"\begin{{longtable}}{{{sides}}}", *(each + r" \\" for each in caption), r"\toprule", *head]
        repeated = [r"\endfirsthead", r"\toprule", *head, r"\endhead"]
        return "\n".join([*top, *repeated, *body, r"\bottomrule", r"\end{longtable}", *note])
    tabular = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", *head, *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join([r"\begin{table}[htbp]", r"\centering", *caption, *tabular, *note, r"\end{table}"])


def _latex(text: str) -> str:
    text = format_cell(text).translate(LATEX_SPECIALS)
    text = re.sub(r"-(?=-)|'(?=')", r"\g<0>{}", text)  # or they would join into a dash or a quotation mark
    return re.sub(r"^-(?=[\d.]+(e[-+]\d+)?$)", "$-$", text)


def _marked_up(section: Section, digits: int, escaped: Callable[[str], str], bold: str) -> list[list[str]]:
    table = [list(map(escaped, row)) for row in texts_of(section, digits)]
    for row, column in section.best:
        table[row][column] = bold.format(table[row][column])
    return table
