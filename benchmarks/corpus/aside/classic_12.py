def _potential(env):
    distance = abs(env.head[0] - env.food[0]) + abs(env.head[1] - env.food[1])
    return -0.6 * distance / (env.width + env.height)


def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        env.prev_potential = None
        return -1.0

    current = _potential(env)
    previous = getattr(env, "prev_potential", None)
    env.prev_potential = current

    if ate_food:
        return 1.0  # the target moved, so skip shaping on this step
    if previous is None or env.steps <= 1:
        return 0.0
    return current - previous
