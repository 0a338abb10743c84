"""The examples in the README and the manual: they run, print what the page shows, and draw its pictures."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

import fastmetrics as fm
from fastmetrics.metrics.catalog import BY_NAME, CLASSES
from fastmetrics.present.phrases import say
from tests.docs.pages import LOOSELY, ROOT, TEXTS, commands_of, python_of, run
from tests.test_docstrings import public_modules, public_names

SECTIONS = {
    f"{name}: {section.splitlines()[0]}": section
    for name, text in TEXTS.items()
    for section in (re.split(r"\n(?=## )", text) if name.endswith("training.md") else [text])
    if "```pycon" in section or "```console" in section
}
OPTIONAL_HOSTS = {"torch": "torchmetrics", "transformers": "accelerate"}
OPTIONAL_HOSTS |= {name: name for name in ("keras", "catboost", "jax", "mlflow", "optuna", "lightning")}
PICTURE = r"\((?:\.\./|docs/)?pictures/([^)]+)\)"


@pytest.mark.parametrize("name", SECTIONS)
def test_examples(name, in_a_clone, request):
    text = SECTIONS[name]
    for host, needed in OPTIONAL_HOSTS.items():
        if re.search(rf"import (\w+, )*{host}", text):
            pytest.importorskip(needed)
    assert not doctest.DocTestRunner(optionflags=LOOSELY).run(python_of(text)).failed
    for arguments, shown in commands_of(text):
        result = run(arguments)
        assert result.exit_code == 0, result.output
        assert doctest.OutputChecker().check_output(shown or "...", result.stdout, LOOSELY), result.stdout
    for picture in [] if name.startswith("README") else re.findall(PICTURE, text):
        assert Path(picture).exists()
        if request.config.getoption("--write-pictures"):
            shutil.copy(picture, ROOT / "docs" / "pictures")


def test_the_readme_s_first_command(in_a_clone):
    result = run(shlex.split(re.search(r"/bin/fastmetrics (.*)", TEXTS["README.md"])[1]))
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("name", TEXTS)
def test_links_lead_somewhere(name):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", TEXTS[name])
    assert [link for link in links if not (ROOT / name).parent.joinpath(link).exists()] == []


def test_every_picture_is_shown():
    shown = set(re.findall(PICTURE, "".join(TEXTS.values())))
    assert {path.name for path in (ROOT / "docs" / "pictures").iterdir()} == shown


def test_the_gallery_has_every_plot():
    assert [name for name in fm.plots.__all__ if f"fm.plots.{name}(" not in TEXTS["docs/gallery.md"]] == []


def test_the_reference_has_every_public_name():
    listed = set(re.findall(r"(?m)^::: (.*)", "".join(TEXTS.values())))
    public = {f"{module.__name__}.{name}" for module in public_modules() for name in public_names(module)}
    assert public - listed == set()


def test_the_manual_lists_the_catalog():
    page = TEXTS["docs/reference/metrics.md"]
    assert [name for name in BY_NAME if f"`{name}`" not in page] == []
    equations = {kind.name: say(f"metrics.{kind.name}.equation", "en") for kind in CLASSES}
    assert [name for name, equation in equations.items() if equation.replace("|", r"\|") not in page] == []
