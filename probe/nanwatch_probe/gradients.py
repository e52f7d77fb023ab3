"""A rank's own gradients, before they are combined with the other ranks'.

A hook on every parameter would cost too much. But a NaN flows back to all that came before it, so a
few small parameters, spread from the first layer to the last, show nearly any.
"""

from __future__ import annotations

from typing import Any, Callable, Iterator

from .guard import Tensor, torch

_SPREAD = 3


def new_nodes(roots: list[Any], is_new: Callable[[Any], bool]) -> Iterator[Any]:
    """The nodes of the autograd graph behind `roots`, as far as `is_new` lets the search go."""
    stack = list(roots)
    while stack:
        node = stack.pop()
        if node is not None and is_new(node):
            yield node
            stack.extend(following for following, _ in node.next_functions)


def telling_parameters(losses: list[Tensor]) -> list[Tensor]:
    seen: dict[int, Any] = {}  # It holds the nodes, or their ids would be used again.

    def is_new(node: Any) -> bool:
        known = id(node) in seen
        seen[id(node)] = node
        return not known

    nodes = list(new_nodes([loss.grad_fn for loss in losses], is_new))
    if nodes and hasattr(nodes[0], "_sequence_nr"):
        nodes.sort(key=lambda node: int(node._sequence_nr()))
    else:
        nodes.reverse()
    used = (getattr(leaf, "variable", None) for node in nodes for leaf, _ in node.next_functions)
    parameters = list({id(each): each for each in used
                       if isinstance(each, torch.nn.Parameter)}.values())
    length = len(parameters) // _SPREAD + 1
    return parameters[:1] + [min(parameters[start:start + length], key=torch.Tensor.numel)
                             for start in range(1, len(parameters), length)]
