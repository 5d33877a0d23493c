"""Dense layers of many independent networks, computed together in batched matrix products.

Backward passes are written out: at these sizes autograd's bookkeeping costs as much as a layer.
Activations have the shape (members, batch, size).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import torch
from torch import Tensor

from nstep_pomdp.layout import Mask

_relu_backward = torch.ops.aten.threshold_backward.grad_input
_tanh_backward = torch.ops.aten.tanh_backward.grad_input
_layer_norm_backward = torch.ops.aten.native_layer_norm_backward.default
_ONLY_INPUTS = [True, False, False]


class Shape(NamedTuple):
    """The inputs and outputs of a layer that one member uses. Its weights start uniform within `bound`."""

    inputs: Mask
    outputs: Mask
    bound: float

    @classmethod
    def dense(cls, inputs: Mask, outputs: Mask) -> "Shape":
        """With the bound of torch.nn.Linear."""
        return cls(inputs, outputs, int(inputs.sum()) ** -0.5)


class Layer:
    """An affine map for each member, on torch's products.

    `parts` are float32: the weight (members, outputs, inputs), the bias (members, 1, outputs) and their gradients.
    The products are in `dtype`, and read a working copy: call `refresh` after changing the weight or the bias.
    """

    def __init__(self, parts: Sequence[Tensor], dtype: torch.dtype, output_dtype: torch.dtype) -> None:
        self._parts, self._dtype, self._output_dtype = parts, dtype, output_dtype
        self._prepare()

    def _prepare(self) -> None:
        self._working = [part.new_empty(part.shape, dtype=self._output_dtype) for part in self._parts[:2]]

    def refresh(self) -> None:
        torch._foreach_copy_(self._working, list(self._parts[:2]))

    def __call__(self, inputs: Tensor, relu: bool = False) -> Tensor:
        weight, bias = self._working
        outputs = torch.baddbmm(bias, inputs.to(weight.dtype), weight.mT)
        return _relu(outputs) if relu else outputs

    def store_gradient(self, inputs: Tensor, at_outputs: Tensor) -> None:
        at_outputs = at_outputs.to(self._dtype)
        self._parts[2].copy_(torch.bmm(at_outputs.mT, inputs.to(self._dtype)))
        self._parts[3].copy_(at_outputs.sum(1, keepdim=True))

    def input_gradient(self, at_outputs: Tensor, after_relu: Tensor | None = None) -> Tensor:
        """If the inputs came from a ReLU and are given as `after_relu`, the gradient before it."""
        gradient = torch.bmm(at_outputs.to(self._dtype), self._working[0].to(self._dtype))
        return gradient if after_relu is None else through_relu(gradient, after_relu)

    def leading(self, members: int) -> Self:
        """A live view of the first `members`."""
        view = type(self)([part[:members] for part in self._parts], self._dtype, self._output_dtype)
        view._working = [part[:members] for part in self._working]
        return view


class Body(Protocol):
    """All of a network but its output layer. It holds no weights: it names its layers, and is handed them.

    A trace is what the forward pass leaves for the backward pass. Its last entry is the features.
    """

    def shapes(self, inputs: Mask) -> list[Shape]:
        """The layers of one member. The last one gives the features."""

    def forward(self, layers: Sequence[Layer], inputs: Tensor) -> Sequence[Any]:
        """The trace."""

    def down(self, above: Layer, at_above: Tensor, trace: Sequence[Any]) -> Tensor:
        """From the gradient at the outputs of the layer `above`, to that before the trace's last activation."""

    def backward(self, layers: Sequence[Layer], trace: Sequence[Any], gradient: Tensor) -> object:
        """Store the layers' gradients, given that of `down`."""

    def input_gradient(self, layers: Sequence[Layer], trace: Sequence[Any], gradient: Tensor) -> Tensor:
        """From the gradient of `down` to that at the last inputs: at least those of the current step."""


@dataclass(frozen=True)
class Perceptron:
    """Each layer adds the same number of entries to the trace, and the last of them is its output."""

    hidden: tuple[int, ...]

    def shapes(self, inputs: Mask) -> list[Shape]:
        return [Shape.dense(*ends) for ends in pairwise([inputs, *(np.ones(size, bool) for size in self.hidden)])]

    def activated(self, layer: Layer, inputs: Tensor) -> list[Any]:
        return [layer(inputs, relu=True)]

    def down(self, above: Layer, at_above: Tensor, trace: Sequence[Any]) -> Tensor:
        return above.input_gradient(at_above, trace[-1])

    def forward(self, layers: Sequence[Layer], inputs: Tensor) -> list[Any]:
        trace = [inputs]
        for layer in layers:
            trace += self.activated(layer, trace[-1])
        return trace

    def backward(self, layers: Sequence[Layer], trace: Sequence[Any], gradient: Tensor, store: bool = True) -> Tensor:
        """Returns the gradient at the first layer's outputs, before their activation."""
        entries = (len(trace) - 1) // len(layers)
        for number in reversed(range(len(layers))):
            below = trace[: 1 + number * entries]
            if store:
                layers[number].store_gradient(below[-1], gradient)
            if number:
                gradient = self.down(layers[number], gradient, below)
        return gradient

    def input_gradient(self, layers: Sequence[Layer], trace: Sequence[Any], gradient: Tensor) -> Tensor:
        return layers[0].input_gradient(self.backward(layers, trace, gradient, store=False))


class TanhPerceptron(Perceptron):
    def activated(self, layer: Layer, inputs: Tensor) -> list[Any]:
        return [tanh(layer(inputs))]

    def down(self, above: Layer, at_above: Tensor, trace: Sequence[Any]) -> Tensor:
        return through_tanh(above.input_gradient(at_above), trace[-1])


class NormalisedPerceptron(Perceptron):
    """Each layer's outputs are standardised before their ReLU: LayerNorm without a learnt scale or shift."""

    def activated(self, layer: Layer, inputs: Tensor) -> list[Any]:
        outputs = layer(inputs)
        standard, *moments = torch.native_layer_norm(outputs, outputs.shape[-1:], None, None, 1e-5)
        return [(outputs, moments), _relu(standard)]

    def down(self, above: Layer, at_above: Tensor, trace: Sequence[Any]) -> Tensor:
        (outputs, moments), gradient = trace[-2], super().down(above, at_above, trace)
        return _layer_norm_backward(gradient, outputs, outputs.shape[-1:], *moments, None, None, _ONLY_INPUTS)[0]


def tanh(values: Tensor) -> Tensor:
    """In place, as 2 sigmoid(2x) - 1: torch's own tanh is six times slower on AMD processors."""
    values.add_(values).sigmoid_()
    return values.add_(values).sub_(1)


def through_tanh(gradient: Tensor, activated: Tensor) -> Tensor:
    """In place, from the gradient after tanh to that before it."""
    return _tanh_backward(gradient, activated, grad_input=gradient)


def _relu(values: Tensor) -> Tensor:
    _signed_bits(values).relu_()
    return values


def through_relu(gradient: Tensor, activated: Tensor) -> Tensor:
    bits = _signed_bits(gradient)
    _relu_backward(bits, _signed_bits(activated), 0, grad_input=bits)
    return gradient


def _signed_bits(values: Tensor) -> Tensor:
    """A ReLU asks only for signs, and a processor compares integers several times faster than bfloat16."""
    return values.view(torch.int16) if values.dtype == torch.bfloat16 and values.is_cpu else values
