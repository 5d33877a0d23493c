"""One agent for tasks with and without hidden state: n-step TD3 on a standardised summary of the last steps."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from nstep_pomdp.agents.base import Setup
from nstep_pomdp.agents.buffer import Buffer
from nstep_pomdp.agents.layers import Body, NormalisedPerceptron, Perceptron
from nstep_pomdp.agents.options import RobustOptions, TD3Options
from nstep_pomdp.agents.summary import Scaler, Summary
from nstep_pomdp.agents.td3 import TD3
from nstep_pomdp.layout import Mask, Sizes

_MOMENTS = "actor.input_moments"


class Robust(TD3):
    def __init__(self, options: Sequence[RobustOptions], generators: Sequence[Generator], setup: Setup) -> None:
        self._summary = Summary(setup.widest, options[0])
        super().__init__(options, generators, setup)
        used = np.array(self.input_masks())
        # A flag that is seldom set would grow to many deviations, and drown the readings.
        scaled = used & (np.arange(used.shape[1]) < used.shape[1] - self._summary.flags)
        # Together, however many they are, the features must not outweigh the action in a critic's first layer.
        gains = np.array([own.spread for own in options]) / np.sqrt(scaled.sum(1))
        self._scaler = Scaler(self.tensor((gains[:, None] * used).astype(np.float32)), self.tensor(scaled))
        # A step is replayed a hundred times, and summarised once. These are rebuilt after a restart, never stored.
        summarised = Sizes(used.shape[1], self.sizes.action)
        self._summaries = Buffer(self.runs, min(self.shared.buffer, setup.steps), summarised, 0, self.device)
        self._most_optimism = self.per_run("optimism")
        self._optimism = torch.zeros_like(self._most_optimism)

    @staticmethod
    def body(options: TD3Options, sizes: Sizes) -> Body:
        assert isinstance(options, RobustOptions)
        return (NormalisedPerceptron if options.layer_norm else Perceptron)(options.hidden)

    def input_masks(self) -> list[Mask]:
        return [self._summary.mask(own) for own in self.own_sizes]

    def act(self, windows: Tensor) -> Tensor:
        return super().act(self._scaler(self._summary(windows)))

    def learn(self) -> dict[str, Tensor]:
        steps, every = self.buffer.steps, self.shared.update_every
        if steps % every == 0:
            self._summaries.catch_up(self.buffer, self._summary)
            latest = torch.arange(steps - every, steps, device=self.device).expand(self.runs, -1)
            self._scaler.add(self._summaries.window(latest))
        return super().learn()

    def samples(self, steps: Tensor) -> Sequence[Tensor]:
        # Caution pays where a mistake can end an episode. Elsewhere it holds the agent to the first gait it finds.
        can_end = self._summaries.field("terminated", steps).amax(1).view(-1, 1, 1)
        self._optimism.copy_(self._most_optimism * (1 - can_end))
        batch = self._summaries.batch(steps, self.n, self.gamma)
        return batch._replace(window=self._scaler(batch.window), next_window=self._scaler(batch.next_window))

    def target_value(self, windows: Tensor, actions: Tensor) -> Tensor:
        """The lower critic's value at an optimism of 0, and the mean of both at 1."""
        first, second = self.target_critics(self.twin_inputs(windows, actions)).chunk(2)
        return torch.minimum(first, second).addcmul_((first - second).abs_(), self._optimism, value=0.5)

    def state(self, run: int) -> dict[str, NDArray[Any]]:
        moments = self._scaler.moments[run].cpu().numpy()[:, self.input_masks()[run]]
        return super().state(run) | {_MOMENTS: np.ascontiguousarray(moments)}

    def restore_policy(self, run: int, state: Mapping[str, NDArray[Any]]) -> None:
        moments = np.zeros(self._scaler.moments.shape[1:])
        moments[:, self.input_masks()[run]] = state[_MOMENTS]
        self._scaler.moments[run] = torch.from_numpy(moments)
        super().restore_policy(run, state)

    def policy(self) -> list[Tensor]:
        return [*super().policy(), self._scaler.moments]

    def refresh_policy(self) -> None:
        super().refresh_policy()
        self._scaler.refresh()
