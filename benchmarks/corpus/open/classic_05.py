def calculate_reward(env, ate_food, is_alive):
    reward = 1.0 if ate_food else 0.0

    if not is_alive:
        reward -= 1.5 * (1.0 - env.steps / env.max_steps)

    if not is_alive or env.steps >= env.max_steps:
        (hx, hy), (fx, fy) = env.head, env.food
        gap = (abs(hx - fx) + abs(hy - fy)) / (env.width + env.height)
        reward += 0.5 * (1.0 - gap)

    return reward
