def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return -0.5

    dist = abs(env.head[0] - env.food[0]) + abs(env.head[1] - env.food[1])

    # Attributes survive between episodes, so reset on the first step.
    if ate_food or env.steps <= 1 or not hasattr(env, "closest"):
        env.closest = dist
        return 1.0 if ate_food else 0.0

    if dist < env.closest:
        env.closest = dist
        if len(env.snake) < 6:
            return 0.03
    return 0.0
