"""A checkpoint file: a policy, with its scores."""

import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.policies.network import Network
from harness.policies.policy import Policy
from harness.policies.shape import Shape
from harness.store.errors import Damaged, check_format

CHECKPOINT_FORMAT = 1
SUFFIXES = (".npz",)


@dataclass(frozen=True)
class Checkpoint:
    policy: Policy
    task: str
    generation: int
    training_score: float | None
    validation_score: float


def encode_checkpoint(checkpoint: Checkpoint) -> tuple[str, bytes]:
    """The file's suffix and its content."""
    facts = {"format": CHECKPOINT_FORMAT} | {
        name: value for name, value in vars(checkpoint).items() if name != "policy"
    }
    network = checkpoint.policy
    if not isinstance(network, Network):
        raise TypeError(f"a {type(network).__name__} cannot be stored")
    content = io.BytesIO()
    np.savez(content, facts=json.dumps(facts), layers=network.shape, genome=network.genome)
    return ".npz", content.getvalue()


def read_checkpoint(path: Path) -> Checkpoint:
    """Raises `Unreadable`."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            facts = json.loads(str(arrays["facts"]))
            check_format(path, facts["format"], CHECKPOINT_FORMAT)
            policy = Network(Shape(*map(int, arrays["layers"])), arrays["genome"])
        return Checkpoint(
            policy, facts["task"], facts["generation"], facts["training_score"], facts["validation_score"]
        )
    except (OSError, EOFError, ValueError, KeyError, TypeError, NotImplementedError, zipfile.BadZipFile) as error:
        raise Damaged(path, error) from None
