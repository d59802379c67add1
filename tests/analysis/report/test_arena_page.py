from urllib.parse import unquote

import pytest
from selenium.webdriver.support.select import Select

from analysis.report.arena_page import write_arena_page
from arena.explanation import explain
from arena.snakebench_replay import from_snakebench
from arena.standings import leagues
from tests.arena_support import play, snakebench_document
from tests.report_support import chromium
from tests.support import wait_until

MARKUP = "<img src=x onerror=\"document.title='run'\"> & <!--<script>"
REPLY = f"</script>{MARKUP}\nLEFT"


@pytest.fixture(scope="module")
def replays():
    played = [play("flood", "greedy", "random", rules=rules, seed=1) for rules in ("wrapped", "royale")]
    return [from_snakebench(snakebench_document((MARKUP, "bee"), reply=REPLY)), *played]


@pytest.fixture(scope="module")
def page(tmp_path_factory, replays):
    folder = tmp_path_factory.mktemp("page")
    return write_arena_page(folder, leagues(replays), {replay.id: folder / "game.json" for replay in replays})


@pytest.fixture(scope="module")
def browser(page):
    with chromium(page.parent / "profile") as browser:
        browser.get(page.as_uri())
        wait_until(lambda: text(browser, ".position"))
        yield browser
        assert not browser.get_log("browser")


def visit(browser, page, fragment=""):
    browser.get("about:blank")
    browser.get(page.as_uri() + fragment)


def text(browser, selector):
    return browser.find_element("css selector", selector).text


def click(browser, selector):
    browser.find_element("css selector", selector).click()


@pytest.mark.slow
def test_names_and_reasoning_stay_text_and_the_controls_work(browser):
    click(browser, "#snakebench .matrix a[data-rival=bee]")
    assert text(browser, "#count") == "1 game"
    assert text(browser, "#list tr").split()[2:4] == ["bee", "won"]
    click(browser, "#list tr")
    wait_until(
        lambda: (
            browser.find_elements("css selector", "#list tr[aria-current]")
            and text(browser, ".position") == "Round 1 of 2"
        )
    )
    assert MARKUP in text(browser, "#snakebench tbody tr")
    assert text(browser, ".seat:nth-child(2) pre") == REPLY
    click(browser, ".step")
    assert (text(browser, ".position"), "1 apple" in text(browser, ".seat")) == ("Round 2 of 2", True)
    click(browser, ".back")
    click(browser, ".play")
    wait_until(lambda: text(browser, ".position") == "Over after 2 rounds")
    assert (text(browser, ".play"), "died in round 2: wall" in text(browser, "#seats")) == ("Play", True)
    assert browser.title == "The arena"


@pytest.mark.slow
def test_the_page_follows_a_game_as_python_does(browser, replays):
    for replay in replays[1:]:
        browser.execute_script("location.hash = arguments[0]", f"#game={replay.id}")
        wait_until(lambda id=replay.id: browser.execute_script("return viewer.replay.id") == id)
        shown = browser.execute_script(
            "return viewer.boards.map((b) => [b.snakes.map((s) => s.cells), b.food, b.hazards])"
        )
        assert shown == [
            [
                [list(map(list, snake.cells)) for snake in board.snakes],
                list(map(list, board.food)),
                list(map(list, board.hazards)),
            ]
            for board in replay.boards()
        ]
    click(browser, ".play")
    click(browser, ".play")
    assert browser.execute_script("return [playback.isPlaying, playback.frame < viewer.replay.rounds.length]") == [
        False,
        True,
    ]


def pick(browser, menu, name):
    Select(browser.find_element("id", menu)).select_by_value(name)


def listed(browser):
    """The menus, and whom the listed games are against."""
    return browser.execute_script(
        "return [...document.querySelectorAll('#games select')].map((menu) => menu.value)"
        ".concat([[...document.querySelectorAll('#list td:nth-child(2)')].map((cell) => cell.textContent)])"
    )


@pytest.mark.slow
def test_back_restores_the_menus_with_their_own_games(browser, page, tmp_path):
    (elsewhere := tmp_path / "elsewhere.html").write_text("<title>elsewhere</title>")
    ant_games, bee_games = [MARKUP, "bee", "snakebench", ["bee"]], ["bee", "", "snakebench", [MARKUP]]
    visit(browser, page)
    click(browser, "#snakebench .matrix a[data-rival=bee]")
    click(browser, "#snakebench a[data-player=bee]")
    assert listed(browser) == bee_games
    browser.back()
    wait_until(lambda: listed(browser) == ant_games)
    browser.forward()
    wait_until(lambda: listed(browser) == bee_games)
    pick(browser, "player", "flood")
    pick(browser, "rules", "royale")
    browser.get(elsewhere.as_uri())
    browser.back()
    wait_until(lambda: text(browser, ".position"))
    assert listed(browser) == ["flood", "", "royale", ["greedy, random"]]
    browser.refresh()
    assert listed(browser) == ["flood", "", "royale", ["greedy, random"]]


@pytest.mark.slow
def test_a_new_filter_keeps_the_order_that_the_arrow_shows(browser, page):
    def column():
        return [cell.text for cell in browser.find_elements("css selector", "#list td:first-child")]

    visit(browser, page)
    pick(browser, "player", "flood")
    rising = column()
    click(browser, "#games th")
    click(browser, "#games th")
    pick(browser, "player", "greedy")
    assert browser.find_element("css selector", "#games th").get_attribute("aria-sort") == "descending"
    assert column() == rising[::-1] != rising


@pytest.mark.slow
@pytest.mark.parametrize("id", ["nothing", "", "%", "%3Cb%3Eone"])
def test_a_wrong_link_says_so_and_opens_no_game(browser, page, id):
    visit(browser, page, f"#game={id}")
    assert f"There is no game “{unquote(id)}”" in text(browser, "#replay")
    assert not browser.find_element("id", "board").is_displayed()
    click(browser, "#list tr")
    wait_until(lambda: text(browser, ".position"))
    assert "no game" not in text(browser, "#replay")
    browser.back()
    wait_until(lambda: "no game" in text(browser, "#replay"))
    assert not browser.find_elements("css selector", "#list tr[aria-current]")


@pytest.mark.slow
def test_a_linked_game_is_listed_and_says_why_it_was_won(browser, page, replays):
    for replay in replays:
        visit(browser, page, f"#game={replay.id}")
        wait_until(lambda: text(browser, "#why"))
        assert text(browser, "#why") == explain(replay).sentence
        assert explain(replay).reason in text(browser, "#list tr[aria-current]")
