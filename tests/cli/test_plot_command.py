import re

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import fastmetrics as fm
from fastmetrics.cli import plot_command
from fastmetrics.cli.app import app
from fastmetrics.cli.plot_command import KINDS
from fastmetrics.present.plots import fonts
from fastmetrics.present.plots.labels import marked

RNG = np.random.default_rng(0)
LABELS = np.arange(80) % 2
RISKS = np.round(0.05 + 0.6 * RNG.random(80) + 0.3 * LABELS, 3)


@pytest.fixture
def plot(tmp_path):
    """Runs the command on a file in which `gappy` lacks its first five values."""
    rows = [f"{y},{risk},{risk if row >= 5 else ''},{row // 40}" for row, (y, risk) in enumerate(zip(LABELS, RISKS))]
    source = tmp_path / "study.csv"
    source.write_text("\n".join(["y,risk,gappy,site", *rows]))

    def run(kind, name, *options):
        scores = ["--score", "risk", "--score", "gappy"]
        arguments = ["plot", kind, str(source), "--label", "y", *scores, "-o", str(tmp_path / name), *options]
        return CliRunner().invoke(app, arguments)

    return run


@pytest.mark.parametrize("kind", [*KINDS, "pr", "decision-curve"])
def test_every_kind_is_drawn(plot, tmp_path, kind):
    result = plot(kind, "a.png", "--dpi", "60", *(["--by", "site"] if kind == "groups" else []))
    assert result.exit_code == 0, result.output
    with Image.open(tmp_path / "a.png") as image:
        assert f"{image.width} x {image.height} pixels at 60 dpi" in result.output


@pytest.mark.parametrize("kind", ["roc", "pr"])
def test_each_score_gets_a_band(plot, monkeypatch, kind):
    drawn = []
    monkeypatch.setattr(plot_command, "encoded", lambda ax, page: (drawn.append(len(ax.collections)) or b"", ""))
    assert plot(kind, "a.png", "--band").exit_code == plot(kind, "b.png").exit_code == 0
    assert drawn == [2, 0]


def test_a_tiff_is_as_journals_ask(plot, tmp_path):
    assert plot("roc", "a.tiff", "--width", "85mm", "--height", "3.3in", "--mark").exit_code == 0
    with Image.open(tmp_path / "a.tiff") as image:
        assert (image.size, image.mode) == ((1004, 990), "RGB")
        assert (image.info["dpi"], image.info["compression"]) == ((300, 300), "tiff_lzw")


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_a_pdf_has_its_size_and_truetype_fonts(plot, tmp_path, lang):
    if lang == "zh" and fonts.chinese_family() is None:
        pytest.skip("no Chinese font is installed")
    result = plot("roc", "a.pdf", "--width", "5in", "--height", "4in", "--lang", lang)
    assert result.exit_code == 0, result.output
    contents = (tmp_path / "a.pdf").read_bytes()
    assert re.search(rb"/MediaBox \[ 0 0 360 288 \]", contents)
    assert b"/FontFile2" in contents and b"/Type3" not in contents


def test_the_legend_has_each_scores_robust_interval_on_its_own_rows(plot, monkeypatch):
    legend = []

    def encoded(ax, page):
        legend.extend(text.get_text() for text in ax.get_legend().get_texts())
        return b"", ""

    monkeypatch.setattr(plot_command, "encoded", encoded)
    result = plot("roc", "a.svg")
    assert "80 for 'risk'; 75 for 'gappy' (5 omitted)" in result.output
    for entry, first in zip(legend, (0, 5), strict=True):
        found = fm.interval(LABELS[first:], RISKS[first:], method="robust")
        assert entry.endswith(f"AUC {found.estimate:.3f} (95% CI {found.low:.3f}–{found.high:.3f})")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pie", "a.png"], "choose one of roc"),
        (["roc", "a.gif"], ".tiff"),
        (["roc", "a.png", "--width", "85"], "with its unit"),
        (["roc", "a.png", "--width", "9000in"], "to 1200mm"),
        (["roc", "a.png", "--width", "100cm", "--dpi", "2400"], "pixels"),
        (["confusion", "a.png", "--width", "40mm", "--height", "40mm"], "do not fit"),
        (["calibration", "a.png", "--by", "site", "--derive-on", "x"], "--derive-on has no effect"),
        (["det", "a.png", "--band"], "--band has no effect"),
        (["roc", "a.png", "--band", "--cluster", "site"], "too narrow with --cluster"),
        (["pr", "a.png", "--band", "--weight", "site"], "without --weight"),
        (["groups", "a.png"], "needs --by"),
        (["comparison", "a.png", "--threshold", "0.3"], "--threshold has no effect"),
        (["det", "a.png", "--method", "classic"], "--method has no effect"),
    ],
)
def test_refusals_write_nothing(plot, tmp_path, arguments, message):
    result = plot(*arguments)
    assert result.exit_code == 2 and message in result.output
    assert [path.name for path in tmp_path.iterdir()] == ["study.csv"]


def test_the_input_is_never_overwritten(plot, tmp_path):
    (tmp_path / "a.png").symlink_to(tmp_path / "study.csv")
    assert "would overwrite" in plot("roc", "a.png").output


def test_a_missing_chinese_font_is_named(plot, monkeypatch):
    monkeypatch.setattr(fonts, "chinese_family", lambda: None)
    result = plot("roc", "a.png", "--lang", "zh")
    assert result.exit_code == 2 and "Noto Sans CJK SC" in result.output


@pytest.mark.parametrize("kind", ["roc", "pr", "gains", "det"])
def test_at_a_columns_width_no_label_covers_a_curve_or_another(plot, monkeypatch, kind):
    encoded = plot_command.encoded

    def checked(ax, page):
        contents = encoded(ax, page)
        boxes = [label.get_bbox_patch().get_window_extent() for label in ax.texts]
        curves = [line.get_transform().transform_path(line.get_path()) for line in marked(ax, "series")]
        assert len(boxes) == 2 and not boxes[0].overlaps(boxes[1])
        assert not any(curve.intersects_bbox(box, filled=False) for curve in curves for box in boxes)
        assert not any(box.overlaps(ax.get_legend().get_window_extent()) for box in boxes)
        return contents

    monkeypatch.setattr(plot_command, "encoded", checked)
    result = plot(kind, "a.png", "--mark", "--width", "85mm")
    assert result.exit_code == 0, result.exception
