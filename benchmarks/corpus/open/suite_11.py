_guidance = 1.0  # set in ask(), constant within a generation


def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return -0.5 - _guidance

    (x, y), (u, v) = env.head, env.food
    d = abs(x - u) + abs(y - v)
    before = env.d_before if env.steps > 1 else d
    env.d_before = d

    if ate_food:
        return 1.0
    if d < before:
        return 0.08 * _guidance - 0.002
    if d > before:
        return -0.10 * _guidance - 0.002
    return 0.0
