"""What one pass of the compiler knows beside control flow: allocation sites, the heap's plan and the places read."""

import contextlib
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NoReturn

from harness.game.task import Task
from harness.guest.rewards.compiler.codegen import IRFunction
from harness.guest.rewards.compiler.facts import Facts, Restart
from harness.guest.rewards.compiler.values import Env, Pointer, Stale, Value
from harness.guest.rewards.dependencies import Dependencies, objects_in
from harness.guest.rewards.refusal import Refusal


class PassContext:
    call: Callable[..., Value]  # compiles a call of any function. The driver sets it, so that every module can.

    def __init__(self, code: IRFunction, task: Task, dependencies: Dependencies, facts: Facts) -> None:
        self.code, self.builder, self.task, self.dependencies = code, code.builder, task, dependencies
        self.facts, self.env = facts, Env(task.env, {})
        self.line: int | None = None
        self.heap_writes, self.unrolled_copies = 0, 1
        self.callbacks: list[Any] = []  # see that module
        self.places: dict[Any, Any] = {}  # those that were read as constants, and what they hold
        self.folded: dict[Hashable, Any] = {}  # collections that Python worked out, so that equal ones are one object
        self.regions: list[int] = []  # the sizes of the heap's parts
        self.constants: list[tuple[Any, Pointer]] = []  # Python's collections that are copied there
        self._nodes: list[object] = []
        self._stale: dict[Hashable, Stale] = {}

    @property
    def site(self) -> Hashable:
        """The allocation site of whatever is made now: the path to it through the syntax tree and the calls."""
        return tuple(self._nodes)

    @contextlib.contextmanager
    def lowering(self, node: object) -> Iterator[None]:
        self._nodes.append(node)
        try:
            yield
        finally:
            self._nodes.pop()

    def promote(self, value: Value, reason: str) -> NoReturn:
        """Starts again with this collection on the heap, or as state if it is Python's own. Or refuses."""
        if isinstance(value.site, int):
            if roots := [place for place, held in self.places.items() if value.site in objects_in(held)]:
                self.facts.state.update(dict.fromkeys(roots))
                raise Restart
        elif value.site is not None and value.site not in self.facts.on_heap:
            self.facts.on_heap.add(value.site)
            raise Restart
        raise Refusal(reason)

    def stale(self, value: Value) -> Value:
        """What stands for a value that cannot be carried on. Reading it promotes the value."""
        return self._stale.setdefault(value.site, Stale(self.promote, value.site))
