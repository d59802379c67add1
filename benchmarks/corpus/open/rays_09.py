def _potential(env):
    (hx, hy), (fx, fy) = env.head, env.food
    return -(abs(hx - fx) + abs(hy - fy)) / (env.width + env.height)


def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        env.phi = None
        return -0.25

    reward = 1.0 if ate_food else -0.001

    if len(env.snake) > 8:
        env.phi = None
        return reward

    phi = _potential(env)
    previous = getattr(env, "phi", None)
    if previous is not None and not ate_food and env.steps > 1:
        reward += 0.5 * (phi - previous)
    env.phi = phi
    return reward
