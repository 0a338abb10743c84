import html
import json
import os
import re
import shutil
import subprocess

import pytest

from tests.test_cli import DATA, ILL, run

pytestmark = pytest.mark.compiled
HOSTILE = "<script>alert(1)</script> $x$ {0} '"
DRIVE = """<script>
const seen = [];
for (const slider of document.querySelectorAll(".slider")) {
  const input = slider.querySelector("input");
  for (let at = 0; at <= input.max; at++) {
    input.value = at;
    input.dispatchEvent(new Event("input"));
    seen.push([[...document.querySelectorAll(".slider")].indexOf(slider),
      ...["threshold", "tp", "fp", "tn", "fn"].map(name => slider.querySelector(`[data-cell=${name}]`).textContent)]);
  }
}
document.title = JSON.stringify({seen, fetched: performance.getEntriesByType("resource").length});
</script>"""


@pytest.fixture(scope="module", params=["en", "zh"])
def page(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    data = DATA.rename(columns={"forest": HOSTILE}).reindex(range(570)).assign(note="x")
    data.to_csv(folder / "study.csv", index=False)
    arguments = "--score", "mean_radius", "--drop-missing", "--lang", request.param, "-o", folder / "report.html"
    assert run("report", *arguments, file=folder / "study.csv", score=HOSTILE).exit_code == 0
    return folder / "report.html"


def test_content(page):
    text, found = page.read_text(encoding="utf-8"), round(100 * (DATA["forest"][ILL] >= 0.5).mean())
    english = f"the test finds {found} ", "missing value: 1.", "flatters the test", "Difference in AUC"
    chinese = f"检测能发现 {found} 人", "排除的行数：1。", "高估", "AUC 之差"
    assert all(part in text for part in (english if 'lang="en"' in text else chinese))
    assert text.count("<script") == 1 and HOSTILE in html.unescape(text)
    assert "http" not in text


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_slider_in_a_browser(page, tmp_path):
    driven = tmp_path / "driven.html"
    driven.write_text(page.read_text(encoding="utf-8") + DRIVE, encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync enable-logging=stderr dump-dom" + " no-sandbox" * (
        hasattr(os, "geteuid") and not os.geteuid()
    )
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    browser = subprocess.run(
        [*command, driven.as_uri()], capture_output=True, encoding="utf-8", timeout=120, check=True
    )
    state = json.loads(html.unescape(re.search("<title>(.*?)</title>", browser.stdout)[1]))
    assert "CONSOLE" not in browser.stderr and state["fetched"] == 0
    assert len(state["seen"]) == DATA["forest"].nunique() + DATA["mean_radius"].nunique() + (
        0.5 not in set(DATA["forest"])
    )
    for slider, threshold, *cells in state["seen"]:
        called = DATA[["forest", "mean_radius"][slider]] >= float(threshold)
        assert [*map(int, cells)] == [
            each.sum() for each in (called & ILL, called & ~ILL, ~called & ~ILL, ~called & ILL)
        ]
