"""Model-written rewards, in the styles of the published ones and beyond, for benchmarks/rewards.py and the tests."""

import math
import statistics
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import islice

import numpy as np

from harness.guest.rewards.reach import reachable_cells

FOOD_REWARD = 25
DEATH_PENALTY = -12.5
MOVES = [(0, -1), (1, 0), (0, 1), (-1, 0)]
RANDOM = np.random.default_rng()
calls = 0
memories = {}


def get_config():
    hidden = 32
    return {"HIDDEN_LAYER_1": hidden, "HIDDEN_LAYER_2": hidden * 3 // 4, "FOOD": 40.0, "SHAPING": {"scale": 0.3}}


def sparse(env, ate_food, is_alive):
    if not is_alive:
        return DEATH_PENALTY
    return FOOD_REWARD if ate_food else -0.01


def manhattan(env, ate_food, is_alive):
    reward = 0
    head_x, head_y = env.snake[0]
    food_x, food_y = env.food
    if ate_food:
        reward += 100 + 5 * len(env.snake)
    elif not is_alive:
        reward -= 50 if env.steps < 20 else 20
    else:
        distance = abs(head_x - food_x) + abs(head_y - food_y)
        reward += (1 - distance / (env.width + env.height)) * 0.5
        if min(head_x, head_y, env.width - 1 - head_x, env.height - 1 - head_y) == 0:
            reward -= 0.1
    if env.steps > env.max_steps * 0.8:
        reward -= 1
    return reward


def numpy_scalars(env, ate_food, is_alive):
    if not is_alive:
        return -10.0 * np.exp(-len(env.snake) / 10)
    distance = np.sqrt((env.head[0] - env.food[0]) ** 2 + (env.head[1] - env.food[1]) ** 2)
    farthest = np.sqrt(env.width**2 + env.height**2)
    reward = 0.2 * (1.0 - distance / farthest) + 0.01 * np.log1p(len(env.snake))
    if ate_food:
        reward += 10 * max(0.5, 1 - env.steps / env.max_steps)
    return float(np.clip(reward, -1, 9.5))


def small_arrays(env, ate_food, is_alive):
    head, food = np.array(env.snake[0]), np.array(env.food)
    offset = food - head
    heading = np.array(MOVES[env.direction])
    distance = np.linalg.norm(offset)
    alignment = np.dot(heading, offset / (distance + 1e-8))
    from_centre = np.abs(head - np.array([env.width / 2, env.height / 2])).sum()
    return 15 * ate_food - 5 * (not is_alive) + 0.1 * alignment - 0.002 * from_centre + 1 / (1 + np.sum(np.abs(offset)))


def float32_arrays(env, ate_food, is_alive):
    offset = np.array(env.food, dtype=np.float32) - np.asarray(env.head, dtype=np.float32)
    return np.float32(ate_food) * 3.3 - np.linalg.norm(offset) / 14.1


def math_module(env, ate_food, is_alive):
    import math as m
    from math import hypot

    dx, dy = (food - head for food, head in zip(env.food, env.head))  # noqa: B905
    closeness = m.exp(-hypot(dx, dy) / 3) + 1 / (1 + (dx * dx + dy * dy) ** 0.5)
    return round(closeness * 0.99**env.steps, 4) + (math.sqrt(len(env.snake)) * 8 if ate_food else 0)


def own_config(env, ate_food, is_alive):
    config = get_config()
    if ate_food:
        return config["FOOD"] * len(env.snake) ** 1.5
    if not is_alive:
        return config.get("DEATH", -15)
    return -config["SHAPING"]["scale"] * math.dist(env.head, env.food) / config["HIDDEN_LAYER_1"]


def huge_powers(env, ate_food, is_alive):
    score = len(env.snake) - 1
    if ate_food:
        return 10**score
    if not is_alive:
        return -(2 ** min(score, 10)) * 100 + env.steps
    return 0.1


def remembered_distance(env, ate_food, is_alive):
    if env.steps == 1 or not hasattr(env, "previous_distance"):
        env.previous_distance = float("inf")
        env.hunger = 0
    distance = sum(abs(a - b) for a, b in zip(env.head, env.food))  # noqa: B905
    env.hunger = 0 if ate_food else env.hunger + 1
    reward = 1 if distance < env.previous_distance else -1.5
    env.previous_distance = distance
    if env.hunger > 30:
        reward -= 0.01 * (env.hunger - 30)
    return reward + 50 * ate_food - 100 * (not is_alive)


def remembered_cells(env, ate_food, is_alive):
    last, before_last = getattr(env, "_last", None), getattr(env, "_before_last", None)
    reward = 5.0 if ate_food else 0.0
    if last is not None:
        was = abs(last[0] - env.food[0]) + abs(last[1] - env.food[1])
        reward += 0.1 * np.sign(was - abs(env.head[0] - env.food[0]) - abs(env.head[1] - env.food[1]))
    if before_last and before_last[0] != env.head[0] and before_last[1] != env.head[1]:
        reward -= 0.02
    env._last, env._before_last = (env.head, last) if is_alive else (None, None)
    return reward


def free_neighbours(env, ate_food, is_alive):
    x, y = env.head
    free = 0
    for dx, dy in MOVES:
        cell = (x + dx, y + dy)
        if 0 <= cell[0] < env.width and 0 <= cell[1] < env.height and cell not in list(env.snake)[1:]:
            free += 1
    try:
        neck = env.snake[1]
    except IndexError:
        neck = env.head
    return 10 * ate_food + 0.02 * free - 0.01 * (neck[0] == x) - (0 if is_alive else 5)


def body_loops(env, ate_food, is_alive):
    x, y = env.head
    nearest = min((abs(x - a) + abs(y - b) for a, b in islice(env.snake, 3, None)), default=env.width)
    crowd = 0
    for index, (a, b) in enumerate(env.snake):
        if index > 5:
            break
        crowd += abs(a - x) <= 1 and abs(b - y) <= 1
    return 10 * ate_food + 0.01 * nearest - 0.005 * crowd


@dataclass(frozen=True)
class Weights:
    food: float = 12.0
    step: float = -0.02

    def at(self, length):
        return self.food + length / 4


WEIGHTS = Weights()


def named_parts(game, ate, alive):
    parts = {"food": WEIGHTS.at(len(game.snake)) if ate else 0, "step": WEIGHTS.step}
    parts["death"] = 0 if alive else -7
    terms = [*parts.values()]
    if game.steps % 50 == 0:
        terms.append(0.5)
    return sum(terms)


def probing(env, ate_food, is_alive):
    """Written for an `env` that its author had never seen."""

    def as_pair(thing):
        if thing is None:
            return None
        if isinstance(thing, (list, tuple)) and len(thing) >= 2:
            return int(thing[0]), int(thing[1])
        if isinstance(thing, np.ndarray):
            return tuple(thing.ravel()[:2])
        if hasattr(thing, "x") and hasattr(thing, "y"):
            return thing.x, thing.y
        return None

    def find_head(game):
        for name in ("snake_head", "head_pos", "head_position"):
            if hasattr(game, name):
                return as_pair(getattr(game, name))
        for name in ("snake_body", "body", "snake"):
            body = getattr(game, name, None)
            if body is None:
                continue
            if isinstance(body, (list, tuple)) and len(body) > 0:
                return as_pair(body[-1])
            if hasattr(body, "head"):
                return as_pair(body.head)
            try:
                return as_pair(body[0])
            except Exception:
                pass
        return None

    def find_food(game):
        found = None
        for name in ("apple", "food_pos", "food", "fruit"):
            if hasattr(game, name):
                found = getattr(game, name)
                break
        if isinstance(found, (list, tuple)) and found and isinstance(found[0], (list, tuple)):
            found = found[0]
        return as_pair(found() if callable(found) else found)

    def board(game):
        if hasattr(game, "grid_size"):
            size = game.grid_size
            return tuple(size) if isinstance(size, (list, tuple)) else (size, size)
        try:
            return game.board.shape
        except AttributeError:
            return getattr(game, "width", 10), getattr(game, "height", 10)

    key = "_last_food_distance"
    if is_alive is False:
        if hasattr(env, key):
            delattr(env, key)
        return -10.0
    reward = -0.01
    if hasattr(env, "steps_since_food") and env.steps_since_food > 50:
        reward -= 0.05 * env.steps_since_food
    if hasattr(env, "visited_positions"):
        reward += 0.001 * len(env.visited_positions)
    head, food = find_head(env), find_food(env)
    distance = None
    if head is not None and food is not None:
        width, height = board(env)
        distance = (abs(head[0] - food[0]) + abs(head[1] - food[1])) / max(1, width + height - 2)
    if ate_food is True:
        score = getattr(env, "score", None)
        reward += 10.0 + 0.5 * (score if isinstance(score, (int, float)) else len(env.snake) - 1)
        setattr(env, key, None)
        return float(reward)
    last = getattr(env, key, None)
    if distance is not None:
        if isinstance(last, (int, float)):
            reward += 2.0 * float(np.clip(last - distance, -1.0, 1.0))
        setattr(env, key, distance)
    return float(reward)


def visited_cells(env, ate_food, is_alive):
    if env.steps == 1 or ate_food or not hasattr(env, "visited"):
        env.visited = set()
    reward = -0.3 if env.head in env.visited else 0.02
    env.visited.add(env.head)
    return reward + 10 * ate_food - 0.001 * len(env.visited)


def recent_cells(env, ate_food, is_alive):
    recent = env.recent = [*getattr(env, "recent", [])[-7:], env.head]
    return 10 * ate_food - 0.2 * (recent.count(env.head) - 1)


def history(env, ate_food, is_alive):
    if env.steps == 1:
        env.path = []
    env.path.append(env.head)
    is_looping = any(env.path[-n:] == env.path[-2 * n : -n] for n in (4, 6, 8))
    return 10 * ate_food - 0.5 * is_looping - 0.01 * (12 - len(set(env.path[-12:])))


def counted_window(env, ate_food, is_alive):
    if env.steps == 1:
        env.window, env.counts = deque(), Counter()
    state = (env.head, env.direction)
    env.window.append(state)
    env.counts[state] += 1
    if len(env.window) > 40:
        env.counts[env.window.popleft()] -= 1
    return 10 * ate_food - 0.1 * (env.counts[state] - 1)


def body_array(env, ate_food, is_alive):
    if env.steps == 1 or ate_food:
        env.visits = defaultdict(int)
    env.visits[env.head] += 1
    body = np.array(env.snake)
    crowd = np.sum(np.abs(body[1:] - body[0]).sum(axis=1) <= 2)
    return 10 * ate_food - 0.05 * env.visits[env.head] - 0.01 * crowd


def flood_fill(env, ate_food, is_alive):
    """The whole board, at every step."""
    body, seen, queue = set(env.snake), {env.head}, deque([env.head])
    while queue:
        x, y = queue.popleft()
        for dx, dy in MOVES:
            cell = (x + dx, y + dy)
            if 0 <= cell[0] < env.width and 0 <= cell[1] < env.height and cell not in body and cell not in seen:
                seen.add(cell)
                queue.append(cell)
    return 10 * ate_food - 0.5 * (len(seen) - 1 < len(env.snake))


def offered_flood_fill(env, ate_food, is_alive):
    return 10 * ate_food - 0.5 * (reachable_cells(env) < len(env.snake))


class Heading(IntEnum):
    UP, RIGHT, DOWN, LEFT = range(4)


@dataclass
class EpisodeMemory:
    heading: Heading
    turns: int = 0
    visited: set = field(default_factory=set)


def instance_under_id(env, ate_food, is_alive):
    episode = memories.get(id(env))
    if episode is None or env.steps == 1:
        episode = memories[id(env)] = EpisodeMemory(Heading(env.direction))
    episode.turns += episode.heading is not Heading(env.direction)
    episode.heading = Heading(env.direction)
    episode.visited.add(env.head)
    return 10 * ate_food + 0.001 * len(episode.visited) - 0.01 * episode.turns / env.steps


def library_statistics(env, ate_food, is_alive):
    gaps = sorted([abs(env.head[0] - env.food[0]), abs(env.head[1] - env.food[1]), 3])
    return 10 * ate_food - 0.01 * statistics.median(gaps) - (0 if is_alive else math.gamma(2.5))


def global_count(env, ate_food, is_alive):
    global calls
    calls += 1
    return ate_food + 1e-9 * calls


def noisy(env, ate_food, is_alive):
    return ate_food + RANDOM.normal(0, 0.01)


COMPILED = (
    *(sparse, manhattan, numpy_scalars, small_arrays, float32_arrays, math_module, own_config, huge_powers),
    *(remembered_distance, remembered_cells, free_neighbours, body_loops, named_parts, probing, visited_cells),
    *(recent_cells, history, counted_window, body_array, flood_fill, offered_flood_fill, instance_under_id),
)
STATEFUL = (global_count,)
PLAIN = (library_statistics, noisy)
