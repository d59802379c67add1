"""Playing matches on a pool, in batches, and saving each game as soon as it ends."""

import contextlib
import gc
import itertools
import math
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from arena.archive import read_replay
from arena.match import Match
from arena.players.player import ERROR, TIMEOUT, Answer, ArenaPlayer, Contestant, ModelCannotPlay
from harness.llm.model import ModelSpec
from harness.scheduling.events import Done, EventSender, Lost, Made, Note
from harness.scheduling.pool import Pool
from harness.scheduling.study import RETRY_DELAYS
from harness.store.errors import NewerFormat, Unreadable
from harness.store.files import write_atomically
from harness.store.folder import LOCK
from harness.text.progress import ProgressBar, say
from harness.text.words import shorten

_BATCHES = 32  # enough to keep many workers busy to the end, and few enough that their start-up does not count
_POLL_SECONDS = 0.25
_SERVER_PATIENCE = 30  # seconds: one that was started just now may still be compiling


@dataclass(frozen=True)
class ModelStopped(Done):
    """The end of a batch in which a model turned out unable to play."""

    model: ModelSpec
    message: str
    is_rejected: bool


class Leftover(NamedTuple):
    """What a contest could not play."""

    matches: list[Match]
    has_rejection: bool  # an endpoint refused a model's key, name or settings


@dataclass(frozen=True)
class MatchBatch:
    """A job for one worker: matches that share their opened players."""

    matches: tuple[Match, ...]
    cores: int = 1

    def asks(self, model: ModelSpec) -> bool:
        return any(model in each.models for match in self.matches for each in match.contestants)

    def do(self, folder: Path, observer: EventSender) -> Done:
        players: dict[str, ArenaPlayer] = {}
        try:
            for match in self.matches:
                try:
                    _play(match, players, observer)
                except ModelCannotPlay as error:  # such a game is alone in its batch
                    return ModelStopped(observer.run, error.model, str(error), error.is_rejected)
                except Exception as error:  # the other games go on, and this one stays unplayed
                    names = " and ".join(each.name for each in match.contestants)
                    observer.note(f"A game of {names} failed: {shorten(str(error) or repr(error), 400)}")
        finally:
            for player in players.values():
                player.close()
        return Done(observer.run)


def _play(match: Match, players: dict[str, ArenaPlayer], observer: EventSender) -> None:
    def hear(seat: int, answer: Answer) -> None:
        if answer.fallback in (ERROR, TIMEOUT):
            observer.note(f"{match.contestants[seat].name} missed a move: {shorten(answer.problem or '', 400)}")

    for each in match.contestants:
        if each.name not in players:
            players[each.name] = each.open()
            gc.freeze()  # a full collection of all that the compiler left would make a server seem late
    observer.made(match.id, match.play([players[each.name] for each in match.contestants], hear).to_json())


def replay_path(folder: Path, match_id: str) -> Path:
    return folder / f"{match_id}.json"


@contextlib.contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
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


def play_missing(matches: Sequence[Match], folder: Path, open_pool: Callable[[], Pool], retry_failed: bool) -> Leftover:
    """Plays those that the folder lacks. Raises `NewerFormat`."""
    due = unplayed(matches, folder, say, retry_failed)
    done = len(matches) - len(due)
    say(f"Games to play: {len(due)}{f'; already in {folder}: {done}' if done else ''}.")
    if not due:
        return Leftover([], has_rejection=False)
    for contestant in dict.fromkeys(each for match in due for each in match.contestants if each.url):
        _wait_for_server(contestant)

    def count() -> None:
        nonlocal done
        done += 1
        bar.update(done, f"[{done}/{len(matches)}] games played")

    pool = open_pool()
    with contextlib.closing(ProgressBar(len(matches), "games", done)) as bar:
        try:
            return play_matches(due, folder, pool, count, say)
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
                    raise ConnectionError(f"No Battlesnake server answers at {contestant.name}: {error}.") from None
            if attempt == 0:
                say(f"Waiting up to {_SERVER_PATIENCE} s for {contestant.name} to start.")
            time.sleep(0.25)


def unplayed(matches: Sequence[Match], folder: Path, say: Callable[[str], None], retry_failed: bool) -> list[Match]:
    """With `retry_failed`, also those in which a player's provider or server failed. Raises `NewerFormat`."""

    def is_due(match: Match) -> bool:
        if not (path := replay_path(folder, match.id)).exists():
            return True
        try:
            replay = read_replay(path)
        except NewerFormat:
            raise
        except Unreadable as error:
            say(f"{error}; playing it again.")
            return True
        return retry_failed and any(step and step.fallback == ERROR for each in replay.rounds for step in each.steps)

    return list(filter(is_due, matches))


def play_matches(
    matches: Sequence[Match], folder: Path, pool: Pool, saved: Callable[[], object], say: Callable[[str], None]
) -> Leftover:
    """A model that cannot play is asked no more, and the others go on. Closes the pool."""
    left, waiting = {match.id: match for match in matches}, deque(_batches(matches))
    running: dict[int, MatchBatch] = {}
    losses: Counter[str] = Counter()  # of workers, by the match that they were at
    stopped: list[ModelSpec] = []
    started, said, has_rejection = 0, set(), False

    def save(made: Made) -> None:
        write_atomically(replay_path(folder, left[made.name].id), made.content)
        del left[made.name]
        saved()

    with contextlib.ExitStack() as stack:
        no_files = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # the replays come as events
        stack.callback(pool.close)
        try:
            while waiting or running:
                if waiting and pool.has_room_for(waiting[0], len(waiting)):
                    running[started] = waiting.popleft()
                    pool.start(started, running[started], no_files)
                    started += 1
                    continue
                match pool.next_event(_POLL_SECONDS):
                    case Made() as made:
                        save(made)
                    case Note(_, text) if text not in said:
                        said.add(text)
                        say(text)
                    case ModelStopped(run, model, message, is_rejected):
                        del running[run]
                        has_rejection |= is_rejected
                        if model not in stopped:
                            stopped.append(model)
                            say(shorten(message, 800))
                        waiting = deque(batch for batch in waiting if not batch.asks(model))
                    case Done(run):
                        del running[run]
                    case Lost(run, cause):
                        if rest := tuple(each for each in running.pop(run).matches if each.id in left):
                            losses[rest[0].id] += 1
                            gives_up = losses[rest[0].id] > len(RETRY_DELAYS)
                            say(f"A game was cut short: {cause}. It is {'left out' if gives_up else 'played again'}.")
                            waiting.appendleft(MatchBatch(rest[1:] if gives_up else rest))
        except KeyboardInterrupt:
            while event := pool.next_event(0):  # games that are paid for
                if isinstance(event, Made):
                    save(event)
            raise
    return Leftover(list(left.values()), has_rejection)


def _batches(matches: Sequence[Match]) -> list[MatchBatch]:
    """A game over the network is slow, so it goes alone."""
    remote = [match for match in matches if any(each.is_remote for each in match.contestants)]
    local = [match for match in matches if not any(each.is_remote for each in match.contestants)]
    size = max(1, math.ceil(len(local) / _BATCHES))
    parts = (tuple(local[first : first + size]) for first in range(0, len(local), size))
    return [*(MatchBatch((match,)) for match in remote), *map(MatchBatch, parts)]
