def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return -1.0

    d = abs(env.head[0] - env.food[0]) + abs(env.head[1] - env.food[1])
    typical_trip = (env.width + env.height) / 3.0

    # Half of a food's value is paid on eating, and half along the way.
    if ate_food:
        reward = 0.5 + 0.5 / typical_trip
    elif env.steps > 1:
        reward = 0.5 * (env.remaining - d) / typical_trip
    else:
        reward = 0.0
    env.remaining = d

    # Merely running out the clock should not beat trying and dying.
    return reward - max(1.2 / env.max_steps, 0.004)
