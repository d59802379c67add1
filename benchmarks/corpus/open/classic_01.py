def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return -1.0
    if ate_food:
        return 1.0

    dx, dy = ((0, -1), (1, 0), (0, 1), (-1, 0))[env.direction]
    hx, hy = env.head
    fx, fy = env.food
    before = abs(hx - dx - fx) + abs(hy - dy - fy)
    after = abs(hx - fx) + abs(hy - fy)
    return 0.02 * (before - after)
