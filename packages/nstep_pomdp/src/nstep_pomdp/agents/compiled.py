"""Layers on this package's own kernels, for processors with AVX-512."""

import torch
from torch import Tensor

from nstep_pomdp.agents import products
from nstep_pomdp.agents.instructions import HAS_PAIRS, HAS_VECTORS
from nstep_pomdp.agents.layers import Layer
from nstep_pomdp.agents.products import NOTHING, Matrices

_SIZES = {torch.float32: 4, torch.bfloat16: 2}


def is_fastest(dtype: torch.dtype) -> bool:
    if dtype == torch.float32:
        return HAS_VECTORS
    return HAS_PAIRS and not torch.cpu.get_capabilities().get("amx_bf16")  # Torch uses those matrix units.


class CompiledLayer(Layer):
    """It keeps no working copy. The kernels check nothing, so every tensor's shape is checked here."""

    def _prepare(self) -> None:
        self._members, self._outputs, self._inputs = self._parts[0].shape
        self._weights, self._biases, *self._gradients = (
            (part.data_ptr(), 4 * part.stride(0), part.shape[1], part.shape[2], 4) for part in self._parts
        )
        self._paired, self._working = self._dtype == torch.bfloat16, []

    def refresh(self) -> None:
        pass

    def __call__(self, inputs: Tensor, relu: bool = False) -> Tensor:
        inputs, batch = self._readable(inputs), inputs.shape[1]
        outputs = torch.empty(self._members, batch, self._outputs, dtype=self._output_dtype)
        left, out = self._matrices(inputs, batch, self._inputs), self._matrices(outputs, batch, self._outputs)
        products.multiply(self._members, left, self._weights, True, out, self._biases, relu, NOTHING, self._paired)
        return outputs

    def store_gradient(self, inputs: Tensor, at_outputs: Tensor) -> None:
        inputs, at_outputs, batch = inputs.contiguous(), at_outputs.contiguous(), inputs.shape[1]
        factors = self._matrices(inputs, batch, self._inputs), self._matrices(at_outputs, batch, self._outputs)
        products.gradients(self._members, *factors, *self._gradients, self._paired)

    def input_gradient(self, at_outputs: Tensor, after_relu: Tensor | None = None) -> Tensor:
        at_outputs, batch = self._readable(at_outputs), at_outputs.shape[1]
        at_inputs = torch.empty(self._members, batch, self._inputs, dtype=self._dtype)
        left, out = self._matrices(at_outputs, batch, self._outputs), self._matrices(at_inputs, batch, self._inputs)
        gates = NOTHING if after_relu is None else self._matrices(after_relu, batch, self._inputs)
        assert after_relu is None or after_relu.dtype == self._dtype
        products.multiply(self._members, left, self._weights, False, out, NOTHING, False, gates, self._paired)
        return at_inputs

    def _readable(self, left: Tensor) -> Tensor:
        return left.contiguous() if self._paired else left.float().contiguous()

    def _matrices(self, tensor: Tensor, rows: int, columns: int) -> Matrices:
        if tensor.shape != (self._members, rows, columns) or not (tensor.is_contiguous() and tensor.is_cpu):
            raise ValueError(f"Expected contiguous {self._members} x {rows} x {columns}, not {tuple(tensor.shape)}.")
        size = _SIZES[tensor.dtype]
        return tensor.data_ptr(), rows * columns * size, rows, columns, size
