"""Turns the readings of each update into lines: its loss, and how any trouble began."""

from __future__ import annotations

import dataclasses
import functools
import math
from typing import Any

from . import batches, guard
from .batches import Batch
from .echoes import Echoes
from .log import Line, Log
from .modules import Side, Suspect, suspects
from .readings import Readings

# Labels of readings. A gradient is this rank's own; the step's are those that the optimizer used.
LOSS, OUTPUT, GRADIENT, STEP_GRADIENTS, WEIGHTS, OLD_WEIGHTS, OVERFLOW = range(7)

_MANY_SKIPS = 32  # A loss scaler skips up to about 20 updates while it finds its level.
_UNUSED_AFTER = 1000  # Updates with a finite loss that show a bad weight to be harmless.
_WRITTEN_IN_FULL = 256  # Updates after any change.
_BYTES_FOR_A_STRIDE = 2 << 20
_SECONDS_BETWEEN_SAVES = 10


@dataclasses.dataclass
class Pass:
    """A forward and a backward pass."""

    number: int
    readings: Readings
    batches: list[Batch] = dataclasses.field(default_factory=list)
    values: list[tuple[Any, float]] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Update:
    """One optimizer's step. Another's after the same passes has the same number."""

    number: int
    epoch: int
    time: float
    passes: list[Pass]
    readings: Readings
    optimizer: int
    skipped: bool
    values: list[tuple[Any, float]] = dataclasses.field(default_factory=list)

    def has_arrived(self) -> bool:
        parts: list[Pass | Update] = [self, *self.passes]
        for part in parts:
            values = part.readings.arrived()
            if values is None:
                return False
            part.values = values
        return True


def _is_bad(part: Pass | Update, *labels: int) -> bool:
    return any(not math.isfinite(value) and label in labels for label, value in part.values)


