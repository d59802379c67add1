import math


class GameMemory:
    __slots__ = ("distance", "hunger")

    def __init__(self, distance):
        self.distance = distance
        self.hunger = 0


def calculate_reward(env, ate_food, is_alive):
    distance = abs(env.head[0] - env.food[0]) + abs(env.head[1] - env.food[1])
    if env.steps <= 1 or not hasattr(env, "memory"):
        env.memory = GameMemory(distance)
    memory = env.memory
    patience = 3 * max(env.width, env.height) + len(env.snake)

    if not is_alive:
        # A snake that has already been charged for stalling is not charged twice.
        return -1.5 if memory.hunger < patience else 0.0

    if ate_food:
        memory.distance, memory.hunger = distance, 0
        return 1.0

    reward = 0.1 * (memory.distance - distance) / math.sqrt(len(env.snake))
    memory.distance = distance
    memory.hunger += 1
    if memory.hunger == patience:
        reward -= 1.6  # stalling is slightly worse than dying
    return reward
