"""The fast path: one jitted call plays a population's games, and leaves their trace."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.game.engine import Games, new_games, start, step
from harness.game.jit import inline, jit
from harness.game.rules import Ending, Rules
from harness.game.seeds import Seeds
from harness.game.task import Task, for_task, observe
from harness.game.trace import Trace
from harness.policies.forward import Float32s, Networks, best_action, new_networks, pack, run_hidden_layers
from harness.policies.shape import Shape

LANES = 4  # games in flight: enough to hide latency, few enough for their weights to stay in the first-level cache

_LANE = np.dtype([("game", np.int64), ("genome", np.int64), ("action", np.int64)])


class _Recording(NamedTuple):
    """A `Trace` with a row of the longest length for each game. Pages that stay unwritten take no memory."""

    food: NDArray[np.int32]
    steps: NDArray[np.int32]
    endings: NDArray[np.uint8]
    start_directions: NDArray[np.uint8]
    actions: NDArray[np.uint8]
    food_cells: NDArray[np.uint8]


def trace_bytes_per_game(rules: Rules) -> int:
    """The most that one game can add to a trace."""
    return rules.longest_game + 2 * rules.width * rules.height


def play_population(
    task: Task, shape: Shape, genomes: Float32s, seeds: Seeds, *, threads: int = 1, rules: Rules | None = None
) -> Trace:
    """Plays one game for each seed. The first genome gets the first `len(seeds) / len(genomes)` seeds, and so on."""
    board, count = rules or task.rules, len(seeds)
    if shape.inputs != task.num_inputs or genomes.shape[1:] != (shape.num_weights,) or count % len(genomes):
        raise ValueError(f"{genomes.shape} genomes of {shape} cannot share {count} games of {task.name}")
    genomes, seeds = np.ascontiguousarray(genomes, np.float32), np.ascontiguousarray(seeds, np.uint64)
    recording = _Recording(
        food=np.empty(count, np.int32),
        steps=np.empty(count, np.int32),
        endings=np.empty(count, np.uint8),
        start_directions=np.empty(count, np.uint8),
        actions=np.empty((count, board.longest_game), np.uint8),
        food_cells=np.empty((count, board.width * board.height, 2), np.uint8),
    )
    kernel = for_task(_play, task)

    def play_share(share: tuple[int, int]) -> None:
        lanes, running = np.full(LANES, -1).astype(_LANE), np.arange(LANES, dtype=np.int64)
        kernel(new_games(board, LANES), new_networks(shape, LANES), lanes, running, genomes, seeds, *share, recording)

    if threads > 1:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(play_share, pairwise(count * part // threads for part in range(threads + 1))))
    else:
        play_share((0, count))
    actions = np.empty(recording.steps.sum(), np.uint8)
    food_cells = np.empty((recording.food.sum() + count, 2), np.uint8)
    _join_rows(recording, actions, food_cells)
    return Trace(recording.food, recording.steps, recording.endings, recording.start_directions, actions, food_cells)


@inline
def _record_food(games: Games, lane: int, game: int, recording: _Recording) -> None:
    state = games.state[lane]
    recording.food_cells[game, state.length - 1, 0] = state.food_x
    recording.food_cells[game, state.length - 1, 1] = state.food_y


@inline
def _record_ending(games: Games, lane: int, game: int, recording: _Recording) -> None:
    state = games.state[lane]
    recording.food[game] = state.length - 1
    recording.steps[game] = state.steps
    recording.endings[game] = state.ending


@jit
def _play(
    games: Games,
    networks: Networks,
    lanes: NDArray[np.void],
    running: NDArray[np.int64],
    genomes: Float32s,
    seeds: Seeds,
    first_game: int,
    end_game: int,
    recording: _Recording,
) -> None:
    episodes = len(seeds) // len(genomes)
    next_game, busy = first_game, 0
    while busy or next_game < end_game:
        while busy < len(running) and next_game < end_game:
            lane = running[busy]
            if lanes[lane].genome != next_game // episodes:
                lanes[lane].genome = next_game // episodes
                pack(networks, lane, genomes[lanes[lane].genome])
            lanes[lane].game = next_game
            start(games, lane, seeds[next_game])
            recording.start_directions[next_game] = games.state[lane].direction
            _record_food(games, lane, next_game, recording)
            next_game += 1
            busy += 1

        for lane in running[:busy]:
            observe(games, lane, networks.inputs[lane])
        run_hidden_layers(networks, running[:busy])
        for lane in running[:busy]:
            lanes[lane].action = best_action(networks, lane)

        for place in range(busy - 1, -1, -1):
            lane = running[place]
            game, action = lanes[lane].game, lanes[lane].action
            recording.actions[game, games.state[lane].steps] = action
            if step(games, lane, action):
                _record_food(games, lane, game, recording)
            if games.state[lane].ending != Ending.RUNNING.value:
                _record_ending(games, lane, game, recording)
                busy -= 1
                running[place], running[busy] = running[busy], lane


@jit
def _join_rows(recording: _Recording, actions: NDArray[np.uint8], food_cells: NDArray[np.uint8]) -> None:
    next_action = next_food = 0
    for game in range(len(recording.steps)):
        for index in range(recording.steps[game]):
            actions[np.uint64(next_action + index)] = recording.actions[game, index]
        for index in range(recording.food[game] + 1):
            food_cells[next_food + index, 0] = recording.food_cells[game, index, 0]
            food_cells[next_food + index, 1] = recording.food_cells[game, index, 1]
        next_action += recording.steps[game]
        next_food += recording.food[game] + 1
