"""Any show as a clip, and any scene as a picture. Neither needs a display, or waits for the clock."""

import contextlib
import importlib.util
import io
import uuid
from pathlib import Path

import numpy as np
import pygame
from tqdm import tqdm

from harness.store.files import PARTIAL, write_atomically
from viewer.drawing.frame import draw_frame
from viewer.scene import Scene
from viewer.screens.gif import GifWriter, Pixels
from viewer.shows.show import Show

CLIP_SIZE, PICTURE_SIZE = (1280, 720), (1920, 1080)


class Mp4Writer:
    frame_rate = 30

    def __init__(self, path: Path, size: tuple[int, int]) -> None:
        import imageio_ffmpeg

        self._frames = imageio_ffmpeg.write_frames(
            str(path.absolute()),  # so that ffmpeg takes no name for an option or a protocol
            size,
            pix_fmt_in="bgr0",
            fps=self.frame_rate,
            quality=None,
            macro_block_size=2,
            ffmpeg_log_level="error",
            output_params=["-f", "mp4", "-crf", "18", "-preset", "veryfast", "-movflags", "+faststart"],
        )
        self._frames.send(None)

    def add(self, pixels: Pixels) -> None:
        self._frames.send(pixels)

    def close(self) -> None:
        self._frames.close()


_WRITERS: dict[str, type[GifWriter | Mp4Writer]] = {".gif": GifWriter, ".mp4": Mp4Writer}


def why_not_record(path: Path) -> str | None:
    if path.suffix.lower() == ".mp4" and not importlib.util.find_spec("imageio_ffmpeg"):
        return "MP4 needs the video extra: `uv sync --extra video`, or `pip install imageio-ffmpeg`. A .gif needs none."
    return None


def record(show: Show, path: Path, size: tuple[int, int] | None = None) -> None:
    """An interruption leaves a whole clip of what was played. Any other failure leaves `path` as it was."""
    surface = pygame.Surface(size or CLIP_SIZE, depth=32)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}{PARTIAL}")
    try:
        with contextlib.closing(_WRITERS[path.suffix.lower()](partial, surface.get_size())) as writer:
            interruption = _film(show, surface, writer)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    if interruption:
        raise interruption


def _film(show: Show, surface: pygame.Surface, writer: GifWriter | Mp4Writer) -> KeyboardInterrupt | None:
    drawn = None
    show.advance(0)  # so that the clip does not open before its players are ready
    try:
        with tqdm(desc="Recording", unit=" frames", disable=None, leave=False) as progress:
            while not show.is_over:
                if (scene := show.scene()) != drawn:
                    draw_frame(surface, drawn := scene)
                    pixels = np.asarray(surface.get_view("2")).T & np.uint32(0xFFFFFF)
                    progress.set_postfix_str(scene.title, refresh=False)
                writer.add(pixels)
                progress.update()
                show.advance(1 / writer.frame_rate)
    except KeyboardInterrupt as interruption:
        if drawn is None:
            raise
        return interruption
    return None


def save_picture(scene: Scene, path: Path, size: tuple[int, int] | None = None) -> None:
    surface, content = pygame.Surface(size or PICTURE_SIZE, depth=32), io.BytesIO()
    draw_frame(surface, scene)
    pygame.image.save(surface, content, "png")
    write_atomically(path, content.getvalue())
