"""Follows one process's training: batches, backward passes and the optimizer's steps."""

from __future__ import annotations

import math
import time
import weakref
from typing import Any, Callable

from . import faults, guard
from .batches import Feed
from .faults import Pass, Update
from .gradients import telling_parameters
from .guard import Arguments, Tensor, torch
from .log import Log
from .modules import ModuleWatch
from .readings import Readings, is_at_hand, is_capturing, readable
from .reporter import Reporter
from .weights import Weights, gradient_norms

_MOST_PASSES = 1024  # In an update. With more, the optimizer is not one that the probe can see.
_MOST_READINGS = 200_000  # Before a backward pass.
_MOST_SEARCHES = 8

# How many operations autograd has recorded in this thread. PyTorch 2.0 does not say.
_recorded: Callable[[], int] = getattr(torch._C._autograd, "_get_sequence_nr", lambda: 0)


def _steps_counted(optimizer: Any) -> int | None:
    state = next(iter(optimizer.state.values()), None)
    count: Any = state.get("step") if isinstance(state, dict) else None
    if isinstance(count, int) or (torch.is_tensor(count) and count.is_cpu and count.numel() == 1):
        return int(count)
    return None


class Training:
    def __init__(self, log: Log) -> None:
        self.log, self.reporter = log, Reporter(log)
        self.modules = ModuleWatch(self._open_readings)
        self.watches_modules = False
        self.feed: Feed | None = None  # The one that was last fetched from.
        self.updates = self.steps = 0
        self.resumed_at: int | None = None
        self._readings = Readings()  # Of the pass that is under way.
        self._passes: list[Pass] = []
        self._last_passes: list[Pass] = []
        self._trained_on: Feed | None = None
        self._batches = self._epochs = 0
        self._in_backward = self._stepped_in_backward = False
        self._hooked: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()
        self._searches = 0
        self._saw_gradient = False
        self._scaled: tuple[Any, Tensor] | None = None
        self._skipped = 0
        self._weights: weakref.WeakKeyDictionary[Any, Weights] = weakref.WeakKeyDictionary()
        self._old_weights: list[Tensor] = []
        self._recorded_by_then, self._recorded_in_a_pass = _recorded(), 0

    def moment(self) -> dict[str, int]:
        """The update and the batch that a line printed now is about."""
        in_pass = 2 * (_recorded() - self._recorded_by_then) > self._recorded_in_a_pass
        return {"update": self.updates + bool(in_pass or self._passes),
                "batch": self._batches + in_pass, "epoch": self._epochs}

    def scaled(self, loss: Any, result: Any) -> None:
        if torch.is_tensor(loss) and torch.is_tensor(result):
            self._scaled = weakref.ref(result), loss.detach()

    def before_backward(self, arguments: Arguments) -> bool | None:
        if self._in_backward or is_capturing():  # Recomputation can start one inside another.
            return None
        args, kwargs = arguments
        roots = args[0] if args else kwargs["tensors"]
        roots = roots if isinstance(roots, (list, tuple)) else [roots]
        roots = list(filter(torch.is_tensor, roots))
        for root in roots:
            if not (root.is_cpu or root.is_cuda or root.is_meta):
                guard.switch_off(f"it cannot read the device {root.device}")
                return None
            is_scaled = self._scaled is not None and self._scaled[0]() is root
            loss = readable(self._scaled[1] if self._scaled and is_scaled else root)
            if loss is not None:
                self._readings.add_total(faults.LOSS if loss.numel() == 1 else faults.OUTPUT, loss)
        if not self._saw_gradient and self._searches < _MOST_SEARCHES:
            self._hook_parameters(roots)
        if self.watches_modules:
            self.modules.claim(roots, "")
        if self.feed is not None and not self.feed.epoch:
            self._epochs = self.feed.epoch = self._epochs + 1
        self._trained_on, self._scaled, self._saw_gradient = self.feed, None, False
        self._recorded_in_a_pass = _recorded() - self._recorded_by_then
        self._in_backward = self.modules.in_backward = True
        self.reporter.stacks.moved()
        return True

    def after_backward(self, failed: bool) -> None:
        self._in_backward = self.modules.in_backward = False
        readings, self._readings = self._readings, Readings()
        self._recorded_by_then = _recorded()
        if failed:
            return
        readings.send()
        self._batches += 1
        self._passes.append(Pass(self._batches, readings))
        self.reporter.stacks.moved()
        if self._stepped_in_backward or len(self._passes) == _MOST_PASSES:
            self._end_update(None, Readings(), skipped=False)

    def before_step(self, optimizer: Any) -> None:
        if optimizer not in self._weights and not self._in_backward and not is_capturing():
            self._old_weights = self._weights.setdefault(optimizer, Weights()).norms(optimizer)

    def after_step(self, optimizer: Any) -> None:
        self.steps += 1
        self._stepped_in_backward = self._in_backward
        if self._in_backward or is_capturing():
            return
        readings = Readings()
        while self._old_weights:
            readings.add(faults.OLD_WEIGHTS, self._old_weights.pop())
        weights = self._weights.setdefault(optimizer, Weights()).norms(optimizer)
        for value in weights:
            readings.add(faults.WEIGHTS, value)
        # They matter only if the weights are bad, which on a GPU is known too late.
        if not all(is_at_hand(value) and math.isfinite(value) for value in weights):
            for value in gradient_norms(optimizer):
                readings.add(faults.STEP_GRADIENTS, value)
        overflow = readable(getattr(optimizer, "found_inf", None))  # A fused step skips itself.
        if overflow is not None:
            readings.add_total(faults.OVERFLOW, overflow)
        self._end_update(optimizer, readings, skipped=False)

    def after_scaler_step(self, optimizer: Any, steps_before: int) -> None:
        if self.steps == steps_before and not is_capturing():
            self._end_update(optimizer, Readings(), skipped=True)
            self._skipped += 1

    def _end_update(self, optimizer: Any, readings: Readings, skipped: bool) -> None:
        if self._passes:
            self.updates += 1
            self._last_passes, self._passes = self._passes, []
            if self._trained_on is not None:
                taken = self._trained_on.take(len(self._last_passes))
                for each, batches in zip(self._last_passes, taken):
                    each.batches = batches
        if not self._last_passes:
            return
        if self.updates == 1:
            self.log.begin()
        if optimizer is not None and not skipped and self.updates == self._skipped + 1:
            self._note_resumption(optimizer)
        readings.send()
        self._recorded_by_then = _recorded()
        self.reporter.submit(Update(self.updates, self._epochs, time.time(), self._last_passes,
                                    readings, id(optimizer), skipped))

    def _note_resumption(self, optimizer: Any) -> None:
        counted = _steps_counted(optimizer)
        if counted and self.resumed_at is None:
            self.resumed_at = counted - 1
            self.log.write({"resumed_at": self.resumed_at})

    def _open_readings(self) -> Readings:
        if len(self._readings) > _MOST_READINGS and not self._in_backward:
            self._readings = Readings()
        return self._readings

    def _hook_parameters(self, losses: list[Tensor]) -> None:
        self._searches += 1
        for parameter in telling_parameters(losses):
            if id(parameter) not in self._hooked:
                self._hooked[id(parameter)] = parameter
                parameter.register_hook(guard.hook(self._read_gradient))

    def _read_gradient(self, gradient: Tensor) -> None:
        self._saw_gradient = True
        tensor = readable(gradient) if self._in_backward else None
        if tensor is not None:
            self._readings.add_total(faults.GRADIENT, tensor)
