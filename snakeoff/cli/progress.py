"""A study's progress on stderr: bars on a terminal, and a line now and then anywhere else."""

import contextlib
import sys
import threading
import time
from collections.abc import Sequence
from typing import Any

from tqdm import tqdm

from harness.referee.job import Job
from harness.scheduling.events import Ended, Event, Lost, Note, Progress, Started
from harness.store.record import Record
from harness.text.tables import duration
from harness.text.words import shorten

_SECONDS_BETWEEN_LINES = 15
_MOST_BARS = 12

tqdm.set_lock(threading.RLock())  # its own lock spans processes, for which Python may start one more


def say(text: str) -> None:
    """A line on stderr that leaves the bars whole. A full disk or a closed pipe there must not end a study."""
    with contextlib.suppress(OSError):
        tqdm.write(text, sys.stderr)


def describe_event(event: Event) -> str:
    match event:
        case Progress(_, record):
            return f"generation {record.generations}/{record.planned_generations}{_score(record, ', ')}"
        case Note(_, text):
            return text
        case Lost(_, cause):
            return f"{cause}; that is not the solution's fault, so it will be tried again"
        case Ended(_, Record(error=error)):
            return _describe_ending(event) + (f": {error.message}" if error else "")
    return "started"


def _describe_ending(event: Ended) -> str:
    """Without a failure's cause, which the closing table gives once."""
    record = event.record
    if record.error:
        return f"{'failed earlier' if event.reused else 'failed'} ({record.error.kind})"
    verb = "already finished" if event.reused else "finished"
    return f"{verb}, score {record.score:.2f}, in {duration(record.seconds)}"


def _score(record: Record, lead: str) -> str:
    return "" if record.validation_score is None else f"{lead}validation score {record.validation_score:.2f}"


def open_progress(jobs: Sequence[Job]) -> "Lines":
    return Bars(jobs) if sys.stderr.isatty() else Lines(jobs)


class Lines:
    def __init__(self, jobs: Sequence[Job]) -> None:
        self._jobs = jobs
        self._next_line: dict[int, float] = {}
        self._first_seen: dict[int, Record] = {}
        self._ended = 0

    def show(self, event: Event) -> None:
        match event:
            case Started(run):
                self._first_seen.pop(run, None)
                self._next_line[run] = time.monotonic() + _SECONDS_BETWEEN_LINES
            case Progress():
                self._show_progress(event)
            case Ended(run):
                self._ended += 1
                self._next_line.pop(run, None)
                self._first_seen.pop(run, None)
                say(f"[{self._ended}/{len(self._jobs)}] {self._label(run)}: {_describe_ending(event)}")
            case _:
                say(f"{self._label(event.run)}: {shorten(describe_event(event), 600)}")

    def close(self) -> None:
        with contextlib.suppress(OSError):
            sys.stderr.flush()

    def _label(self, run: int) -> str:
        return shorten(self._jobs[run].label, 80)

    def _show_progress(self, event: Progress) -> None:
        record = event.record
        if not record.generations:
            return
        first = self._first_seen.setdefault(event.run, record)  # the pace is taken from here, after the start-up
        if record.generations > first.generations and time.monotonic() >= self._next_line[event.run]:
            self._next_line[event.run] = time.monotonic() + _SECONDS_BETWEEN_LINES
            pace = (record.seconds - first.seconds) / (record.generations - first.generations)
            left = pace * max(0, (record.planned_generations or 0) - record.generations)
            say(f"{self._label(event.run)}: {describe_event(event)}, {duration(left)} left")


class Bars(Lines):
    def __init__(self, jobs: Sequence[Job]) -> None:
        super().__init__(jobs)
        self._width = min(40, max(len(job.label) for job in jobs))
        self._bars: dict[int, Any] = {}
        self._study = self._new_bar("study", len(jobs), 0, "runs", smoothing=0, disable=len(jobs) == 1)

    def show(self, event: Event) -> None:
        if isinstance(event, Ended | Lost) and event.run in self._bars:
            self._bars.pop(event.run).close()
        if isinstance(event, Ended):
            self._study.update()
        super().show(event)

    def close(self) -> None:
        for bar in (*self._bars.values(), self._study):
            bar.close()

    def _show_progress(self, event: Progress) -> None:
        record = event.record
        if event.run not in self._bars and len(self._bars) < _MOST_BARS:
            label = self._label(event.run)
            self._bars[event.run] = self._new_bar(label, record.planned_generations, record.generations, "generations")
        if (bar := self._bars.get(event.run)) is not None:
            bar.set_postfix_str(_score(record, ""), refresh=False)
            bar.update(min(record.generations, bar.total) - bar.n)

    def _new_bar(self, label: str, total: int | None, done: int, unit: str, **options: Any) -> Any:
        return tqdm(
            desc=shorten(label, self._width).ljust(self._width),
            total=total,
            initial=done,
            unit=unit,
            leave=False,
            miniters=0,
            dynamic_ncols=True,
            bar_format="{desc} {bar} {n}/{total} {unit}{postfix}, {remaining} left",
            **options,
        )
