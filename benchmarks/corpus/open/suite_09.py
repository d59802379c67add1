import numpy as np

DX = (0, 1, 0, -1)
DY = (-1, 0, 1, 0)


def calculate_reward(env, ate_food, is_alive):
    if not is_alive:
        return -0.75
    if ate_food:
        return 1.0
    rx = env.food[0] - env.head[0]
    ry = env.food[1] - env.head[1]
    d_new = abs(rx) + abs(ry)
    d_old = abs(rx + DX[env.direction]) + abs(ry + DY[env.direction])
    # Log potential: steering matters most when the food is near.
    return 0.15 * float(np.log((1.0 + d_old) / (1.0 + d_new))) - 0.003
