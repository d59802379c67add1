"""Carries the collections that a reward stores on `env` from one step to the next."""

from typing import Any

from harness.guest.rewards.compiler.flow import Flow, holds
from harness.guest.rewards.compiler.values import STALE, Env, Ref, Slice, Value, options_of


class EnvState:
    """Moves each list, dict or set to a Ref that belongs to its attribute, so that every step finds the same one."""

    def __init__(self, flow: Flow, env: Env) -> None:
        self._flow, self._env = flow, env
        self._homes: dict[tuple[Any, type], Ref] = {}

    def end_step(self) -> None:
        flow = self._flow
        kept = {key: value for key, value in flow.store.items() if type(key) is tuple and key[0] is self._env}
        lost = [key for key in kept if not self._can_keep(key, kept)]
        flow.store.update(dict.fromkeys(lost, STALE))
        for key, value in kept.items():
            if key not in lost and any(isinstance(form, Ref) for form in options_of(value)):
                moved = flow.split(value, lambda form: self._move(key, form))  # noqa: B023
                flow.store[key] = moved

    def _can_keep(self, key: Any, kept: dict[Any, Value]) -> bool:
        """Not a slice, whose storage moves on, nor a collection that is nested or has two names."""
        others = [value for other, value in kept.items() if other != key]
        others += [home for (owner, _), home in self._homes.items() if owner != key]
        for form in options_of(kept[key]):
            if isinstance(form, Ref) and any(holds(other, lambda part: part is form) for other in others):  # noqa: B023
                return False
            if holds(self._flow.store.get(form, form), lambda part: isinstance(part, Slice | Ref)):
                return False
        return True

    def _move(self, key: Any, form: Value) -> Value:
        if not isinstance(form, Ref):
            return form
        home = self._homes.setdefault((key, form.kind), Ref(form.kind, is_kept=True))
        self._flow.store[home] = self._flow.store[form]
        return home
