"""What TD3 and SAC share: the schedule, n-step replay and twin critics."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from nstep_pomdp.agents.adam import Adam
from nstep_pomdp.agents.base import Agent, Setup
from nstep_pomdp.agents.buffer import Batch
from nstep_pomdp.agents.networks import Architecture, Networks
from nstep_pomdp.agents.options import OffPolicyOptions

Options = TypeVar("Options", bound=OffPolicyOptions)


class OffPolicyAgent(Agent[Options]):
    """Subclasses supply the policy, the value of the bootstrap state and the actor's gradient."""

    outputs_per_action: ClassVar[int]
    noise_draws: ClassVar[int]  # Normal vectors that an update needs for each sample.

    def __init__(self, options: Sequence[Options], generators: Sequence[Generator], setup: Setup) -> None:
        super().__init__(options, generators, setup, memory=options[0].buffer)
        architecture = Architecture(self.shared.hidden, "relu", setup.dtype, setup.encoder)
        rates = [own.lr for own in options]
        self.actor = Networks(generators, self.window_size, self.outputs_per_action * self.action_size, architecture)
        # Every run's first critic, then every run's second.
        self.critics = Networks([*generators] * 2, self.window_size + self.action_size, 1, architecture)
        self.target_critics = self.critics.clone()
        self.networks = {"actor": self.actor, "critics": self.critics, "target_critics": self.target_critics}
        self.optimisers = {"actor": Adam(self.actor, rates), "critics": Adam(self.critics, rates * 2)}
        self._n, self._gamma = self.per_run("n"), self.per_run("gamma")
        self.target_rate = 1 - self.per_run("polyak")[:, 0]
        self.twin_target_rate = self.target_rate.repeat(2, 1)

    @abstractmethod
    def noisy_action(self, windows: Tensor, noise: Tensor) -> Tensor: ...

    @abstractmethod
    def update(self, batch: Batch, noise: Tensor, number: int) -> None:
        """One gradient step. `noise` is (runs, noise_draws * batch, action); `number` counts the updates."""

    def explore(self, windows: Tensor) -> Tensor:
        if self.buffer.steps >= self.shared.random_steps:
            return self.noisy_action(windows, self.normal(1))
        uniform = [generator.uniform(-1, 1, (1, self.action_size)) for generator in self.generators]
        return torch.from_numpy(np.array(uniform, np.float32))

    def learn(self) -> None:
        steps, updates, size = self.buffer.steps, self.shared.update_every, self.shared.batch
        if steps < self.shared.update_after or steps % updates:
            return
        # The buffer stands still during a round of updates, so one gather serves them all.
        chosen = [generator.integers(self.buffer.oldest, steps, updates * size) for generator in self.generators]
        samples = self.buffer.batch(torch.from_numpy(np.array(chosen)), self._n, self._gamma)
        noise = self.normal(updates * size * self.noise_draws)
        rounds = (part.unflatten(1, (updates, -1)).transpose(0, 1).contiguous() for part in (*samples, noise))
        for number, (*batch, own_noise) in enumerate(zip(*rounds, strict=True), start=steps):
            self.update(Batch(*batch), own_noise, number)

    def twin_inputs(self, windows: Tensor, actions: Tensor) -> Tensor:
        inputs = torch.cat([windows, actions], -1)
        return torch.cat([inputs, inputs])

    def target_value(self, windows: Tensor, actions: Tensor) -> Tensor:
        return torch.minimum(*self.target_critics(self.twin_inputs(windows, actions)).chunk(2))

    def fit_critics(self, batch: Batch, next_value: Tensor) -> None:
        """One step on the sum of both critics' mean squared errors against the n-step target."""
        target = batch.reward + batch.discount * next_value
        values, trace = self.critics.forward(self.twin_inputs(batch.window, batch.action))
        errors = values.sub_(torch.cat([target, target]))
        self.critics.backward(trace, errors.mul_(2 / self.shared.batch))
        self.optimisers["critics"].step()
