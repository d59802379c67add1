"""Reading and writing dicts: static ones, those on the heap, and those that are views of `env`."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from harness.game.env import ATTRIBUTES
from harness.guest.rewards.compiler.facts import Restart
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.hash_tables import HashTable, new_table
from harness.guest.rewards.compiler.marshalling import constant_on_heap
from harness.guest.rewards.compiler.operators import equal
from harness.guest.rewards.compiler.values import (
    ENV_ID,
    FALSE,
    INHERITED,
    NONE,
    TRUE,
    UNBOUND,
    Entries,
    EnvMap,
    Fields,
    Items,
    Known,
    Mismatch,
    Pointer,
    Ref,
    Stale,
    Value,
    is_member,
    is_number,
    lift,
    lower,
    mismatch,
    options_of,
)
from harness.guest.rewards.dependencies import MISSING, is_plain
from harness.guest.rewards.refusal import Refusal

Missing = Callable[[], Any]

MOST_SEARCHED = 12  # a larger constant collection is indexed on the heap


def new_dict(flow: Flow, entries: dict[Any, Value]) -> Value:
    if flow.site in flow.facts.on_heap:
        table = new_table(flow, dict)
        for key, value in entries.items():
            HashTable(flow, table).set(lift(key), value)
        return table
    made = Ref(dict, flow.site)
    flow.store[made] = Entries(dict, tuple(entries.values()), tuple(entries), made.site)
    return made


def entries_of(table: Value) -> dict[Any, Value]:
    if isinstance(table, Entries):
        return dict(zip(table.keys, table.items, strict=True))
    if isinstance(table, Known) and table.kind is dict and is_plain([*table.value]):
        return {key: lift(value) for key, value in table.value.items()}
    if isinstance(table, Known) and table.kind is dict:
        raise Mismatch("uses a dict whose keys are objects; key it by numbers or strings")
    raise mismatch("looks into", table)


def is_hashable(value: Value) -> bool:
    if isinstance(value, Items):
        return value.kind is tuple and all(is_hashable(form) for item in value.items for form in options_of(item))
    return is_number(value) or value.kind in (str, type(None)) or is_member(value)


def static_key(key: Value) -> Any:
    """MISSING if it depends on the game."""
    if not is_hashable(key):
        raise mismatch("keys a dict by", key)
    try:
        return lower(key)
    except LookupError:
        return MISSING


def look_up(flow: Flow, table: Value, key: Value, missing: Missing) -> Value:
    """`table.get(key)`, for one form of each."""
    if isinstance(table, Pointer):
        return HashTable(flow, table).get(key, missing)
    if name := _variable_of(flow, table, key):
        return read_variable(flow, name, missing)
    entries = entries_of(table)
    if (known := static_key(key)) is not MISSING:
        return entries.get(known) or missing()

    def search(found: object) -> Value:
        for candidate, value in entries.items():
            flow.branch(equal(flow, key, lift(candidate)), lambda: flow.leave(found, value))  # noqa: B023
        return missing()

    if isinstance(table, Known) and len(entries) > MOST_SEARCHED:
        on_heap = flow.unless_mismatch(lambda: _indexed(flow, table, key), lambda _: None)
        if on_heap:
            return look_up(flow, on_heap, key, missing)
    return flow.labelled(search)


def _indexed(flow: Flow, table: Known, key: Value) -> Pointer:
    """Raises `Mismatch` unless a hash table can hold the dict, and take the key."""
    on_heap = constant_on_heap(flow, table)
    HashTable(flow, on_heap).has(key)
    return on_heap


def get_entry(flow: Flow, table: Value, key: Value) -> Value:
    """`table[key]`."""

    def missing() -> Value:
        if not isinstance(table, Pointer) or table.kind not in (defaultdict, Counter):
            flow.throw(KeyError)
        if table.kind is defaultdict:
            HashTable(flow, table).set(key, Known(table.keys[0]))
        return Known(table.keys[0])

    return _certain(look_up(flow, table, key, missing))


def _certain(found: Value) -> Value:
    """For a look-up whose outcome tells whether the entry is there."""
    return INHERITED.refuse() if INHERITED in options_of(found) else found


def has_entry(flow: Flow, table: Value, key: Value) -> Value:
    if isinstance(table, Pointer):
        return HashTable(flow, table).has(key)
    if (name := _variable_of(flow, table, key)) and flow.store.get((flow.env, name)) is INHERITED:
        return INHERITED

    def test(absent: object) -> Value:
        _certain(look_up(flow, table, key, lambda: flow.leave(absent, FALSE)))
        return TRUE

    return flow.labelled(test)


def set_entry(flow: Flow, table: Value, key: Value, value: Value) -> None:
    """For one form of the dict, which may be a Ref, and of the key. UNBOUND deletes the entry if there is one."""

    def changed(contents: Entries) -> Value:
        entries = {name: item for name, item in (entries_of(contents) | {known: value}).items() if item is not UNBOUND}
        return replace(contents, items=tuple(entries.values()), keys=tuple(entries))

    if isinstance(table, Pointer):
        HashTable(flow, table).discard(key) if value is UNBOUND else HashTable(flow, table).set(key, value)
    elif name := _variable_of(flow, table, key):
        flow.store[flow.env, name] = value
    elif isinstance(table, Ref) and (known := static_key(key)) is not MISSING:
        contents = flow.split(flow.store[table], changed)
        flow.store[table] = contents
    else:
        flow.promote(table, "changes a dict that is out of the compiler's reach")


def set_default(flow: Flow, table: Value, key: Value, default: Value = NONE, /) -> Value:
    def with_key(form: Value) -> Value:
        def add() -> Value:
            set_entry(flow, table, form, default)
            return default

        found = flow.spread([table], lambda contents: look_up(flow, contents, form, add))
        if found is not INHERITED or not isinstance(default, Ref) or default.kind is list:
            return found
        # Whichever genome made it, it has the default's keys: `check_env_maps` sees to that.
        contents = flow.store[default]
        assert isinstance(table, EnvMap) and isinstance(contents, Entries | Fields)
        flow.facts.keyed_by_env[table.place] = default.kind, contents.keys
        flow.store[default] = replace(contents, items=(INHERITED,) * len(contents.items))
        return add()

    return flow.split(key, with_key)


def read_variable(flow: Flow, name: Any, missing: Missing) -> Value:
    """One that the reward keeps on `env`, or under its id."""

    def read(value: Value) -> Value:
        if isinstance(value, Stale):
            what = f"env.{name}" if isinstance(name, str) else name.name
            flow.promote(value, f"keeps in {what} something that has two names, or lasts for one step")
        return missing() if value is UNBOUND else value

    return flow.split(flow.store.get((flow.env, name), UNBOUND), read)


def _variable_of(flow: Flow, table: Value, key: Value) -> Any:
    """The name of the variable of `env` that is this entry, or None for an ordinary dict."""
    if not isinstance(table, EnvMap):
        if key is not ENV_ID:
            return None
        places = [place for place, held in flow.places.items() if isinstance(table, Known) and held is table.value]
        if not places:
            raise Refusal("keys a dict by id(env) that is no global of its own; keep the state on env")
        flow.facts.keyed_by_env.update(dict.fromkeys(places))
        raise Restart
    if table.place and key is (ENV_ID if table.kind is dict else flow.env):
        return table.place
    name = key.value if isinstance(key, Known) and key.kind is str and not table.place else ""
    if not name or name in ATTRIBUTES or name.startswith(("__", "_BaseEnv")) or hasattr(flow.env.kind, name):
        raise Refusal("uses a dict of env's state with a key that has no compiled form")
    return name
