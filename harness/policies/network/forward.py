"""The jitted forward pass, for four networks at once. Each sits in a lane, padded to whole vectors."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.game.rules import LEFT, NUM_ACTIONS, RIGHT, STRAIGHT
from harness.jit.decorators import inline, jit
from harness.jit.vectors import WIDTH, Vector, clamp, load, load_first, multiply_add, splat, store, total
from harness.policies.network.shape import Shape

Float32s = NDArray[np.float32]

LANES = 4  # enough to hide latency, and few enough for their weights to stay in the first-level cache
_CACHE_LINE = 64

# tanh(x) = x * P(x^2) / Q(x^2): a minimax fit on [-8, 8], closer than float32 rounding. Beyond, tanh is +-1.
_TANH_RANGE = 8.0
_TANH_P = (1.52924504e-08, 2.19391168e-05, 0.00357431287, 0.134467949, 1.0)
_TANH_Q = (8.54769011e-07, 0.000341571787, 0.0261748021, 0.467801242, 1.0)


class Networks(NamedTuple):
    """The lanes' weights are interleaved a vector at a time, so that a layer reads its array once, front to back."""

    shape: Shape
    weights1: Float32s  # for each vector of units: a row for each input, then the biases; a row is LANES vectors
    weights2: Float32s
    weights3: Float32s  # for each vector of units: a row for each action, padded with zeros
    biases3: Float32s  # this and the rest have a row a lane
    inputs: Float32s
    hidden1: Float32s
    hidden2: Float32s
    outputs: Float32s


def new_networks(shape: Shape) -> Networks:
    padded1, padded2 = (-(-units // WIDTH) * WIDTH for units in (shape.hidden1, shape.hidden2))
    return Networks(
        Shape(*map(int, shape)),
        weights1=_aligned_zeros((shape.inputs + 1) * padded1).ravel(),
        weights2=_aligned_zeros((shape.hidden1 + 1) * padded2).ravel(),
        weights3=_aligned_zeros(NUM_ACTIONS * padded2).ravel(),
        biases3=_aligned_zeros(NUM_ACTIONS),
        inputs=_aligned_zeros(shape.inputs),
        hidden1=_aligned_zeros(padded1),
        hidden2=_aligned_zeros(padded2),
        outputs=_aligned_zeros(NUM_ACTIONS),
    )


def _aligned_zeros(columns: int) -> Float32s:
    size = LANES * columns * np.float32().nbytes
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start + size].view(np.float32).reshape(LANES, columns)


@inline
def _place(first_unit: int, rows: int, row: int, lane: int) -> int:
    """Where a vector of weights starts, in a layer that has `rows` rows for each vector of units."""
    return (first_unit * rows + row * WIDTH) * LANES + lane * WIDTH


@inline
def _pack_layer(genome: Float32s, start: int, inputs: int, units: int, packed: Float32s, lane: int) -> int:
    for first in range(0, units, WIDTH):
        for row in range(inputs + 1):
            weights = load_first(genome, start + row * units + first, units - first)
            store(packed, _place(first, inputs + 1, row, lane), weights)
    return start + (inputs + 1) * units


@inline
def pack(networks: Networks, lane: int, genome: Float32s) -> None:
    """Puts a genome in a lane."""
    inputs, hidden1, hidden2 = networks.shape
    start = _pack_layer(genome, 0, inputs, hidden1, networks.weights1, lane)
    start = _pack_layer(genome, start, hidden1, hidden2, networks.weights2, lane)
    for action in range(NUM_ACTIONS):
        for unit in range(hidden2):
            target = _place(unit - unit % WIDTH, NUM_ACTIONS, action, lane) + unit % WIDTH
            networks.weights3[target] = genome[start + unit * NUM_ACTIONS + action]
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
def _load_row(weights: Float32s, start: int) -> tuple[Vector, Vector, Vector, Vector]:
    return (
        load(weights, start),
        load(weights, start + WIDTH),
        load(weights, start + 2 * WIDTH),
        load(weights, start + 3 * WIDTH),
    )


@inline
def _layer(inputs: Float32s, count: int, weights: Float32s, out: Float32s) -> None:
    """The four lanes side by side, so that no sum has to wait for its own last multiplication."""
    for vector in range(out.shape[1] // WIDTH):
        first = vector * WIDTH
        a, b, c, d = _load_row(weights, _place(first, count + 1, count, 0))
        for row in range(count):
            row_a, row_b, row_c, row_d = _load_row(weights, _place(first, count + 1, row, 0))
            a = multiply_add(splat(inputs[0, row]), row_a, a)
            b = multiply_add(splat(inputs[1, row]), row_b, b)
            c = multiply_add(splat(inputs[2, row]), row_c, c)
            d = multiply_add(splat(inputs[3, row]), row_d, d)
        store(out[0], first, tanh(a))
        store(out[1], first, tanh(b))
        store(out[2], first, tanh(c))
        store(out[3], first, tanh(d))


@inline
def _output_layer(networks: Networks, lane: int) -> None:
    weights = networks.weights3
    left = straight = right = splat(0)
    for vector in range(networks.hidden2.shape[1] // WIDTH):
        first = vector * WIDTH
        units = load(networks.hidden2[lane], first)
        left = multiply_add(units, load(weights, _place(first, NUM_ACTIONS, LEFT, lane)), left)
        straight = multiply_add(units, load(weights, _place(first, NUM_ACTIONS, STRAIGHT, lane)), straight)
        right = multiply_add(units, load(weights, _place(first, NUM_ACTIONS, RIGHT, lane)), right)
    networks.outputs[lane, LEFT] = total(left) + networks.biases3[lane, LEFT]
    networks.outputs[lane, STRAIGHT] = total(straight) + networks.biases3[lane, STRAIGHT]
    networks.outputs[lane, RIGHT] = total(right) + networks.biases3[lane, RIGHT]


@inline
def forward(networks: Networks) -> None:
    """From `inputs` to `outputs`, in every lane. No lane's result depends on another's."""
    _layer(networks.inputs, networks.shape.inputs, networks.weights1, networks.hidden1)
    _layer(networks.hidden1, networks.shape.hidden1, networks.weights2, networks.hidden2)
    for lane in range(LANES):
        _output_layer(networks, lane)


@inline
def best_action(networks: Networks, lane: int) -> int:
    outputs = networks.outputs[lane]
    # Arithmetic, since a branch here would be mispredicted at most turns.
    return max(
        STRAIGHT * (outputs[STRAIGHT] > outputs[LEFT]), RIGHT * (outputs[RIGHT] > max(outputs[LEFT], outputs[STRAIGHT]))
    )


@jit
def forward_rows(sizes: tuple[int, int, int], arrays: Any, genome: Float32s, rows: Float32s, out: Float32s) -> None:
    """One genome's outputs for many observations. `Networks` comes as plain tuples, which makes a call cheaper."""
    networks = Networks(Shape(*sizes), *arrays)
    for lane in range(min(LANES, len(rows))):
        pack(networks, lane, genome)
    for first in range(0, len(rows), LANES):
        used = min(LANES, len(rows) - first)
        for lane in range(used):
            for column in range(networks.shape.inputs):
                networks.inputs[lane, column] = rows[np.uint64(first + lane), column]
        forward(networks)
        for lane in range(used):
            for action in range(NUM_ACTIONS):
                out[first + lane, action] = networks.outputs[lane, action]
