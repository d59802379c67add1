def calculate_reward(env, ate_food, is_alive):
    return float(ate_food) - 0.0005
