def calculate_reward(env, ate_food, is_alive):
    """Food eaten, plus partial credit for the closest approach to the next one."""
    d = abs(env.head[0] - env.food[0]) + abs(env.head[1] - env.food[1])

    if env.steps <= 1:
        env.start_d = env.best_d = max(d, 1)
        env.paid = 0.0

    if not is_alive:
        return -0.4

    if ate_food:
        r = 1.0 - env.paid  # each food is worth exactly 1 in total
        env.start_d = env.best_d = max(d, 1)
        env.paid = 0.0
        return r

    r = -0.003
    if d < env.best_d:
        credit = 0.6 * (env.best_d - d) / env.start_d
        env.best_d = d
        env.paid += credit
        r += credit
    return r
