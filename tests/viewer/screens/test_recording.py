import tracemalloc

import imageio_ffmpeg
import numpy as np
import pygame
import pytest
from PIL import Image, ImageSequence

from tests.tournament_support import CIRCLER, CRASHER, GREEDY
from viewer.drawing.frame import draw_frame
from viewer.screens.recording import GifWriter, record

SIZE = (640, 360)


def pixels_of(scene):
    surface = pygame.Surface(SIZE, depth=32)
    draw_frame(surface, scene)
    return pygame.surfarray.array3d(surface).swapaxes(0, 1).astype(int)


def short_show(show_of):
    return show_of(a=GREEDY, b=CRASHER, rounds=1, speed=200, auto=True)


def test_a_gif_plays_in_real_time_and_ends_on_the_final_table(show_of, tmp_path):
    show = short_show(show_of)
    record(show, tmp_path / "new" / "t.gif", SIZE)
    with Image.open(tmp_path / "new" / "t.gif") as clip:
        seconds = sum(frame.info["duration"] for frame in ImageSequence.Iterator(clip)) / 1000
        last = np.asarray(clip.convert("RGB"))
    assert seconds == pytest.approx(0.8 + show.tournament.steps / 200 + 3 + 2, abs=0.2)
    assert (last == pixels_of(show.scene())).all(axis=2).mean() > 0.97


def test_an_mp4_ends_on_the_final_table(show_of, tmp_path):
    show = short_show(show_of)
    record(show, tmp_path / "-t.MP4", SIZE)
    frames = imageio_ffmpeg.read_frames(str(tmp_path / "-t.MP4"))
    assert next(frames)["size"] == SIZE
    for frame in frames:
        last = np.frombuffer(frame, np.uint8).reshape(360, 640, 3)
    assert np.abs(last - pixels_of(show.scene())).mean() < 3


def test_a_gifs_memory_does_not_grow_with_its_length(tmp_path):
    writer, random, used = GifWriter(tmp_path / "t.gif", (100, 100)), np.random.default_rng(0), []
    tracemalloc.start()
    for _ in range(2):
        for _ in range(100):
            writer.add(random.integers(0, 200, (100, 100), np.uint32))
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    writer.close()
    assert used[1] - used[0] < (tmp_path / "t.gif").stat().st_size / 10


@pytest.mark.parametrize("mishap", [KeyboardInterrupt, OSError])
def test_an_interruption_keeps_the_clip_so_far_and_a_failure_keeps_the_old_file(show_of, tmp_path, mishap):
    show, path = show_of(a=CIRCLER, speed=25), tmp_path / "t.gif"
    advance = show.advance

    def advance_until_the_mishap(seconds):
        if show.tournament.steps >= 5:
            raise mishap
        advance(seconds)

    show.advance = advance_until_the_mishap
    path.write_bytes(b"old")
    with pytest.raises(mishap):
        record(show, path, SIZE)
    assert list(tmp_path.iterdir()) == [path]
    if mishap is OSError:
        assert path.read_bytes() == b"old"
    else:
        with Image.open(path) as clip:
            assert clip.n_frames >= 5
