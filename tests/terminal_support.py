"""A command in a real pseudo-terminal."""

import contextlib
import os
import pty
import select
import subprocess
import sys
import termios

from tests.support import wait_until

NO_DISPLAY = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "SDL_VIDEODRIVER": ""}
# As under a shell, the terminal controls the process, so that Ctrl-C is a signal.
_CONTROLLED = (
    "import fcntl, os, sys, termios; os.setsid(); fcntl.ioctl(2, termios.TIOCSCTTY, 0); "
    "os.execv(sys.argv[1], sys.argv[1:])"
)


class Terminal:
    def __init__(self):
        self.ours, self.theirs = pty.openpty()
        termios.tcsetwinsize(self.theirs, (30, 120))
        self._settings, self._seen, self._start = termios.tcgetattr(self.theirs), bytearray(), 0

    @property
    def text(self):
        while select.select([self.ours], [], [], 0)[0]:
            self._seen.extend(os.read(self.ours, 65536))
        return self._seen.decode(errors="replace")

    def type(self, keys, then):
        """Waits until `then` shows after them."""
        self._start = len(self.text) if keys else self._start
        os.write(self.ours, keys)
        wait_until(lambda: then in self.text[self._start :])

    def is_as_it_was(self):
        shown = self.text
        is_back = shown.count("\x1b[?1049h") == shown.count("\x1b[?25h\x1b[?1049l")
        return is_back and termios.tcgetattr(self.theirs) == self._settings


@contextlib.contextmanager
def in_terminal(arguments, **keywords):
    """Yields the terminal and the process. `stdin` or `stdout` can lead elsewhere."""
    terminal = Terminal()
    keywords = dict.fromkeys(("stdin", "stdout", "stderr"), terminal.theirs) | keywords
    env = os.environ | NO_DISPLAY | {"TERM": "xterm"}
    with subprocess.Popen([sys.executable, "-c", _CONTROLLED, *arguments], env=env, **keywords) as process:
        try:
            yield terminal, process
        finally:
            process.kill()
            os.close(terminal.ours)
            os.close(terminal.theirs)
