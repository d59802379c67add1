MOVES = [(0, -1), (1, 0), (0, 1), (-1, 0)]


def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return -10.0
    if ate_food:
        return 10.0

    head_x, head_y = env.head
    food_x, food_y = env.food
    move_x, move_y = MOVES[env.direction]

    new_distance = abs(head_x - food_x) + abs(head_y - food_y)
    old_distance = abs(head_x - move_x - food_x) + abs(head_y - move_y - food_y)

    return 0.1 if new_distance < old_distance else -0.15
