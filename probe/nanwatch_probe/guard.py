"""How the probe gets into the job's calls without being able to break them."""

from __future__ import annotations

import contextlib
import functools
import importlib
import signal
import sys
import traceback
from typing import Any, Callable

torch: Any = importlib.import_module("torch")
Tensor = Any
Arguments = Any  # The positional and the keyword arguments of a watched call, as a pair.

FAILED = object()  # In place of the result of a call that raised.

on = True
compiles = False  # The job has called torch.compile.
when_off: list[Callable[[str], None]] = []

is_compiling: Callable[[], bool] = (
    getattr(getattr(torch, "compiler", None), "is_compiling", None) or torch._utils.is_compiling)


def switch_off(reason: str) -> None:
    global on
    if not on:
        return
    on = False
    for tell in when_off:
        with contextlib.suppress(Exception):
            tell(reason)
    with contextlib.suppress(Exception):
        sys.stderr.write(f"nanwatch: the probe is off, and the job goes on: {reason}\n")


def _is_from_signal_handler(problem: Exception) -> bool:
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    codes = {getattr(getattr(each, "func", each), "__code__", None) for each in handlers}
    return any(frame.f_code in codes for frame, _ in traceback.walk_tb(problem.__traceback__))


def _attempt(function: Callable[..., Any], *args: Any) -> Any:
    if not on:
        return None
    try:
        return function(*args)
    except Exception as problem:
        # A handler can run in the middle of the probe, and what it raises is meant for the job.
        if _is_from_signal_handler(problem):
            raise
        switch_off(repr(problem)[:300])
        return None


attempt = _attempt  # Calls the function, unless the probe is off. An error switches it off.


def hook(function: Callable[..., None]) -> Callable[..., None]:
    """`function` as a hook for PyTorch. It returns None, so it replaces no value."""

    def hooked(*args: Any) -> None:
        attempt(function, *args)

    setattr(hooked, "__torch_unserializable__", True)  # Or saving its tensor would warn.
    return hooked


def watch(owner: Any, name: str, before: Callable[[Arguments], Any],
          after: Callable[[Any, Any], None] | None = None) -> Callable[[], None]:
    """Has `before` see each call of `owner.name`, and returns a function that undoes that.

    Unless `before` returns None, `after` gets what it returned and the call's result.
    """
    original = getattr(owner, name)

    @functools.wraps(original)
    def watched(*args: Any, **kwargs: Any) -> Any:
        noted = None if is_compiling() else attempt(before, (args, kwargs))
        if noted is None or after is None:
            return original(*args, **kwargs)
        result = FAILED
        try:
            result = original(*args, **kwargs)
            return result
        finally:
            attempt(after, noted, result)

    def undo() -> None:
        if getattr(owner, name) is watched:
            setattr(owner, name, original)

    setattr(owner, name, watched)
    _wrappers.add(watched.__code__)
    return undo


_wrappers = {hook(print).__code__}


def hide_from_compiler() -> None:
    """Keeps torch.compile from compiling the probe's own functions, again and again."""
    global attempt, compiles
    if compiles:
        return
    compiles = True
    dynamo = importlib.import_module("torch._dynamo")
    attempt = dynamo.disable(_attempt)
    for code in _wrappers:
        dynamo.eval_frame.skip_code(code)
