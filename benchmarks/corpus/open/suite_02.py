DIRECTIONS = ((0, -1), (1, 0), (0, 1), (-1, 0))


def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return -8.0
    if ate_food:
        return 10.0

    # The previous head position follows from the heading, so no state is needed.
    x, y = env.head
    dx, dy = DIRECTIONS[env.direction]
    fx, fy = env.food
    now = abs(x - fx) + abs(y - fy)
    before = abs(x - dx - fx) + abs(y - dy - fy)

    # Long snakes need detours, so guidance weakens as the snake grows.
    weight = 1.0 / (1.0 + 0.2 * (len(env.snake) - 1))
    return weight * (0.5 if now < before else -0.6) - 0.01
