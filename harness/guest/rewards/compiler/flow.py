"""Control flow in SSA form: branches, loops, exceptions and deoptimisation, with a store of variables a path."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from harness.game.task import Task
from harness.guest.rewards.compiler.codegen import WORD, IRFunction
from harness.guest.rewards.compiler.phis import PhiBuilder, fits
from harness.guest.rewards.compiler.values import (
    IR,
    NONE,
    STALE,
    UNBOUND,
    Callee,
    Cells,
    Choice,
    Compound,
    Known,
    Lazy,
    Mismatch,
    Ref,
    Slice,
    Value,
)
from harness.guest.rewards.dependencies import Dependencies
from harness.guest.rewards.refusal import Refusal

# A variable's key is (owner, name), and lasts while `owner.is_open`. A Ref, a Lazy or a buffer is its own key.
Store = dict[Any, Value]
Action = Callable[[], Any]

_MOST_BLOCKS = 6000
_MOST_WIDENINGS = 10


class PathEnded(Exception):
    """The path being compiled has returned, raised or jumped, so nothing follows on it."""


@dataclass
class _Path:
    block: IR
    store: Store
    value: Value = NONE
    target: object = None  # where it is going: a label, or the type of its exception


class Flow:
    def __init__(self, code: IRFunction, task: Task, dependencies: Dependencies) -> None:
        self.code, self.builder, self.task, self.dependencies = code, code.builder, task, dependencies
        self.store: Store = {}
        self.line: int | None = None
        self.open_tries = self.open_loops = 0
        self.causes: list[Refusal] = []  # of handing a genome back
        self.deopts: list[tuple[IR, int]] = []  # a block that is left open, and its cause
        self.callbacks: list[Any] = []  # for Python to answer: see `callbacks`
        self._phis = PhiBuilder(code)
        self._exits: list[_Path] = []

    def branch(self, condition: Value, then: Action, otherwise: Action = lambda: None) -> Value:
        if isinstance(condition, Known):
            return (then() if condition.value else otherwise()) or NONE
        blocks = self.code.block(), self.code.block()
        self.builder.cbranch(self.code.ir_of(condition), *blocks)
        return self._fork(blocks, (then, otherwise))

    def switch(self, selector: IR, cases: Sequence[IR], actions: Sequence[Action]) -> Value:
        """`selector` must be one of `cases`."""
        blocks = [self.code.block() for _ in cases]
        switch = self.builder.switch(selector, blocks[-1])
        for case, block in zip(cases[:-1], blocks, strict=False):
            switch.add_case(case, block)
        return self._fork(blocks, actions)

    def split(self, value: Value, action: Callable[[Any], Any]) -> Value:
        """Compiles `action` once for each form that `value` may take."""
        if not isinstance(value, Choice):
            return action(value) or NONE
        mismatches = []

        def for_option(option: Value) -> Any:
            return self.unless_mismatch(lambda: action(option), give_up)

        def give_up(error: Mismatch) -> NoReturn:  # most likely on a form that an earlier test has ruled out
            mismatches.append(error)
            if len(mismatches) == len(value.options):
                raise error
            self.deoptimise(error.reason)

        tags = [*map(self._phis.tag_of, value.options)]
        return self.switch(value.tag, tags, [lambda option=option: for_option(option) for option in value.options])

    def unless_mismatch(self, action: Action, otherwise: Callable[[Mismatch], Any]) -> Any:
        block, store, rewind = self.builder.block, dict(self.store), self._bookmark()
        instructions = len(block.instructions)
        try:
            return action()
        except Mismatch as error:
            rewind()
            block.instructions, block.terminator, self.store = block.instructions[:instructions], None, store
            self.builder.position_at_end(block)
            return otherwise(error)

    def spread(self, values: Sequence[Value], action: Callable[..., Any]) -> Value:
        """`split` for several values, with what a list or dict holds in the place of its Ref."""
        for index, value in enumerate(values):
            if isinstance(value, Choice | Ref):
                return self.split(
                    self.store[value] if isinstance(value, Ref) else value,
                    lambda form: self.spread([*values[:index], form, *values[index + 1 :]], action),  # noqa: B023
                )
        return action(*values) or NONE

    def operate(self, operands: Sequence[Value], action: Callable[..., Any]) -> Value:
        """`spread` for an operation. One that cannot take None most likely waits for a later step to replace it."""

        def on_forms(*forms: Value) -> Any:
            if not any(form.kind is type(None) for form in forms):
                return action(*forms)
            return self.unless_mismatch(lambda: action(*forms), lambda error: self.deoptimise(error.reason))

        return self.spread(operands, on_forms)

    def leave(self, label: object, value: Value = NONE) -> NoReturn:
        self._exits.append(_Path(self.builder.block, self.store, value, label))
        raise PathEnded

    def labelled(self, action: Callable[[object], Any]) -> Value:
        """Compiles `action(label)`, and goes on from its end and from each `leave(label)`."""
        label = object()
        paths = self._follow(lambda: action(label))
        return self._join(paths + self._take_exits(lambda target: target is label))

    def deoptimise(self, reason: str) -> NoReturn:
        self._add_deopt(self.builder.block, reason)
        raise PathEnded

    def guard(self, holds: IR, reason: str) -> None:
        good, bad = self.code.block(), self.code.block()
        self.builder.cbranch(holds, good, bad).set_weights([1000, 1])
        self._add_deopt(bad, reason)
        self.builder.position_at_end(good)

    def throw(self, error: type[BaseException]) -> NoReturn:
        if self.open_tries:
            self.leave(error)
        self.deoptimise(f"raises {error.__name__}")

    def require(self, condition: Value, error: type[BaseException]) -> None:
        if isinstance(condition, Known) or self.open_tries:
            self.branch(condition, lambda: None, lambda: self.throw(error))
        else:
            self.guard(self.code.ir_of(condition), f"raises {error.__name__}")

    def attempt(self, body: Action, handle: Callable[[Any], Any], otherwise: Action = lambda: None) -> Value:
        """A `try` statement. `handle` gets the type of the exception."""
        earlier = len(self._exits)
        self.open_tries += 1
        try:
            finished = self._follow(body)
        finally:
            self.open_tries -= 1
        raised = self._take_exits(lambda target: isinstance(target, type), earlier)
        paths = self._follow(lambda: (self._join(finished), otherwise())[1] or finished[0].value)
        for error in dict.fromkeys(path.target for path in raised):
            self._join([path for path in raised if path.target is error])
            paths += self._follow(lambda: handle(error))  # noqa: B023
        return self._join(paths)

    def repeat(self, body: Action) -> NoReturn:
        """Loops until `body` leaves. It is compiled again and again, until the variables hold all that it stores."""
        entry = _Path(self.builder.block, self.store)
        seen = {key: [value] for key, value in entry.store.items()}
        rewind = self._bookmark()
        for _ in range(_MOST_WIDENINGS):
            header = self.code.block()
            self.builder.position_at_end(header)
            phis = {key: self._phis.merge(values, key in entry.store) for key, values in seen.items()}
            self.store = dict(phis)
            self.open_loops += 1
            try:
                again = [replace(path, store=_carried(path.store, entry.store)) for path in self._follow(body)]
            finally:
                self.open_loops -= 1
            misfits = [
                (key, value)
                for path in again
                for key in phis | path.store
                if (value := _brought(path.store, key)) and not fits(phis.get(key, UNBOUND), value, header)
            ]
            if not misfits:
                for path in (entry, *again):
                    self._arrive(path, phis, header)
                raise PathEnded
            for key, value in misfits:
                seen.setdefault(key, [UNBOUND] if type(key) is tuple else []).append(value)
            rewind()
        raise Refusal("grows a collection without a fixed bound; use a comprehension, a count or a set of cells")

    def _bookmark(self) -> Callable[[], None]:
        """Returns the way to forget all blocks that are made from now on."""
        marks = [(items, len(items)) for items in (self.code.function.blocks, self._exits, self.deopts)]

        def rewind() -> None:
            for items, length in marks:
                del items[length:]

        return rewind

    def _add_deopt(self, block: IR, reason: str) -> None:
        self.deopts.append((block, WORD(len(self.causes))))
        self.causes.append(Refusal(reason, self.line))

    def _follow(self, action: Action) -> list[_Path]:
        try:
            value = action()
        except PathEnded:
            return []
        return [_Path(self.builder.block, self.store, value or NONE)]

    def _fork(self, blocks: Sequence[IR], actions: Sequence[Action]) -> Value:
        if len(self.code.function.blocks) > _MOST_BLOCKS:
            raise Refusal("is too long to compile")
        store, line, paths = self.store, self.line, []
        for block, action in zip(blocks, actions, strict=True):
            self.builder.position_at_end(block)
            self.store, self.line = dict(store), line
            paths += self._follow(action)
        return self._join(paths)

    def _take_exits(self, wanted: Callable[[object], bool], since: int = 0) -> list[_Path]:
        later = self._exits[since:]
        self._exits[since:] = [path for path in later if not wanted(path.target)]
        return [path for path in later if wanted(path.target)]

    def _join(self, paths: list[_Path]) -> Value:
        if not paths:
            raise PathEnded
        if len(paths) == 1:
            self.builder.position_at_end(paths[0].block)
            self.store = paths[0].store
            return paths[0].value
        meeting = self.code.block()
        self.builder.position_at_end(meeting)
        self.store, phis = {}, {}
        for key in {key: None for path in paths for key in path.store}:
            if type(key) is tuple and not key[0].is_open:
                continue
            values = [value for path in paths if (value := _brought(path.store, key))]
            self.store[key] = self._phis.merge(values, len(values) == len(paths))
            if self.store[key] is not values[0]:
                phis[key] = self.store[key]
        result = self._phis.merge([path.value for path in paths])
        for path in paths:
            self._phis.feed(result, path.value, path.block, meeting)
            self._arrive(path, phis, meeting)
        self.builder.position_at_end(meeting)
        return result

    def _arrive(self, path: _Path, phis: Store, meeting: IR) -> None:
        for key, phi in phis.items():
            self._phis.feed(phi, _brought(path.store, key), path.block, meeting)
        self.builder.position_at_end(path.block)
        self.builder.branch(meeting)


class Slot:
    """A variable of the compiler's own, such as a loop's counter."""

    def __init__(self, flow: Flow, value: Value) -> None:
        self._flow, self.is_open = flow, True
        self.set(value)

    def get(self) -> Value:
        return self._flow.store[self, ""]

    def set(self, value: Value) -> None:
        self._flow.store[self, ""] = value

    def __enter__(self) -> "Slot":
        return self

    def __exit__(self, *_: object) -> None:
        self.is_open = False


def _brought(store: Store, key: Any) -> Value | None:
    return store.get(key, UNBOUND if type(key) is tuple else None)


def _carried(store: Store, before: Store) -> Store:
    """What goes on to a loop's next turn: not the objects that this turn made, since the next makes its own."""

    def is_new(value: Any) -> bool:
        if isinstance(value, Slice) and not isinstance(value, Cells):
            return value.storage not in before
        if not isinstance(value, Ref | Lazy | Callee) or (isinstance(value, Ref) and value.is_kept):
            return False
        return value not in before and value not in before.values()

    def lasts(key: Any) -> bool:
        if type(key) is tuple:
            return key[0].is_open
        return not is_new(key) if isinstance(key, Value) else key in before

    kept = filter(lasts, store)
    return {key: STALE if holds(store[key], is_new) else store[key] for key in kept}


def holds(value: Value, test: Callable[[Value], bool]) -> bool:
    """Whether the value, or any part or form of it, passes the test."""
    parts = value.items if isinstance(value, Compound) else value.options if isinstance(value, Choice) else ()
    return test(value) or any(holds(part, test) for part in parts)
