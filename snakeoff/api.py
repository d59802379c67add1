"""Results as tidy DataFrames. docs/analysis.md explains each column.

Each function warns of the runs that it cannot read, and of a folder that has none. `solutions_dirs` is where the files
of snake-ai's solutions are, if not beside the folder; one that is no folder raises `NotADirectoryError`.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame

Folder = str | os.PathLike[str]


def load_runs(folder: Folder = "checkpoints", *, solutions_dirs: Folder | Iterable[Folder] = ()) -> "DataFrame":
    """A row for each run in a checkpoint folder, of every protocol and source."""
    from analysis.frames import runs_frame

    return runs_frame(Path(folder).expanduser(), _paths(solutions_dirs))


def load_history(folder: Folder = "checkpoints", *, solutions_dirs: Folder | Iterable[Folder] = ()) -> "DataFrame":
    """A row for each generation of each run."""
    from analysis.frames import history_frame

    return history_frame(Path(folder).expanduser(), _paths(solutions_dirs))


def leaderboard(
    folder: Folder = "checkpoints",
    *,
    solutions: str | Iterable[str] = (),
    task: str | None = None,
    track: str | None = None,
    protocol: str | None = None,
    solutions_dirs: Folder | Iterable[Folder] = (),
) -> "DataFrame":
    """A row for each solution and baseline of each task, as `snakeoff analyze` ranks them.

    Raises `ValueError` for a track that is not `ga` or `xgboost`, and for a solution, task or protocol that none of the
    folder's runs has.
    """
    from analysis.frames import leaderboard_frame
    from analysis.ranking.selection import Selection
    from harness.tracks import Track

    if track not in (None, *Track):
        raise ValueError(f"There is no track {track!r}. There are: {', '.join(Track)}.")
    selection = Selection([solutions] if isinstance(solutions, str) else list(solutions), task, track, protocol)
    return leaderboard_frame(Path(folder).expanduser(), selection, _paths(solutions_dirs))


def _paths(folders: Folder | Iterable[Folder]) -> list[Path]:
    paths = [Path(each).expanduser() for each in ([folders] if isinstance(folders, str | os.PathLike) else folders)]
    for path in paths:
        if not path.is_dir():
            raise NotADirectoryError(f"solutions_dirs names {path}, which is no folder.")
    return paths
