"""The report in Chromium: its layout, its explorer and what it saves."""

import csv
import io
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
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


def saved(button):
    with button.page.expect_download() as download:
        button.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def rows_in(contents):
    return list(csv.reader(io.StringIO(contents.decode("utf-8-sig"))))


def test_figures_and_tables_are_saved(page):
    _, drawing = saved(page.locator("[data-name=roc] [data-save=svg]"))
    assert ElementTree.fromstring(drawing).tag == "{http://www.w3.org/2000/svg}svg"
    with Image.open(io.BytesIO(saved(page.locator("[data-name=roc] [data-save=png]"))[1])) as picture:
        points = float(ElementTree.fromstring(drawing).get("width").removesuffix("pt"))
        assert picture.info["dpi"] == pytest.approx((600, 600), abs=0.1)
        assert picture.width / 600 == pytest.approx(points / 72, abs=0.01)
        picture.verify()
    _, hostile, long, *_ = rows_in(saved(page.locator("[data-name=summary] [data-save=csv]"))[1])
    assert (hostile[0], long[0], long[1]) == (f"'{HOSTILE}", LONG, str(ILL.sum()))


SICK = np.arange(32) < 16
RANKS = np.array([3] * 6 + [2] * 7 + [1] * 2 + [0] + [2] * 2 + [1] * 5 + [0] * 9)
SHEET = pd.DataFrame(
    {
        "diagnosis": np.where(SICK, "malignant", "benign"),
        "CT": np.array(["none", "mild", "moderate", "severe"])[RANKS],
        "urine": np.array(["-", "+", "++", "+++"])[RANKS],
        "ferritin": np.array([0.5, 20, 1800.5, 4000])[RANKS],
        "risk": np.array([0.1, 0.2, 0.96588, 0.99])[RANKS],
        "site": ["Royal Prince Alfred Hospital, Camperdown", "Universitätsklinikum Schleswig-Holstein"] * 16,
    }
)


@pytest.fixture(scope="module")
def lab(page, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    SHEET.to_csv(folder / "sheet.csv", index=False)
    options = (
        "--score urine --score ferritin --score risk --levels CT=none,mild,moderate,severe --levels urine=-,+,++,+++ "
        "--by site"
    )
    assert (
        run("report", *options.split(), "-o", folder / "r.html", file=folder / "sheet.csv", score="CT").exit_code == 0
    )
    opened = page.context.browser.new_page()
    opened.goto((folder / "r.html").as_uri())
    return opened


def tried(lab, score, typed):
    slider = lab.locator(f".slider[data-whose={score}]")
    slider.locator("[type=text]").fill(typed)
    return slider


@pytest.mark.parametrize(
    ("score", "typed", "rank"),
    [
        ("CT", " Severe", 3),
        ("urine", "＋＋", 2),
        ("urine", "−", 0),
        ("ferritin", "1,800", 2),
        ("ferritin", "1,800.6", 3),
        ("ferritin", "1.800", 1),
        ("ferritin", "0,5", 0),
        ("risk", "２０％", 1),
    ],
)
def test_a_cutoff_is_read_as_the_command_reads_it(lab, score, typed, rank):
    assert tried(lab, score, typed).locator("[data-cell=tp]").text_content() == str((SICK & (rank <= RANKS)).sum())


def test_a_refusal_lists_the_grades_and_shows_no_figures(lab):
    slider = tried(lab, "CT", "sever")
    assert "none, mild, moderate, severe" in slider.locator("[data-problem]").inner_text()
    assert {text.strip() for text in slider.locator("dd").all_text_contents()} == {"–"}
    assert lab.locator("#roc-dot-0").get_attribute("visibility") == "hidden"
    assert slider.locator("[data-save-tried=csv]").is_disabled()


def test_what_is_saved_is_for_one_cutoff_and_names_it(lab):
    figure = lab.locator("[data-name=roc] [data-save=svg]")
    lab.locator(".slider [data-reset]").evaluate_all("buttons => buttons.forEach(button => button.click())")
    _, before = saved(figure)
    slider = tried(lab, "CT", "MILD")
    assert saved(figure)[1] == before and "CT ≥ moderate" in before.decode()
    name, counts = saved(lab.locator("[data-name=counts] [data-save=csv]").first)
    assert name == "counts-CT.csv" and rows_in(counts)[1][1] == "13" and "CT ≥ moderate" in rows_in(counts)[-1][0]

    name, table = saved(slider.locator("[data-save-tried=csv]"))
    assert name == "cutoff-CT-mild.csv" and rows_in(table)[1][:6] == ["CT", "≥ mild (tried)", "15", "1", "7", "9"]
    drawing = saved(slider.locator("[data-save-tried=svg]"))[1].decode()
    assert "CT ≥ mild (tried)" in drawing and "CT ≥ moderate" not in drawing

    slider.locator("[data-reset]").click()
    assert slider.locator("[data-cell=tp]").text_content() == "13"
    assert lab.locator("#roc-rule-0").text_content().strip() == "● CT ≥ moderate"


def test_a_half_rounds_up_all_over_the_page(lab):
    assert tried(lab, "CT", "moderate").locator("[data-cell=sensitivity]").text_content() == "0.813"  # 13 of 16
    assert (
        "0.813" in lab.locator("table.summary").inner_text()
        and "0.812" not in lab.locator("table.summary").inner_text()
    )


BROKEN_WORDS = """() => [...document.querySelectorAll("td, th")].flatMap(cell => [...cell.childNodes]).flatMap(node =>
  node.nodeType !== Node.TEXT_NODE ? [] : [...node.data.matchAll(/[^\\s-]+/g)].filter(word => {
    const range = new Range();
    range.setStart(node, word.index);
    range.setEnd(node, word.index + word[0].length);
    return range.getClientRects().length > 1;
  }).map(word => word[0]))"""
OVERPRINTED = """() => [...document.querySelectorAll("svg")].flatMap(svg => {
  const boxes = [...svg.querySelectorAll("text")].map(text => [text.textContent, text.getBoundingClientRect()]);
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.35 * Math.min(a.height, b.height);
  const isCovered = ([, box], at) => boxes.slice(at + 1).some(([, other]) => overlap(box, other));
  return boxes.filter(isCovered).map(([text]) => text);
})"""


@pytest.mark.parametrize(("media", "width"), [("print", 673), ("screen", 390), ("screen", 1001)])
def test_cutoffs_and_names_are_whole_and_legible(lab, media, width):
    lab.emulate_media(media=media)
    lab.set_viewport_size({"width": width, "height": 800})
    found = [lab.evaluate(script) for script in (BROKEN_WORDS, OVERPRINTED, OVERFLOWING)]
    lab.emulate_media(media="screen")
    assert found == [[], [], []]


def test_the_contents_lead_to_every_part(lab):
    lab.set_viewport_size({"width": 390, "height": 800})
    assert lab.locator("nav a").all_text_contents() == lab.locator("h2").all_text_contents()
    lab.locator("nav a", has_text="ferritin").click()
    assert lab.locator("h2", has_text="ferritin").bounding_box()["y"] == pytest.approx(0, abs=2)
    lab.locator(".back").click()
    assert lab.locator("nav").bounding_box()["y"] == pytest.approx(0, abs=2)
