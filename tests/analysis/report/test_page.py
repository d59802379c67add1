"""The report's page as its reader gets it: alone, on a phone, in dark mode and on paper."""

import base64
import csv
import io

import pytest
from PIL import Image, ImageStat
from selenium.webdriver.common.by import By

from analysis.ranking.loading import load_folder
from analysis.ranking.selection import Selection
from analysis.ranking.suite import all_boards
from analysis.report.exports import lines_as_csv
from analysis.report.report import write_report
from harness.wire.failure import Kind
from tests.made_up_runs import SOURCE, food_for, write_run, write_runs, write_suite
from tests.report_support import chromium, emulate
from tests.support import wait_until

LONG, FORMULA = "W" * 90 + "_v2", '=HYPERLINK("x"), 蛇'
OPEN_ALL = "document.querySelectorAll('details').forEach((each) => each.open = true)"


def write_page(runs, out):
    """Without plots, which take seconds."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("analysis.plots.gallery.PLOTS", {})
        patch.setattr("analysis.plots.gallery.SUITE_PLOTS", {})
        findings = load_folder(runs, Selection(), print)
        return write_report(findings, all_boards(findings), out)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    root = tmp_path_factory.mktemp("page")
    runs, source = root / "runs", SOURCE + f"# {'wide ' * 60}\n" * 80
    write_runs(runs, {LONG: [22, 22.25]}, source=source, provenance={"model": LONG}, first_validation_score=1.0)
    write_runs(runs, {FORMULA: [9, 9.125]})
    write_run(runs, "broken", 0, 3, fails=Kind.EXCEPTION)
    write_suite(runs, LONG, 0, food_for(30))
    return write_page(runs, root / "out").rename(root / "alone.html")


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as session:
        yield session


@pytest.fixture
def browser(session, alone):
    emulate(session, 390)
    session.get(alone.as_uri())
    yield session
    assert session.get_log("browser") == []


def test_a_heading_is_no_formula_either():
    assert lines_as_csv([["=a", "b"], [-1, "@c"]]).splitlines() == ["'=a,b", "-1,'@c"]


@pytest.mark.slow
def test_a_phone_shows_each_name_with_its_score_and_says_what_is_out_of_sight(browser):
    run = browser.execute_script
    run(OPEN_ALL)
    assert run("return document.documentElement.scrollWidth <= document.documentElement.clientWidth")
    in_sight = """return [...document.querySelectorAll(".scrolls")].map((box) => {
        const headings = [...box.querySelectorAll("th")], edges = box.getBoundingClientRect();
        const seen = headings.filter((th) => th.getBoundingClientRect().left >= edges.left - 1
                                          && th.getBoundingClientRect().right <= edges.right + 1);
        return [headings, seen].map((those) => those.map((th) => th.textContent));
    })"""
    tables = run(in_sight)
    assert len(tables) > 8
    for headings, seen in tables:
        assert {"solution", "model", "task", "seed", "score"} & set(headings) <= set(seen)
        assert len(seen) >= 2

    hints = "return [...document.querySelectorAll('.more')].map((more) => more.hidden ? 0 : parseInt(more.textContent))"
    wait_until(lambda: run(hints) == [len(headings) - len(seen) for headings, seen in tables])
    more = browser.find_element(By.CSS_SELECTOR, "#classic .more")
    while (before := more.text) != "← first columns":
        more.click()
        wait_until(lambda before=before: more.text != before)
    headings, seen = next(table for table in run(in_sight) if "gap" in table[0])
    assert (seen[0], seen[-1]) == ("solution", headings[-1])

    emulate(browser, 1400)
    wait_until(lambda: not more.is_displayed(), 20)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scheme", "media", "is_dark"), [("light", "screen", False), ("dark", "screen", True), ("dark", "print", False)]
)
def test_the_screen_follows_dark_mode_and_paper_does_not(browser, scheme, media, is_dark):
    emulate(browser, 700, scheme, media)
    browser.execute_script(OPEN_ALL)
    for selector in ("#classic table", ".failure", "canvas", "pre"):
        part = browser.find_element(By.CSS_SELECTOR, selector)
        browser.execute_script("arguments[0].scrollIntoView()", part)
        wait_until(lambda part=part: part.get_attribute("width") != "1")  # a board is drawn once it is in sight
        greys = ImageStat.Stat(Image.open(io.BytesIO(part.screenshot_as_png)).convert("L"))
        (darkest, lightest), background = greys.extrema[0], greys.median[0]
        assert background < 60 if is_dark else background > 220, selector
        assert lightest - darkest > 120, selector


@pytest.mark.slow
def test_it_prints_whole(browser):
    assert base64.b64decode(browser.print_page()).startswith(b"%PDF")  # which runs the page's own preparations
    emulate(browser, 700, media="print")
    faults = """return [...document.querySelectorAll("table, pre, dl, .scrolls, canvas")].filter((each) =>
        !each.checkVisibility() || each.getBoundingClientRect().right > document.documentElement.clientWidth + 1
        || each.scrollWidth > each.clientWidth + 2 || each.scrollHeight > each.clientHeight + 2 || each.width === 1
    ).map((each) => each.outerHTML.slice(0, 80))"""
    assert browser.execute_script(faults) == []
    assert not [each for each in browser.find_elements(By.CSS_SELECTOR, ".play, .download") if each.is_displayed()]


@pytest.mark.slow
def test_each_table_downloads_with_whole_names_and_unrounded_numbers(browser, tmp_path):
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    links = browser.find_elements(By.CSS_SELECTOR, ".scrolls + .download a")
    assert len(links) == len(browser.find_elements(By.TAG_NAME, "table"))
    link = browser.find_element(By.CSS_SELECTOR, "#classic .download a")
    link.click()
    wait_until((file := tmp_path / link.get_attribute("download")).exists)
    rows = {row["solution"]: row for row in csv.DictReader(file.read_text(encoding="utf-8").splitlines())}
    assert (rows[LONG]["score"], rows[f"'{FORMULA}"]["score"]) == ("22.125", "9.0625")
    assert (rows[LONG]["95% interval"], rows["greedy"]["95% interval"]) == ("[20.54, 23.71]", "")
