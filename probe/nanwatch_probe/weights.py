"""Whether all of an optimizer's weights are finite. Asking at every step is most of the cost."""

from __future__ import annotations

import operator
from typing import Any, Dict, List, Tuple

from .guard import Tensor, torch
from .readings import readable

# By device and type: the short vectors, which are read as one, and the other tensors.
Groups = Dict[Any, Tuple[List[Tensor], List[Tensor]]]

_SHORT = 1 << 14


def _groups_of(tensors: list[Any]) -> Groups:
    groups: Groups = {}
    for given in tensors:
        tensor = readable(given)
        if tensor is not None:
            short, others = groups.setdefault((tensor.device, tensor.dtype), ([], []))
            # A parameter itself, since an alias would hold on to memory that the job replaces.
            (short if tensor.dim() == 1 and len(tensor) <= _SHORT else others).append(
                given if type(given) is torch.nn.Parameter else tensor)
    return groups


# A norm overflows from values of about 1e19, which so count as infinite.
def _norms(groups: Groups) -> list[Tensor]:
    with torch.no_grad():
        norms = [torch._foreach_norm(others + [torch.cat(short)] if short else others)
                 for short, others in groups.values()]
    return [torch.stack(group).sum(dtype=torch.float32) for group in norms]


def _parameters(optimizer: Any) -> list[Tensor]:
    return [each for group in optimizer.param_groups
            for each in filter(operator.attrgetter("requires_grad"), group["params"])]


def gradient_norms(optimizer: Any) -> list[Tensor]:
    """A few numbers that are finite if all of its gradients are."""
    return _norms(_groups_of([each.grad for each in _parameters(optimizer)]))


class Weights:
    """One optimizer's. It remembers how they are grouped for as long as none of them moves."""

    def __init__(self) -> None:
        self._addresses: list[int] = []
        self._groups: Groups = {}

    def norms(self, optimizer: Any) -> list[Tensor]:
        parameters = _parameters(optimizer)
        if set(map(type, parameters)) != {torch.nn.Parameter}:
            return _norms(_groups_of(parameters))
        addresses = list(map(torch.Tensor.data_ptr, parameters))
        if addresses != self._addresses:
            self._addresses, self._groups = addresses, _groups_of(parameters)
        return _norms(self._groups)
