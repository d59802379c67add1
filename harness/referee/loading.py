"""Starts a solution in a process of its own: lays its files out as a package, imports it, and reads its config."""

import importlib.util
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.referee.isolated_process import IsolatedProcess
from harness.referee.job import Job
from harness.solutions.paste.recovery import read_code
from harness.solutions.source import Source
from harness.tracks import Track
from harness.wire.failure import Kind, RunFailed, fail
from harness.wire.names import Request

_EVAL_HARNESS = """\
from harness.guest.eval_harness import exports

globals().update(exports({task!r}))
"""


@dataclass(frozen=True)
class Unpacked:
    module: str
    package_folder: Path
    names: dict[str, str]  # the user's name for each file that was written, by its path here
    warnings: list[str]


def unpack(source: Source, task: str, root: Path) -> Unpacked:
    """Writes real files, `eval_harness.py` among them, so that a solution's own process pool can import them too."""
    if source.problem:
        raise RunFailed(source.problem)
    package, module = _package_name(source), re.sub(r"\W", "_", source.name)
    folder = root / package
    folder.mkdir(parents=True)
    (root / "eval_harness.py").write_text(_EVAL_HARNESS.format(task=task), encoding="utf-8")
    (folder / "__init__.py").touch()
    names = {}
    warnings = list(source.warnings)
    for name, content in source.code.items():
        path = folder / (f"{module}.py" if name == source.file else name)
        path.parent.mkdir(parents=True, exist_ok=True)
        names[str(path)] = name
        try:
            code = read_code(name, content)
        except RunFailed:
            if name == source.file:
                raise
            path.write_bytes(content)  # a broken sibling matters only if its import is reached
            continue
        if name == source.file and not code.tree.body:
            raise fail(Kind.SOURCE, f"{name} is empty" + (" but for comments" if code.text.strip() else ""))
        path.write_text(_without_encoding_line(code.text), encoding="utf-8", newline="\n")
        warnings += code.warnings
    return Unpacked(f"{package}.{module}", folder, names, warnings)


def _package_name(source: Source) -> str:
    """The folder's name, so that `from llm_solutions._helpers import x` works, unless that would hide a library."""
    name = source.folder_name
    if name.isidentifier() and name != "eval_harness":
        spec = importlib.util.find_spec(name)
        if spec is None or spec.origin is None:
            return name
    return "solution_folder"


def _without_encoding_line(text: str) -> str:
    lines = text.split("\n", 2)
    lines[:2] = ["#" if re.match(r"\s*#.*coding[:=]", line) else line for line in lines[:2]]
    return "\n".join(lines)


HOST = "harness.guest.host"


def import_solution(process: IsolatedProcess, job: Job, warn: Callable[[str], None], seconds_used: float = 0) -> Track:
    """Starts the process, and has it import the file. Returns the track that the file turns out to be on."""
    unpacked = unpack(job.source, job.protocol.task, process.code_folder)
    for warning in unpacked.warnings:
        warn(warning)
    process.file_names = unpacked.names
    process.start(HOST, job.protocol.trainer_threads, seconds_used)
    tracks = sorted(Track, key=lambda track: track is not job.source.expected_track)
    reply = process.call(
        Request.LOAD,
        "its import",
        tracks={track: (track.spec.factory, track.spec.guest) for track in tracks},
        module=unpacked.module,
        folder=str(unpacked.package_folder),
        file_names=unpacked.names,
        task=job.protocol.task,
        seed=job.seed,
        exact=job.exact_rewards,
    )
    if reply.fields.get("track") not in list(Track):
        raise fail(Kind.CRASH, "its process garbled its answer to its import")
    return Track(reply.fields["track"])


def read_config(process: IsolatedProcess) -> dict[str, Any]:
    config = process.call(Request.CONFIGURE, "get_config()").fields.get("config")
    if not isinstance(config, dict):
        raise fail(Kind.CRASH, "its process garbled its answer to get_config()")
    return config
