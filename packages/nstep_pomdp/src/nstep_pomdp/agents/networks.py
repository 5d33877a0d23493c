"""Many independent multilayer perceptrons, computed together in batched matrix products.

The backward pass is written out: at these sizes autograd's bookkeeping costs as much as a layer.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from nstep_pomdp.agents.encoders import Encoder

# Rows of whole vector registers are rounded alike wherever they lie in a stack.
_ROW_ALIGNMENT = 64
_relu_backward = torch.ops.aten.threshold_backward.default
_tanh_backward = torch.ops.aten.tanh_backward.default


@dataclass(frozen=True)
class Architecture:
    hidden: tuple[int, ...]
    activation: Literal["relu", "tanh"]
    # Of the hidden layers. The output layer is float32: bfloat16 would round a value of 600 to the nearest 4.
    dtype: torch.dtype
    encoder: Encoder | None


class Trace(NamedTuple):
    """What a forward pass leaves for the backward pass."""

    layer_inputs: list[Tensor]
    encoder_leaves: list[Tensor]
    encoded: Tensor


class Networks:
    """One network for each generator. Inputs and outputs are float32 of shape (members, batch, size).

    `master` and `gradient` hold a member's float32 numbers in one row, so that optimisers, target updates
    and checkpoints see no layers. The products read working copies: call `refresh` after changing `master`.
    `free` are the initial values of trainable numbers outside the layers, such as a log standard deviation.
    """

    def __init__(
        self,
        generators: Sequence[Generator],
        inputs: int,
        outputs: int,
        architecture: Architecture,
        free: Sequence[float] = (),
    ) -> None:
        self._architecture = architecture
        members = [
            [np.array([free]), *_initial_weights(generator, inputs, outputs, architecture)] for generator in generators
        ]
        self._shapes = [weights.shape for weights in members[0]]
        rows = np.stack([np.concatenate([weights.ravel() for weights in member]) for member in members])
        self._adopt(torch.from_numpy(np.pad(rows, [(0, 0), (0, -rows.shape[1] % _ROW_ALIGNMENT)])).float())

    def _adopt(self, master: Tensor) -> None:
        dense = 2 * (len(self._architecture.hidden) + 1)
        self.master, self.gradient = master, torch.zeros_like(master)
        self.free, *weights = self._split(self.master)
        self.free_gradient, *gradients = self._split(self.gradient)
        self._dense, self._encoder_weights = weights[:dense], weights[dense:]
        self._dense_gradients, self._encoder_gradients = gradients[:dense], gradients[dense:]
        dtypes = [self._architecture.dtype] * (dense - 2) + [torch.float32] * 2
        self._working = [torch.empty(view.shape, dtype=dtype) for view, dtype in zip(self._dense, dtypes, strict=True)]
        self._link_layers()
        self.refresh()

    def _split(self, rows: Tensor) -> list[Tensor]:
        edges = pairwise(accumulate(map(math.prod, self._shapes), initial=0))
        return [
            rows[:, start:end].view(len(rows), *shape) for (start, end), shape in zip(edges, self._shapes, strict=True)
        ]

    def _link_layers(self) -> None:
        self._weights, self._biases = self._working[::2], self._working[1::2]
        self._transposed = [weight.mT for weight in self._weights]

    def refresh(self) -> None:
        torch._foreach_copy_(self._working, self._dense)

    def clone(self) -> Self:
        """Equal networks with weights of their own."""
        twin = copy.copy(self)
        twin._adopt(self.master.clone())
        return twin

    def leading(self, members: int) -> Self:
        """A live view of the first `members` networks, for `forward` and `input_gradient`."""
        view = copy.copy(self)
        view._working = [weights[:members] for weights in self._working]
        view._encoder_weights = [weights[:members] for weights in self._encoder_weights]
        view._link_layers()
        return view

    def follow(self, online: Self, rate: Tensor) -> None:
        """Move each member the share `rate` (members, 1) of the way to `online`."""
        self.master.lerp_(online.master, rate)
        self.refresh()

    def __call__(self, inputs: Tensor) -> Tensor:
        return self.forward(inputs)[0]

    def forward(self, inputs: Tensor) -> tuple[Tensor, Trace]:
        leaves, encoded = [], inputs
        if encoder := self._architecture.encoder:
            with torch.inference_mode(False), torch.enable_grad():
                leaves = [tensor.clone().requires_grad_() for tensor in (inputs, *self._encoder_weights)]
                encoded = encoder(leaves[1:], leaves[0])
            inputs = encoded.detach()
        activate = Tensor.relu_ if self._architecture.activation == "relu" else _tanh
        layer_inputs = [inputs.to(self._architecture.dtype)]
        for weight, bias in zip(self._transposed[:-1], self._biases, strict=False):
            layer_inputs.append(activate(torch.baddbmm(bias, layer_inputs[-1], weight)))
        outputs = torch.baddbmm(self._biases[-1], layer_inputs[-1].float(), self._transposed[-1])
        return outputs, Trace(layer_inputs, leaves, encoded)

    def backward(self, trace: Trace, output_gradient: Tensor) -> None:
        """Overwrite `gradient` with that of a loss, given the loss's gradient at the outputs."""
        at_layers = self._layer_gradients(trace, output_gradient)
        gradients = []
        for at_layer, inputs in zip(at_layers, trace.layer_inputs, strict=True):
            gradients += [torch.bmm(at_layer.mT, inputs), at_layer.sum(1, keepdim=True)]
        torch._foreach_copy_(self._dense_gradients, gradients)
        if self._encoder_weights:
            at_features = torch.bmm(at_layers[0], self._weights[0]).float()
            through = torch.autograd.grad(trace.encoded, trace.encoder_leaves[1:], at_features)
            torch._foreach_copy_(self._encoder_gradients, through)

    def input_gradient(self, trace: Trace, output_gradient: Tensor) -> Tensor:
        """The gradient of a loss at the inputs, given its gradient at the outputs."""
        at_features = torch.bmm(self._layer_gradients(trace, output_gradient)[0], self._weights[0]).float()
        if not trace.encoder_leaves:
            return at_features
        return torch.autograd.grad(trace.encoded, trace.encoder_leaves[0], at_features)[0]

    def _layer_gradients(self, trace: Trace, output_gradient: Tensor) -> list[Tensor]:
        """The gradient at each layer's output, before its activation."""
        dtype = self._architecture.dtype
        relu = self._architecture.activation == "relu"
        gradients = [output_gradient.to(dtype)]
        for weight, activated in zip(self._weights[:0:-1], trace.layer_inputs[:0:-1], strict=True):
            upstream = torch.bmm(gradients[-1], weight.to(dtype))
            gradients.append(_relu_backward(upstream, activated, 0) if relu else _tanh_backward(upstream, activated))
        return gradients[::-1]


def _tanh(values: Tensor) -> Tensor:
    """In place, as 2 sigmoid(2x) - 1: torch's own tanh is six times slower on AMD processors."""
    values.add_(values).sigmoid_()
    return values.add_(values).sub_(1)


def _initial_weights(generator: Generator, inputs: int, outputs: int, architecture: Architecture) -> list[NDArray[Any]]:
    """Each layer's weight and bias, drawn as torch.nn.Linear draws them, then the encoder's weights."""
    encoder = architecture.encoder
    features = encoder.output_size(inputs) if encoder else inputs
    weights = []
    for fan_in, fan_out in pairwise((features, *architecture.hidden, outputs)):
        bound = fan_in**-0.5
        weights += [generator.uniform(-bound, bound, shape) for shape in ((fan_out, fan_in), (1, fan_out))]
    return weights + (encoder.initial_weights(inputs, generator) if encoder else [])
