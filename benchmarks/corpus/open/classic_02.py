def calculate_reward(env, ate_food, is_alive):
    if ate_food:
        return 1.0
    return 0.0 if is_alive else -0.25
