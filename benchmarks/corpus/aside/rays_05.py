def calculate_reward(env, ate_food: bool, is_alive: bool) -> float:
    # Attributes outlive an episode, so reset them on its first step.
    if env.steps <= 1 or not hasattr(env, "last_meal"):
        env.last_meal = 0
        env.closest = None

    if not is_alive:
        return -0.5

    if ate_food:
        env.last_meal = env.steps
        env.closest = None
        return 1.0

    if env.steps - env.last_meal >= 2 * env.width * env.height:
        return -0.5

    distance = abs(env.head[0] - env.food[0]) + abs(env.head[1] - env.food[1])
    if env.closest is None:
        env.closest = distance
    elif distance < env.closest:
        env.closest = distance
        return 0.04 / len(env.snake)
    return 0.0
