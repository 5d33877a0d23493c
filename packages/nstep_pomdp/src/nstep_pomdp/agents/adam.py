"""Adam for stacked networks, with a learning rate and a step count for each member."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import torch
from torch import Tensor

from nstep_pomdp.agents.networks import Networks


class Adam:
    """Calls torch's fused kernel directly: torch.optim spends longer choosing it than it takes to run.

    An optimiser always steps all its members or always lists them.
    """

    def __init__(self, networks: Networks, learning_rates: Sequence[float]) -> None:
        self._networks = networks
        self.mean = torch.zeros_like(networks.master)
        self.square = torch.zeros_like(networks.master)
        self.counts = networks.master.new_zeros(len(networks.master))

        def rows(first: int, last: int) -> tuple[float, list[Tensor]]:
            tensors = networks.master, networks.gradient, self.mean, self.square, self.counts
            return learning_rates[first], [tensor[first : last + 1] for tensor in tensors]

        members = range(len(learning_rates))
        self._singly = [rows(member, member) for member in members]
        # Neighbours with one rate take one call, which on a GPU is one kernel.
        neighbours = (list(group) for _, group in groupby(members, learning_rates.__getitem__))
        self._together = [rows(group[0], group[-1]) for group in neighbours]

    def step(self, members: Iterable[int] | None = None) -> None:
        """Apply the networks' gradient to all members, or only to those listed."""
        parts = self._together if members is None else [self._singly[member] for member in members]
        for rate, (weights, gradient, mean, square, counts) in parts:
            # The largest count, because a member that sits idle in a resumed stack starts from none.
            torch._fused_adam_(
                [weights], [gradient], [mean], [square], [], [counts.add_(1).max()],
                lr=rate, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0, amsgrad=False, maximize=False,
            )  # fmt: skip
        self._networks.refresh()
