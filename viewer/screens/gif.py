"""A GIF, written frame by frame. Pillow's own writer keeps every frame until the end."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

Pixels = NDArray[np.uint32]  # (height, width) of 0xRRGGBB

_CLEAR = 255  # the palette's last entry
_LEAVE_IN_PLACE = 1
_LONGEST_FRAME_MS = 600_000


class GifWriter:
    """Each frame holds only the pixels that changed, with a palette of its own."""

    frame_rate = 25

    def __init__(self, path: Path, size: tuple[int, int]) -> None:
        self._file = path.open("wb")
        self._file.writelines(GifImagePlugin.getheader(Image.new("P", size), info={"loop": 0})[0])
        self._shown: Pixels = np.full(size[::-1], 1 << 24, np.uint32)  # no colour, so all of the first frame differs
        self._held: tuple[Image.Image, tuple[int, int]] | None = None  # until its duration is known
        self._held_ms = 0

    def add(self, pixels: Pixels) -> None:
        changed = pixels != self._shown
        changed[0, 0] |= self._held_ms >= _LONGEST_FRAME_MS
        rows, columns = np.flatnonzero(changed.any(axis=1)), np.flatnonzero(changed.any(axis=0))
        if len(rows):
            self._write_held()
            box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            self._held = _paletted(pixels[box], changed[box]), (int(columns[0]), int(rows[0]))
            self._shown = pixels
        self._held_ms += 1000 // self.frame_rate

    def close(self) -> None:
        with self._file:
            self._write_held()
            self._file.write(b";")

    def _write_held(self) -> None:
        if self._held:
            parts = GifImagePlugin.getdata(
                *self._held,
                duration=self._held_ms,
                transparency=_CLEAR,
                disposal=_LEAVE_IN_PLACE,
                include_color_table=True,
            )
            self._file.writelines(parts)
            parts.clear()  # Pillow keeps the list until a full garbage collection
        self._held, self._held_ms = None, 0


def _paletted(pixels: Pixels, changed: NDArray[np.bool_]) -> Image.Image:
    """The commonest colours are exact, so that what a snake uncovers matches the board around it."""
    colours, places, counts = np.unique(pixels[changed], return_inverse=True, return_counts=True)
    rgb = np.stack([colours >> 16, colours >> 8, colours], axis=1).astype(np.uint8)
    palette = rgb[np.argsort(-counts, kind="stable")[:_CLEAR]]
    wide = palette.astype(np.float32)
    nearest = ((wide * wide).sum(axis=1) - 2 * rgb.astype(np.float32) @ wide.T).argmin(axis=1).astype(np.uint8)
    indices = np.full(pixels.shape, _CLEAR, np.uint8)
    indices[changed] = nearest[places]
    image = Image.fromarray(indices)
    image.putpalette(palette.tobytes().ljust(3 * 256, b"\0"))
    return image
