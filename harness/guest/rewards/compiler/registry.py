"""The library functions that have a compiled form."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from harness.guest.rewards.compiler.callbacks import call_python
from harness.guest.rewards.compiler.flow import Flow
from harness.guest.rewards.compiler.operators import fold
from harness.guest.rewards.compiler.pure_functions import is_pure, may_write
from harness.guest.rewards.compiler.values import Mismatch, Value
from harness.guest.rewards.refusal import Refusal, name_of

_Form = TypeVar("_Form", bound=Callable[..., Any])
_FORMS: dict[int, tuple[Callable[..., Any], bool]] = {}


def compiles(*functions: object, raw: bool = False) -> Callable[[_Form], _Form]:
    """The form is called with the flow and the arguments: each in one form of its own, or with `raw` as they are."""

    def register(form: _Form) -> _Form:
        _FORMS.update({id(function): (form, raw) for function in functions})
        return form

    return register


def has_form(function: object) -> bool:
    return id(function) in _FORMS


def call_library(flow: Flow, function: Any, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    form, raw = _FORMS.get(id(function), (None, False))
    if isinstance(function, type) and not (form or is_pure(function) or function.__module__ == "builtins"):
        raise Refusal(f"makes an instance of {function.__name__}, which is more than its attributes")
    if not (form or is_pure(function)) or may_write(function, len(arguments), keywords):
        raise Refusal(f"calls {name_of(function)}")

    def call(*values: Value) -> Any:
        given, named = values[: len(arguments)], dict(zip(keywords, values[len(arguments) :], strict=True))
        if not raw and is_pure(function) and (folded := fold(flow, function, *given, **named)):
            return folded
        if not form:
            return call_python(flow, function, given, named)
        compiled = functools.partial(call_form, form, name_of(function), flow, *given, **named)
        return flow.unless_mismatch(compiled, lambda error: instead(error, given, named))

    def instead(error: Mismatch, given: tuple[Value, ...], named: dict[str, Value]) -> Value:
        if is_pure(function):
            with contextlib.suppress(Refusal):
                return call_python(flow, function, given, named)
        raise error

    values = [*arguments, *keywords.values()]
    return call(*values) if raw else flow.operate(values, call)


_signature = functools.cache(inspect.signature)


def call_form(form: Callable[..., Any], name: str, /, *arguments: Any, **keywords: Any) -> Any:
    try:
        _signature(form).bind(*arguments, **keywords)
    except TypeError:
        raise Mismatch(f"calls {name} with arguments that have no compiled form") from None
    return form(*arguments, **keywords)
