def calculate_reward(env, ate_food, is_alive):
    if env.steps <= 1 or ate_food:
        env.fed_at = env.steps

    if ate_food:
        return 1.0
    if not is_alive:
        return -0.5

    hunger = env.steps - getattr(env, "fed_at", 0)
    grace = env.width + env.height + 2 * len(env.snake)
    return -0.003 if hunger > grace else 0.0
