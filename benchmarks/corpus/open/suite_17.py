STEP = {0: (0, -1), 1: (1, 0), 2: (0, 1), 3: (-1, 0)}
reward_weights = {"towards": 0.1, "away": -0.12, "death": -1.5}


def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return reward_weights["death"]
    if ate_food:
        return 1.0
    sx, sy = STEP[env.direction]
    closer = sx * (env.food[0] - env.head[0]) + sy * (env.food[1] - env.head[1]) >= 0
    return reward_weights["towards" if closer else "away"]
