"""The body of LSTM-TD3's actor and critics (Meng et al. 2021)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from nstep_pomdp.agents.layers import Layer, Perceptron, Shape, tanh, through_relu, through_tanh
from nstep_pomdp.layout import Mask

_sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input


class Recurrent:
    """Past pairs pass a dense layer and an LSTM, the current input passes `hidden`, and both pass a last layer.

    The inputs are `history` pairs of `pair` numbers, oldest first, and then the current input.
    """

    def __init__(self, history: int, pair: int, width: int, hidden: tuple[int, ...]) -> None:
        self._history, self._pair, self._width = history, pair, width
        self._single, self._current = Perceptron((width,)), Perceptron(hidden)

    def shapes(self, inputs: Mask) -> list[Shape]:
        width = self._width
        return [
            *self._single.shapes(inputs[: self._pair]),
            Shape(np.ones(2 * width, bool), np.ones(4 * width, bool), width**-0.5),  # torch.nn.LSTM's bound.
            *self._current.shapes(inputs[self._history * self._pair :]),
            *self._single.shapes(np.ones(width + self._current.hidden[-1], bool)),
        ]

    def forward(self, layers: Sequence[Layer], inputs: Tensor) -> Sequence[Any]:
        past = self._history * self._pair
        by_step = torch.cat(inputs[..., :past].split(self._pair, -1), 1)
        embedded = self._single.forward(layers[:1], by_step)
        memory, cells = _lstm(layers[1], embedded[-1].unflatten(1, (self._history, -1)).unbind(1))
        current = self._current.forward(layers[2:-1], inputs[..., past:])
        joint = self._single.forward(layers[-1:], torch.cat([memory, current[-1]], -1))
        return embedded, cells, current, joint, joint[-1]

    def down(self, above: Layer, at_above: Tensor, trace: Sequence[Any]) -> Tensor:
        return self._single.down(above, at_above, trace)

    def backward(self, layers: Sequence[Layer], trace: Sequence[Any], gradient: Tensor) -> None:
        embedded, cells, current, joint, _ = trace
        at_joint = layers[-1].input_gradient(self._single.backward(layers[-1:], joint, gradient))
        self._current.backward(layers[2:-1], current, through_relu(at_joint[..., self._width :], current[-1]))
        at_embedded = _lstm_backward(layers[1], cells, at_joint[..., : self._width])
        self._single.backward(layers[:1], embedded, through_relu(at_embedded, embedded[-1]))

    def input_gradient(self, layers: Sequence[Layer], trace: Sequence[Any], gradient: Tensor) -> Tensor:
        *_, current, joint, _ = trace
        at_current = self._single.input_gradient(layers[-1:], joint, gradient)[..., self._width :]
        return self._current.input_gradient(layers[2:-1], current, through_relu(at_current, current[-1]))


class _Cell(NamedTuple):
    inputs: Tensor  # The step's own, and then the previous output.
    gates: Tensor  # Input, forget and output gates, and then the candidate.
    previous_state: Tensor
    squashed_state: Tensor


def _lstm(layer: Layer, steps: Sequence[Tensor]) -> tuple[Tensor, list[_Cell]]:
    """The last output. Gates and state are float32, which a processor multiplies faster and rounds less."""
    output = torch.zeros_like(steps[0])
    state, cells = output.float(), []
    for step in steps:
        inputs = torch.cat([step, output], -1)
        gates = layer(inputs).float()
        admit, keep, show, candidate = gates.chunk(4, -1)
        gates[..., : 3 * state.shape[-1]].sigmoid_()
        previous, state = state, (keep * state).addcmul_(admit, tanh(candidate))
        cells.append(_Cell(inputs, gates, previous, tanh(state.clone())))
        output = (show * cells[-1].squashed_state).to(step.dtype)
    return output, cells


def _lstm_backward(layer: Layer, cells: Sequence[_Cell], at_output: Tensor) -> Tensor:
    """Store the layer's gradient, and return that of the steps, one after the other along the batch."""
    dtype, width = at_output.dtype, at_output.shape[-1]
    at_state = torch.zeros_like(cells[0].squashed_state)
    at_gates_by_step, at_steps = [], []
    for _, gates, previous_state, squashed_state in reversed(cells):
        admit, keep, show, candidate = gates.chunk(4, -1)
        at_output = at_output.float()
        at_state += through_tanh(at_output * show, squashed_state)
        at_gates = torch.empty_like(gates)
        at_admit, at_keep, at_show, at_candidate = at_gates.chunk(4, -1)
        torch.mul(at_state, candidate, out=at_admit)
        torch.mul(at_state, previous_state, out=at_keep)
        torch.mul(at_output, squashed_state, out=at_show)
        through_tanh(torch.mul(at_state, admit, out=at_candidate), candidate)
        at_sigmoids = at_gates[..., : 3 * width]
        _sigmoid_backward(at_sigmoids, gates[..., : 3 * width], grad_input=at_sigmoids)
        at_state *= keep
        at_gates_by_step.append(at_gates.to(dtype))
        at_step, at_output = layer.input_gradient(at_gates_by_step[-1]).chunk(2, -1)
        at_steps.append(at_step)
    layer.store_gradient(torch.cat([cell.inputs for cell in cells], 1), torch.cat(at_gates_by_step[::-1], 1))
    return torch.cat(at_steps[::-1], 1)
