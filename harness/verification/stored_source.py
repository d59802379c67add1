"""The source that a run's folder keeps, as it was hashed."""

import re
from dataclasses import replace

from harness.solutions.source import Source, read_source
from harness.store.catalog import StoredRun
from harness.store.errors import Damaged


def stored_source(run: StoredRun) -> Source | None:
    """None if the files do not have the record's hash. Raises `Unreadable`.

    A folder holds just the files that were hashed, by this release's rule or by 0.1.0's, so all of them are taken.
    """
    record, own = run.record, run.folder.source_path(run.record)
    try:
        paths = {path.relative_to(own.parent).as_posix(): path for path in own.parent.rglob("*.py")}
        paths = {name: path for name, path in paths.items() if not re.search(r"(^|/)\.", name)}  # editors' and macOS's
        files = {name: path.read_bytes() for name, path in (paths | {own.name: own}).items() if path.is_file()}
    except OSError as error:
        raise Damaged(own.parent, error.strerror) from None
    source = read_source(own, record.expected_track.spec.folder)
    if len(files) > len(source.code):  # its siblings may be imported by the name of a folder that no record has
        packages = re.findall(rb"(?:from|import)\s+(\w+)", b"\n".join(files.values()))
        others = (read_source(own, package.decode()) for package in dict.fromkeys(packages))
        source = max([source, *others], key=lambda each: len(each.code))
    # Git changes line ends on the way to or from Windows.
    unix = {name: content.replace(b"\r\n", b"\n") for name, content in files.items()}
    windows = {name: content.replace(b"\n", b"\r\n") for name, content in unix.items()}
    as_hashed = (replace(source, files=each, expected_track=record.expected_track) for each in (files, unix, windows))
    return next((each for each in as_hashed if each.digest == record.source_hash), None)
