"""CUDA graphs: a step of many small kernels becomes one launch. For the tools that depend on torch."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def captured(function: Callable[..., Any], device: str) -> Callable[..., Any]:
    """`function` of tensors as a CUDA graph, or unchanged on the processor.

    It must take the same shapes at each call, read nothing back to the host, and change nothing but tensors.
    Its result is overwritten by the next call.
    """
    return function if device == "cpu" else _Captured(function, device)


class _Captured:
    def __init__(self, function: Callable[..., Any], device: str) -> None:
        self._function, self._device = function, device
        self._inputs: list[Tensor] = []
        self._graph: torch.cuda.CUDAGraph | None = None
        self._result: Any = None

    def __call__(self, *inputs: Tensor) -> Any:
        if not self._inputs:
            self._inputs = [tensor.to(self._device, copy=True) for tensor in inputs]
            return self._warm_up()
        for own, given in zip(self._inputs, inputs, strict=True):
            own.copy_(given)
        if self._graph is None:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph):  # Records the kernels without running them.
                self._result = self._function(*self._inputs)
        self._graph.replay()
        return self._result

    def _warm_up(self) -> Any:
        """Capture needs an earlier run on a side stream. That is the first real call, so no update is made twice."""
        side = torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            result = self._function(*self._inputs)
        torch.cuda.synchronize()
        return result
