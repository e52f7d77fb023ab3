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
        return tensor.detach()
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


def total(tensor: Tensor) -> Tensor:
    """One number that is finite if all of `tensor` is."""
    return tensor.sum(dtype=torch.float32) if tensor.dtype is torch.float16 else tensor.sum()


def totals(tensors: list[Tensor]) -> list[Tensor]:
    """The same for many tensors, in few kernels on a GPU."""
    groups: dict[Any, list[Tensor]] = {}
    for tensor in tensors:
        groups.setdefault((tensor.device, tensor.dtype), []).append(tensor)
    return [torch.stack([total(each) for each in group] if device.type == "cpu"
                        else torch._foreach_norm(group)).abs().max()
            for (device, _), group in groups.items()]


def is_capturing() -> bool:
    """Whether a CUDA graph is being recorded, which must get none of the probe's kernels."""
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


def copy_to_host(values: Tensor) -> Tensor:
    """Starts a copy, and returns its target.

    The target's own values show when it is complete. Asking a CUDA event instead would, from the
    probe's thread, spoil any graph that the job is recording.
    """
    if values.is_cpu:
        return values
    target = torch.empty(len(values), dtype=values.dtype, device="cpu", pin_memory=True)
    return target.fill_(_NOT_YET).copy_(values, non_blocking=True)


class Readings:
    """Scalars, each under a label. Add them, send them, and ask until they have arrived."""

    def __init__(self) -> None:
        self._unsent: list[tuple[Any, Tensor]] = []
        self._labels: list[Any] = []
        self._parts: list[tuple[list[int], Tensor]] = []

    def __len__(self) -> int:
        return len(self._unsent)

    def add(self, label: Any, scalar: Tensor) -> None:
        self._unsent.append((label, scalar))

    def send(self) -> None:
        unsent, self._unsent = self._unsent, []
        groups: dict[Any, tuple[list[int], list[Tensor]]] = {}
        for label, scalar in unsent:
            places, scalars = groups.setdefault((scalar.device, scalar.dtype), ([], []))
            places.append(len(self._labels))
            scalars.append(scalar)
            self._labels.append(label)
        for places, scalars in groups.values():
            self._parts.append((places, copy_to_host(torch.stack(scalars).double())))

    def arrived(self) -> list[tuple[Any, float]] | None:
        """All that was sent, in the order in which it was added."""
        values = [0.0] * len(self._labels)
        for places, target in self._parts:
            part = target.tolist()
            if _NOT_YET in part:
                return None
            for place, value in zip(places, part):
                values[place] = value
        return list(zip(self._labels, values))
