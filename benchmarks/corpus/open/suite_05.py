def calculate_reward(env, ate_food: bool, is_alive: bool) -> float:
    if not is_alive:
        # Dying in the last few steps loses hardly any food.
        return -0.3 - 1.0 * (1.0 - env.steps / env.max_steps)
    if ate_food:
        return 1.0

    reward = -0.004
    if len(env.snake) <= 8:
        dx, dy = ((0, -1), (1, 0), (0, 1), (-1, 0))[env.direction]
        ahead = (env.food[0] - env.head[0]) * dx + (env.food[1] - env.head[1]) * dy
        reward += 0.04 if ahead >= 0 else -0.05
    return reward
