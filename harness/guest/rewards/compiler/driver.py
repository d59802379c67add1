"""Emits the loops around the reward: over genomes, and over each one's games and steps."""

import contextlib
import functools
from types import FunctionType

from harness.game.env import takes_flags_by_name
from harness.guest.rewards.compiler import callbacks, trace_cursor
from harness.guest.rewards.compiler.calls import call
from harness.guest.rewards.compiler.codegen import DOUBLE, LONG, WORD
from harness.guest.rewards.compiler.conversions import as_float, is_finite
from harness.guest.rewards.compiler.env_state import check_env_maps, check_nothing_is_inherited, end_step
from harness.guest.rewards.compiler.flow import Flow, PathEnded, Slot
from harness.guest.rewards.compiler.global_state import GlobalState
from harness.guest.rewards.compiler.trace_cursor import TraceCursor, Variable, element
from harness.guest.rewards.compiler.values import INHERITED, IR, TRUE, Known, Mismatch, Number, Value, is_number

ARRAYS = trace_cursor.ARRAYS | callbacks.ARRAYS | {"heap": LONG, "counts": LONG, "totals": DOUBLE, "causes": WORD}
_GENOMES, _EPISODES, _GAP_START, _GAP_LENGTH, _STOPS_AT_DEOPT = range(5)  # places in `counts`
NO_CAUSE = -1


class Driver:
    def __init__(self, flow: Flow, reward: FunctionType, state: GlobalState) -> None:
        self._flow, self._code, self._builder, self._reward = flow, flow.code, flow.builder, reward
        self._game, self._state = TraceCursor(flow.code, flow.task), state
        self._genome, self._next_game = Variable(flow.code), Variable(flow.code)
        flow.call = functools.partial(call, flow)

    def check_first_step(self) -> None:
        """Refuses unless a genome's first step overwrites all that is under `id(env)`, unread. No code comes of it."""
        flow, task = self._flow, self._flow.task
        self._state.emit_loads()
        weak = [place for place in flow.facts.keyed_by_env if type(place.read()) is not dict]
        flow.store |= {(flow.env, place): INHERITED for place in flow.facts.keyed_by_env if place not in weak}
        attributes = self._game.step(LONG(0), LONG(0)) | {"steps": Known(1)}
        if min(task.width, task.height) >= 3:  # no wall is within one step of the middle
            attributes["is_alive"] = TRUE
        with contextlib.suppress(PathEnded):
            flow.split(self._call_reward(attributes), self._as_float)
            check_nothing_is_inherited(flow)

    def emit(self) -> None:
        code, builder, genome = self._code, self._builder, self._genome
        top, work, onward, end = (code.block() for _ in range(4))
        genome.set(LONG(0))
        builder.branch(top)

        builder.position_at_end(top)
        builder.cbranch(builder.icmp_unsigned("<", genome.get(), self._count(_GENOMES)), work, end)

        builder.position_at_end(work)
        with contextlib.suppress(PathEnded):  # every path deoptimises
            builder.store(self._total_of_genome(), builder.gep(code.arrays["totals"], [genome.get()]))
            builder.branch(onward)
        self._emit_deopts(onward, end)

        builder.position_at_end(onward)
        genome.add(LONG(1))
        builder.branch(top)

        builder.position_at_end(end)
        builder.ret_void()

    def _emit_deopts(self, onward: IR, end: IR) -> None:
        builder, meeting = self._builder, self._code.block()
        builder.position_at_end(meeting)
        cause = builder.phi(WORD)
        builder.store(cause, builder.gep(self._code.arrays["causes"], [self._genome.get()]))
        builder.cbranch(builder.icmp_unsigned("!=", self._count(_STOPS_AT_DEOPT), LONG(0)), end, onward)
        for block, number in self._flow.deopts:
            cause.add_incoming(number, block)
            builder.position_at_end(block)
            builder.branch(meeting)

    def _total_of_genome(self) -> IR:
        flow, builder, game = self._flow, self._builder, self._game
        self._next_game.set(builder.mul(self._genome.get(), self._count(_EPISODES)))
        end_game = builder.add(self._next_game.get(), self._count(_EPISODES))

        def go_to_next_game(finished: object) -> None:
            is_last = Number(bool, builder.icmp_unsigned("==", self._next_game.get(), end_game))
            flow.branch(is_last, lambda: flow.leave(finished), self._start_game)

        def step(finished: object) -> None:
            flow.branch(Number(bool, game.is_over()), lambda: go_to_next_game(finished))
            attributes = game.step(self._count(_GAP_START), self._count(_GAP_LENGTH))
            reward = flow.split(self._call_reward(attributes), self._as_float)
            total.set(Number(float, builder.fadd(as_float(flow, total.get()), as_float(flow, reward))))
            end_step(flow)
            check_env_maps(flow)

        self._start_game()
        self._state.emit_loads()
        with Slot(flow, Number(float, DOUBLE(0))) as total:
            flow.labelled(lambda finished: flow.repeat(lambda: step(finished)))
            result = as_float(flow, total.get())
        flow.guard(is_finite(flow, result), "returns a number that is not finite")
        self._state.emit_stores()
        return result

    def _start_game(self) -> None:
        self._game.start(self._next_game.get())
        self._next_game.add(LONG(1))

    def _call_reward(self, attributes: dict[str, Value]) -> Value:
        flow, self._flow.env.attributes = self._flow, attributes
        flags = {"ate_food": attributes["ate_food_in_step"], "is_alive": attributes["is_alive"]}
        flow.line = self._reward.__code__.co_firstlineno
        if takes_flags_by_name(self._reward):
            return flow.call(self._reward, flow.env, **flags)
        return flow.call(self._reward, flow.env, *flags.values())

    def _as_float(self, value: Value) -> Value:
        if not is_number(value):
            raise Mismatch("returns something other than a plain number")
        return Number(float, as_float(self._flow, value))

    def _count(self, place: int) -> IR:
        return element(self._code, self._code.arrays["counts"], LONG(place)).get()
