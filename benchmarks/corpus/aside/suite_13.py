def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return -0.8

    manhattan = abs(env.head[0] - env.food[0]) + abs(env.head[1] - env.food[1])
    potential = -manhattan / (env.width + env.height)

    if ate_food:
        # Later food is harder to get, and is worth slightly more.
        reward = 1.0 + 0.01 * len(env.snake)
    elif env.steps > 1:
        reward = potential - env.potential - 0.004
    else:
        reward = 0.0

    env.potential = potential
    return reward
