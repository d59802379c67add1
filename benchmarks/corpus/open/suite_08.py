FOOD_REWARD = 1.0
DEATH_PENALTY = 0.6
STEP_COST = 0.003
APPROACH_REWARD = 0.025


def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return -DEATH_PENALTY

    distance = sum(abs(a - b) for a, b in zip(env.head, env.food))
    reward = -STEP_COST

    if ate_food:
        reward += FOOD_REWARD
    elif env.steps > 1:
        reward += APPROACH_REWARD * (getattr(env, "old_distance", distance) - distance)

    env.old_distance = distance
    return reward
