"""The pages of the manual, and the examples in them."""

import doctest
import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from fastmetrics.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
TEXTS = {page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8") for page in PAGES}
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks_of(text, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", text)


def python_of(text):
    """As one doctest. Blank lines would end an output, and are not compared anyway."""
    source = "\n".join(re.sub(r"\n+", "\n", block) for block in blocks_of(text, "pycon"))
    return doctest.DocTestParser().get_doctest(source, {}, text.splitlines()[0], None, 0)


def commands_of(text):
    """The arguments of each command, and the output that the page shows for it."""
    sessions = "".join(blocks_of(text, "console")).replace("\\\n", "")
    for entry in sessions.split("$ fastmetrics ")[1:]:
        line, _, shown = entry.partition("\n")
        yield shlex.split(line), shown


def run(arguments):
    return CliRunner().invoke(app, arguments)
