def food_distance(env):
    return abs(env.head[0] - env.food[0]) + abs(env.head[1] - env.food[1])


def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return -5.0

    distance = food_distance(env)
    previous = getattr(env, "last_distance", None) if env.steps > 1 else None
    env.last_distance = distance

    if ate_food:
        return 10.0
    if previous is None:
        return 0.0
    return 0.2 if distance < previous else -0.25
