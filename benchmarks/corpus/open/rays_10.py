FOOD = 10.0
DEATH = -5.0
CLOSER = 0.1
FARTHER = -0.1
STEP = -0.02

MOVES = [(0, -1), (1, 0), (0, 1), (-1, 0)]


def manhattan(a, b):
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return DEATH
    if ate_food:
        return FOOD

    dx, dy = MOVES[env.direction]
    old_head = (env.head[0] - dx, env.head[1] - dy)
    closer = manhattan(env.head, env.food) < manhattan(old_head, env.food)

    # Hurrying matters less as the board fills up.
    urgency = max(0.1, 1.0 - len(env.snake) / 40.0)
    return urgency * (STEP + (CLOSER if closer else FARTHER))
