"""Lists, deques and tuples whose length depends on the game, as ring buffers on the heap."""

from collections.abc import Iterable, Iterator

from harness.guest.rewards.compiler.codegen import LONG
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.heap import CAPACITY, HostWords, Words, allocate, checked_item, index_of, words_of
from harness.guest.rewards.compiler.values import IR, Known, Number, Pointer, Value

# The header. A hash table's starts alike.
COUNT, VERSION = 0, 1
_START, _ITEMS = 2, 3


def new_vector(flow: Flow, kind: type, items: Iterable[Value] = (), maxlen: int | None = None) -> Pointer:
    heap_type = flow.facts.heap_type((flow.site, kind))
    made = Pointer(kind, (), (maxlen,), heap_type=heap_type)
    made.items = (allocate(flow, heap_type, Vector.size(made)),)
    vector = Vector(flow, made)
    vector.clear()
    for item in items:
        vector.append(item)
    return made


def count_of(flow: Flow, collection: Pointer) -> Number:
    return Number(int, words_of(flow, collection).get(COUNT))


def maxlen_of(queue: Value) -> Known:
    """Of a deque: one on the heap, Python's own, or the snake."""
    if isinstance(queue, Known):
        return Known(queue.value.maxlen)
    return Known(queue.keys[0] if isinstance(queue, Pointer) else None)


def version_of(flow: Flow, collection: Pointer) -> IR:
    """It changes whenever an item comes or goes."""
    collection.heap_type.root.is_iterated = True
    return words_of(flow, collection).get(VERSION)


def _capacity(pointer: Pointer) -> int:
    (maxlen,) = pointer.keys
    return CAPACITY if maxlen is None else min(CAPACITY, 1 << maxlen.bit_length())


class Vector:
    """Emits the operations on one. The caller checks places, and that there is an item to pop."""

    def __init__(self, flow: Flow, pointer: Pointer) -> None:
        self._flow, self._builder, self._words = flow, flow.builder, words_of(flow, pointer)
        self._layout, self._capacity, (self._maxlen,) = pointer.heap_type.root.values, _capacity(pointer), pointer.keys
        self._is_iterated = pointer.heap_type.root.is_iterated

    def get(self, place: Value) -> Value:
        return self._slot(index_of(place)).load(self._layout)

    def set(self, place: Value, item: Value) -> None:
        self._slot(index_of(place)).store(self._layout, checked_item(self._flow, item))

    def append(self, item: Value) -> None:
        self.set(Number(int, self._words.get(COUNT)), item)
        self._words.add(_START, self._grow())

    def appendleft(self, item: Value) -> None:
        self._words.add(_START, LONG(-1))
        self.set(Number(int, LONG(0)), item)
        self._grow()

    def pop(self) -> Value:
        self._resize(LONG(-1))
        return self.get(Number(int, self._words.get(COUNT)))

    def popleft(self) -> Value:
        item = self.get(Number(int, LONG(0)))
        self._resize(LONG(-1))
        self._words.add(_START, LONG(1))
        return item

    def clear(self) -> None:
        self._words.set(COUNT, LONG(0))
        self._words.set(_START, LONG(0))
        self._words.add(VERSION, LONG(1))

    def _grow(self) -> IR:
        """Returns how many items a full deque drops at its other end."""
        builder, count = self._builder, self._words.get(COUNT)
        if self._maxlen is not None and self._maxlen < self._capacity:
            dropped = builder.zext(builder.icmp_unsigned("==", count, LONG(self._maxlen)), LONG)
        else:
            dropped = LONG(0)
            has_room = builder.icmp_unsigned("<", count, LONG(self._capacity - 1))
            self._flow.guard(has_room, f"keeps {CAPACITY:,} items or more in one sequence")
        self._resize(builder.sub(LONG(1), dropped))
        return dropped

    def _resize(self, change: IR) -> None:
        self._words.add(COUNT, change)
        if self._is_iterated:
            self._words.add(VERSION, LONG(1))

    def _slot(self, place: IR) -> Words:
        builder = self._builder
        index = builder.and_(builder.add(self._words.get(_START), place), LONG(self._capacity - 1))
        return self._words.at(builder.add(builder.mul(index, LONG(self._layout.width)), LONG(_ITEMS)))

    @staticmethod
    def size(pointer: Pointer) -> int:
        return _ITEMS + _capacity(pointer) * pointer.heap_type.root.values.width

    @staticmethod
    def write(host: HostWords, pointer: Pointer, address: int, items: list[Value]) -> None:
        layout = pointer.heap_type.root.values
        host.memory[address + COUNT], host.memory[address + _START] = len(items), 0
        for place, item in enumerate(items):
            host.store(layout, item, address + _ITEMS + place * layout.width)

    @staticmethod
    def read(host: HostWords, pointer: Pointer, address: int) -> Iterator[Value]:
        layout, start = pointer.heap_type.root.values, int(host.memory[address + _START])
        for place in range(start, start + host.memory[address + COUNT]):
            yield host.load(layout, address + _ITEMS + place % _capacity(pointer) * layout.width)
