import pytest

from analysis.report.arena_page import write_arena_page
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
def browser(tmp_path_factory, replays):
    folder = tmp_path_factory.mktemp("page")
    page = write_arena_page(folder, leagues(replays), {replay.id: folder / "game.json" for replay in replays})
    with chromium(folder / "profile") as browser:
        browser.get(page.as_uri())
        wait_until(lambda: text(browser, ".position"))
        yield browser
        assert not browser.get_log("browser")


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
