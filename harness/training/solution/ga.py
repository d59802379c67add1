"""The GA contract, from inside the solution's process."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.game.trace import Trace
from harness.isolation.channel import Message
from harness.solutions.contracts import Optimiser
from harness.solutions.failure import Kind, fail
from harness.training.rewards.replay import replay_fitness
from harness.training.solution.genomes import as_population, gather
from harness.training.solution.loaded import LoadedSolution


class GaRequests:
    """Each public method answers the referee's request of that name. `state` is saved with the module's."""

    state: Optimiser

    def __init__(self, solution: LoadedSolution) -> None:
        self._solution = solution

    def create(self, num_weights: int, population: int) -> None:
        self._num_weights, self._population = num_weights, population
        self.state = self._solution.call(self._solution.function("create_ga_instance"), num_weights, population)
        for method in ("ask", "tell"):
            if not callable(getattr(self.state, method, None)):
                given = "None" if self.state is None else f"a {type(self.state).__name__}"
                raise fail(Kind.CONTRACT, f"create_ga_instance returned {given}, which has no {method}() method")

    def ask(self) -> Message:
        with self._solution.own_time():
            asked = gather(self._solution.call(self.state.ask))
        return Message({}, [as_population(asked, self._population, self._num_weights, self._solution.warn)])

    def fitness(self, *trace: NDArray[Any], episodes: int) -> Message:
        solution = self._solution
        reward = solution.running = solution.function("calculate_reward")
        return Message({}, [replay_fitness(reward, solution.task, Trace(*trace), episodes, solution.warn)])

    def tell(self, fitness: NDArray[np.float64]) -> None:
        with self._solution.own_time():
            self._solution.call(self.state.tell, fitness)
