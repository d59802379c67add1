"""From snake-ai's checkpoints to policies. Whatever could run code does so in a confined process."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from harness.game.tasks import get_task
from harness.imported.finding import TASK, OldRun
from harness.isolation.limits import Limits
from harness.isolation.process import IsolatedProcess
from harness.policies.network import Network
from harness.policies.policy import Policy
from harness.policies.shape import Shape
from harness.solutions.config import HIDDEN1, HIDDEN2, read_key
from harness.solutions.contracts import Track
from harness.solutions.failure import RunFailed
from harness.solutions.finding import default_folders
from harness.solutions.source import Source, read_source
from harness.solutions.unpacking import unpack
from harness.store.errors import Damaged, Unreadable

_HOST = "harness.imported.host"
_LIMITS = Limits(stall_limit=120)


class OldReader:
    """Reads one old run. Each method raises `Unreadable`, with the reason.

    The solution's file is looked for in `solutions_dirs`, or else beside the checkpoints and in the default folders.
    """

    def __init__(self, run: OldRun, solutions_dirs: Sequence[Path] = ()) -> None:
        self.run = run
        beside = run.path.absolute().parent.parent / run.track.folder
        self._folders = solutions_dirs or [beside, *default_folders(run.track)]

    @functools.cached_property
    def source(self) -> Source | None:
        paths = (folder / f"{self.run.solution}.py" for folder in self._folders)
        sources = (read_source(path) for path in paths if path.is_file())
        return next((source for source in sources if source.expected_track is self.run.track), None)

    @functools.cached_property
    def config(self) -> dict[str, Any]:
        if not self.source:
            raise Unreadable(
                f"{self.run.solution}.py is not in {self._folders[0]}, and only that file has the network's layer "
                "sizes (--solutions-dir names another folder)"
            )
        try:
            with self._process() as (process, module):
                config = process.call("config", "reading its config", module=module, file_names=process.file_names)
        except RunFailed as error:
            raise Unreadable(f"{self.source.file} did not give its config: {error}") from None
        if not isinstance(config.fields.get("config"), dict):
            raise Unreadable(f"{self.source.file} did not give its config: its process garbled the answer")
        return config.fields["config"]

    def policy(self, generation: int | None = None) -> Policy:
        """By default the champion."""
        path = self.run.checkpoint(generation).path
        if self.run.track is not Track.GA:
            raise Unreadable(f"{path} holds a model, and only networks can be read")
        return self._network(path)

    def _network(self, path: Path) -> Network:
        try:
            sizes = [read_key(self.config, key, lambda _: None) for key in (HIDDEN1, HIDDEN2)]
        except RunFailed as error:
            raise Unreadable(f"{self.run.solution}.py does not give its layer sizes: {error}") from None
        shape = Shape(get_task(TASK).num_inputs, *sizes)
        try:
            # Mapped, so that a header which claims terabytes allocates nothing. It refuses pickles too.
            genome = np.lib.format.open_memmap(path, "r")
        except Exception as error:  # NumPy's header parser raises many kinds
            raise Damaged(path, error) from None
        if genome.dtype.kind not in "fiu":
            raise Damaged(path, f"it holds {genome.dtype}, not numbers")
        if genome.size != shape.num_weights:
            raise Unreadable(
                f"{path} has {genome.size:,} weights, but the layers in {self.run.solution}.py "
                f"({shape.hidden1} and {shape.hidden2}) take {shape.num_weights:,}: was the file edited since?"
            )
        return Network(shape, genome.ravel())

    @contextlib.contextmanager
    def _process(self) -> Iterator[tuple[IsolatedProcess, str | None]]:
        """With the name by which it can import the solution."""
        with IsolatedProcess(_LIMITS, lambda _: None, lambda _: None) as process:
            unpacked = unpack(self.source, TASK, process.code_folder) if self.source else None
            process.file_names = unpacked.names if unpacked else {}
            process.start(_HOST)
            yield process, unpacked.module if unpacked else None
