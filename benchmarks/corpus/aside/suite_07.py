MOVES = ((0, -1), (1, 0), (0, 1), (-1, 0))


class Shaping:
    distance = 0.06


def _is_enclosed(env):
    """True if the head can reach neither its tail nor enough free cells."""
    needed = len(env.snake)
    tail = env.snake[-1]
    blocked = set(env.snake)
    width, height = env.width, env.height
    stack = [env.head]
    room = 0
    while stack:
        x, y = stack.pop()
        for dx, dy in MOVES:
            cell = (x + dx, y + dy)
            if cell == tail and room:
                return False
            if cell in blocked or not (0 <= cell[0] < width and 0 <= cell[1] < height):
                continue
            blocked.add(cell)
            stack.append(cell)
            room += 1
            if room >= needed:
                return False
    return True


def calculate_reward(env, ate_food, is_alive):
    if env.steps <= 1:
        env.was_enclosed = False
        env.last_meal = 0

    if not is_alive:
        return -1.0

    reward = 0.0
    if ate_food:
        env.last_meal = env.steps
        reward += 1.0
    else:
        (x, y), (fx, fy) = env.head, env.food
        dx, dy = MOVES[env.direction]
        gain = abs(x - dx - fx) + abs(y - dy - fy) - abs(x - fx) - abs(y - fy)
        reward += Shaping.distance * gain
        if env.steps - env.last_meal > 2 * (env.width + env.height):
            reward -= 0.015

    if len(env.snake) >= 10:
        enclosed = _is_enclosed(env)
        if enclosed and not env.was_enclosed:
            reward -= 0.4
        env.was_enclosed = enclosed
    return reward
