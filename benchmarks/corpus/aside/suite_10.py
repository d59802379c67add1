def calculate_reward(env, ate_food, is_alive):
    gap = abs(env.food[0] - env.head[0]) + abs(env.food[1] - env.head[1])
    if env.steps <= 1:
        env.gap = gap
        env.starving = 0
    last_gap, env.gap = env.gap, gap

    if not is_alive:
        return -50.0
    if ate_food:
        env.starving = 0
        return 100.0

    env.starving += 1
    reward = 2.0 * (last_gap - gap)

    # Staying alive earns a little, but only while the snake keeps eating.
    if env.starving <= env.width + env.height:
        reward += 0.2
    else:
        reward -= 0.6
    return reward
