"""From the flags of `view` to a tournament on a screen, or in a file."""

import contextlib
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import click

from harness.players.agents.player import Terms, on_terms
from harness.players.human import HUMAN
from harness.players.player import Entrant
from harness.players.spec import BadSpec
from harness.solo.champions import Champions
from harness.solo.lineup import Lineup, NoChampions
from harness.solo.tournament import Tournament
from harness.tasks.registry import get_task
from harness.text.words import shorten
from harness.tracks import Track
from snakeoff.cli.command import SOME_RUN_FAILED, WrongUsage
from snakeoff.cli.screens import has_display, no_keys_for_a_human, show_as_text, show_in_window
from viewer.screens import terminal
from viewer.shows.results import describe_results, results_as_json
from viewer.shows.show import Key
from viewer.shows.tournament import TournamentShow, middle_scene, play_rounds
from viewer.shows.tournament_scene import TournamentScene

_FINAL_SECONDS_IN_A_WINDOW, _FINAL_SECONDS_IN_A_CLIP = 10, 5
NO_DISPLAY = (
    "There is no display to open a window on. Without one, use --terminal, --record FILE.gif, --record FILE.mp4 "
    "or --screenshot FILE.png."
)


@dataclass(frozen=True)
class ViewFlags:
    checkpoints: Path
    task: str
    protocol: str | None
    solutions_dirs: tuple[Path, ...]
    solutions: tuple[str, ...]
    players: tuple[str, ...]
    track: str | None
    speed: int
    seeds: int
    seed: int | None
    timeout: int
    auto: bool
    follow: bool
    record: Path | None
    screenshot: Path | None
    size: tuple[int, int] | None
    terminal: bool
    state: str | None
    move_timeout: float
    as_json: bool

    @property
    def writes_files(self) -> bool:
        return bool(self.record or self.screenshot)

    @property
    def is_live(self) -> bool:
        return not self.writes_files and (not self.terminal or terminal.terminal_stream() is not None)

    @property
    def has_keys(self) -> bool:
        return self.is_live and (not self.terminal or terminal.has_keys())


class Notes:
    """Says each thing once, on stderr."""

    def __init__(self) -> None:
        self._said: set[str] = set()
        self._held: list[str] | None = None

    def __call__(self, text: str) -> None:
        if self._held is not None and text not in self._held:
            self._held.append(text)
        elif self._held is None and text not in self._said:
            self._said.add(text)
            click.echo(shorten(text, 1000), err=True)

    @contextlib.contextmanager
    def held_back(self) -> Iterator[None]:
        self._held = []
        try:
            yield
        finally:
            held, self._held = self._held, None
            for text in held:
                self(text)


def view_tournament(flags: ViewFlags) -> int:
    """Returns the exit status."""
    check_output(flags)
    notes = Notes()
    seed = secrets.randbelow(1_000_000) if flags.seed is None else flags.seed
    lineup, terms = _lineup(flags, notes), Terms(flags.state or "json", flags.move_timeout)

    def entrants() -> list[Entrant]:
        return [on_terms(entrant, terms) for entrant in lineup.entrants()]

    with Tournament(entrants, get_task(flags.task), flags.seeds, flags.timeout, seed) as played:
        try:
            _show(played, flags, notes)
        except KeyboardInterrupt:
            click.echo(results_as_json(played) if flags.as_json else describe_results(played))
            raise
        click.echo(results_as_json(played) if flags.as_json else describe_results(played))
        return SOME_RUN_FAILED if all(seat.error for seat in played.seats) else 0


def check_output(flags: ViewFlags) -> None:
    if flags.terminal and flags.writes_files:
        raise WrongUsage("--terminal cannot be used with --record or --screenshot.")
    if flags.record:
        from viewer.screens.recording import why_not_record

        if reason := why_not_record(flags.record):
            raise WrongUsage(reason)


def _lineup(flags: ViewFlags, notes: Notes) -> Lineup:
    since = datetime.now(UTC) if flags.follow else None
    look = partial(Champions, flags.checkpoints, get_task(flags.task), flags.protocol, flags.solutions_dirs, since)
    track = Track(flags.track) if flags.track else None
    lineup = Lineup(look, notes, flags.solutions, flags.players, track, flags.follow)
    lacks_display = not flags.terminal and not flags.writes_files and not has_display()
    while True:
        try:
            entrants = lineup.entrants()
            break
        except BadSpec as error:
            if not (isinstance(error, NoChampions) and flags.follow and flags.is_live and not lacks_display):
                raise WrongUsage(f"{error}\n{NO_DISPLAY}" if lacks_display else str(error)) from None
            notes(f"{error} Waiting for the first; Ctrl-C stops.")
            time.sleep(1)
    if lacks_display:
        raise WrongUsage(NO_DISPLAY)
    if not flags.has_keys and any(entrant.track == HUMAN for entrant in entrants):
        raise no_keys_for_a_human("--terminal")
    return lineup


def _show(tournament: Tournament, flags: ViewFlags, notes: Notes) -> None:
    parts = TournamentScene(tournament, flags.checkpoints, shows_generations=flags.follow)
    stay = _FINAL_SECONDS_IN_A_CLIP if flags.writes_files else 0 if flags.terminal else _FINAL_SECONDS_IN_A_WINDOW
    show = TournamentShow(tournament, parts, notes, flags.speed, flags.auto or not flags.has_keys, stay, flags.has_keys)
    if flags.writes_files:
        _write_files(show, flags, notes)
    elif flags.terminal:
        with notes.held_back() if flags.is_live else contextlib.nullcontext():
            show_as_text(show, play_rounds(show), to_stderr=flags.as_json)
    else:
        show_in_window(show, flags.size)


def _write_files(show: TournamentShow, flags: ViewFlags, notes: Notes) -> None:
    from viewer.screens.recording import record, save_picture

    if flags.screenshot:
        with writing(flags.screenshot, notes):
            save_picture(middle_scene(show), flags.screenshot, flags.size)
    if flags.record:
        show.press(Key.REPLAY)
        with writing(flags.record, notes):
            record(show, flags.record, flags.size)
    else:
        for _ in play_rounds(show):
            pass


@contextlib.contextmanager
def writing(path: Path, notes: Notes) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise click.ClickException(f"{path} cannot be written: {error.strerror or error}") from None
    notes(f"Wrote {path}")
