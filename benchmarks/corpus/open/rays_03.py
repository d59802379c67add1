def calculate_reward(env, ate_food, is_alive):
    if ate_food:
        return 1.0
    if not is_alive:
        return -0.3
    # Starving costs about 0.43 in total, a little more than crashing.
    return -0.0015
