"""Which samples went into which backward pass."""

from __future__ import annotations

import collections
import numbers
import threading
from typing import Any, BinaryIO

from .guard import FAILED, Tensor, torch
from .readings import leaves, readable

_MOST_WAITING = 256
_ALWAYS_HELD = 2  # The batch in use, and one that was fetched ahead.
_MOST_HELD_BYTES = 32 << 20
_MOST_COPIED_BYTES = 256 << 10
_MOST_SAVED_BYTES = 64 << 20
_MOST_SAMPLES = 4096
_MOST_TEXT = 1000
_MOST_LOOKAHEAD = 4
_MOST_REUSES = 8


def _size(value: Any) -> int:
    return int(value.numel() * value.element_size()) if isinstance(value, torch.Tensor) else 0


def _is_held(value: Any) -> bool:
    # Holding a GPU's memory for longer than the job does could make it run out.
    return not isinstance(value, torch.Tensor) or (
        value.is_cpu and value.layout is torch.strided and not value.is_nested)


def _to_hold(value: Any) -> Any:
    # Each tensor from a worker process keeps a file open, and a process may open only so many.
    if isinstance(value, torch.Tensor) and value.is_shared() and _size(value) <= _MOST_COPIED_BYTES:
        return value.detach().clone()
    return value


class Batch:
    """What a data loader returned. It shares the job's tensors."""

    def __init__(self, indices: Any, content: Any) -> None:
        self._indices = indices
        found = dict(leaves(content))
        self.content = {name: _to_hold(value) for name, value in found.items() if _is_held(value)}
        self.size = sum(map(_size, self.content.values()))
        self.whole = self.size > 0 and len(found) == len(self.content)

    def samples(self) -> list[int]:
        indices = self._indices
        if type(indices).__module__ == "numpy" or (torch.is_tensor(indices) and indices.is_cpu):
            indices = indices.tolist()
        if not isinstance(indices, (list, tuple, range)):
            indices = [indices]
        return [int(index) for index in indices if isinstance(index, numbers.Integral)]

    def flaws(self) -> dict[tuple[str, str], int]:
        """How many values are not finite, by the tensor's name and "NaN" or "Inf"."""
        counts = {}
        for name, value in self.content.items():
            tensor: Tensor = readable(value)
            if tensor is not None:
                counts[name, "NaN"] = int(tensor.isnan().sum())
                counts[name, "Inf"] = int(tensor.isinf().sum())
        return {key: count for key, count in counts.items() if count}


def samples_of(batches: list[Batch]) -> list[int]:
    return [index for batch in batches for index in batch.samples()][:_MOST_SAMPLES]


def save(batches: list[Batch], file: BinaryIO) -> None:
    """Writes only tensors and plain values, so that loading the file runs no code."""
    room = _MOST_SAVED_BYTES
    saved: dict[str, Any] = {}
    left_out = []
    for number, batch in enumerate(batches):
        for name, value in batch.content.items():
            name = f"{number}/{name}" if len(batches) > 1 else name
            if _size(value) > room:
                left_out.append(name)
            elif isinstance(value, torch.Tensor):
                room -= _size(value)
                # A view would bring all of its data set along.
                saved[name] = value.detach().as_subclass(torch.Tensor).clone()
            elif isinstance(value, str):
                saved[name] = str(value)[:_MOST_TEXT]
            else:
                saved[name] = float(value) if isinstance(value, float) else int(value)
    torch.save({"samples": samples_of(batches), "batch": saved, "left_out": left_out}, file)


class Feed:
    """One pass over one data loader."""

    def __init__(self, in_order: bool) -> None:
        self.epoch = 0  # Set once it has been trained on.
        self._in_order = in_order
        self._asked: collections.deque[Any] = collections.deque(maxlen=1 << 16)
        self._waiting: collections.deque[Batch] = collections.deque(maxlen=_MOST_WAITING)
        self._used: list[Batch] = []
        self._lookahead: int | None = None
        self._thread = threading.get_ident()  # The one that fetches.
        self._reuses = 0
        self._ended = self._skipped = self._lost = False

    def asked(self, indices: Any) -> None:
        if indices is not FAILED and self._in_order:
            self._asked.append(indices)

    def fetched(self, content: Any) -> None:
        indices = self._asked.popleft() if self._asked else None
        self._ended, self._thread = content is FAILED, threading.get_ident()
        if self._ended or not torch.is_grad_enabled():
            return
        self._waiting.append(Batch(indices, content))
        # Nothing takes the batches of an evaluation, which may be long.
        held = 0
        for age, batch in enumerate(reversed(list(self._waiting))):
            held += batch.size
            if age >= _ALWAYS_HELD and held > _MOST_HELD_BYTES:
                batch.content, batch.whole = {}, False

    def take(self, passes: int) -> list[list[Batch]]:
        """The batches of each backward pass of an update that has just ended.

        Where batches and passes do not pair up, each pass gets all of them. Where the trainer's way
        of fetching is not understood, each gets none.
        """
        count = self._count_used(passes)
        if count > 0:
            self._used, self._reuses = [self._waiting.popleft() for _ in range(count)], 0
        else:
            self._reuses += 1  # As when two models learn from one batch in turn.
            self._lost = self._lost or self._skipped or self._reuses > _MOST_REUSES
        if self._lost:
            return [[]] * passes
        if len(self._used) == passes:
            return [[batch] for batch in self._used]
        return [self._used] * passes

    # Trainers fetch ahead, so the latest batch need not be the one in use. What is left over after
    # the first update shows how far.
    def _count_used(self, passes: int) -> int:
        waiting = len(self._waiting)
        if self._thread != threading.get_ident():  # It fetches as far ahead as it can.
            self._lost = self._lost or waiting == _MOST_WAITING
            return min(waiting, passes)
        if self._lookahead is None:
            spare = max(waiting - passes, 0)
            self._lost = self._ended and spare > 1  # All was fetched before any was used.
            self._skipped = spare > _MOST_LOOKAHEAD  # To resume in mid-epoch.
            self._lookahead = 0 if self._skipped else spare
            for _ in range(spare - self._lookahead):
                self._waiting.popleft()
                waiting -= 1
        return max(waiting - self._lookahead, min(waiting, passes) if self._ended else 0)
