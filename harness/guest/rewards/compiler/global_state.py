"""State outside `env`. Compiled code carries it from genome to genome, and Python's objects are brought up to date."""

import contextlib
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from harness.game.task import Task
from harness.guest.rewards.compiler import marshalling
from harness.guest.rewards.compiler.codegen import LONG
from harness.guest.rewards.compiler.facts import Facts, Layout
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.heap import HostWords, Words, guard_exact, reserve
from harness.guest.rewards.compiler.records import has_dict, is_named_tuple, is_record
from harness.guest.rewards.compiler.values import (
    MUTABLE,
    UNBOUND,
    Compound,
    Entries,
    Fields,
    Items,
    Known,
    Pointer,
    Ref,
    Strided,
    Value,
    is_number,
    lift,
    lower,
    options_of,
    parts_of,
    shape_of,
)
from harness.guest.rewards.dependencies import MISSING, Dependencies, has_identity
from harness.guest.rewards.refusal import Refusal

_SHARED = "changes a collection outside env that has two names; keep it on env"


class StateImage:
    """The state as it is now, in the compiler's terms. Making one widens the layouts to hold it."""

    def __init__(self, facts: Facts, task: Task) -> None:
        self._facts, self._task = facts, task
        self.cells: dict[Any, Value] = {}  # by their keys in the store
        self.originals: dict[Hashable, Any] = {}  # Python's objects, by their pinned Refs and their import keys
        self.pointers: dict[Hashable, Pointer] = {}
        self.ids: set[int] = set()
        self.held = {place: place.read() for place in facts.state}
        for place, data in self.held.items():
            self.cells[place, ""] = UNBOUND if data is MISSING else self._describe(data, (place,))
        for key, value in self.cells.items():
            facts.cells.setdefault(key, Layout()).admit(value)

    def _describe(self, data: Any, path: tuple[Any, ...]) -> Value:
        kind, name = type(data), path[0].name
        if kind is tuple or is_named_tuple(kind):
            items = tuple(self._describe(item, (*path, step)) for step, item in enumerate(data))
            return Items(tuple, items, () if kind is tuple else (kind,))
        is_instance = is_record(kind) and has_dict(kind) and not hasattr(kind, "__slots__")
        if kind not in MUTABLE and not is_instance:
            if not (marshalling.is_exact_item(lift(data)) or has_identity(data)):
                raise Refusal(f"keeps in {name} a {kind.__name__} that has no compiled form")
            return Known(data)
        if id(data) in self.ids or (kind is np.ndarray and (data.base is not None or not data.flags.writeable)):
            raise Refusal(_SHARED)
        self.ids.add(id(data))
        if is_instance or (path not in self._facts.on_heap and _is_static(data)):
            return self._pinned(data, path)
        pointer = marshalling.describe(data, path, self._facts, self._task)
        key = path, shape_of(pointer)
        self.originals[key], self.pointers[key] = data, pointer
        self._facts.imports.setdefault(key, pointer)
        return pointer

    def _pinned(self, data: Any, path: tuple[Any, ...]) -> Ref:
        kind = type(data)
        ref = self._facts.lasting_ref(path, kind, is_pinned=True)
        parts = dict(enumerate(data)) if kind is list else data if kind is dict else vars(data)
        items = tuple(self._describe(item, (*path, step)) for step, item in parts.items())
        contents = Items if kind is list else Entries if kind is dict else Fields
        self.originals[ref], self.cells[ref] = data, contents(kind, items, () if kind is list else tuple(parts), path)
        return ref

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        """Undoes whatever is done to the state meanwhile."""
        copies = [(data, _contents(data).copy()) for data in self.originals.values()]
        try:
            yield
        finally:
            for data, copy in copies:
                _refill(data, copy)
            for place, data in self.held.items():
                place.write(data)


def _is_static(data: Any) -> bool:
    if type(data) is list:
        return any(type(item) in MUTABLE and type(item) is not np.ndarray for item in data)
    return type(data) is dict and all(type(key) is str for key in data)


def _contents(data: Any) -> Any:
    return data if type(data) in MUTABLE else vars(data)


def _refill(data: Any, contents: Any) -> None:
    target = _contents(data)
    if type(target) is np.ndarray:
        target[...] = contents
    else:
        target.clear()
        target.extend(contents) if type(target) in (list, deque) else target.update(contents)


