"""From the flags of `arena` to games, and from a folder of games to the terminal and the page."""

import contextlib
import itertools
import json
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
from filelock import FileLock, Timeout
from tqdm import tqdm

from arena.archive import read_folder
from arena.contest import play_matches, unplayed
from arena.match import Match, plan_matches
from arena.players.kinds import Sources, find_contestants
from arena.players.player import Contestant
from arena.rules.rulesets import SNAKEBENCH, make_rules
from arena.standings import leagues
from harness.players.spec import BadSpec
from harness.store.errors import NewerFormat
from harness.store.folder import LOCK
from snakeoff.cli.command import SOME_RUN_FAILED, WrongUsage
from snakeoff.cli.progress import say
from snakeoff.cli.studies import StudyFlags

_SECONDS_BETWEEN_LINES = 10
_SERVER_PATIENCE = 30  # seconds: one that was started just now may still be compiling


@dataclass(frozen=True, kw_only=True)
class ArenaFlags:
    players: Sequence[str]
    models: Sequence[str]
    more_models: Sequence[str]
    rules: str | None
    games: int | None
    all_in: bool
    width: int | None
    height: int | None
    max_rounds: int | None
    num_apples: int | None
    move_timeout: float
    seed: int
    workers: int | None
    scheduler: str | None
    out: Path | None
    retry_failed: bool
    rate: Path | None
    as_json: bool
    base_url: str | None
    checkpoints: Path
    task: str
    protocol: str | None
    solutions_dirs: tuple[Path, ...]

    def plan(self) -> list[Match]:
        specs = [*self.players, *(f"llm:{model.removeprefix('llm:')}" for model in (*self.models, *self.more_models))]
        if len(specs) < (1 if self.rules == "solo" else 2):
            raise WrongUsage("A game takes two players, or one under --rules solo: --player flood --player random.")
        sources = Sources(self.checkpoints, self.task, self.protocol, self.solutions_dirs, self.base_url)
        contestants = contestants_for(specs, sources)
        games = self.games or (len(specs) if self.all_in else 2)
        settings = {"width": self.width, "height": self.height, "max_rounds": self.max_rounds}
        try:
            rules = make_rules(self.rules or SNAKEBENCH, apples=self.num_apples, **settings)
            return plan_matches(rules, contestants, games, self.seed, self.all_in, round(1000 * self.move_timeout))
        except ValueError as error:
            raise WrongUsage(f"There can be no such game: {error}.") from None


def contestants_for(specs: Iterable[str], sources: Sources) -> list[Contestant]:
    try:
        return find_contestants(specs, sources)
    except BadSpec as error:
        raise WrongUsage(str(error)) from None


def run_arena(flags: ArenaFlags) -> int:
    """Returns the exit status."""
    if flags.more_models and not flags.models:
        raise WrongUsage(f"{flags.more_models[0]!r} follows no --models. Give --player once for each player.")
    if flags.rate:
        if flags.players or flags.models:
            raise WrongUsage("--rate plays nothing, so it takes no players.")
        _report(flags.rate, flags.out or flags.rate, flags.rules, flags.as_json)
        return 0
    matches, folder = flags.plan(), flags.out or Path("matches")
    with _alone_in(folder):
        failed = _play(matches, folder, flags)
        if len(failed) < len(matches):
            _report(folder, folder, matches[0].rules.name, flags.as_json)
    if failed:
        say(f"{len(failed)} of {len(matches)} games could not be played. The same command tries them again.")
    return SOME_RUN_FAILED if failed else 0


@contextlib.contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Or two commands could both pay for one game."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"Another command is playing in {folder}; waiting for that.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _play(matches: Sequence[Match], folder: Path, flags: ArenaFlags) -> list[Match]:
    try:
        due = unplayed(matches, folder, say, flags.retry_failed)
    except NewerFormat as error:
        raise click.ClickException(str(error)) from None
    done = len(matches) - len(due)
    say(f"Games to play: {len(due)}" + f"; already in {folder}: {done}" * bool(done) + ".")
    if not due:
        return []
    for contestant in dict.fromkeys(each for match in due for each in match.contestants if each.url):
        _wait_for_server(contestant)
    pool = StudyFlags(workers=flags.workers, scheduler=flags.scheduler).open_pool()
    with contextlib.closing(_Progress(done, len(matches))) as progress:
        try:
            return play_matches(due, folder, pool, progress.count, say)
        except KeyboardInterrupt:
            say("Stopping. The same command plays the games that are left.")
            raise


def _wait_for_server(contestant: Contestant) -> None:
    from arena.players.url import NoAnswer, UrlPlayer

    deadline = time.monotonic() + _SERVER_PATIENCE
    with contextlib.closing(UrlPlayer(contestant.url or "")) as player:
        for attempt in itertools.count():
            try:
                player.greet()
                break
            except NoAnswer as error:
                if not error.is_refused or time.monotonic() > deadline:
                    raise click.ClickException(
                        f"No Battlesnake server answers at {contestant.name}: {error}."
                    ) from None
            if attempt == 0:
                say(f"Waiting up to {_SERVER_PATIENCE} s for {contestant.name} to start.")
            time.sleep(0.25)


class _Progress:
    """A bar on a terminal, and a line now and then anywhere else."""

    def __init__(self, done: int, total: int) -> None:
        self._done, self._total, self._next_line = done, total, 0.0
        self._bar = tqdm(initial=done, total=total, unit=" games", smoothing=0, leave=False, disable=None)

    def count(self) -> None:
        self._done += 1
        self._bar.update()
        if not sys.stderr.isatty() and (self._done == self._total or time.monotonic() >= self._next_line):
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            say(f"[{self._done}/{self._total}] games played")

    def close(self) -> None:
        self._bar.close()


def _report(folder: Path, out: Path, rules: str | None, as_json: bool) -> None:
    """The page has every league, and the terminal that of `rules`, if they are given."""
    from analysis.report.arena_page import write_arena_page
    from analysis.report.arena_tables import describe_league, league_as_data

    replays, notes = read_folder(folder)
    for note in notes:
        say(note)
    found = leagues(replays.values())
    if not (shown := [league for league in found if rules in (None, league.rules)]):
        raise WrongUsage(f"There are no replays{f' of {rules} games' * bool(rules)} in {folder}.")
    files = {replay.id: path for path, replay in replays.items()}
    page = write_arena_page(out, [*shown, *(league for league in found if rules not in (None, league.rules))], files)
    if as_json:
        click.echo(json.dumps({"format": 1, "leagues": list(map(league_as_data, shown)), "page": str(page)}, indent=2))
    else:
        click.echo("\n\n".join([*map(describe_league, shown), f"Replays and head-to-head results: {page}"]))
