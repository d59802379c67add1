"""Stored files that cannot be used."""

from pathlib import Path


class Unreadable(Exception):
    """The message names the file and the cause."""

    run: Path | None = None  # the folder of the run that `find_runs` left out for it


class Damaged(Unreadable):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path} is damaged: {cause}")


class NewerFormat(Unreadable):
    def __init__(self, path: Path, found: int, known: int) -> None:
        super().__init__(f"{path} is in format {found}, and this snakeoff reads up to format {known}: upgrade it")


def check_format(path: Path, found: object, known: int) -> None:
    if type(found) is not int or found < 1:
        raise Damaged(path, "it has no format number")
    if found > known:
        raise NewerFormat(path, found, known)
