"""Adam for stacked networks, with a learning rate and a step count for each member."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from nstep_pomdp.agents.networks import Networks

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8


class Adam:
    """Calls a fused kernel directly: torch.optim spends longer choosing one than it takes to run.

    An optimiser always steps all its members or always lists them.
    """

    def __init__(self, networks: Networks, learning_rates: Sequence[float]) -> None:
        self._networks = networks
        self.mean = torch.zeros_like(networks.master)
        self.square = torch.zeros_like(networks.master)
        self.counts = networks.master.new_zeros(len(networks.master))
        tensors = networks.master, networks.gradient, self.mean, self.square, self.counts
        self._kernel = _compiled_step if networks.compiled else _torch_step
        arrays: Sequence[Any] = [tensor.numpy() for tensor in tensors] if networks.compiled else tensors

        def rows(first: int, last: int) -> tuple[Any, ...]:
            return learning_rates[first], *(array[first : last + 1] for array in arrays)

        members = range(len(learning_rates))
        self._singly = [rows(member, member) for member in members]
        # Neighbours with one rate take one call, which on a GPU is one kernel.
        neighbours = (list(group) for _, group in groupby(members, learning_rates.__getitem__))
        self._together = [rows(group[0], group[-1]) for group in neighbours]

    def step(self, members: Iterable[int] | None = None) -> None:
        """Apply the networks' gradient to all members, or only to those listed."""
        for arguments in self._together if members is None else [self._singly[member] for member in members]:
            self._kernel(*arguments)
        self._networks.refresh()


def _torch_step(rate: float, weights: Tensor, gradient: Tensor, mean: Tensor, square: Tensor, counts: Tensor) -> None:
    # The largest count, because a member that sits idle in a resumed stack starts from none.
    torch._fused_adam_(
        [weights], [gradient], [mean], [square], [], [counts.add_(1).max()],
        lr=rate, beta1=_BETA1, beta2=_BETA2, eps=_EPSILON, weight_decay=0, amsgrad=False, maximize=False,
    )  # fmt: skip


@numba.njit(cache=True, fastmath={"contract", "afn", "arcp"}, error_model="numpy")
def _compiled_step(rate: float, weights: Any, gradient: Any, mean: Any, square: Any, counts: Any) -> None:
    """Twice as fast as torch's kernel, which divides twice for each weight."""
    for member in range(len(weights)):
        counts[member] += 1
        unbiased = np.sqrt(1 - _BETA2 ** np.float64(counts[member]))
        step = np.float32(rate * unbiased / (1 - _BETA1 ** np.float64(counts[member])))
        floor = np.float32(_EPSILON * unbiased)
        own, slopes, means, squares = weights[member], gradient[member], mean[member], square[member]
        for at in range(len(own)):
            slope = slopes[at]
            means[at] = first = means[at] + np.float32(1 - _BETA1) * (slope - means[at])
            squares[at] = second = squares[at] + np.float32(1 - _BETA2) * (slope * slope - squares[at])
            own[at] -= step * first / (np.sqrt(second) + floor)
