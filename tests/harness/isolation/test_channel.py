import io
import json
import os
import struct

import numpy as np
import pytest

from harness.isolation.channel import Channel, Garbled, TooLarge


@pytest.fixture
def pipe():
    reader, writer = os.pipe()
    with io.FileIO(reader, "r") as out, io.FileIO(writer, "w") as into:
        yield Channel(out, into), into


def framed(header):
    content = json.dumps(header).encode()
    return struct.pack("<I", len(content)) + content


def test_fields_and_arrays_cross(pipe):
    channel, _ = pipe
    arrays = [np.arange(12, dtype=np.float32).reshape(3, 4).T, np.empty((0, 2), np.uint8)]
    channel.send({"text": "é"}, arrays)
    fields, received = channel.receive()
    assert fields == {"text": "é"}
    for array, copy in zip(arrays, received, strict=True):
        np.testing.assert_array_equal(copy, array, strict=True)


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (b"a stray print", Garbled),
        (framed([{}, [["object", [1]]]]), Garbled),
        (framed([{}, [["uint8", [-1]]]]), Garbled),
        (framed([[], []]), Garbled),
        (framed([{}, [["float64", [10**6, 10**6]]]]), TooLarge),
        (framed([{}, [["uint8", [9]]]]) + b"cut", EOFError),
    ],
)
def test_nothing_else_does(pipe, content, error):
    channel, into = pipe
    into.write(content)
    into.close()
    with pytest.raises(error):
        channel.receive()