class GlobalState:
    """Each variable of the state has a cell on the heap, which a genome loads at its start and stores at its end."""

    def __init__(self, flow: Flow) -> None:
        self._flow, self._facts = flow, flow.facts
        self.is_changed = bool(StateImage(flow.facts, flow.task).pointers)  # by the reward, as far as is known
        self._loaded: dict[Any, Value] = {}
        self._cells = {key: reserve(flow, layout.width) for key, layout in flow.facts.cells.items()}
        self._imports = {
            key: reserve(flow, marshalling.size_in_words(each)) for key, each in flow.facts.imports.items()
        }

    def emit_loads(self) -> None:
        for key, address in self._cells.items():
            self._loaded[key] = Words(self._flow, LONG(address), "state").load(self._facts.cells[key])
        self._flow.store |= self._loaded

    def emit_stores(self) -> None:
        flow = self._flow
        waiting, done = [(place, "") for place in self._facts.state] + [*self._cells], set()
        while waiting:
            if (key := waiting.pop()) in done or key not in flow.store:
                continue
            done.add(key)
            if flow.store[key] is self._loaded.get(key):
                continue
            self.is_changed = True
            for part in parts_of(flow.store[key]):
                if not (isinstance(key, Ref) and part in options_of(flow.store[key])):
                    self._check(part)
                waiting += [part] if isinstance(part, Ref) else []
            guard_exact(flow, flow.store[key])
            layout = self._facts.cells.setdefault(key, Layout())
            Words(flow, LONG(self._cells.get(key, 0)), "state").store(layout, flow.store[key])

    def _check(self, part: Value) -> None:
        """Python must be able to make it, and get the aliasing right."""
        reason = "keeps something outside env that has no compiled form there; keep it on env"
        if isinstance(part, Pointer):
            part.heap_type.root.is_iterated = True
            is_fit = part.is_writable if isinstance(part, Strided) else part.kind in MUTABLE
            is_fit = is_fit and not (part.kind is defaultdict and repr(part.keys[0]) not in ("0", "0.0", "False"))
        elif isinstance(part, Ref):
            is_fit = part.kind in (list, dict) or (has_dict(part.kind) and not hasattr(part.kind, "__slots__"))
        elif isinstance(part, Known):
            is_fit = part.kind not in MUTABLE
        elif isinstance(part, Compound):
            is_fit = isinstance(part, Items) and part.kind is tuple
        else:
            is_fit = part is UNBOUND or is_number(part) or hasattr(part, "options")
        if not is_fit:
            self._flow.promote(part, reason)

    def check_privacy(self) -> None:
        """Other code must not see what differs from the plain replay: a set's order, and entries under `id(env)`."""
        hidden = [place for place in self._facts.state if self._holds_a_set(self._facts.cells[place, ""], set())]
        for place in (*hidden, *self._facts.keyed_by_env):
            if self._flow.dependencies.is_read_elsewhere(place.name):
                raise Refusal(f"keeps a set, or state under id(env), in {place.name}, which other code reads")

    def _holds_a_set(self, layout: Layout, seen: set[Ref]) -> bool:
        for example, parts in layout.options.values():
            if isinstance(example, Ref) and example not in seen:
                seen.add(example)
                parts = [self._facts.cells[example]]
            if example.kind is set or any(self._holds_a_set(part, seen) for part in parts):
                return True
        return False

    def write(self, host: HostWords, image: StateImage, dependencies: Dependencies) -> None:
        """From Python to the heap."""
        if image.ids & dependencies.objects():
            raise Refusal(_SHARED)
        for key, pointer in image.pointers.items():
            pointer.items = (Known(self._imports[key]), *pointer.items[1:])
            marshalling.write(host, pointer, image.originals[key], self._flow.task)
        for key, value in image.cells.items():
            host.store(self._facts.cells[key], value, self._cells[key])

    def read(self, host: HostWords, image: StateImage) -> None:
        """From the heap to Python. Objects that Python made are changed in place, and nothing is if this refuses."""
        made: dict[Hashable, Any] = {ref: image.originals[ref] for ref in image.cells if isinstance(ref, Ref)}
        made |= {self._imports[key]: image.originals[key] for key in image.pointers}
        geometries = {self._imports[key]: _geometry(pointer) for key, pointer in image.pointers.items()}

        def cell(key: Any) -> Value:
            return host.load(self._facts.cells[key], self._cells[key])

        def contents(ref: Ref) -> Any:
            value = cell(ref)
            assert isinstance(value, Compound)
            items = [*map(build, value.items)]
            return items if ref.kind is list else dict(zip(value.keys, items, strict=True))

        def build(value: Value) -> Any:
            if isinstance(value, Pointer):
                address = marshalling.address_in(value)
                if geometries.setdefault(address, _geometry(value)) != _geometry(value):
                    raise Refusal("keeps a view of an array outside env")
                return made[address] if address in made else made.setdefault(address, marshalling.read(host, value))
            if isinstance(value, Ref):
                if value not in made:
                    _refill(made.setdefault(value, value.kind.__new__(value.kind)), contents(value))
                return made[value]
            if isinstance(value, Items):
                return tuple.__new__(value.keys[0] if value.keys else tuple, map(build, value.items))
            return MISSING if value is UNBOUND else lower(value)

        changes = [(made[ref], contents(ref)) for ref in image.cells if isinstance(ref, Ref)]
        changes += [(image.originals[key], marshalling.read(host, each)) for key, each in image.pointers.items()]
        held = {place: build(cell((place, ""))) for place in self._facts.state}
        for data, new in changes:
            _refill(data, new)
        for place, data in held.items():
            place.write(data)


def _geometry(pointer: Pointer) -> list[int]:
    return [*map(lower, pointer.items)]
