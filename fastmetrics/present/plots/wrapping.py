"""Long names on several lines."""

import functools
import re

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from fastmetrics.results.display import screen_width

WORD = re.compile(r"[!-~]+?(?:[_/-]|(?![!-~])) *|.", re.DOTALL)
"""A line may break after a space, an underscore, a slash or a hyphen, and around any Chinese character."""


def width_of(text: str) -> float:
    """Of the widest line, in units of the font's size."""
    return max(sum(map(_letter_width, line)) for line in text.split("\n"))


def wrapped(text: str, width: float) -> str:
    """Lines of at most this width, in units of the font's size. What follows a last colon stays together if it can."""
    if width_of(text) <= width:
        return text
    name, colon, detail = text.rpartition(": ")
    keeps_detail = bool(colon) and width_of(detail) <= width
    words = [*WORD.findall(name + colon), detail] if keeps_detail else WORD.findall(text)
    lines = [""]
    for word in words:
        for piece in [word] if width_of(word.rstrip()) <= width else word:
            if lines[-1] and width_of((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


@functools.cache
def _letter_width(letter: str) -> float:
    if not (letter.isascii() and letter.isprintable()):
        return 1.0 if screen_width(letter) == 2 else 0.7
    font = FontProperties(family=["DejaVu Sans"], size=100)  # the default, and wider than most

    def measured(text: str) -> float:
        return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 100

    return measured(f"|{letter}|") - measured("||")  # between bars, so that its margins count
