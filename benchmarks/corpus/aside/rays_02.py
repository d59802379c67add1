def calculate_reward(env, ate_food, is_alive):
    """Reward eating, punish dying, and nudge the snake towards the food."""
    if env.steps <= 1:
        env.prev_distance = None
        env.hunger = 0

    if not is_alive:
        env.prev_distance = None
        env.hunger = 0
        return -10.0

    if ate_food:
        env.prev_distance = None
        env.hunger = 0
        return 10.0

    env.hunger = getattr(env, "hunger", 0) + 1
    distance = abs(env.head[0] - env.food[0]) + abs(env.head[1] - env.food[1])
    previous = getattr(env, "prev_distance", None)
    env.prev_distance = distance

    reward = 0.0
    if previous is not None and len(env.snake) < 25:
        # Moving away costs more than approaching earns, so circling loses.
        reward += 0.10 if distance < previous else -0.12

    # Starving is no better than crashing.
    if env.hunger >= 2 * env.width * env.height:
        reward -= 10.0

    return reward
