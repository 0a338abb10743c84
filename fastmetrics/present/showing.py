"""`show`, and the `Shown` that it returns."""

import io
import os
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, BinaryIO

from fastmetrics.atomic import replacing
from fastmetrics.errors import InputError, check_choice, mention, warn
from fastmetrics.pickles import public
from fastmetrics.present.describe import Medium, describe, is_translated
from fastmetrics.present.papers import paper_settings
from fastmetrics.present.phrases import LANGUAGES
from fastmetrics.present.writers.latex import as_latex
from fastmetrics.present.writers.markdown import as_markdown
from fastmetrics.present.writers.spreadsheets import write_csv, write_excel
from fastmetrics.present.writers.word import write_word
from fastmetrics.results.display import DIGITS, Displayed, Section, as_html, as_text, for_screen
from fastmetrics.results.rounding import PAPER_DIGITS
from fastmetrics.typing import Language, Table

SUFFIXES = (".docx", ".xlsx", ".csv", ".md", ".tex", ".html")
MEDIA: dict[str, Medium] = {".docx": "word", ".xlsx": "excel", ".csv": "csv"}
MOST_DIGITS = 15
PAGE = """<!DOCTYPE html>
<meta charset="utf-8">
<title>Table</title>
<style>
body {{ font-family: system-ui, sans-serif; }}
table {{ border-collapse: collapse; border-block: 2px solid; font-variant-numeric: tabular-nums; }}
thead {{ border-bottom: 1px solid; }}
th, td {{ padding: 0.2em 0.7em; }}
</style>
{}
"""
Showable = Displayed | Table | Mapping[Any, Displayed] | Sequence[Mapping[str, Any]]


