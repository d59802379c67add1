def calculate_reward(env, ate_food, is_alive):
    if env.steps <= 1:
        env.last_meal = 0

    if not is_alive:
        return -1.0
    if ate_food:
        env.last_meal = env.steps
        return 1.0

    hunger = env.steps - getattr(env, "last_meal", 0)
    if hunger > 20 + len(env.snake):
        return -0.005
    return 0.0
