"""A reward, compiled into a loop over a trace's genomes."""

import contextlib
import functools
from types import FunctionType

import numpy as np
from numpy.typing import NDArray

from harness.game.env import takes_flags_by_name
from harness.game.task import Task
from harness.game.trace import Trace
from harness.guest.rewards.compiler import callbacks, trace_cursor
from harness.guest.rewards.compiler.codegen import DOUBLE, LONG, WORD, IRFunction, MachineCode
from harness.guest.rewards.compiler.conversions import as_float, is_finite
from harness.guest.rewards.compiler.env_state import EnvState
from harness.guest.rewards.compiler.flow import Flow, PathEnded, Slot
from harness.guest.rewards.compiler.statements import call
from harness.guest.rewards.compiler.trace_cursor import TraceCursor, Variable, element
from harness.guest.rewards.compiler.values import IR, Env, Known, Mismatch, Number, Value, is_number
from harness.guest.rewards.dependencies import Dependencies
from harness.guest.rewards.refusal import Refusal

_ARRAYS = trace_cursor.ARRAYS | callbacks.ARRAYS | {"counts": LONG, "totals": DOUBLE, "causes": WORD}
_GENOMES, _EPISODES = 0, 1  # places in `counts`
_NO_CAUSE = -1

_machine_code = functools.lru_cache(maxsize=8)(MachineCode)


class Program:
    """Raises `Refusal` if the reward has no compiled form. `tabled` changes no result: see `IRFunction`."""

    def __init__(self, reward: FunctionType, task: Task, dependencies: Dependencies, tabled: bool = False) -> None:
        code = IRFunction(_ARRAYS, tabled, shared=callbacks.ARRAYS)
        flow = Flow(code, task, dependencies)
        try:
            _Emitter(flow, reward, task).write()
            self._run = _machine_code(str(code.module))
        except Refusal as refusal:
            raise Refusal(refusal.reason, flow.line) from None
        except RecursionError:
            raise Refusal("calls itself, or nests too deeply", flow.line) from None
        except OSError as error:
            raise Refusal(f"cannot be compiled on this system ({error})") from error
        except Exception as error:  # the plain replay is right for any reward, so no gap here may fail a run
            raise Refusal(f"is beyond the compiler ({type(error).__name__})", flow.line) from error
        self._task, self._causes, self._constants = task, flow.causes, np.array(code.constants, np.float64)
        self._callbacks = callbacks.Callbacks(flow.callbacks)

    def fitness(self, trace: Trace, episodes: int) -> tuple[NDArray[np.float64], dict[int, Refusal]]:
        """Each genome's fitness, and the genomes that are handed back without one, in order."""
        genomes = len(trace.steps) // episodes
        totals, causes = np.zeros(genomes), np.full(genomes, _NO_CAUSE, np.int32)
        counts = np.array([genomes, episodes], np.int64)
        self._run(
            *trace_cursor.arrays_of(self._task, trace), *self._callbacks.arrays, counts, totals, causes, self._constants
        )
        handed_back = np.flatnonzero(causes != _NO_CAUSE).tolist()
        return totals / episodes, {genome: self._causes[causes[genome]] for genome in handed_back}


class _Emitter:
    def __init__(self, flow: Flow, reward: FunctionType, task: Task) -> None:
        self._flow, self._code, self._builder, self._reward = flow, flow.code, flow.builder, reward
        self._game, self._env = TraceCursor(flow.code, task), Env(task.env, {})
        self._genome, self._next_game = Variable(flow.code), Variable(flow.code)

    def write(self) -> None:
        code, builder, genome = self._code, self._builder, self._genome
        top, work, onward, end = (code.block() for _ in range(4))
        genome.set(LONG(0))
        builder.branch(top)

        builder.position_at_end(top)
        builder.cbranch(builder.icmp_unsigned("<", genome.get(), self._count(_GENOMES)), work, end)

        builder.position_at_end(work)
        with contextlib.suppress(PathEnded):  # every path hands back
            builder.store(self._total_of_genome(), builder.gep(code.arrays["totals"], [genome.get()]))
            builder.branch(onward)
        self._write_deopts(onward)

        builder.position_at_end(onward)
        genome.add(LONG(1))
        builder.branch(top)

        builder.position_at_end(end)
        builder.ret_void()

    def _write_deopts(self, onward: IR) -> None:
        builder, meeting = self._builder, self._code.block()
        builder.position_at_end(meeting)
        cause = builder.phi(WORD)
        builder.store(cause, builder.gep(self._code.arrays["causes"], [self._genome.get()]))
        builder.branch(onward)
        for block, number in self._flow.deopts:
            cause.add_incoming(number, block)
            builder.position_at_end(block)
            builder.branch(meeting)

    def _total_of_genome(self) -> IR:
        flow, builder, game, state = self._flow, self._builder, self._game, EnvState(self._flow, self._env)
        self._next_game.set(builder.mul(self._genome.get(), self._count(_EPISODES)))
        end_game = builder.add(self._next_game.get(), self._count(_EPISODES))

        def go_to_next_game(finished: object) -> None:
            is_last = Number(bool, builder.icmp_unsigned("==", self._next_game.get(), end_game))
            flow.branch(is_last, lambda: flow.leave(finished), self._start_game)

        def step(finished: object) -> None:
            flow.branch(Number(bool, game.is_over()), lambda: go_to_next_game(finished))
            reward = flow.split(self._call_reward(), self._as_float)
            total.set(Number(float, builder.fadd(as_float(flow, total.get()), as_float(flow, reward))))
            state.end_step()

        self._start_game()
        with Slot(flow, Number(float, DOUBLE(0))) as total:
            flow.labelled(lambda finished: flow.repeat(lambda: step(finished)))
            result = as_float(flow, total.get())
        flow.guard(is_finite(flow, result), "returns a number that is not finite")
        return result

    def _start_game(self) -> None:
        self._game.start(self._next_game.get())
        self._next_game.add(LONG(1))

    def _call_reward(self) -> Value:
        attributes = self._env.attributes = self._game.step()
        flags = {"ate_food": attributes["ate_food_in_step"], "is_alive": attributes["is_alive"]}
        self._flow.line = self._reward.__code__.co_firstlineno
        if takes_flags_by_name(self._reward):
            return call(self._flow, Known(self._reward), [self._env], flags)
        return call(self._flow, Known(self._reward), [self._env, *flags.values()], {})

    def _as_float(self, value: Value) -> Value:
        if not is_number(value):
            raise Mismatch("returns something other than a plain number")
        return Number(float, as_float(self._flow, value))

    def _count(self, place: int) -> IR:
        return element(self._code, self._code.arrays["counts"], LONG(place)).get()
