_schedule = {"shaping": 0.1}


def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return -1.0

    hx, hy = env.head
    fx, fy = env.food
    dist = abs(hx - fx) + abs(hy - fy)

    if env.steps <= 1:
        env.prev_dist = dist
        env.hunger = 0

    if ate_food:
        env.prev_dist = dist
        env.hunger = 0
        return 1.0

    reward = _schedule["shaping"] * (env.prev_dist - dist)
    env.prev_dist = dist
    env.hunger += 1
    if env.hunger > env.width + env.height + len(env.snake):
        reward -= 0.01
    return reward
