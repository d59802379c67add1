def calculate_reward(env, ate_food, is_alive):
    if ate_food:
        return 1.0
    if is_alive and env.steps < env.max_steps:
        return -0.004  # wandering has a cost

    # At the end of the game, break ties by the distance to the food.
    distance = abs(env.head[0] - env.food[0]) + abs(env.head[1] - env.food[1])
    miss = 0.5 * distance / (env.width + env.height)
    return -miss if is_alive else -miss - 0.4
