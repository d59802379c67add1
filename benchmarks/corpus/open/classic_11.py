_DX = (0, 1, 0, -1)
_DY = (-1, 0, 1, 0)
_curriculum = {"shaping": 1.0}


def calculate_reward(env, ate_food, is_alive):
    if ate_food:
        return 1.0
    k = _curriculum["shaping"]
    if k == 0.0:
        return 0.0
    if not is_alive:
        return -k
    d = env.direction
    along = (env.food[0] - env.head[0]) * _DX[d] + (env.food[1] - env.head[1]) * _DY[d]
    return k * (0.05 if along >= 0 else -0.05)
