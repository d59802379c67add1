"""Finds the solution files that a user names."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.solutions.source import Source, read_source
from harness.text.words import suggest
from harness.tracks import Track


class NotFound(LookupError):
    """The message says what there is instead."""


def shipped_folder(track: Track) -> Path:
    in_wheel = Path(__file__).parent / "shipped" / track.spec.folder
    return in_wheel if in_wheel.is_dir() else Path(__file__).parents[2] / track.spec.folder


def default_folders(track: Track | None = None) -> list[Path]:
    """The current folder's solution folders if it has either, and otherwise the shipped ones."""
    has_own = any(Path(each.spec.folder).is_dir() for each in Track)
    folders = (Path(each.spec.folder) if has_own else shipped_folder(each) for each in Track if track in (None, each))
    return [folder for folder in folders if folder.is_dir()]


def find_solutions(wanted: Iterable[str], folders: Sequence[Path] = (), track: Track | None = None) -> list[Source]:
    """Each of `wanted` is `all`, a name, `TRACK/NAME` or a path. A name that both tracks have gives both."""
    folders = folders or default_folders(track)
    files = [path for folder in folders for path in sorted(folder.glob("*.[pP][yY]")) if not path.is_dir()]
    sources = [source for word in wanted for source in _find(word, files, folders, track)]
    return list({(source.name, source.digest): source for source in sources}.values())


def _find(word: str, files: Sequence[Path], folders: Sequence[Path], only: Track | None) -> list[Source]:
    public = [path for path in files if not path.name.startswith(("_", "."))]
    prefix, _, rest = word.partition("/")
    track, name = (Track(prefix), rest) if rest and prefix in list(Track) else (None, word)
    if word.lower().endswith(".py") and Path(word).is_file():
        return [read_source(Path(word))]
    named = public if name == "all" else [path for path in files if name in (path.stem, path.name)]
    found = [source for source in map(read_source, named) if track in (None, source.expected_track)]
    if name == "all" and only:
        found = [source for source in found if source.expected_track is only or not _names_its_track(source)]
    if found:
        return found
    if name != "all" and Path(word).is_file():
        return [read_source(Path(word))]
    places = " or ".join(map(str, folders)) or "this folder"
    if name == "all" or not public:
        what = "are no solutions" if name == "all" else f"is no solution {word!r}"
        raise NotFound(f"There {what} in {places}. `snakeoff new NAME` writes one to start from.")
    raise NotFound(f"There is no solution {word!r} in {places}. {suggest(name, [path.stem for path in public])}")


def _names_its_track(source: Source) -> bool:
    """An empty or broken file does not, and is reported by the command of either track."""
    return source.expected_track.spec.factory.encode() in source.files.get(source.file, b"")
