def calculate_reward(env, ate_food, is_alive):
    return float(ate_food) + (0.001 if is_alive else 0.0)
