def calculate_reward(env, ate_food, is_alive):
    return 1.0 if ate_food else 0.0