class Judge:
    """Give it the updates in order."""

    def __init__(self, log: Log, echoes: Echoes) -> None:
        self._log, self._echoes = log, echoes
        self.number = 0
        self._good: Pass | None = None  # What is not finite in it is routine, such as a mask.
        self._in_fault = False
        self._bad_weights: dict[int, int] = {}  # By optimizer: the update that spoilt them.
        self._ignored: set[int] = set()  # Optimizers whose weights say nothing.
        self._skips = 0
        self._first_skip: Line = {}
        self._unwritten: Line | None = None
        self._in_full_until = 0
        self._saved_at = -math.inf

    def take(self, update: Update) -> None:
        self._echoes.reached(update.number - 1)
        bad_loss = any(_is_bad(each, LOSS, OUTPUT) for each in update.passes)
        skipped = update.skipped or any(label == OVERFLOW and value != 0
                                        for label, value in update.values)
        had_bad_weights = bool(self._bad_weights)
        self._note_weights(update, bad_loss)
        damaged = bad_loss or bool(self._bad_weights)
        is_new = update.number != self.number
        if is_new:
            self._count_skips(update, skipped and not damaged)
        stuck = self._skips >= _MANY_SKIPS
        if self._in_fault != (damaged or stuck):
            self._in_fault = not self._in_fault
            self._in_full_until = update.number + _WRITTEN_IN_FULL
            self.write_last()
            if damaged:
                self._report(update)
            else:
                self._log.write(self._first_skip if stuck else {"recovered": update.number})
        if self._bad_weights and not had_bad_weights:
            self._log.write({"bad_weights": update.number})
        if not damaged and not skipped:
            self._good = update.passes[-1]
        if is_new:
            self._write_loss(update, skipped)
        self.number = update.number

    def write_last(self) -> None:
        if self._unwritten is not None:
            self._log.write(self._unwritten)
            self._unwritten = None

    # A long run is written ever more thinly, which bounds the log.
    def _write_loss(self, update: Update, skipped: bool) -> None:
        line: Line = {"update": update.number, "time": round(update.time, 3)}
        losses = [value for each in update.passes for label, value in each.values
                  if label == LOSS or (label == OUTPUT and not math.isfinite(value))]
        if losses:
            loss = sum(losses)
            line["loss"] = float(f"{loss:.7g}") if math.isfinite(loss) else str(loss)
        if skipped:
            line["skipped"] = self._skips or 1
        self._unwritten = line
        stride = 1 << (self._log.size // _BYTES_FOR_A_STRIDE)
        if update.number % stride == 0 or update.number < self._in_full_until:
            self.write_last()

    def _note_weights(self, update: Update, bad_loss: bool) -> None:
        key = update.optimizer
        harmless = not bad_loss and update.number - self._bad_weights.get(
            key, update.number) > _UNUSED_AFTER
        if harmless or _is_bad(update, OLD_WEIGHTS):
            self._ignored.add(key)
        if _is_bad(update, WEIGHTS) and key not in self._ignored:
            self._bad_weights.setdefault(key, update.number)
        elif not update.skipped:
            self._bad_weights.pop(key, None)

    def _count_skips(self, update: Update, skipped: bool) -> None:
        self._skips = self._skips + 1 if skipped else 0
        if self._skips == 1:
            self._first_skip = {**self._explain(update)[0], "only_skips": True}
        if self._skips == _MANY_SKIPS:
            self._echoes.trouble_began()

    def _report(self, update: Update) -> None:
        line, guilty = self._explain(update)
        self._log.write(line)
        self._echoes.trouble_began()
        if guilty and (self._bad_weights or update.time > self._saved_at + _SECONDS_BETWEEN_SAVES):
            self._saved_at = update.time
            self._log.save_batch(update.number, functools.partial(batches.save, guilty))

    def _explain(self, update: Update) -> tuple[Line, list[Batch]]:
        # A bad loss outranks an earlier bad gradient, which may be a loss scaler's overflow.
        forward = next((each for each in update.passes if _is_bad(each, LOSS, OUTPUT)), None)
        own = forward or next((each for each in update.passes if _is_bad(each, GRADIENT)
                               or self._suspect(each, "backward")), None)
        line: Line = {"fault": "optimizer", "update": update.number, "epoch": update.epoch,
                      "batch": (own or update.passes[-1]).number}
        if own is None:
            if update.skipped or _is_bad(update, STEP_GRADIENTS):
                line.update(fault="backward", shared=True)
            else:
                line["detail"] = "the gradients were finite, and the new weights are not"
            return line, []
        line["samples"] = batches.samples_of(own.batches)
        if forward and _is_bad(update, OLD_WEIGHTS):
            line.update(fault="forward", detail="the weights were not finite at the launch")
        else:
            line.update(self._blame_input(own) or self._blame_pass(own, forward is not None))
        return line, own.batches

    def _blame_input(self, own: Pass) -> Line:
        usual = [batch.flaws() for batch in self._good.batches] if self._good else []
        for batch in own.batches:
            for (name, kind), count in batch.flaws().items():
                # With no good batch to compare, an Inf is more likely a mask.
                if not any((name, kind) in flaws for flaws in usual) and (usual or kind == "NaN"):
                    place = f"item {name} of the batch" if name else "the batch"
                    return {"fault": "input", "detail": f"{count} {kind} in {place}"}
        return {}

    def _blame_pass(self, own: Pass, forward: bool) -> Line:
        phase = "forward" if forward else "backward"
        saw_batch = bool(own.batches) and all(batch.whole for batch in own.batches)
        suspect = self._suspect(own, "input", "forward") if forward else self._suspect(own, phase)
        if suspect and suspect.kind == "input":
            return {"fault": phase if saw_batch else "input", "detail": suspect.detail}
        if suspect:
            return {"fault": phase, "module": suspect.module, "detail": suspect.detail}
        if not forward:
            return {"fault": phase, "detail": "the loss was finite"}
        if not guard.compiles and any(isinstance(label, Side) for label, _ in own.values):
            return {"fault": phase, "detail": "outside the modules, as in the loss function"}
        return {"fault": phase, "detail": "the batch was finite" if saw_batch
                else "or in its input, which the probe did not see"}

    def _suspect(self, own: Pass, *kinds: str) -> Suspect | None:
        found = [each for each in suspects(own.values) if each.kind in kinds]
        if self._good is None:
            found.sort(key=lambda each: each.detail.endswith("Inf"))
        usual = set(suspects(self._good.values)) if found and self._good else set()
        return next((each for each in found if each not in usual), None)
