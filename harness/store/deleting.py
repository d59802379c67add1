"""Deletes runs, so that a kill at any instant leaves each either whole or gone."""

import contextlib
import os
import re
import shutil
import sys
import uuid
from pathlib import Path

from filelock import FileLock, Timeout

from harness.solutions.provenance import SUFFIX
from harness.store.catalog import StoredRun
from harness.store.errors import NewerFormat, Unreadable
from harness.store.files import PARTIAL, patiently
from harness.store.folder import EARLIER_ROUNDS, HISTORY, LOCK, LOG, RECORD, RESUME, SOURCE, RunFolder, solution_folder
from harness.store.locks import is_held
from harness.store.plan import find_plans
from harness.store.submission import SUBMISSION, read_submission

_TRASH = ".deleted"  # beside the runs, so on their disk. It puts them a level down, where no reader looks.
_OUR_FILES = {RECORD, HISTORY, LOG, RESUME, LOCK, SUBMISSION, SOURCE, ".DS_Store"}  # macOS drops the last everywhere

IN_USE = "a running study has it"


class Protections:
    """Why a folder's run must not be deleted, whatever its record says."""

    def __init__(self, checkpoints: Path) -> None:
        self._checkpoints, root = checkpoints, checkpoints.resolve()
        live = (plan for plan in find_plans(checkpoints)[0] if plan.is_live)
        self._planned = {checkpoints / run.folder for plan in live for run in plan.runs.values()}
        entries = (path for pattern in ("*", "*/*", f"*/{EARLIER_ROUNDS}/*") for path in checkpoints.glob(pattern))
        targets = ((Path(os.path.realpath(path)), root / path.relative_to(checkpoints)) for path in entries)
        self._linked = {target for target, place in targets if target != place}
        self._unreadable: dict[Path, str | None] = {}

    def reason(self, run: StoredRun) -> str | None:
        path, record = run.folder.path, run.record
        solution = self._checkpoints / path.relative_to(self._checkpoints).parts[0]
        if path in self._planned or is_held(path / LOCK):
            return IN_USE
        real = path.resolve()
        if self._linked.intersection([real, *real.parents]):
            return "a symbolic link leads to it"
        has_our_name = re.fullmatch(rf"{re.escape(record.task)}-seed{record.seed}-[0-9a-f]{{10}}(-exact)?", path.name)
        if not has_our_name or solution.name.casefold() != solution_folder(Path(record.source_file).stem).casefold():
            return "it was copied or renamed by hand"
        if foreign := _foreign_file(run):
            return f"it holds {foreign}, which snakeoff did not write"
        if solution not in self._unreadable:
            self._unreadable[solution] = _hides_what_is_current(solution)
        return self._unreadable[solution]


def _foreign_file(run: StoredRun) -> str | None:
    checkpoints = {path for _, path in run.folder.all_checkpoints()}
    for path in sorted(run.folder.path.iterdir()):
        if not (path in checkpoints or path.name in _OUR_FILES or path.suffix == PARTIAL):
            return path.name
    for path in sorted((run.folder.path / SOURCE).rglob("*")):
        is_source = path.name == run.record.source_file or path.name.endswith((".py", ".pyc", SUFFIX, PARTIAL))
        if not (is_source or path.is_dir() or path.name in _OUR_FILES):
            return path.relative_to(run.folder.path).as_posix()
    return None


def _hides_what_is_current(solution: Path) -> str | None:
    """A file that cannot be read, and that may say which source was last asked for, or which rounds it has."""
    for path in sorted(solution.glob("*/")):
        try:
            read_submission(path)
        except Unreadable as problem:
            return str(problem)
        try:
            RunFolder(path).read_record()
        except Unreadable as problem:
            if isinstance(problem, NewerFormat):
                return str(problem)
    return None


def size_of(folder: Path) -> int:
    """In bytes, without what links lead to."""
    total = 0
    for above, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                total += Path(above, name).lstat().st_size
    return total


def discard(run: StoredRun) -> bool:
    """Moves it to the trash in one step. False if a command is training it, or has since it was read."""
    path = run.folder.path
    lock = FileLock(path / LOCK)
    try:
        with lock.acquire(blocking=False):
            stored = run.folder.read_record()
            if (stored.status, stored.ended) != (run.record.status, run.record.ended):
                return False
            if sys.platform == "win32":  # which renames no folder that has an open file, so that is the guard there
                lock.release()
            (trash := path.parent / _TRASH).mkdir(exist_ok=True)
            patiently(lambda: path.rename(trash / uuid.uuid4().hex))
    except (Timeout, Unreadable):
        return False
    return True


def find_trash(checkpoints: Path) -> list[Path]:
    """The runs that were discarded, by this command or by one that was cut short."""
    root, patterns = checkpoints.resolve(), (f"*/{EARLIER_ROUNDS}/{_TRASH}/*", f"*/{_TRASH}/*")
    found = (path for pattern in patterns for path in checkpoints.glob(pattern))
    ours = (path for path in found if re.fullmatch("[0-9a-f]{32}", path.name))
    return [path for path in ours if path.resolve() == root / path.relative_to(checkpoints)]


def empty_trash(checkpoints: Path) -> None:
    """Folders that are left empty go too."""
    for path in find_trash(checkpoints):
        with contextlib.suppress(FileNotFoundError):  # another command is at it
            shutil.rmtree(path)
        with contextlib.suppress(OSError):
            for folder in path.relative_to(checkpoints).parents[:-1]:
                (checkpoints / folder).rmdir()
