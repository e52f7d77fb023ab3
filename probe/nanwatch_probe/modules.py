"""The level `modules`: what goes into and comes out of each module, in both passes."""

from __future__ import annotations

import functools
import math
import sys
import threading
import weakref
from typing import Any, Callable, NamedTuple

from . import guard
from .gradients import new_nodes
from .guard import FAILED, Arguments, Tensor, torch
from .readings import Readings, is_capturing, leaves, readable

_WRAPPERS = {"_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"}
_KINDS = ["finite", "Inf", "NaN"]
_CLAIMED = "nanwatch"


class Call:
    """One call of a module."""

    def __init__(self, name: str, outer: Call | None) -> None:
        self.name, self.outer = name, outer


class Side(NamedTuple):
    """Labels the least and the greatest value of a tensor that entered or left a call."""

    call: Call
    left: bool


class Operation(NamedTuple):
    """Labels a gradient that one operation of the backward pass made."""

    module: str
    name: str


class Suspect(NamedTuple):
    kind: str  # "input" for a call whose inputs were bad already, "forward" or "backward".
    module: str
    detail: str


def suspects(values: list[tuple[Any, float]]) -> list[Suspect]:
    """All that turned finite values into others, in the order in which they ran.

    A module returns after those inside it, so the innermost comes first.
    """
    worst: dict[Side, int] = {}
    order: dict[Side | Operation, None] = {}
    for label, value in values:
        if not math.isfinite(value) and isinstance(label, (Side, Operation)):
            order[label] = None
            if isinstance(label, Side):
                worst[label] = max(worst.get(label, 0), 2 if math.isnan(value) else 1)
    found = []
    for label in order:
        if isinstance(label, Operation):
            found.append(Suspect("backward", label.module, f"in {label.name}"))
            continue
        name, entered = label.call.name, worst.get(Side(label.call, False), 0)
        if not label.left and label.call.outer is None:
            found.append(Suspect("input", name, f"{name} was given {_KINDS[entered]}"))
        elif label.left and worst[label] > entered:
            found.append(Suspect("forward", name,
                                 f"inputs {_KINDS[entered]}, output {_KINDS[worst[label]]}"))
    return found


def _owner_of(module: Any) -> Any:
    """A module that holds `module`, and calls it from a method such as a training step."""
    frame: Any = sys._getframe()
    while frame is not None:
        if frame.f_code.co_varnames[:1] == ("self",):
            owner = frame.f_locals.get("self")
            if isinstance(owner, torch.nn.Module) and any(m is module for m in owner.modules()):
                module = owner
        frame = frame.f_back
    return module


class ModuleWatch:
    """Adds readings about each call of a module to whatever `readings` returns."""

    def __init__(self, readings: Callable[[], Readings]) -> None:
        self._readings = readings
        self._names: dict[int, tuple[Any, str]] = {}
        self._thread = threading.local()
        self._last: tuple[Any, int, tuple[Tensor, Tensor]] | None = None
        self.in_backward = False  # Calls then only compute again what the forward pass dropped.

    def enter(self, arguments: Arguments) -> tuple[Call | None, Call | None] | None:
        (module, *args), kwargs = arguments
        is_compiled = guard.compiles and isinstance(module, torch.fx.GraphModule)
        if is_compiled or getattr(self._thread, "ignoring", False):
            return None
        outer: Call | None = getattr(self._thread, "call", None)
        if outer is None and (not (module.training or torch.is_grad_enabled())
                              or torch.jit.is_tracing() or is_capturing()):
            self._thread.ignoring = True
            return None, None
        call = self._thread.call = Call(self._name(module, outer), outer)
        self._look_at((args, kwargs), Side(call, False), outer.name if outer else "")
        return call, outer

    def leave(self, calls: tuple[Call | None, Call | None], result: Any) -> None:
        call, self._thread.call = calls
        self._thread.ignoring = False
        if call is not None and result is not FAILED:
            self._look_at(result, Side(call, True), call.name)

    def claim(self, tensors: list[Tensor], module: str) -> None:
        """Notes that `module` ran the operations behind `tensors` that no other has claimed."""

        def is_new(node: Any) -> bool:
            return not hasattr(node, "variable") and _CLAIMED not in node.metadata

        for node in new_nodes([tensor.grad_fn for tensor in tensors], is_new):
            node.metadata[_CLAIMED] = True
            label = Operation(module, node.name())
            node.register_hook(guard.hook(functools.partial(self._read_gradients, label)))

    def _read_gradients(self, label: Operation, made: Any, _given: Any) -> None:
        for gradient in made:
            tensor = readable(gradient)
            if tensor is not None:
                self._readings().add_total(label, tensor)

    def _look_at(self, value: Any, side: Side, maker: str) -> None:
        tensors = [leaf for _, leaf in leaves(value) if isinstance(leaf, torch.Tensor)]
        self.claim(tensors, maker)
        if self.in_backward:
            return
        for tensor in tensors:
            for bound in self._bounds(tensor):
                self._readings().add(side, bound)

    # Not a sum, which a mask of very negative numbers would overflow.
    def _bounds(self, tensor: Tensor) -> tuple[Tensor, ...]:
        last = self._last  # One module's output is often the next one's input.
        if last is not None and last[0]() is tensor and last[1] == tensor._version:
            return last[2]
        plain = readable(tensor)
        if plain is None or plain.is_inference():
            return ()
        least, greatest = plain.aminmax()
        self._last = weakref.ref(tensor), tensor._version, (least, greatest)
        return least, greatest

    def _name(self, module: Any, outer: Call | None) -> str:
        known = self._names.get(id(module))
        if known is not None and known[0]() is module:
            return known[1]
        self._names = {key: each for key, each in self._names.items() if each[0]() is not None}
        root = module if outer is not None else _owner_of(module)
        inner = root
        while isinstance(inner, (torch.nn.parallel.DistributedDataParallel, torch.nn.DataParallel)):
            self._names[id(inner)] = weakref.ref(inner), type(inner.module).__name__
            inner = inner.module
        for path, each in inner.named_modules():
            path = ".".join(part for part in path.split(".") if part not in _WRAPPERS)
            self._names[id(each)] = weakref.ref(each), path or type(each).__name__
        return self._names[id(module)][1]
