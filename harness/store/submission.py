"""`submission.json` in a run's folder: when a command last asked for the run, from which file and under which name."""

import contextlib
import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter

from harness.solutions.source import Source
from harness.store.errors import NewerFormat, Unreadable
from harness.store.files import read_json, write_atomically
from harness.store.record import Record
from harness.tracks import Track

SUBMISSION = "submission.json"
SUBMISSION_FORMAT = 1

SourceKey = tuple[str, Track, str]


@dataclass(frozen=True, kw_only=True)
class Submission:
    format: int = SUBMISSION_FORMAT
    solution: str  # the name that it is ranked under
    source_file: str
    expected_track: Track
    source_hash: str
    submitted: str  # ISO 8601, in UTC
    paths: tuple[str, ...] = ()  # of the file: from the run's folder, and absolute, so that either of the two can move
    sequential: bool = False  # the command added seeds until the order was settled, which needs a stricter test

    @classmethod
    def of(cls, source: Source, run: Path, submitted: str, sequential: bool = False) -> Self:
        paths = [source.path] if source.path else []
        with contextlib.suppress(ValueError):  # on Windows, no path leads to another drive
            paths = [Path(os.path.relpath(path, run.resolve())).as_posix() for path in paths] + paths
        return cls(
            solution=source.ranked_name,
            source_file=source.file,
            expected_track=source.expected_track,
            source_hash=source.digest,
            submitted=submitted,
            paths=tuple(paths),
            sequential=sequential,
        )

    @classmethod
    def implied_by(cls, record: Record) -> Self:
        """For a run that has none."""
        return cls(
            solution=record.solution,
            source_file=record.source_file,
            expected_track=record.expected_track,
            source_hash=record.source_hash,
            submitted=record.started,
        )

    @property
    def key(self) -> SourceKey:
        return self.source_file, self.expected_track, self.source_hash


_SCHEMA = TypeAdapter(Submission)


def read_submission(run: Path) -> Submission | None:
    """Raises `Unreadable`."""
    return read_json(run / SUBMISSION, _SCHEMA, SUBMISSION_FORMAT)


def write_submission(run: Path, submission: Submission) -> None:
    """Replaces a damaged one, and leaves one in a newer format."""
    try:
        read_submission(run)
    except NewerFormat:
        return
    except Unreadable:
        pass
    write_atomically(run / SUBMISSION, json.dumps(asdict(submission), indent=2).encode(), b"\n")


def latest_by_source(submissions: Iterable[Submission]) -> dict[SourceKey, Submission]:
    """The one that names all the runs of each source. One that is only implied yields to any that was written."""
    return {each.key: each for each in sorted(submissions, key=lambda each: (bool(each.paths), each.submitted))}
