"""The jitted forward pass, for several networks at once. Each sits in a lane, padded to whole vectors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.game.jit import inline, jit
from harness.game.rules import LEFT, NUM_ACTIONS, RIGHT, STRAIGHT
from harness.policies.shape import Shape
from harness.policies.vectors import WIDTH, Vector, clamp, load, multiply_add, splat, store, total

Float32s = NDArray[np.float32]

_CACHE_LINE = 64

# tanh(x) = x * P(x^2) / Q(x^2): a minimax fit on [-8, 8], closer than float32 rounding. Beyond, tanh is +-1.
_TANH_RANGE = 8.0
_TANH_P = (1.52924504e-08, 2.19391168e-05, 0.00357431287, 0.134467949, 1.0)
_TANH_Q = (8.54769011e-07, 0.000341571787, 0.0261748021, 0.467801242, 1.0)


class Networks(NamedTuple):
    """Every array has a row a lane."""

    shape: Shape
    weights1: Float32s  # for each vector of units: one vector for each input, then the bias
    weights2: Float32s
    weights3: Float32s  # for each action: its weights, padded with zeros
    biases3: Float32s
    inputs: Float32s
    hidden1: Float32s
    hidden2: Float32s


def new_networks(shape: Shape, lanes: int) -> Networks:
    padded1, padded2 = (-(-units // WIDTH) * WIDTH for units in (shape.hidden1, shape.hidden2))
    return Networks(
        Shape(*map(int, shape)),
        weights1=_aligned_zeros(lanes, (shape.inputs + 1) * padded1),
        weights2=_aligned_zeros(lanes, (shape.hidden1 + 1) * padded2),
        weights3=_aligned_zeros(lanes, NUM_ACTIONS * padded2),
        biases3=_aligned_zeros(lanes, NUM_ACTIONS),
        inputs=_aligned_zeros(lanes, shape.inputs),
        hidden1=_aligned_zeros(lanes, padded1),
        hidden2=_aligned_zeros(lanes, padded2),
    )


def _aligned_zeros(rows: int, columns: int) -> Float32s:
    size = rows * columns * np.float32().nbytes
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start + size].view(np.float32).reshape(rows, columns)


@inline
def _pack_layer(genome: Float32s, start: int, inputs: int, units: int, packed: Float32s) -> int:
    for first in range(0, units, WIDTH):
        for row in range(inputs + 1):
            source, target = start + row * units + first, first * (inputs + 1) + row * WIDTH
            for unit in range(min(WIDTH, units - first)):
                packed[np.uint64(target + unit)] = genome[np.uint64(source + unit)]
    return start + (inputs + 1) * units


@inline
def pack(networks: Networks, lane: int, genome: Float32s) -> None:
    """Puts a genome in a lane."""
    inputs, hidden1, hidden2 = networks.shape
    start = _pack_layer(genome, 0, inputs, hidden1, networks.weights1[lane])
    start = _pack_layer(genome, start, hidden1, hidden2, networks.weights2[lane])
    for action in range(NUM_ACTIONS):
        for unit in range(hidden2):
            networks.weights3[lane, action * networks.hidden2.shape[1] + unit] = genome[
                start + unit * NUM_ACTIONS + action
            ]
        networks.biases3[lane, action] = genome[start + hidden2 * NUM_ACTIONS + action]


@inline
def _polynomial(coefficients: tuple[float, ...], x: Vector) -> Vector:
    value = splat(coefficients[0])
    for coefficient in coefficients[1:]:
        value = multiply_add(value, x, splat(coefficient))
    return value


@inline
def tanh(x: Vector) -> Vector:
    x = clamp(x, splat(-_TANH_RANGE), splat(_TANH_RANGE))
    square = x * x
    return x * _polynomial(_TANH_P, square) / _polynomial(_TANH_Q, square)


@inline
def _layer(inputs: Float32s, count: int, weights: Float32s, out: Float32s) -> None:
    for first in range(0, len(out), WIDTH):
        block = first * (count + 1)
        # Two sums, so that each multiply need not wait for the one before.
        even, odd = load(weights, block + count * WIDTH), splat(0)
        for pair in range(count // 2):
            row = 2 * pair
            even = multiply_add(splat(inputs[row]), load(weights, block + row * WIDTH), even)
            odd = multiply_add(splat(inputs[row + 1]), load(weights, block + (row + 1) * WIDTH), odd)
        if count % 2:
            even = multiply_add(splat(inputs[count - 1]), load(weights, block + (count - 1) * WIDTH), even)
        store(out, first, even + odd)


@inline
def _activate(units: Float32s) -> None:
    for first in range(0, len(units), WIDTH):
        store(units, first, tanh(load(units, first)))


@inline
def run_hidden_layers(networks: Networks, lanes: NDArray[np.int64]) -> None:
    """From `inputs` to `hidden2`. A stage at a time, so that the CPU overlaps the lanes' work."""
    for lane in lanes:
        _layer(networks.inputs[lane], networks.shape.inputs, networks.weights1[lane], networks.hidden1[lane])
    for lane in lanes:
        _activate(networks.hidden1[lane])
    for lane in lanes:
        _layer(networks.hidden1[lane], networks.shape.hidden1, networks.weights2[lane], networks.hidden2[lane])
    for lane in lanes:
        _activate(networks.hidden2[lane])


@inline
def output(networks: Networks, lane: int, action: int) -> np.float32:
    hidden, weights = networks.hidden2[lane], networks.weights3[lane]
    products = load(hidden, 0) * load(weights, action * len(hidden))
    for first in range(WIDTH, len(hidden), WIDTH):
        products = multiply_add(load(hidden, first), load(weights, action * len(hidden) + first), products)
    return total(products) + networks.biases3[lane, action]


@inline
def best_action(networks: Networks, lane: int) -> int:
    left, straight, right = (
        output(networks, lane, LEFT),
        output(networks, lane, STRAIGHT),
        output(networks, lane, RIGHT),
    )
    # Arithmetic, since a branch here would be mispredicted at most turns.
    return max(STRAIGHT * (straight > left), RIGHT * (right > max(left, straight)))


@jit
def forward_rows(networks: Networks, lanes: NDArray[np.int64], genome: Float32s, rows: Float32s, out: Float32s) -> None:
    """One genome's outputs for many observations."""
    for lane in lanes[: len(rows)]:
        pack(networks, lane, genome)
    for first in range(0, len(rows), len(lanes)):
        used = lanes[: len(rows) - first]
        for lane in used:
            for column in range(networks.shape.inputs):
                networks.inputs[lane, column] = rows[first + lane, column]
        run_hidden_layers(networks, used)
        for lane in used:
            for action in range(NUM_ACTIONS):
                out[first + lane, action] = output(networks, lane, action)
