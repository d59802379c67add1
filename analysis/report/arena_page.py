"""The arena's page: leaderboards, head-to-head results, games and their replays, in one file."""

import base64
import gzip
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from pathlib import Path
from typing import Any

from analysis.colours import PALETTE
from analysis.report.arena_tables import deaths_table, leaderboard_table, remote_table
from analysis.report.page import render_page
from analysis.report.tables import Table
from arena.explanation import explain
from arena.replay import Replay
from arena.standings import League
from harness.store.files import write_atomically

PAGE = "arena.html"


def write_arena_page(folder: Path, leagues: Sequence[League], files: Mapping[str, Path]) -> Path:
    """`files` has each replay's, by its id."""
    names = dict.fromkeys(standing.name for league in leagues for standing in league.standings)
    colours = {name: PALETTE[place % len(PALETTE)] for place, name in enumerate(names)}
    tables = [[_linked(make(each)) for make in (leaderboard_table, deaths_table, remote_table)] for each in leagues]
    games = [_game(replay, files[replay.id]) for league in leagues for replay in league.replays]
    data = {"colours": list(colours.items()), "palette": PALETTE, "games": games}
    sections = list(zip(leagues, tables, map(_head_to_head_lines, leagues), strict=True))
    page = render_page("arena.html", leagues=sections, colours=colours, data=data, game_lines=_game_lines(games))
    write_atomically(folder / PAGE, page)
    return folder / PAGE


def _linked(table: Table) -> dict[str, Any]:
    """The template links each cell whose `row` names someone."""
    names = table.headings.index("player")
    rows = [[cell._asdict() | {"row": cell is row[names] and cell.text} for cell in row] for row in table.rows]
    return vars(table) | {"rows": rows}


def _head_to_head_lines(league: League) -> Iterator[Sequence[object]]:
    """For download. A spreadsheet would take the page's 3-1-2 for a date, so each count has a column."""
    yield "player", "rival", "wins", "losses", "ties"
    for one, rival in permutations(league.standings, 2):
        if scores := one.against.get(rival.name):
            yield one.name, rival.name, scores[1], scores[0], scores[0.5]


def _game_lines(games: Sequence[Mapping[str, Any]]) -> Iterator[Sequence[object]]:
    facts = "id", "rules", "started", "seconds", "rounds", "reason"
    yield "game", "player", "result", "apples", "cause of death", *facts[:-1], "decided by"
    for number, game in enumerate(games, 1):
        yield from ((number, *seat, *(game[fact] for fact in facts)) for seat in game["seats"])


def _game(replay: Replay, file: Path) -> dict[str, Any]:
    """What the list of games shows, and the whole replay, which the page unpacks only when it is opened."""
    return {
        "id": replay.id,
        "file": file.name,
        "rules": replay.rules.name,
        "started": replay.started.isoformat(timespec="seconds"),
        "seconds": round((replay.ended - replay.started).total_seconds(), 1),
        "rounds": len(replay.rounds),
        **explain(replay)._asdict(),
        "seats": [[seat.name, seat.result, seat.apples, seat.death and seat.death.cause] for seat in replay.seats],
        "replay": base64.b64encode(gzip.compress(replay.to_json(), 6, mtime=0)).decode(),
    }
