"""Runs in a confined process: imports an old solution for its config."""

import importlib
import os
import sys
from dataclasses import asdict
from pathlib import Path

from harness.isolation.channel import Channel, Message
from harness.training.solution.faults import describe
from harness.training.solution.loaded import as_plain_data


def _config(module: str, file_names: dict[str, str]) -> Message:
    sys.path.append(str(Path(next(iter(file_names))).parent))  # for `import helpers`
    return Message({"config": as_plain_data(importlib.import_module(module).get_config())}, [])


def serve(channel: Channel) -> None:
    channel.send({})
    while True:
        try:
            fields, _ = channel.receive()
        except EOFError:
            os._exit(0)
        try:
            channel.send(*_config(fields["module"], fields["file_names"]))
        except BaseException as error:
            channel.send({"failure": asdict(describe(error, fields["doing"], None, fields["file_names"]))})