@public
class Shown:
    """A table or a result as people read it. It prints aligned, and renders in a notebook.

    On a screen a long table is cut, and says so. The methods give all of it.

    Parameters
    ----------
    shown : result or table
        As for `show`.
    digits : int, optional
        As for `show`.
    lang : {"en", "zh"}, default "en"
        As for `show`.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> isinstance(fm.show({"roc_auc": 0.75}), fm.Shown)
    True
    """

    def __init__(self, shown: Showable, *, digits: int | None = None, lang: Language = "en") -> None:
        self._shown: Any = shown._shown if isinstance(shown, Shown) else shown
        self._given_digits = digits
        if digits is None:
            digits = _usual_digits(self._shown)
        if not (isinstance(digits, Integral) and 1 <= digits <= MOST_DIGITS):
            raise InputError(f"digits is {digits!r}; pass a whole number from 1 to {MOST_DIGITS}.")
        check_choice("lang", lang, LANGUAGES)
        if lang != "en" and not is_translated(self._shown):
            warn(
                "lang has no effect here; only comparisons, sample sizes, groups with intervals, and whole tables of "
                "summary and Confusion.intervals are translated."
            )
            lang = "en"
        self._digits: int = int(digits)
        self._lang: Language = lang
        self._sections: list[Section] = describe(self._shown, "page", self._lang, self._digits)

    def __getstate__(self) -> dict[str, Any]:
        return {"shown": self._shown, "digits": self._given_digits, "lang": self._lang}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Shown.__init__(self, **state)

    def __repr__(self) -> str:
        sections = describe(self._shown, "terminal", self._lang, self._digits)
        return as_text(list(map(for_screen, sections)), self._digits)

    def _repr_html_(self) -> str:
        return as_html(list(map(for_screen, self._sections)), self._digits)

    def to_markdown(self) -> str:
        """As Markdown's pipe tables, with the best values in bold.

        Returns
        -------
        str

        Examples
        --------
        >>> import fastmetrics as fm
        >>> print(fm.show({"model": ["a|b", "c"], "brier": [0.2, 0.1]}, digits=2).to_markdown(), end="")
        | model |    brier |
        | :---- | -------: |
        | a\\|b  |     0.20 |
        | c     | **0.10** |
        """
        return as_markdown(self._sections, self._digits)

    def to_latex(self) -> str:
        """As LaTeX tables for the package booktabs, with the best values in bold.

        With graphicx, a wide table shrinks to the line. Past 40 rows they need longtable. The first line names the
        packages.

        Returns
        -------
        str

        Examples
        --------
        >>> import fastmetrics as fm
        >>> "roc\\\\_auc & 0.7500" in fm.show({"roc_auc": 0.75}).to_latex()
        True
        """
        return as_latex(self._sections, self._digits)

    def to_html(self) -> str:
        """As HTML tables, to be put into a page.

        Returns
        -------
        str

        Examples
        --------
        >>> import fastmetrics as fm
        >>> "&lt;b&gt;" in fm.show({"model": ["<b>"]}).to_html()
        True
        """
        return as_html(self._sections, self._digits)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file, in the format that its name ends in. It appears whole or not at all.

        Parameters
        ----------
        path : str or path
            Ending in .docx, .xlsx, .csv, .md, .tex or .html. Word needs python-docx, and Excel needs XlsxWriter.
            Excel and CSV hold the numbers in full. In CSV, text that starts like a formula gets an apostrophe first.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> import fastmetrics as fm
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "table.csv")
        ...     fm.show({"roc_auc": 0.75}).save(path)
        ...     path.read_text(encoding="utf-8-sig").split()
        ['metric,value', 'roc_auc,0.75']
        """
        suffix = format_of(path)
        with replacing(path) as file:
            write_table(self._shown, file, suffix, self._lang, self._given_digits)


def _usual_digits(result: Any, medium: Medium = "page") -> int:
    is_for_a_paper = is_translated(result) if medium == "word" else paper_settings(result) is not None
    return PAPER_DIGITS if is_for_a_paper else DIGITS


def write_table(result: Any, file: BinaryIO, suffix: str, lang: str = "en", digits: int | None = None) -> None:
    digits = int(digits or _usual_digits(result, medium_of(suffix)))
    write_sections(describe(result, medium_of(suffix), lang, digits), file, suffix, digits)


def medium_of(suffix: str) -> Medium:
    return MEDIA.get(suffix, "page")


def write_sections(sections: Sequence[Section], file: BinaryIO, suffix: str, digits: int = DIGITS) -> None:
    texts = {".md": as_markdown, ".tex": as_latex, ".html": _as_page}
    documents = {".docx": write_word, ".xlsx": write_excel, ".csv": write_csv}
    if suffix in texts:
        file.write(texts[suffix](sections, digits).encode())
    else:
        documents[suffix](sections, file, digits)


def _as_page(sections: Sequence[Section], digits: int) -> str:
    return PAGE.format(as_html(sections, digits))


def check_writer(path: str | os.PathLike[str]) -> None:
    """Before long work, so that a wrong name or a missing library wastes none of it."""
    write_table({"trial": 0.0}, io.BytesIO(), format_of(path))


def format_of(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(
            mention(
                "The output {path} must end in {others} or {last}.",
                path=os.fspath(path),
                others=", ".join(SUFFIXES[:-1]),
                last=SUFFIXES[-1],
            )
        )
    return suffix


def show(table_or_result: Showable, *, digits: int | None = None, lang: Language = "en") -> Shown:
    """Any table or result, for the terminal, a notebook, Markdown, LaTeX, HTML, CSV, Excel or Word.

    Parameters
    ----------
    table_or_result : result or table
        Anything that this package returns but a bare number; or an Arrow table, a pandas or Polars frame, a dict of
        columns, or a list of dicts. A dict of comparisons, as `compare` gives for several metrics, is one leaderboard.
    digits : int, optional
        The decimals of each number: 4, or 3 for a paper. Keys and thresholds are shown in full.
    lang : {"en", "zh"}, default "en"
        For the tables of `summary` and `Confusion.intervals`, which are laid out for a paper; and for comparisons and
        groups with intervals, which are so in Word.

    Returns
    -------
    Shown
        Print it, or call `to_markdown`, `to_latex`, `to_html` or `save`.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.show(fm.by_group([1, 0, 1, 0], [0.9, 0.2, 0.3, 0.6], ["a", "a", "b", "b"], "roc_auc"), digits=2)
      group  n_pos  n_neg  roc_auc
      a          1      1     1.00
      b          1      1     0.00
    """
    return Shown(table_or_result, digits=digits, lang=lang)
