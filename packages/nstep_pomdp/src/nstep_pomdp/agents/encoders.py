"""The replaceable front of every network: from a window of steps to the features of its dense layers."""

from collections.abc import Sequence
from typing import Any, Protocol

from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor


class Encoder(Protocol):
    """Write only the forward pass: autograd supplies an encoder's gradients.

    Each actor and each critic holds its own copy of the weights. A critic's input ends with the action.
    """

    def output_size(self, input_size: int) -> int: ...

    def initial_weights(self, input_size: int, generator: Generator) -> list[NDArray[Any]]:
        """The weights of one network."""

    def __call__(self, weights: Sequence[Tensor], inputs: Tensor) -> Tensor:
        """(members, batch, input_size) -> (members, batch, output_size). Weights lead with the members too."""
