"""The examples in the README and the manual."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fastmetrics.cli.app import app
from fastmetrics.metrics.catalog import BY_NAME, CLASSES
from fastmetrics.present.phrases import say

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TEXTS = {str(page.relative_to(ROOT)): page.read_text(encoding="utf-8") for page in PAGES}
SECTIONS = {
    f"{name}: {section.splitlines()[0]}": section
    for name, text in TEXTS.items()
    for section in (re.split(r"\n(?=## )", text) if name.endswith("training.md") else [text])
    if ">>>" in section
}
OPTIONAL_HOSTS = {"torch": "torchmetrics", "transformers": "accelerate"}
OPTIONAL_HOSTS |= {name: name for name in ("keras", "catboost", "jax", "mlflow", "optuna", "lightning")}
COMMANDS = [
    command
    for text in TEXTS.values()
    for command in re.findall(r"(?:^|/bin/)fastmetrics ([\w-]+ (?!FILE|\[).*)$", text.replace("\\\n", ""), re.MULTILINE)
    if "docs/examples" in command or command.startswith(("explain", "sample-size"))
]


@pytest.fixture
def in_a_clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs" / "examples", tmp_path / "docs" / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", SECTIONS)
def test_python_examples(name, in_a_clone):
    for host, needed in OPTIONAL_HOSTS.items():
        if re.search(rf"import (\w+, )*{host}", SECTIONS[name]):
            pytest.importorskip(needed)
    examples = doctest.DocTestParser().get_doctest(SECTIONS[name].replace("```", ""), {}, name, name, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(examples)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("command", COMMANDS)
def test_commands(command, in_a_clone):
    result = CliRunner().invoke(app, shlex.split(command))
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("name", TEXTS)
def test_links_lead_somewhere(name):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", TEXTS[name])
    assert [link for link in links if not (ROOT / name).parent.joinpath(link).exists()] == []


def test_the_manual_lists_the_catalog():
    page = TEXTS["docs/metrics.md"]
    assert [name for name in BY_NAME if f"`{name}`" not in page] == []
    equations = {kind.name: say(f"metrics.{kind.name}.equation", "en") for kind in CLASSES}
    assert [name for name, equation in equations.items() if equation.replace("|", r"\|") not in page] == []
