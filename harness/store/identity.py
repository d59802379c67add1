"""Which of a checkpoint folder's solutions a file is. Namesakes are told apart, and an edited or moved file is not."""

import contextlib
import difflib
import itertools
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.solutions.source import Source, read_source
from harness.store.errors import Unreadable
from harness.store.folder import SOURCE, RunFolder
from harness.store.submission import Submission, latest_by_source, read_submission
from harness.tracks import Track

_ALIKE = 0.5  # the share of their lines that two versions of one solution have in common, at the least


@dataclass(frozen=True)
class Version:
    """A source that a checkpoint folder has runs of."""

    submission: Submission
    run: Path

    @property
    def stored_file(self) -> Path:
        return self.run / SOURCE / Path(self.submission.source_file).name

    @property
    def origins(self) -> list[Path]:
        """Where its file was."""
        return [Path(os.path.normpath(self.run.resolve() / path)) for path in self.submission.paths]


def find_versions(solution_folder: Path, like: Source) -> list[Version]:
    """Those of files with that name and track, in the order in which they were last asked for."""
    runs: dict[Submission, Path] = {}
    for run in sorted(solution_folder.glob("*/")):
        with contextlib.suppress(Unreadable):
            runs[Submission.implied_by(RunFolder(run).read_record())] = run
        with contextlib.suppress(Unreadable):
            if submission := read_submission(run):
                runs[submission] = run
    return [
        Version(each, runs[each])
        for each in sorted(latest_by_source(runs).values(), key=lambda each: (bool(each.paths), each.submitted))
        if (Path(each.source_file).stem, each.expected_track) == (Path(like.file).stem, like.expected_track)
    ]


def equivalents(source: Source, versions: Sequence[Version]) -> Iterator[Source]:
    """The same program under other hashes. 0.1.0 took a `random.py` beside a file for what its `import random` gets."""
    for version in versions:
        folder = version.stored_file.parent
        if version.submission.source_hash == source.digest or _lines(version.stored_file) != _own_lines(source):
            continue
        with contextlib.suppress(OSError):
            stored = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.py")}
            wider = replace(source, files=stored | source.files)
            is_same = read_source(version.stored_file, source.folder_name).code == source.code
            if is_same and wider.digest == version.submission.source_hash:
                yield wider


def identify(sources: Sequence[Source], versions: Sequence[Version]) -> list[Source]:
    """Gives each of some files with one name and track the name that it is ranked under."""
    known: dict[str, list[Version]] = {}
    for version in versions:
        known.setdefault(version.submission.solution, []).append(version)
    named: dict[int, Source] = {}
    taken: set[str] = set()
    pairs = [(_likeness(source, known[name]), at, name) for at, source in enumerate(sources) for name in known]
    for likeness, at, name in sorted(pairs, key=lambda pair: -pair[0]):
        if likeness and at not in named and name not in taken:
            # A copy does not take over from its original, which stays the same solution if either is edited.
            original = _existing_origin(known[name][-1]) if likeness == _COPY else None
            named[at] = replace(sources[at], alias=name, path=str(original) if original else sources[at].path)
            taken.add(name)
    taken.update(known)
    for at, source in enumerate(sources):
        if at not in named:
            others = [other for other in sources if other is not source]
            named[at] = replace(source, alias=_new_name(source, others, taken)) if others or taken else source
            taken.add(named[at].ranked_name)
    return [named[at] for at in range(len(sources))]


_SAME_FILE, _COPY, _LAST_SOURCE, _EARLIER_SOURCE, _SAME_FOLDER_NAME, _NO_ORIGIN = 7, 6, 5, 4, 3, 1


def _likeness(source: Source, versions: Sequence[Version]) -> float:
    """How strong the sign is that the file is that solution, or 0 if it is another."""
    last, path = versions[-1], Path(source.path)
    if any(_is_same_file(origin, path) for origin in last.origins):
        return _SAME_FILE
    if origin := _existing_origin(last):
        return _COPY if source.code.items() >= read_source(origin).code.items() else 0
    if source.digest in (hashes := [version.submission.source_hash for version in versions]):
        return _LAST_SOURCE if source.digest == hashes[-1] else _EARLIER_SOURCE
    if any(origin.parent.name == path.parent.name for origin in last.origins):
        return _SAME_FOLDER_NAME
    shared = difflib.SequenceMatcher(None, _lines(last.stored_file), _own_lines(source)).ratio()
    if not last.origins:
        return _NO_ORIGIN + shared
    return shared if shared >= _ALIKE else 0


def _is_same_file(one: Path, other: Path) -> bool:
    try:
        return one == other or one.samefile(other)
    except (OSError, ValueError):
        return False


def _existing_origin(version: Version) -> Path | None:
    return next(filter(os.path.isfile, version.origins), None)


def _lines(path: Path) -> list[bytes]:
    try:
        return _stripped(path.read_bytes())
    except OSError:
        return []


def _own_lines(source: Source) -> list[bytes]:
    return _stripped(source.files.get(source.file, b""))


def _stripped(content: bytes) -> list[bytes]:
    return list(filter(None, map(bytes.strip, content.splitlines())))


def _new_name(source: Source, others: Sequence[Source], taken: Collection[str]) -> str:
    """Such as `gpt/solution`: with as few of its folders as tell it from the others."""
    own, theirs = _folders(source), [_folders(other) for other in others]
    depths = range(1, len(own) + 1)
    distinct = [depth for depth in depths if all(own[-depth:] != each[-depth:] for each in theirs if each != own)]
    # `ga/NAME` already means NAME on that track.
    by_folder = ("/".join([*own[-depth:], source.name]) for depth in distinct if own[-depth] not in list(Track))
    numbered = (f"{source.name}-{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain(by_folder, numbered) if name not in taken)


def _folders(source: Source) -> list[str]:
    """Without the marks that have a meaning in a player's SPEC."""
    return [re.sub(r"[^\w.-]", "_", part) for part in Path(source.path).parent.parts[1:]]
