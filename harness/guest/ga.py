"""The GA contract, from inside the solution's process."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.game.trace import Trace
from harness.guest import eval_harness
from harness.guest.genomes import as_population, gather
from harness.guest.loaded import LoadedSolution
from harness.guest.rewards.tiers import Rewards
from harness.solutions.contracts import Optimiser
from harness.wire.channel import Message


class GaRequests:
    """Each public method answers the referee's request of that name. `state` is saved with the module's."""

    _optimiser: Optimiser

    def __init__(self, solution: LoadedSolution) -> None:
        self._solution = solution
        readable = {*solution.file_names, eval_harness.__file__}
        self._rewards = Rewards(solution.task, readable, solution.warn, solution.exact)

    @property
    def state(self) -> tuple[Optimiser, bool]:
        return self._optimiser, self._rewards.is_distrusted

    @state.setter
    def state(self, saved: tuple[Optimiser, bool]) -> None:
        self._optimiser, self._rewards.is_distrusted = saved

    def create(self, num_weights: int, population: int) -> None:
        self._num_weights, self._population = num_weights, population
        self._optimiser = self._solution.call(self._solution.function("create_ga_instance"), num_weights, population)
        self._solution.check_made(self._optimiser, "create_ga_instance", "ask", "tell")

    def ask(self) -> Message:
        with self._solution.own_time():
            asked = gather(self._solution.call(self._optimiser.ask))
        return Message({}, [as_population(asked, self._population, self._num_weights, self._solution.warn)])

    def fitness(self, *trace: NDArray[Any], episodes: int) -> Message:
        solution = self._solution
        reward = solution.running = solution.function("calculate_reward")
        fitness = self._rewards.fitness(reward, Trace(*trace), episodes)
        return Message({"tier": self._rewards.report()}, [fitness])

    def tell(self, fitness: NDArray[np.float64]) -> None:
        with self._solution.own_time():
            self._solution.call(self._optimiser.tell, fitness)
