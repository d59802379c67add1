"""Messages between the referee and a solution's process: JSON and raw arrays, and nothing that can run."""

import contextlib
import io
import json
import math
import struct
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.solutions import caps

_LENGTH = struct.Struct("<I")
_LARGEST_JSON = 4 * caps.MB
_TYPES = ("bool", "uint8", "int32", "int64", "float32", "float64")


class Message(NamedTuple):
    fields: dict[str, Any]
    arrays: list[NDArray[Any]]


class Garbled(Exception):
    """What arrived is no message."""


class TooLarge(Exception):
    def __init__(self, size: int, cap: int) -> None:
        super().__init__(f"{size / caps.MB:,.0f} MB in one message, over the cap of {cap // caps.MB} MB")


class Channel:
    """Over unbuffered pipes, so that an array goes from its own memory to its new one with no copy between."""

    def __init__(self, reader: io.RawIOBase, writer: io.RawIOBase) -> None:
        self._reader, self._writer = reader, writer
        if sys.platform == "linux":
            import fcntl

            with contextlib.suppress(OSError):  # a larger pipe only saves time
                fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, caps.MB)

    def send(self, fields: dict[str, Any], arrays: Sequence[NDArray[Any]] = ()) -> None:
        header = json.dumps([fields, [(array.dtype.name, array.shape) for array in arrays]]).encode()
        _check_size(len(header), _LARGEST_JSON)
        _check_size(sum(array.nbytes for array in arrays), caps.MESSAGE_BYTES)
        bodies = [_bytes_of(np.ascontiguousarray(array)) for array in arrays]
        for rest in [memoryview(_LENGTH.pack(len(header)) + header), *bodies]:
            while rest:
                rest = rest[self._writer.write(rest) :]

    def receive(self) -> Message:
        """Raises `EOFError` once the other side has gone."""
        (length,) = _LENGTH.unpack(self._fill(memoryview(bytearray(_LENGTH.size))))
        if length > _LARGEST_JSON:
            raise Garbled
        header = self._fill(memoryview(bytearray(length)))
        try:
            fields, layouts = json.loads(bytes(header))
            if not isinstance(fields, dict) or any(name not in _TYPES for name, _ in layouts):
                raise Garbled
            size = sum(math.prod(abs(int(side)) for side in shape) * np.dtype(name).itemsize for name, shape in layouts)
            _check_size(size, caps.MESSAGE_BYTES)
            arrays = [np.empty(shape, name) for name, shape in layouts]
        except (ValueError, TypeError, OverflowError, RecursionError):
            raise Garbled from None
        for array in arrays:
            self._fill(_bytes_of(array))
        return Message(fields, arrays)

    def _fill(self, buffer: memoryview) -> memoryview:
        rest = buffer
        while rest:
            count = self._reader.readinto(rest)
            if not count:
                raise EOFError
            rest = rest[count:]
        return buffer


def _bytes_of(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _check_size(size: int, cap: int) -> None:
    if size > cap:
        raise TooLarge(size, cap)
