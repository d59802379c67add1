"""From whatever `ask()` returned to a float32 matrix."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping, MappingView
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.solutions.config import Warn
from harness.wire import caps
from harness.wire.failure import Kind, fail


def gather(asked: Any) -> Any:
    """Runs a generator, or any other iterable, to its end. That is still the solution's own time."""
    if hasattr(asked, "__array__"):
        return np.asarray(asked)
    if not isinstance(asked, Iterable) or isinstance(asked, str | bytes | Mapping):
        return asked
    # A generator may yield one buffer again and again.
    keep = _snapshot if isinstance(asked, Iterator) else _unrolled
    return [keep(genome) for genome in islice(asked, caps.POPULATION + 1)]


def _unrolled(genome: Any) -> Any:
    lazy = isinstance(genome, Iterator | MappingView)
    return list(islice(genome, (caps.LAYER_UNITS + 100) ** 2)) if lazy else genome


def _snapshot(genome: Any) -> Any:
    return genome.copy() if isinstance(genome, np.ndarray | list) else _unrolled(genome)


def as_population(asked: Any, population: int, num_weights: int, warn: Warn) -> NDArray[np.float32]:
    def unusable(given: str) -> Exception:
        wanted = f"({population}, {num_weights}): {population} genomes of {num_weights} numbers each"
        return fail(Kind.CONTRACT, f"ask() returned {given}, and the shape wanted is {wanted}")

    if not isinstance(asked, np.ndarray | list):
        raise unusable(reprlib.repr(asked))
    if isinstance(asked, np.ndarray) and asked.dtype == object:
        asked = asked.tolist()
    try:
        genomes = np.asarray(asked)
    except ValueError:
        raise unusable(f"genomes of unequal shapes ({_shapes(asked)})") from None
    if genomes.dtype.kind not in "biuf":
        example = reprlib.repr(genomes.flat[:1].tolist())[1:-1]
        raise unusable(f"shape {genomes.shape} of things that are not real numbers, such as {example}")
    if genomes.ndim == 3 and genomes.shape[1:] in ((num_weights, 1), (1, num_weights)):
        warn(f"ask() returns genomes of shape {genomes.shape[1:]}; read as flat")
        genomes = genomes.reshape(len(genomes), num_weights)
    if genomes.shape[1:] != (num_weights,) or not len(genomes):
        raise unusable(f"shape {genomes.shape}")
    if len(genomes) > caps.POPULATION:
        raise fail(Kind.SIZE_LIMIT, f"ask() returned over {caps.POPULATION} genomes, the cap on a population")
    with np.errstate(over="ignore", under="ignore"):
        return genomes.astype(np.float32, copy=False)


def _shapes(genomes: list[Any]) -> str:
    shapes = {str(getattr(one, "shape", (len(one),) if hasattr(one, "__len__") else ())): None for one in genomes}
    return ", ".join(islice(shapes, 4))
