"""A child process's pipes to its parent."""

import os


def take_standard_streams() -> tuple[int, int]:
    """For a child: the pipes from and to its parent, moved to where no library reads or prints.

    On Windows, loading a library can also hang for as long as another thread waits on stdin.
    """
    pipes = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes
