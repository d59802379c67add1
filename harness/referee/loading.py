"""Starting a solution in a process of its own, as far as its config."""

from collections.abc import Callable
from typing import Any

from harness.referee.isolated_process import IsolatedProcess
from harness.referee.job import Job
from harness.referee.unpacking import unpack
from harness.solutions.contracts import Track
from harness.wire.failure import Kind, fail

HOST = "harness.guest.host"


def import_solution(process: IsolatedProcess, job: Job, warn: Callable[[str], None], seconds_used: float = 0) -> Track:
    """Starts the process, and has it import the file. Returns the track that the file turns out to be on."""
    unpacked = unpack(job.source, job.protocol.task, process.code_folder)
    for warning in unpacked.warnings:
        warn(warning)
    process.file_names = unpacked.names
    process.start(HOST, job.protocol.trainer_threads, seconds_used)
    reply = process.call(
        "load",
        "its import",
        expected_track=job.source.expected_track,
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
    config = process.call("configure", "get_config()").fields.get("config")
    if not isinstance(config, dict):
        raise fail(Kind.CRASH, "its process garbled its answer to get_config()")
    return config
