"""The loop that plays a show in real time, on any screen."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Protocol

from viewer.scene import Scene
from viewer.shows.show import Event, Key, Show

_MOST_PLAYING, _LEAST_PLAYING = 0.95, 0.25  # of a frame; drawing comes out of the first
_LONGEST_LEAP = 0.1  # seconds of the show in one frame, so that a stall skips nothing


class LiveScreen(Protocol):
    frame_rate: int

    def events(self) -> list[Event]: ...

    def draw(self, scene: Scene) -> None: ...


def play_live(show: Show, screen: LiveScreen) -> None:
    """The show runs in a thread, so that a slow player, or a checkpoint being read, never freezes the screen."""
    frame = 1 / screen.frame_rate

    def play(events: list[Event], seconds: float, deadline: float) -> Scene:
        for event in events:
            show.press(event)
        show.advance(seconds, deadline)
        return show.scene()

    scene = show.scene()
    screen.draw(scene)
    events: list[Event] = []
    playing: Future[Scene] | None = None
    played_until = next_frame = time.perf_counter()
    drawing = 0.0
    worker = ThreadPoolExecutor(1)
    try:
        while Key.QUIT not in (events := events + screen.events()) and not show.is_over:
            if playing is None:
                now = time.perf_counter()
                deadline = now + max(_LEAST_PLAYING * frame, _MOST_PLAYING * frame - drawing)
                playing = worker.submit(play, events, min(now - played_until, _LONGEST_LEAP), deadline)
                events, played_until = [], now
            if wait([playing], timeout=frame).done:
                scene, playing = playing.result(), None
            began = time.perf_counter()
            screen.draw(scene)
            drawing = time.perf_counter() - began
            next_frame = max(next_frame + frame, time.perf_counter() - frame)
            time.sleep(max(0.0, next_frame - time.perf_counter()))
    finally:
        show.press(Key.QUIT)
        worker.shutdown(wait=False)
