def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return -1.0
    if ate_food:
        # later food is harder to get, so it pays a bit more
        return 1.0 + 0.01 * len(env.snake)
    # a full starvation loop costs slightly more than a crash
    return -0.004 if len(env.snake) < 10 else -0.001
