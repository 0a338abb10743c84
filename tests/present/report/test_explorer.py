"""The report in Chromium: its layout, its explorer and what it saves."""

import csv
import io
import shutil
from xml.etree import ElementTree

import pytest
from scipy import stats

from tests.cli.test_evaluate_command import DATA, ILL, run
from tests.present.report.test_page import HOSTILE

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = [pytest.mark.compiled, pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")]
LONG = "mean_radius_of_the_nuclei_in_the_first_aspirate_of_day_1"
OVERFLOWING = """() => [...document.querySelectorAll("table, td, th, svg, p, dd")].filter(element =>
  element.getBoundingClientRect().right > innerWidth + 1 ||
  element.tagName !== "svg" && element.scrollWidth > element.clientWidth + 1
).map(element => element.outerHTML.slice(0, 99))"""
LINES = "spans => spans.map(span => Math.round(span.offsetHeight / parseFloat(getComputedStyle(span).lineHeight)))"
EVERY_STOP = """slider => {
  const range = slider.querySelector("[type=range]");
  return Array.from({length: +range.max + 1}, (_, at) => {
    range.value = at;
    range.dispatchEvent(new Event("input"));
    return ["threshold", "tp", "fp", "tn", "fn"].map(name => slider.querySelector(`[data-cell=${name}]`).textContent);
  });
}"""


@pytest.fixture(scope="module", params=["en", "zh"])
def page(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    DATA.rename(columns={"forest": HOSTILE, "mean_radius": LONG}).to_csv(folder / "study.csv", index=False)
    arguments = "--score", LONG, "--lang", request.param, "-o", folder / "report.html"
    assert run("report", *arguments, file=folder / "study.csv", score=HOSTILE).exit_code == 0
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        opened = browser.new_page()
        errors = []
        opened.on("pageerror", lambda error: errors.append(error))
        opened.goto((folder / "report.html").as_uri())
        assert opened.evaluate("performance.getEntriesByType('resource').length") == 0
        yield opened
        browser.close()
    assert not errors


@pytest.mark.parametrize(("media", "width"), [("print", 673), ("screen", 390), ("screen", 880), ("screen", 1001)])
def test_nothing_overflows(page, media, width):
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    overflowing = page.evaluate(OVERFLOWING)
    lines_of_intervals = page.locator(".summary .interval").evaluate_all(LINES)
    page.emulate_media(media="screen")
    assert overflowing == []
    assert set(lines_of_intervals) == {1}


def test_the_slider_stops_at_every_value(page):
    for slider, score in zip(page.locator(".slider").all(), ("forest", "mean_radius"), strict=True):
        stops = slider.evaluate(EVERY_STOP)
        assert len(stops) == DATA[score].nunique()
        for threshold, *cells in stops:
            called = DATA[score] >= float(threshold)
            expected = called & ILL, called & ~ILL, ~called & ~ILL, ~called & ILL
            assert list(map(int, cells)) == [each.sum() for each in expected]


def test_the_chosen_cutoff_has_the_intervals_of_the_summary(page):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    shown = page.locator(".slider").last.locator("[data-cell$=-interval]").all_text_contents()
    assert shown == page.locator(".summary .interval").all_text_contents()[-4:]


def test_the_interval_and_the_dot_follow_a_typed_cutoff(page):
    slider = page.locator(".slider").last

    def dot_at(typed):
        slider.locator("[type=text]").fill(typed)
        return page.evaluate("""() => {
          const dot = document.querySelector("#roc-dot-1 use").getBoundingClientRect();
          const curves = document.querySelectorAll("[data-name=roc] [id^=series-] path");
          const square = curves[0].getBoundingClientRect();
          const across = (dot.x + dot.width / 2 - square.x) / square.width;
          return [across, (square.bottom - dot.y - dot.height / 2) / square.height];
        }""")

    called = DATA["mean_radius"] >= 12.3456
    assert dot_at("12.3456") == pytest.approx([called[~ILL].mean(), called[ILL].mean()], abs=0.005)
    low, high = stats.binomtest(int((~called)[~ILL].sum()), int((~ILL).sum())).proportion_ci(method="wilson")
    shown = slider.locator("[data-cell=specificity-interval]").text_content()
    assert shown.startswith(f"({low:.3f}") and shown.endswith(f"{high:.3f})")
    assert dot_at("99") == pytest.approx([0, 0], abs=0.005)
    dot_at("many")
    assert slider.locator("[data-problem]").is_visible()


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_a_cutoff_beyond_a_limit_is_refused(page, tmp_path, direction):
    radius = DATA["mean_radius"]
    recorded = radius.astype(object).mask(radius < 10, "<10").mask(radius > 20, ">20")
    DATA.assign(recorded=recorded).to_csv(tmp_path / "study.csv", index=False)
    arguments = "--direction", direction, "-o", tmp_path / "report.html"
    assert run("report", *arguments, file=tmp_path / "study.csv", score="recorded").exit_code == 0
    opened = page.context.browser.new_page()
    opened.goto((tmp_path / "report.html").as_uri())

    def true_positives_at(typed):
        opened.locator(".slider [type=text]").fill(typed)
        is_refused = opened.get_by_text("<10").and_(opened.locator(".slider .caution")).is_visible()
        return None if is_refused else int(opened.locator("[data-cell=tp]").text_content())

    for limit in (10, 20):
        called = radius >= limit if direction == "higher" else radius <= limit
        assert true_positives_at(str(limit)) == (called & ILL).sum()
    assert [true_positives_at(typed) for typed in ("9.9", "5", "20.1")] == [None] * 3
    assert true_positives_at(">20") == ((radius > 20) & ILL if direction == "higher" else ILL).sum()


def saved(page, name, kind):
    with page.expect_download() as download:
        page.locator(f"[data-name={name}] [data-save={kind}]").click()
    return download.value.path().read_bytes()


def test_figures_and_tables_are_saved(page):
    assert ElementTree.fromstring(saved(page, "roc", "svg")).tag == "{http://www.w3.org/2000/svg}svg"
    assert saved(page, "auc", "png").startswith(b"\x89PNG")
    _, hostile, long, *_ = csv.reader(io.StringIO(saved(page, "summary", "csv").decode("utf-8-sig")))
    assert (hostile[0], long[0], long[1]) == (f"'{HOSTILE}", LONG, str(ILL.sum()))
