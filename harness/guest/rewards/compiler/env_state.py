"""What a reward leaves for its next step, on `env` and in global state."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from harness.guest.rewards.compiler.flow import Flow, Store
from harness.guest.rewards.compiler.places import OuterPlace
from harness.guest.rewards.compiler.values import (
    INHERITED,
    UNBOUND,
    Cells,
    Choice,
    Compound,
    Entries,
    Fields,
    Ref,
    Value,
    options_of,
    parts_of,
)
from harness.guest.rewards.refusal import Refusal


def end_step(flow: Flow) -> None:
    """Moves each static list, dict and instance to the Ref of the path that leads to it, where each step finds it.

    One with two paths cannot move, and a view of the snake would move with the snake. Those go stale.
    """
    before = dict(flow.store)
    roots = {key: value for key, value in before.items() if _is_root(flow, key)}
    paths: dict[Ref, set[Hashable]] = {}
    for key, value in roots.items():
        _find_paths(before, value, _path_of(key), paths)

    def moved(value: Value, path: tuple[Any, ...]) -> Value:
        if not any(isinstance(part, Cells) or _can_move(part) for part in parts_of(value)):
            return value
        if isinstance(value, Choice):
            return flow.split(value, lambda form: moved(form, path))
        if isinstance(value, Cells) or (isinstance(value, Ref) and len(paths[value]) > 1):
            return flow.stale(value)
        if isinstance(value, Compound):
            return replace(value, items=tuple(moved(item, (*path, step)) for step, item in steps_into(value)))
        home, contents = flow.facts.lasting_ref(path, value.kind), moved(before[value], path)
        if value is not home:
            home.site = value.site
        flow.store[home] = contents
        return home

    for key, value in roots.items():
        result = moved(value, _path_of(key))
        flow.store[key] = result


def steps_into(compound: Compound) -> list[tuple[Any, Value]]:
    names = compound.keys if isinstance(compound, Entries | Fields) else range(len(compound.items))
    return list(zip(names, compound.items, strict=True))


def _is_root(flow: Flow, key: Any) -> bool:
    if type(key) is tuple:
        return key[0] is flow.env or isinstance(key[0], OuterPlace)
    return isinstance(key, Ref) and key.is_pinned


def _path_of(key: Any) -> tuple[Any, ...]:
    """`env` is made anew for each pass of the compiler, and a path lasts."""
    return (key,) if isinstance(key, Ref) else key[:1] if isinstance(key[0], OuterPlace) else ("env", key[1])


def _can_move(value: Value) -> bool:
    return isinstance(value, Ref) and not value.is_pinned


def _find_paths(store: Store, value: Value, path: tuple[Any, ...], paths: dict[Ref, set[Hashable]]) -> None:
    for form in options_of(value):
        if isinstance(form, Ref) and _can_move(form):
            paths.setdefault(form, set()).add(path)
            if len(paths[form]) == 1:
                _find_paths(store, store[form], path, paths)
        elif isinstance(form, Compound):
            for step, item in steps_into(form):
                _find_paths(store, item, (*path, step), paths)


def check_nothing_is_inherited(flow: Flow) -> None:
    """After a genome's first step. From then on, what was under `id(env)` before it can make no difference."""

    def check(value: Value) -> None:
        for part in parts_of(value):
            if part is INHERITED:
                INHERITED.refuse()
            if isinstance(part, Ref) and _can_move(part):
                check(flow.store[part])

    for key, value in flow.store.items():
        if _is_root(flow, key):
            check(value)


def check_env_maps(flow: Flow) -> None:
    """An entry that `setdefault` may find from an earlier genome always has the keys of the default."""
    for place, default in flow.facts.keyed_by_env.items():
        for form in options_of(flow.store.get((flow.env, place), UNBOUND)) if default else ():
            forms: Any = options_of(flow.store[form]) if isinstance(form, Ref) else [form]
            if form is not UNBOUND and any((each.kind, getattr(each, "keys", None)) != default for each in forms):
                raise Refusal(f"changes the keys of what it keeps in {place.name}; keep the state on env")
