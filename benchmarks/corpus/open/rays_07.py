def calculate_reward(env, ate_food, is_alive):
    # The true objective, plus a tie-breaker for snakes that barely eat.
    if ate_food:
        return 1.0
    if not is_alive:
        return -0.1
    if len(env.snake) <= 3:
        dx, dy = ((0, -1), (1, 0), (0, 1), (-1, 0))[env.direction]
        ahead = (env.food[0] - env.head[0]) * dx + (env.food[1] - env.head[1]) * dy
        return 0.01 if ahead >= 0 else -0.011
    return 0.0
