"""The installed commands, called in this process."""

import contextlib
import importlib.metadata

from click.testing import CliRunner

SCRIPTS = {script.name: script for script in importlib.metadata.distribution("snakeoff").entry_points}


def call_command(*arguments, cwd, program="snakeoff", env=None, status=0):
    """As `run_command`, without the second or two of imports. Workers and solutions still have their own processes."""
    words = list(map(str, arguments))
    with contextlib.chdir(cwd):
        done = CliRunner().invoke(SCRIPTS[program].load(), words, env=env, catch_exceptions=False, prog_name=program)
    assert done.exit_code == status, done.output
    assert "Traceback" not in done.stderr, done.stderr
    return done
