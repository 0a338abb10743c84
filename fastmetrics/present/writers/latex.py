"""LaTeX tables that fit the page, in which the signs in names of markers and units compile with pdfLaTeX."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence

from fastmetrics.present.writers.markdown import marked_up
from fastmetrics.results.display import Section, format_cell, screen_width, texts_of

MOST_FLOATING_ROWS = 40
"""A longer table would run off the page."""
# Widths in letters, for the line of LaTeX's article class.
SMALLEST = r"\scriptsize"
LINE_HOLDS = {"": 66, r"\footnotesize": 80, SMALLEST: 86}
MOST_LETTERS = 130
"""A wider table would shrink past reading, so it is set in parts."""
COLUMN_GAP = 2
NARROWEST_HEADING = 12
NARROWEST_KEY = 14
NARROW_GAPS = r"\setlength{\tabcolsep}{4pt}"
SHRINK_TO_LINE = (
    r"\providecommand{\resizebox}[3]{#3}% without graphicx, it keeps its size",
    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
)

GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma sigma tau upsilon "
    "varphi phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
MATH_COMMANDS = dict(zip("αβγδεζηθικλμνξπρςστυφϕχψωΓΔΘΛΞΠΣΥΦΨΩ", GREEK_NAMES.split(), strict=True))
MATH_COMMANDS |= {"±": "pm", "∞": "infty", "≤": "leq", "≥": "geq", "≠": "neq", "≈": "approx"}
LIKE_LATIN = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
"""Greek letters for which LaTeX has no command."""
SUPERSCRIPTS = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-", strict=True))
SUBSCRIPTS = dict(zip("₀₁₂₃₄₅₆₇₈₉₊₋", "0123456789+-", strict=True))
ROMAN_NUMERALS = "ⅠⅡⅢⅣⅤⅥⅦⅧⅨⅩⅪⅫ"

SPECIALS = str.maketrans(
    {letter: "\\" + letter for letter in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", '"': r"\texttt{\char34}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after a line break they would be read as its options
    | {"\N{EN DASH}": r"\textendash{}", "\N{MINUS SIGN}": "$-$", "\N{DAGGER}": r"\dag{}"}
    | {letter: f"$\\{name}$" for letter, name in MATH_COMMANDS.items()}
    | {letter: f"$^{{{sign}}}$" for letter, sign in SUPERSCRIPTS.items()}
    | {letter: f"$_{{{sign}}}$" for letter, sign in SUBSCRIPTS.items()}
    | {numeral: unicodedata.normalize("NFKC", numeral) for numeral in ROMAN_NUMERALS}
    | LIKE_LATIN
)


def as_latex(sections: Sequence[Section], digits: int) -> str:
    parts = [part for section in sections for part in _in_parts(section, digits)]
    packages = ["booktabs"]
    if any(_is_wide(part, digits) and not _is_long(part) for part in parts):
        packages.append("graphicx")
    if any(map(_is_long, parts)):
        packages.append("longtable")
    tables = []
    for position, part in enumerate(parts):
        if position and _is_long(part) and not _is_long(parts[position - 1]):
            tables.append(r"\clearpage % or the tables above would float past this one")
        tables.append(_long_table(part, digits) if _is_long(part) else _floating_table(part, digits))
    return f"% Needs the packages: {','.join(packages)}\n" + "\n\n".join(tables) + "\n"


def _is_long(section: Section) -> bool:
    return len(section.rows) > MOST_FLOATING_ROWS


def _is_wide(section: Section, digits: int) -> bool:
    return sum(_widths(section, digits)) > LINE_HOLDS[""]


def _headings(section: Section, digits: int) -> list[list[str]]:
    """The lines of each: a heading that is wider than its cells wraps between words."""
    headings = []
    for name, *cells in zip(map(format_cell, section.header), *texts_of(section, digits)):
        room = max([NARROWEST_HEADING, *map(screen_width, cells)])
        headings.append(textwrap.wrap(name, room, break_long_words=False) or [""])
    return headings


def _widths(section: Section, digits: int) -> list[int]:
    longest_lines = [max(lines, key=screen_width) for lines in _headings(section, digits)]
    rows = filter(None, [longest_lines, *texts_of(section, digits)])
    return [max(map(screen_width, column)) + COLUMN_GAP for column in zip(*rows)]


def _in_parts(section: Section, digits: int) -> list[Section]:
    """Each part repeats the keys."""
    widths = _widths(section, digits)
    key_widths = widths[: section.n_keys]
    if _is_long(section):
        room = LINE_HOLDS[SMALLEST] - sum(min(width, NARROWEST_KEY) for width in key_widths)
    else:
        room = max(MOST_LETTERS - sum(key_widths), LINE_HOLDS[""])
    room = max(room, LINE_HOLDS[""] // 2)
    groups: list[list[int]] = [[]]
    for column in range(section.n_keys, section.width):
        if groups[-1] and sum(widths[each] for each in groups[-1]) + widths[column] > room:
            groups.append([])
        groups[-1].append(column)
    if len(groups) == 1:
        return [section]
    return [
        section.with_columns([*range(section.n_keys), *group])._replace(
            title=f"{section.title} (part {number} of {len(groups)})".lstrip(),
            notes=section.notes if number == len(groups) else (),
        )
        for number, group in enumerate(groups, start=1)
    ]


def _floating_table(section: Section, digits: int) -> str:
    body = map(_row, _cells(section, digits))
    start = rf"\begin{{tabular}}{{{''.join(_sides(section))}}}"
    tabular = [start, *_head(section, digits), *body, r"\bottomrule", r"\end{tabular}"]
    if _is_wide(section, digits):
        tabular = [NARROW_GAPS, *SHRINK_TO_LINE, *tabular[:-1], r"\end{tabular}}"]
    caption = _caption(section, then=r"\smallskip")
    return "\n".join([r"\begin{table}[htbp]", r"\centering", *caption, *tabular, *_notes(section), r"\end{table}"])


def _long_table(section: Section, digits: int) -> str:
    """It breaks across pages, so it cannot be scaled as one box. Its print is smaller, and then its keys wrap."""
    widths = _widths(section, digits)
    size = next((size for size, holds in LINE_HOLDS.items() if sum(widths) <= holds), SMALLEST)
    sides = _sides(section)
    cells = _cells(section, digits)
    if sum(widths) > LINE_HOLDS[SMALLEST]:
        room = LINE_HOLDS[SMALLEST] - sum(widths[section.n_keys :])
        share = max(room / max(section.n_keys, 1), NARROWEST_KEY)
        for column in range(section.n_keys):
            if widths[column] > share:
                sides[column] = rf"p{{{(share - COLUMN_GAP) / LINE_HOLDS[SMALLEST]:.2f}\linewidth}}"
                for row in cells:
                    row[column] = _wrapping(row[column])
    settings = size + NARROW_GAPS if size else ""
    head = _head(section, digits)
    start = [rf"\begingroup{settings}", rf"\begin{{longtable}}{{{''.join(sides)}}}"]
    heads = [*_caption(section, then=r" \\"), *head, r"\endfirsthead", *head, r"\endhead"]
    end = [r"\bottomrule", r"\end{longtable}", r"\endgroup"]
    return "\n".join([*start, *heads, *map(_row, cells), *end, *_notes(section)])


def _wrapping(text: str) -> str:
    """Ragged on the right, without \\raggedright, which would redefine the row's end. It may break at underscores."""
    breakable = text.replace(r"\_", r"\_\allowbreak{}")
    return rf"\rightskip=0pt plus 1fil\relax {breakable}"


def _sides(section: Section) -> list[str]:
    return ["l" if column < section.n_keys else "r" for column in range(section.width)]


def _head(section: Section, digits: int) -> list[str]:
    headings = [_stacked(lines, side) for lines, side in zip(_headings(section, digits), _sides(section))]
    return [r"\toprule", _row(headings), r"\midrule"] if headings else [r"\toprule"]


def _cells(section: Section, digits: int) -> list[list[str]]:
    return marked_up(section, digits, _escaped, bold=r"\textbf{{{}}}")


def _caption(section: Section, then: str) -> list[str]:
    return [rf"\caption{{{_escaped(section.title)}}}{then}"] if section.title else []


def _notes(section: Section) -> list[str]:
    return [rf"\par\smallskip{{\footnotesize {_escaped(note)}\par}}" for note in section.notes]


def _row(cells: Sequence[str]) -> str:
    return "  " + " & ".join(cells) + r" \\"


def _stacked(lines: list[str], side: str) -> str:
    text = r"\\".join(map(_escaped, lines))
    return text if len(lines) == 1 else rf"\shortstack[{side}]{{{text}}}"


def _escaped(text: str) -> str:
    text = format_cell(text).translate(SPECIALS)
    text = re.sub(r"-(?=-)|'(?=')", r"\g<0>{}", text)  # or they would join into a dash or a quotation mark
    return re.sub(r"^-(?=[\d.,]+(e[-+]\d+)?($| \$\\pm))", "$-$", text)
