def calculate_reward(env, ate_food, is_alive):
    if env.steps <= 1 or not hasattr(env, "leg"):
        # Where and when the trip to the current food began.
        env.leg = ((env.width // 2, env.height // 2), 0)

    if not is_alive:
        return -0.5
    if not ate_food:
        return 0.0

    (x0, y0), t0 = env.leg
    x, y = env.head
    shortest = abs(x - x0) + abs(y - y0)
    efficiency = min(1.0, shortest / max(1, env.steps - t0))
    env.leg = (env.head, env.steps)
    return 1.0 + 0.1 * efficiency
