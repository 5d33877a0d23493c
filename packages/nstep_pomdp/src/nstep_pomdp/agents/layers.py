"""Dense layers of many independent networks, computed together in batched matrix products.

Backward passes are written out: at these sizes autograd's bookkeeping costs as much as a layer.
Activations have the shape (members, batch, size).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Protocol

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
    """An affine map for each member. `weight` is (members, outputs, inputs), and `bias` (members, 1, outputs)."""

    def __init__(self, weight: Tensor, bias: Tensor, weight_gradient: Tensor, bias_gradient: Tensor) -> None:
        self.weight, self.bias = weight, bias
        self._transposed = weight.mT
        self._weight_gradient, self._bias_gradient = weight_gradient, bias_gradient

    def __call__(self, inputs: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, inputs, self._transposed)

    def store_gradient(self, inputs: Tensor, at_outputs: Tensor) -> None:
        self._weight_gradient.copy_(torch.bmm(at_outputs.mT, inputs))
        self._bias_gradient.copy_(at_outputs.sum(1, keepdim=True))

    def input_gradient(self, at_outputs: Tensor) -> Tensor:
        return torch.bmm(at_outputs, self.weight.to(at_outputs.dtype))

    def leading(self, members: int) -> "Layer":
        parts = self.weight, self.bias, self._weight_gradient, self._bias_gradient
        return Layer(*(part[:members] for part in parts))


class Body(Protocol):
    """All of a network but its output layer. It holds no weights: it names its layers, and is handed them.

    A trace is what the forward pass leaves for the backward pass. Its last entry is the features.
    """

    def shapes(self, inputs: Mask) -> list[Shape]:
        """The layers of one member. The last one gives the features."""

    def forward(self, layers: Sequence[Layer], inputs: Tensor) -> Sequence[Any]:
        """The trace."""

    def backward(self, layers: Sequence[Layer], trace: Sequence[Any], at_features: Tensor) -> object:
        """Store the layers' gradients. `at_features` may be overwritten."""

    def input_gradient(self, layers: Sequence[Layer], trace: Sequence[Any], at_features: Tensor) -> Tensor:
        """The gradient at the last inputs: at least those of the current step."""


@dataclass(frozen=True)
class Perceptron:
    hidden: tuple[int, ...]
    activation: Literal["relu", "tanh"] = "relu"

    def shapes(self, inputs: Mask) -> list[Shape]:
        return [Shape.dense(*ends) for ends in pairwise([inputs, *(np.ones(size, bool) for size in self.hidden)])]

    def forward(self, layers: Sequence[Layer], inputs: Tensor) -> list[Tensor]:
        activate = _relu if self.activation == "relu" else tanh
        trace = [inputs]
        for layer in layers:
            trace.append(activate(layer(trace[-1])))
        return trace

    def backward(
        self, layers: Sequence[Layer], trace: Sequence[Tensor], gradient: Tensor, store: bool = True
    ) -> Tensor:
        """Returns the gradient at the first layer's outputs, before their activation."""
        for number in reversed(range(len(layers))):
            (_through_relu if self.activation == "relu" else through_tanh)(gradient, trace[number + 1])
            if store:
                layers[number].store_gradient(trace[number], gradient)
            if number:
                gradient = layers[number].input_gradient(gradient)
        return gradient

    def input_gradient(self, layers: Sequence[Layer], trace: Sequence[Tensor], at_features: Tensor) -> Tensor:
        return layers[0].input_gradient(self.backward(layers, trace, at_features, store=False))


@dataclass(frozen=True)
class NormalisedPerceptron(Perceptron):
    """Each layer's outputs are standardised before their ReLU: LayerNorm without a learnt scale or shift."""

    def forward(self, layers: Sequence[Layer], inputs: Tensor) -> list[Any]:
        """The trace holds each layer's inputs, then its outputs with their mean and inverse deviation."""
        trace: list[Any] = [inputs]
        for layer in layers:
            outputs = layer(trace[-1])
            standard, *moments = torch.native_layer_norm(outputs, outputs.shape[-1:], None, None, 1e-5)
            trace += [(outputs, moments), _relu(standard)]
        return trace

    def backward(self, layers: Sequence[Layer], trace: Sequence[Any], gradient: Tensor, store: bool = True) -> Tensor:
        for number in reversed(range(len(layers))):
            inputs, (outputs, moments), activated = trace[2 * number : 2 * number + 3]
            gradient = _layer_norm_backward(
                _through_relu(gradient, activated), outputs, outputs.shape[-1:], *moments, None, None, _ONLY_INPUTS
            )[0]
            if store:
                layers[number].store_gradient(inputs, gradient)
            if number:
                gradient = layers[number].input_gradient(gradient)
        return gradient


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


def _through_relu(gradient: Tensor, activated: Tensor) -> Tensor:
    bits = _signed_bits(gradient)
    _relu_backward(bits, _signed_bits(activated), 0, grad_input=bits)
    return gradient


def _signed_bits(values: Tensor) -> Tensor:
    """A ReLU asks only for signs, and a processor compares integers several times faster than bfloat16."""
    return values.view(torch.int16) if values.dtype == torch.bfloat16 and values.is_cpu else values
