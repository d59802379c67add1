"""Starts an agent's program and stops its process tree, through one `launcher` process."""

import contextlib
import io
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any, cast

import psutil

from harness.players.agents.finding import Agent
from harness.players.player import Forfeit
from harness.process.children import child_environment, python_command
from harness.process.supervisor import Supervised

_NEEDS_POSIX = "agents need a POSIX shell, so on Windows use WSL"


class AgentRunner:
    """Runs one agent, in a new process each time, with the user's own environment. Any thread may `abort` it."""

    def __init__(self, agent: Agent) -> None:
        if os.name != "posix":
            raise Forfeit(_NEEDS_POSIX)
        self._scratch = tempfile.TemporaryDirectory(prefix="snakeoff-agent-", ignore_cleanup_errors=True)
        scratch = Path(self._scratch.name).resolve()
        self._pipes = [str(scratch / name) for name in ("stdin", "stdout", "stderr")]
        launcher = python_command("harness.players.agents.launcher")
        self._supervised = Supervised(launcher, scratch, child_environment(), scratch)
        self._requests = cast(io.FileIO, self._supervised.process.stdin)
        self._replies = io.BufferedReader(cast(io.FileIO, self._supervised.process.stdout))
        folder = str(agent.folder.absolute())
        self._send({"command": agent.command, "folder": folder, "env": dict(os.environ), "pipes": self._pipes})

    @property
    def is_alive(self) -> bool:
        return self._supervised.process.poll() is None

    def start(self) -> tuple[int, int, int]:
        """Our ends of its stdin, stdout and stderr, none of which blocks."""
        reader, stdin, stdout, stderr = _open_pipes(self._pipes)
        self._send("start")
        error = self._receive(otherwise="the process that starts it has ended")
        for end in (reader, stdin, stdout, stderr) if error else (reader,):
            os.close(end)
        if error:
            raise Forfeit(f"it could not be started: {error}")
        return stdin, stdout, stderr

    def stop(self, patience: float) -> int | None:
        """Ends all of the agent's processes. Gives its exit status, if it ended by itself in `patience` seconds."""
        self._send(patience)
        return self._receive(otherwise=None)

    def activity(self) -> tuple[bool, float]:
        """Whether any of the agent's processes has work to do, and the CPU seconds that they have had."""
        is_working, seconds = False, 0.0
        for process in self._supervised.descendants()[1:]:
            with contextlib.suppress(psutil.Error):
                is_working |= process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
                seconds += sum(process.cpu_times()[:4])
        return is_working, seconds

    def abort(self) -> None:
        self._supervised.stop()

    def close(self) -> None:
        self.abort()
        with contextlib.suppress(OSError), self._supervised.process, self._replies:
            pass  # closes the pipes
        self._scratch.cleanup()

    def _send(self, value: object) -> None:
        unsent = json.dumps(value).encode() + b"\n"
        with contextlib.suppress(BrokenPipeError):  # then no reply comes either
            while unsent:
                unsent = unsent[self._requests.write(unsent) :]

    def _receive(self, otherwise: Any) -> Any:
        if line := self._replies.readline():
            return json.loads(line)
        self.abort()
        return otherwise


def _open_pipes(pipes: list[str]) -> tuple[int, int, int, int]:
    """A reader of stdin, to hold until the agent has its own, and our ends of stdin, stdout and stderr."""
    if sys.platform == "win32":
        raise Forfeit(_NEEDS_POSIX)
    for pipe in pipes:
        Path(pipe).unlink(missing_ok=True)  # a new one holds nothing of the last game
        os.mkfifo(pipe)
    reader, stdout, stderr = (os.open(pipe, os.O_RDONLY | os.O_NONBLOCK) for pipe in pipes)
    return reader, os.open(pipes[0], os.O_WRONLY | os.O_NONBLOCK), stdout, stderr  # which fails without a reader
