from __future__ import annotations


def _start_trip(env, distance: int) -> None:
    env.trip_length = max(1, distance)
    env.trip_start = env.steps
    env.trip_distance = distance
    env.trip_states = set()


def calculate_reward(env, ate_food: bool, is_alive: bool) -> float:
    if not is_alive:
        return -1.2

    distance = abs(env.head[0] - env.food[0]) + abs(env.head[1] - env.food[1])

    if env.steps <= 1:
        _start_trip(env, distance)
        return 1.0 if ate_food else 0.0

    if ate_food:
        efficiency = min(1.0, env.trip_length / max(1, env.steps - env.trip_start))
        _start_trip(env, distance)
        return 1.0 + 0.2 * efficiency

    reward = 0.0
    if len(env.snake) < 6:
        reward += 0.05 * (env.trip_distance - distance)
    env.trip_distance = distance

    state = (env.head, env.direction)
    if state in env.trip_states:
        reward -= 0.01
    env.trip_states.add(state)
    return reward
