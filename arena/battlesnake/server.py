"""Running the app: its socket, its log, and what keeps its answers on time."""

import contextlib
import gc
import json
import logging
import os
import queue
import socket
import sys
import threading
from collections.abc import Callable
from typing import Any, TextIO

import uvicorn

from arena.battlesnake.app import Looks, SnakeApp
from arena.players.player import Contestant

_SWITCH_SECONDS = 0.001  # how long a thread may keep the interpreter from one that has an answer to send
_KEEP_ALIVE_SECONDS = 120  # longer than clients keep an idle connection, so none is closed under a request
_MOST_LINES_BEHIND = 10_000


def bind(host: str, port: int) -> socket.socket:
    """Not listening yet, so an engine is refused, and not kept waiting. Raises `OSError`."""
    try:
        # With the protocol named, asyncio turns Nagle's algorithm off, which would hold each answer for 40 ms.
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        with contextlib.ExitStack() as on_failure:
            bound = on_failure.enter_context(socket.socket(family, kind, protocol))
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
            bound.bind(address)
            on_failure.pop_all()
    except (OSError, UnicodeError) as error:
        raise OSError(f"Cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}.") from None
    return bound


def serve(
    contestant: Contestant, looks: Looks, host: str, port: int, margin_ms: int, say: Callable[[str], None]
) -> None:
    """Until it is interrupted."""
    strategy = contestant.name.partition(",")[0]
    with bind(host, port) as bound, contextlib.closing(contestant.open()) as player:
        log = MoveLog(sys.stdout)
        app = SnakeApp(
            player, looks, margin_ms, lambda line: log.add(line | {"strategy": line["strategy"] or strategy})
        )
        config = uvicorn.Config(
            app.asgi,
            log_level="error",
            lifespan="off",
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=2,
        )
        config.load()
        gc.freeze()  # a full collection of all that the compiler left would outlast the margin
        sys.setswitchinterval(_SWITCH_SECONDS)
        bound.listen()
        say(f"{contestant.name} is listening at http://{f'[{host}]' if ':' in host else host}:{bound.getsockname()[1]}")
        _SnakeServer(config, app).run([bound])


class _SnakeServer(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, app: SnakeApp) -> None:
        super().__init__(config)
        self._app = app

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        logging.getLogger(
            "uvicorn.error"
        ).disabled = True  # it would give a traceback for each request that it cuts off
        self._app.hurry()
        await super().shutdown(sockets)


class MoveLog:
    """One JSON line a move, from a thread of its own. If nobody reads them, lines are lost, and no move is late."""

    def __init__(self, stream: TextIO) -> None:
        self._lines: queue.Queue[dict[str, Any]] = queue.Queue(_MOST_LINES_BEHIND)
        threading.Thread(target=self._write, args=[stream.fileno()], daemon=True).start()

    def add(self, line: dict[str, Any]) -> None:
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(line)

    def _write(self, descriptor: int) -> None:
        # Its own buffer: Python could not shut down while this thread held that of `sys.stdout`.
        with (
            contextlib.suppress(OSError),
            open(descriptor, "w", buffering=1, encoding="utf-8", closefd=False) as stream,
        ):
            while True:
                stream.write(json.dumps(self._lines.get()) + "\n")
