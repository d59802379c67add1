def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return -1.0

    head = env.head
    dist = abs(head[0] - env.food[0]) + abs(head[1] - env.food[1])

    if ate_food or env.steps <= 1:
        env.seen = {head}
        env.dist = dist
        return 1.0 if ate_food else 0.0

    reward = 0.6 * (env.dist - dist) / (env.width + env.height)
    env.dist = dist

    if head in env.seen:
        reward -= 0.015
    else:
        env.seen.add(head)
    return reward
