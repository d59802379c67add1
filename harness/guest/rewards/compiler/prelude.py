"""The runtime library: operations on heap collections, written in the Python that the compiler takes, and inlined.

Each does what the builtin of its name does, for the types that `methods`, `operators` or `iteration` pass it.
"""

from collections.abc import Iterator
from typing import Any


def growable() -> list[Any]:
    """Compiled as a list that is on the heap from the start."""
    return []


def unordered(items: Any) -> Any:
    """Compiled as a loop that may take a set, in an order other than Python's."""
    return items


# Sequences


def extend(target: Any, items: Any, /) -> None:
    for item in items:
        target.append(item)


def extendleft(target: Any, items: Any, /) -> None:
    for item in items:
        target.appendleft(item)


def joined(first: Any, second: Any) -> list[Any]:
    result = growable()
    extend(result, first)
    extend(result, second)
    return result


def repeated(items: Any, times: int) -> list[Any]:
    result = growable()
    while times > 0:
        extend(result, items)
        times = times - 1
    return result


def picked(items: Any, places: range) -> list[Any]:
    result = growable()
    for place in places:
        result.append(items[place])
    return result


def delete(target: Any, start: int, count: int) -> None:
    for place in range(start, len(target) - count):
        target[place] = target[place + count]
    for _ in range(count):
        target.pop()


def remove(target: Any, item: Any, /) -> None:
    del target[target.index(item)]


def insert(target: Any, place: int, item: Any, /) -> None:
    place = max(0, place + len(target)) if place < 0 else min(place, len(target))
    target.append(item)
    for later in range(len(target) - 1, place, -1):
        target[later] = target[later - 1]
    target[place] = item


def reverse(target: Any, /) -> None:
    for place in range(len(target) // 2):
        target[place], target[-1 - place] = target[-1 - place], target[place]


def sort(target: Any, /, *, key: Any = None, reverse: bool = False) -> None:
    """An insertion sort, which is stable."""
    keys = growable()
    for end in range(len(target)):
        item, place = target[end], end
        rank = item if key is None else key(item)
        keys.append(rank)
        while place and (keys[place - 1] < rank if reverse else rank < keys[place - 1]):
            keys[place], target[place] = keys[place - 1], target[place - 1]
            place -= 1
        keys[place], target[place] = rank, item


def sorted_copy(items: Any, key: Any, reverse: bool) -> list[Any]:
    result = joined(items, ())
    sort(result, key=key, reverse=reverse)
    return result


def first_difference(a: Any, b: Any) -> int:
    place = 0
    while place < len(a) and place < len(b) and a[place] == b[place]:
        place += 1
    return place


def are_equal(a: Any, b: Any) -> bool:
    return len(a) == len(b) and first_difference(a, b) == len(a)


def deciding_pair(a: Any, b: Any) -> tuple[Any, Any]:
    """Two sequences are in the order of these two values."""
    place = first_difference(a, b)
    return (a[place], b[place]) if place < len(a) and place < len(b) else (len(a), len(b))


def heappush(heap: Any, item: Any, /) -> None:
    heap.append(item)
    _raise_in_heap(heap, len(heap) - 1, item)


def heappop(heap: Any, /) -> Any:
    """As in heapq, the gap sinks to a leaf before the last item rises from there. So ties fall alike."""
    last = heap.pop()
    if not heap:
        return last
    least, gap = heap[0], 0
    while (child := 2 * gap + 1) < len(heap):
        if child + 1 < len(heap) and not heap[child] < heap[child + 1]:
            child += 1
        heap[gap], gap = heap[child], child
    _raise_in_heap(heap, gap, last)
    return least


def _raise_in_heap(heap: Any, gap: int, item: Any) -> None:
    while gap and item < heap[(gap - 1) // 2]:
        heap[gap], gap = heap[(gap - 1) // 2], (gap - 1) // 2
    heap[gap] = item


# Iterators


def filtered(test: Any, items: Any) -> Iterator[Any]:
    for item in items:
        if item if test is None else test(item):
            yield item


def chain(*iterables: Any) -> Iterator[Any]:
    for items in iterables:
        yield from items


def pairwise(items: Any) -> Iterator[tuple[Any, Any]]:
    is_first, previous = True, None
    for item in items:
        if not is_first:
            yield previous, item
        is_first, previous = False, item


def product(first: Any, second: Any) -> Iterator[tuple[Any, Any]]:
    for a in first:
        for b in second:
            yield a, b


def unzipped(pairs: Any) -> Iterator[tuple[Any, ...]]:
    """`zip(*pairs)`."""
    firsts, seconds = growable(), growable()
    for first, second in pairs:
        firsts.append(first)
        seconds.append(second)
    return iter((tuple(firsts), tuple(seconds)) if firsts else ())


def islice(items: Any, start: int, stop: int | None) -> Iterator[Any]:
    if start or stop != 0:
        for place, item in enumerate(items):
            if place >= start and (stop is None or place < stop):
                yield item
            if stop is not None and place + 1 >= max(start, stop):
                return


# Sets


def add_all(target: Any, items: Any, /) -> None:
    for item in unordered(items):
        target.add(item)


def discard_all(target: Any, items: Any, /) -> None:
    for item in unordered(items):
        target.discard(item)


def remove_member(target: Any, item: Any, /) -> None:
    if item not in target:
        raise KeyError
    target.discard(item)


def union(a: Any, b: Any, /) -> set[Any]:
    result: set[Any] = set()
    add_all(result, a)
    add_all(result, b)
    return result


def difference(a: Any, b: Any, /) -> set[Any]:
    result = union(a, ())
    discard_all(result, b)
    return result


def intersection(a: Any, b: Any, /) -> set[Any]:
    """Of two members that are equal, such as 1 and np.int64(1), Python keeps the smaller set's."""
    if isinstance(b, (set, frozenset)) and len(b) > len(a):
        return {item for item in unordered(a) if item in b}
    return {item for item in unordered(b) if item in a}


def isdisjoint(a: Any, b: Any, /) -> bool:
    return not any(item in a for item in unordered(b))


def issuperset(a: Any, b: Any, /) -> bool:
    return all(item in a for item in unordered(b))


def issubset(a: Any, b: Any, /) -> bool:
    return issuperset(b if isinstance(b, (set, frozenset)) else set(b), a)


def have_same_members(a: Any, b: Any) -> bool:
    return len(a) == len(b) and issuperset(a, b)


# Dicts


def put_all(target: Any, entries: Any) -> None:
    for key, value in entries.items() if isinstance(entries, dict) else entries:
        target[key] = value


def fromkeys(keys: Any, value: Any = None, /) -> dict[Any, Any]:
    return {key: value for key in keys}  # noqa: C420


def count_all(counter: Any, items: Any, /) -> None:
    if isinstance(items, dict):
        for key, count in items.items():
            counter[key] += count
    else:
        for item in items:
            counter[item] += 1


def most_common(counter: Any, n: int | None = None) -> list[Any]:
    return sorted_copy(counter.items(), lambda entry: entry[1], True)[: None if n is None else max(n, 0)]


def total(counter: Any, /) -> Any:
    return sum(counter.values())


# Arrays


def place_of_extreme(numbers: Any, pick: Any) -> int:
    return pick(range(len(numbers)), key=lambda place: numbers[place])
