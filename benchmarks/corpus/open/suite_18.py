HEADINGS = [(0, -1), (1, 0), (0, 1), (-1, 0)]


def had_safe_move(env):
    """Was there a free cell next to the last position before the crash?"""
    if env.steps <= 1:
        return True
    x, y = env.last_head
    body = set(env.snake)
    for turn in (-1, 0, 1):
        dx, dy = HEADINGS[(env.last_heading + turn) % 4]
        nx, ny = x + dx, y + dy
        if 0 <= nx < env.width and 0 <= ny < env.height and (nx, ny) not in body:
            return True
    return False


def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return -2.0 if had_safe_move(env) else -1.0

    x, y = env.head
    fx, fy = env.food
    reward = 0.0

    if env.steps <= 1:
        env.fed_at = 0

    if ate_food:
        env.fed_at = env.steps
        reward = 1.0
    elif env.steps > 1:
        px, py = env.last_head
        approach = abs(px - fx) + abs(py - fy) - abs(x - fx) - abs(y - fy)
        reward = approach * 0.08 * max(0.15, 1.0 - len(env.snake) / 15.0)
        if env.steps - env.fed_at > 40 + len(env.snake):
            reward -= 0.015

    env.last_head = (x, y)
    env.last_heading = env.direction
    return reward
