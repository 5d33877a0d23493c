"""Adam for stacked networks, with a learning rate and a step count for each member."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from nstep_pomdp.agents.networks import Networks


class Adam:
    """Calls torch's fused kernel directly: torch.optim spends longer choosing it than it takes to run."""

    def __init__(self, networks: Networks, learning_rates: Sequence[float]) -> None:
        self._networks = networks
        self._learning_rates = learning_rates
        self._mean = torch.zeros_like(networks.master)
        self._square = torch.zeros_like(networks.master)
        self._counts = torch.zeros(len(networks.master))
        self._rows = list(zip(networks.master, networks.gradient, self._mean, self._square, self._counts, strict=True))

    def step(self, members: Iterable[int] | None = None) -> None:
        """Apply the networks' gradient to all members, or only to those listed."""
        for member in range(len(self._rows)) if members is None else members:
            weights, gradient, mean, square, count = self._rows[member]
            torch._fused_adam_(
                [weights], [gradient], [mean], [square], [], [count.add_(1)],
                lr=self._learning_rates[member], beta1=0.9, beta2=0.999, eps=1e-8,
                weight_decay=0, amsgrad=False, maximize=False,
            )  # fmt: skip
        self._networks.refresh()

    def state(self) -> dict[str, Tensor]:
        return {"mean": self._mean, "square": self._square, "count": self._counts}
