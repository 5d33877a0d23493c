"""The weights of many independent networks, each member's in one flat row."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from nstep_pomdp.agents.compiled import CompiledLayer, is_fastest
from nstep_pomdp.agents.layers import Body, Layer, Shape
from nstep_pomdp.layout import Mask

# Rows of whole vector registers are rounded alike wherever they lie in a stack.
_ROW_ALIGNMENT = 64


@dataclass(frozen=True)
class Architecture:
    body: Body
    # Of the body. The outputs are float32: bfloat16 would round a value of 600 to the nearest 4.
    dtype: torch.dtype = torch.float32
    device: str = "cpu"
    plain: bool = False  # Torch's operations only, which can be exported and need no compiling.

    @property
    def compiled(self) -> bool:
        return not self.plain and self.device == "cpu" and is_fastest(self.dtype)

    def shapes(self, inputs: Mask, outputs: Mask) -> list[Shape]:
        body = self.body.shapes(inputs)
        return [*body, Shape.dense(body[-1].outputs, outputs)]


class Networks:
    """One network for each generator. Inputs and outputs are float32 of shape (members, batch, size).

    `inputs` and `outputs` say which of them each member uses. Its weights for the others are zero, and stay so
    as long as those inputs, and the gradient at those outputs, are zero.
    `master` and `gradient` hold a member's float32 numbers in one row, so that optimisers, target updates
    and checkpoints see no layers. The products read working copies: call `refresh` after changing `master`.
    `free` starts one more trainable number for each output, such as a log standard deviation.
    """

    def __init__(
        self,
        generators: Sequence[Generator],
        inputs: Sequence[Mask],
        outputs: Sequence[Mask],
        architecture: Architecture,
        free: float | None = None,
    ) -> None:
        self._architecture, self._body, self.compiled = architecture, architecture.body, architecture.compiled
        used, rows = [], []
        for generator, own_inputs, own_outputs in zip(generators, inputs, outputs, strict=True):
            masks = [own_outputs[None, : 0 if free is None else None]]
            values = [np.full(masks[0].sum(), free or 0.0)]
            for shape in architecture.shapes(own_inputs, own_outputs):
                masks += [np.outer(shape.outputs, shape.inputs), shape.outputs[None]]
                values += [generator.uniform(-shape.bound, shape.bound, mask.sum()) for mask in masks[-2:]]
            used.append(_aligned(np.concatenate([mask.ravel() for mask in masks])))
            rows.append(np.zeros(len(used[-1]), np.float32))
            rows[-1][used[-1]] = np.concatenate(values)
        self._shapes, self._used = [mask.shape for mask in masks], used
        self._adopt(torch.from_numpy(np.stack(rows)).to(architecture.device))

    def _adopt(self, master: Tensor) -> None:
        self.master, self.gradient = master, torch.zeros_like(master)
        self.free, *weights = self._split(self.master)
        self.free_gradient, *gradients = self._split(self.gradient)
        *hidden, last = ([*weights[at : at + 2], *gradients[at : at + 2]] for at in range(0, len(weights), 2))
        layer, dtype = CompiledLayer if self.compiled else Layer, self._architecture.dtype
        self._layers, self._output = [layer(parts, dtype, dtype) for parts in hidden], layer(last, dtype, torch.float32)
        self.refresh()

    def _split(self, rows: Tensor) -> list[Tensor]:
        edges = pairwise(accumulate(map(math.prod, self._shapes), initial=0))
        return [
            rows[:, start:end].view(len(rows), *shape) for (start, end), shape in zip(edges, self._shapes, strict=True)
        ]

    def refresh(self) -> None:
        for layer in (*self._layers, self._output):
            layer.refresh()

    def narrow(self, member: int, row: Tensor) -> NDArray[Any]:
        """A row in the layout of `master`, as a network of the member's own sizes would hold it."""
        return _aligned(row.cpu().numpy()[self._used[member]])

    def widen(self, member: int, own: NDArray[Any]) -> Tensor:
        """The inverse of `narrow`."""
        used = self._used[member]
        row = np.zeros(len(used), np.float32)
        row[used] = own[: used.sum()]
        return torch.from_numpy(row)

    def clone(self) -> Self:
        """Equal networks with weights of their own."""
        twin = copy.copy(self)
        twin._adopt(self.master.clone())
        return twin

    def leading(self, members: int) -> Self:
        """A live view of the first `members` networks, for `forward` and `input_gradient`."""
        view = copy.copy(self)
        *view._layers, view._output = (layer.leading(members) for layer in (*self._layers, self._output))
        return view

    def follow(self, online: Self, rate: Tensor) -> None:
        """Move each member the share `rate` (members, 1) of the way to `online`."""
        self.master.lerp_(online.master, rate)
        self.refresh()

    def __call__(self, inputs: Tensor) -> Tensor:
        return self.forward(inputs)[0]

    def forward(self, inputs: Tensor) -> tuple[Tensor, Sequence[Any]]:
        """The outputs, and a trace for the backward pass."""
        trace = self._body.forward(self._layers, inputs)
        return self._output(trace[-1]), trace

    def backward(self, trace: Sequence[Any], at_outputs: Tensor) -> None:
        """Overwrite `gradient` with that of a loss, given the loss's gradient at the outputs."""
        self._output.store_gradient(trace[-1], at_outputs)
        self._body.backward(self._layers, trace, self._body.down(self._output, at_outputs, trace))

    def input_gradient(self, trace: Sequence[Any], at_outputs: Tensor, last: int) -> Tensor:
        """The gradient of a loss at the `last` inputs, given its gradient at the outputs."""
        gradient = self._body.down(self._output, at_outputs, trace)
        return self._body.input_gradient(self._layers, trace, gradient)[..., -last:].float()


def _aligned(row: NDArray[Any]) -> NDArray[Any]:
    return np.pad(row, (0, -len(row) % _ROW_ALIGNMENT))
