"""Numbers that are computed where the tensors are, and read once they have arrived."""

from __future__ import annotations

from typing import Any, Iterator, Mapping

from .guard import Tensor, torch

_FLOATS = {torch.float16, torch.bfloat16, torch.float32, torch.float64}
_PLAIN_DISPATCH = getattr(torch.Tensor, "__torch_dispatch__", None)
# No reading has this value, since a float32 cannot hold it and no float64 sum will hit it.
_NOT_YET = -1.2345678912345e-300
_MOST_DEPTH = 4
_MOST_ITEMS = 256


def readable(tensor: Any) -> Tensor | None:
    """This rank's part of `tensor`, if that is ordinary floating-point memory."""
    tensor = getattr(tensor, "_local_tensor", tensor)
    if (isinstance(tensor, torch.Tensor) and tensor.dtype in _FLOATS
            and getattr(type(tensor), "__torch_dispatch__", None) is _PLAIN_DISPATCH
            and (tensor.is_cpu or tensor.is_cuda) and tensor.layout is torch.strided
            and not tensor.is_nested and tensor.numel() > 0
            and not torch._C._functorch.is_functorch_wrapped_tensor(tensor)
            and tensor.data_ptr() != 0):  # FSDP frees the memory of tensors that keep their shape.
        return tensor.detach() if tensor.requires_grad else tensor
    return None


def leaves(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """What a nest of lists, dictionaries and data classes holds, with names such as "x.0"."""
    items: Any
    if isinstance(value, (torch.Tensor, str, int, float)):
        yield name, value
        return
    if isinstance(value, (list, tuple)):
        items = enumerate(value)
    elif isinstance(value, Mapping):
        items = value.items()
    elif hasattr(value, "__dataclass_fields__"):
        items = getattr(value, "__dict__", {}).items()
    else:
        return
    if depth < _MOST_DEPTH:
        for _, (key, item) in zip(range(_MOST_ITEMS), items):
            yield from leaves(item, f"{name}.{key}" if name else str(key), depth + 1)


def _total(tensor: Tensor) -> Tensor:
    """One number that is finite if all of `tensor` is."""
    return tensor.sum(dtype=torch.float32) if tensor.dtype is torch.float16 else tensor.sum()


def is_capturing() -> bool:
    """Whether a CUDA graph is being recorded, which must get none of the probe's kernels."""
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


def is_at_hand(tensor: Tensor) -> bool:
    """Whether its values can be read without waiting."""
    return bool(tensor.is_cpu)


def copy_to_host(values: Tensor) -> Tensor:
    """Starts a copy, and returns its target.

    The target's own values show when it is complete. Asking a CUDA event instead would, from the
    probe's thread, spoil any graph that the job is recording.
    """
    target = torch.empty(len(values), dtype=values.dtype, device="cpu", pin_memory=True)
    return target.fill_(_NOT_YET).copy_(values, non_blocking=True)


class Readings:
    """Numbers, each under a label. Add them, send them, and ask until they have arrived."""

    def __init__(self) -> None:
        self._values: list[tuple[Any, Any]] = []  # Those that are not at hand are still tensors.
        self._unsent = False
        self._copies: list[tuple[list[int], Tensor]] = []

    def __len__(self) -> int:
        return len(self._values)

    def add(self, label: Any, scalar: Tensor) -> None:
        if is_at_hand(scalar):
            self._values.append((label, scalar.item()))
        else:
            self._values.append((label, scalar))
            self._unsent = True

    def add_total(self, label: Any, tensor: Tensor) -> None:
        self.add(label, tensor if is_at_hand(tensor) and tensor.dim() == 0 else _total(tensor))

    def send(self) -> None:
        if not self._unsent:
            return
        groups: dict[Any, list[int]] = {}
        for place, (_, value) in enumerate(self._values):
            if isinstance(value, torch.Tensor):
                groups.setdefault((value.device, value.dtype), []).append(place)
        for places in groups.values():
            scalars = [self._values[place][1] for place in places]
            self._copies.append((places, copy_to_host(torch.stack(scalars).double())))
            for place in places:
                self._values[place] = self._values[place][0], _NOT_YET

    def arrived(self) -> list[tuple[Any, float]] | None:
        """All that was sent, in the order in which it was added."""
        while self._copies:
            places, target = self._copies[-1]
            values = target.tolist()
            if _NOT_YET in values:
                return None
            for place, value in zip(places, values):
                self._values[place] = self._values[place][0], value
            self._copies.pop()
        return self._values
