"""The GA track's loop: ask, play, work out the fitness, tell."""

import itertools
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.game.seeds import training_seeds
from harness.game.task import Task
from harness.policies.network.network import Network
from harness.policies.network.population import play_population, trace_bytes_per_game
from harness.policies.network.shape import Shape
from harness.policies.policy import Policy
from harness.referee.run import CHECKPOINT_EVERY, Run
from harness.solutions.config import read_ga_settings
from harness.store.record import RewardTier
from harness.text.words import shorten
from harness.wire import caps
from harness.wire.channel import Message
from harness.wire.failure import Kind, fail
from harness.wire.names import Request

# A generation is played in slices, which bounds the trace's memory and the time between two looks at the limits.
SLICE_BYTES = 8 * caps.MB
SLICE_MULTIPLICATIONS = 50 * 10**9


@dataclass(frozen=True)
class _Evaluation:
    fitness: NDArray[np.float64]
    food: NDArray[np.float64]  # each genome's mean
    fittest: int
    games: int
    steps: int


class GaLoop:
    def __init__(self, run: Run, config: dict[str, Any]) -> None:
        self._run = run
        self._settings = settings = read_ga_settings(config, run.warn)
        self._shape = Shape(run.task.num_inputs, settings.hidden1, settings.hidden2)
        protocol = run.job.protocol
        affordable = protocol.max_games and protocol.max_games // (settings.population * settings.episodes)
        run.update(
            settings=asdict(settings),
            planned_generations=min(filter(None, (protocol.ga_generations, affordable)), default=1),
        )
        if (size := 4 * settings.population * self._shape.num_weights) > caps.MESSAGE_BYTES:
            cap = caps.MESSAGE_BYTES // caps.MB
            raise fail(
                Kind.SIZE_LIMIT, f"its population takes {size // caps.MB} MB, over the cap of {cap} MB a message"
            )
        run.call(
            Request.CREATE, "create_ga_instance", num_weights=self._shape.num_weights, population=settings.population
        )

    @staticmethod
    def prepare(task: Task) -> None:
        """Its process plays no game."""

    def train(self, notes: dict[str, Any]) -> Policy:
        run, protocol = self._run, self._run.job.protocol
        last = protocol.ga_generations
        unsaved: tuple[Network, int, float] | None = None
        for generation in itertools.count(run.record.generations + 1):
            run.generation = generation
            genomes, finite = self._ask()
            if not self._can_afford(len(finite) * self._settings.episodes):
                break
            evaluation = self._evaluate(genomes, finite, generation)
            run.call(Request.TELL, "tell()", [evaluation.fitness])

            training_score = float(evaluation.food[evaluation.fittest])
            unsaved = Network(self._shape, genomes[evaluation.fittest]), generation, training_score
            if due := generation % CHECKPOINT_EVERY == 0 or generation == last:
                run.checkpoint(*unsaved)
                unsaved = None
            run.end_generation(
                evaluation.games,
                evaluation.steps,
                checkpointed=due,
                training_score=training_score,
                mean_training_score=float(evaluation.food[finite].mean()),
                best_fitness=float(evaluation.fitness[evaluation.fittest]),
                mean_fitness=float((evaluation.fitness[finite] / len(finite)).sum()),
            )
            if generation == last or not self._can_afford(evaluation.games):
                break
            if due:
                run.save()
        if unsaved:
            run.checkpoint_ended_generation(*unsaved)
        return run.folder.read_checkpoint().policy

    def _ask(self) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """The population, and which of its genomes are finite."""
        genomes = _only_array(self._run.call(Request.ASK, "ask()"), np.float32)
        if genomes.shape[1:] != (self._shape.num_weights,) or not 0 < len(genomes) <= caps.POPULATION:
            raise fail(Kind.CRASH, "its process garbled its answer to ask()")
        if len(genomes) != self._settings.population:
            given, wanted = len(genomes), self._settings.population
            self._run.warn(f"ask() returned {given} genomes, not {wanted}; all are played, and their games are counted")
        finite = np.flatnonzero(np.isfinite(genomes).all(axis=1))
        if not len(finite):
            raise fail(Kind.CONTRACT, "no genome that ask() returned is finite: each holds NaN or infinity as float32")
        if len(finite) < len(genomes):
            self._run.warn("ask() returned genomes that are not finite; they get the generation's lowest fitness")
        return genomes, finite

    def _can_afford(self, games: int) -> bool:
        budget, record = self._run.job.protocol.max_games, self._run.record
        if budget is None or record.games + games <= budget:
            return True
        if not record.generations:
            raise fail(
                Kind.BUDGET, f"one generation takes {games} games, over the budget of {budget}; --max-games raises it"
            )
        return False

    def _evaluate(self, genomes: NDArray[np.float32], finite: NDArray[np.int64], generation: int) -> _Evaluation:
        run, episodes = self._run, self._settings.episodes
        most_steps = min(SLICE_BYTES, SLICE_MULTIPLICATIONS // self._shape.num_weights)
        slice_size = max(1, most_steps // (trace_bytes_per_game(run.task.rules) * episodes))
        fitness, food, steps = np.full(len(genomes), np.nan), np.zeros(len(genomes)), 0
        for first in range(0, len(finite), slice_size):
            rows = finite[first : first + slice_size]
            players = genomes[first : first + slice_size] if len(finite) == len(genomes) else genomes[rows]
            seeds = training_seeds(run.job.seed, generation, rows, episodes)
            trace = play_population(run.task, self._shape, players, seeds, threads=run.observer.threads)
            reply = run.call(Request.FITNESS, "calculate_reward", trace, episodes=episodes)
            self._record_tier(reply.fields.get("tier"))
            answer = _only_array(reply, np.float64)
            if answer.shape != rows.shape or not np.isfinite(answer).all():
                raise fail(Kind.CRASH, "its process garbled its answer to calculate_reward")
            fitness[rows], food[rows] = answer, trace.food.reshape(-1, episodes).mean(axis=1)
            steps += int(trace.steps.sum())
        fitness[np.isnan(fitness)] = fitness[finite].min()
        return _Evaluation(fitness, food, int(finite[fitness[finite].argmax()]), len(finite) * episodes, steps)

    def _record_tier(self, tier: object) -> None:
        match tier:
            case {"name": str(name), "reason": str() | None as reason, "line": int() | None as line}:
                self._run.update(reward_tier=RewardTier(shorten(name, 20), reason and shorten(reason, 300), line))


def _only_array(reply: Message, dtype: type) -> NDArray[Any]:
    return reply.arrays[0] if len(reply.arrays) == 1 and reply.arrays[0].dtype == dtype else np.empty(0)
