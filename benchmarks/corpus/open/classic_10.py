FOOD_REWARD = 20.0
DEATH_PENALTY = 15.0
APPROACH_REWARD = 0.3
STEP_COST = 0.03
EXIT_PENALTY = (3.0, 0.1, 0.0, 0.0, 0.0)  # indexed by the number of free exits

DIRS = ((0, -1), (1, 0), (0, 1), (-1, 0))


def count_exits(env):
    x, y = env.head
    body = set(env.snake)
    exits = 0
    for dx, dy in DIRS:
        nx, ny = x + dx, y + dy
        if 0 <= nx < env.width and 0 <= ny < env.height and (nx, ny) not in body:
            exits += 1
    return exits


def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return -DEATH_PENALTY

    reward = -STEP_COST
    if ate_food:
        reward += FOOD_REWARD
    else:
        # The move was an approach if the food is still ahead or now level.
        dx, dy = DIRS[env.direction]
        ahead = dx * (env.food[0] - env.head[0]) + dy * (env.food[1] - env.head[1])
        reward += APPROACH_REWARD if ahead >= 0 else -APPROACH_REWARD

    if len(env.snake) >= 8:
        reward -= EXIT_PENALTY[count_exits(env)]
    return reward
