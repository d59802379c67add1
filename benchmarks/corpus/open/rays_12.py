def calculate_reward(env, ate_food, is_alive):
    if ate_food or env.steps <= 1 or not hasattr(env, "visited"):
        env.visited = set()

    length = len(env.snake)
    if not is_alive:
        return -1.0 / (1.0 + 0.05 * length)
    if ate_food:
        return 1.0

    if env.head in env.visited:
        return -0.005 if length < 20 else -0.001
    env.visited.add(env.head)
    return 0.002 if length < 5 else 0.0
