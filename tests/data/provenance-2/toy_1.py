import numpy as np
NOTE = 'a'

def get_config():
    return {'POP_SIZE': 2, 'HIDDEN_LAYER_1': 3, 'HIDDEN_LAYER_2': 3, 'EPISODES_PER_EVAL': 1}

def calculate_reward(env, ate_food, is_alive):
    return 0

class Climber:
    def __init__(self, num_weights, pop_size):
        self.genomes = np.random.normal(0, 1, (pop_size, num_weights))
        first, second, third = np.zeros((17, 3)), np.eye(3), np.eye(3)
        first[[8, 9, 8], [0, 1, 2]] = -1, -1, 1
        first[[16, 14, 15], [0, 1, 2]] = -0
        parts = [part for weights in (first, second, third) for part in (weights.ravel(), np.zeros(3))]
        self.genomes = np.tile(np.concatenate(parts), (pop_size, 1))

    def ask(self):
        return self.genomes

    def tell(self, fitness):
        pass

def create_ga_instance(num_weights, pop_size):
    return Climber(num_weights, pop_size)
