DIRS = ((0, -1), (1, 0), (0, 1), (-1, 0))


def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return -0.5
    if ate_food:
        return 1.0

    reward = -0.001
    length = len(env.snake)
    if length < 15:
        # The previous head follows from the heading, so no state is needed.
        hx, hy = env.head
        fx, fy = env.food
        dx, dy = DIRS[env.direction]
        before = abs(hx - dx - fx) + abs(hy - dy - fy)
        after = abs(hx - fx) + abs(hy - fy)
        reward += 0.03 * (1.0 - length / 15.0) * (before - after)
    return reward
