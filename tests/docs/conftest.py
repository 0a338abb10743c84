import shutil

import matplotlib
import pytest
from matplotlib import pyplot

from tests.docs.pages import ROOT


@pytest.fixture
def in_a_clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs" / "examples", tmp_path / "docs" / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    matplotlib.use("agg")
    yield
    pyplot.close("all")
