"""What TD3 and SAC share: the schedule, n-step replay and twin critics."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import ClassVar, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from hidden_state_tools.graphs import captured
from nstep_pomdp.agents.adam import Adam
from nstep_pomdp.agents.base import Agent, Setup
from nstep_pomdp.agents.buffer import Batch
from nstep_pomdp.agents.layers import Body, Perceptron
from nstep_pomdp.agents.networks import Architecture, Networks
from nstep_pomdp.agents.options import OffPolicyOptions
from nstep_pomdp.layout import Sizes

Options = TypeVar("Options", bound=OffPolicyOptions)


class OffPolicyAgent(Agent[Options]):
    """Subclasses supply the policy, the value of the bootstrap state and the actor's gradient."""

    outputs_per_action: ClassVar[int]
    noise_draws: int  # Normal vectors that an update needs for each sample.
    delay = 1  # Critic updates for each of the actor's.

    def __init__(self, options: Sequence[Options], generators: Sequence[Generator], setup: Setup) -> None:
        super().__init__(options, generators, setup)
        architecture = Architecture(self.body(self.shared, self.sizes), setup.dtype, setup.device, setup.plain)
        self.round_steps, self.random_steps = self.shared.update_every, self.shared.random_steps
        rates = [own.lr for own in options]
        outputs = [np.tile(mask, self.outputs_per_action) for mask in self.action_masks]
        self.actor = Networks(generators, self.input_masks(), outputs, architecture)
        # Every run's first critic, then every run's second.
        inputs = [np.concatenate(masks) for masks in zip(self.input_masks(), self.action_masks, strict=True)]
        self.critics = Networks([*generators] * 2, inputs * 2, [np.ones(1, bool)] * 2 * self.runs, architecture)
        self.target_critics = self.critics.clone()
        self.networks = {"actor": self.actor, "critics": self.critics, "target_critics": self.target_critics}
        self.optimisers = {"actor": Adam(self.actor, rates), "critics": Adam(self.critics, rates * 2)}
        self.n, self.gamma = self.per_run("n"), self.per_run("gamma")
        self.target_rate = 1 - self.per_run("polyak")[:, 0]
        self.twin_target_rate = self.target_rate.repeat(2, 1)
        self._updates = [captured(partial(self._update, with_actor), setup.device) for with_actor in (False, True)]

    @staticmethod
    def body(options: Options, sizes: Sizes) -> Body:
        return Perceptron(options.hidden)

    @abstractmethod
    def target(self, batch: Batch, noise: Tensor, *more: Tensor) -> Tensor:
        """What the critics learn. `noise` is (runs, noise_draws * batch, action); `more` is the rest of `samples`."""

    @abstractmethod
    def improve_actor(self, windows: Tensor, noise: Tensor) -> None:
        """One step of the actor, and of the target networks."""

    def samples(self, steps: Tensor) -> Sequence[Tensor]:
        return self.buffer.batch(steps, self.n, self.gamma)

    def learn(self) -> dict[str, Tensor]:
        steps, updates, size = self.buffer.steps, self.shared.update_every, self.shared.batch
        if steps < self.shared.update_after or steps % updates:
            return {}
        # The buffer stands still during a round of updates, so one gather serves them all.
        chosen = [generator.integers(self.buffer.oldest, steps, updates * size) for generator in self.generators]
        samples = self.samples(self.tensor(np.array(chosen)))
        noise = self.tensor(self.normal(updates * size * self.noise_draws))
        rounds = (part.unflatten(1, (updates, -1)).transpose(0, 1).contiguous() for part in (noise, *samples))
        for number, inputs in enumerate(zip(*rounds, strict=True), start=steps):
            values, target = self._updates[number % self.delay == 0](*inputs)
        twins = values.unflatten(0, (2, -1))
        return {"value": twins.mean((0, 2, 3)), "value_loss": (twins - target).square().mean((0, 2, 3))}

    def _update(self, with_actor: bool, noise: Tensor, *samples: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the critics' values before their step, and their target."""
        fields = len(Batch._fields)
        batch = Batch(*samples[:fields])
        target = self.target(batch, noise, *samples[fields:])
        values = self.fit_critics(batch, target)
        if with_actor:
            self.improve_actor(batch.window, noise)
        return values, target

    def twin_inputs(self, windows: Tensor, actions: Tensor) -> Tensor:
        inputs = torch.cat([windows, actions], -1)
        return torch.cat([inputs, inputs])

    def target_value(self, windows: Tensor, actions: Tensor) -> Tensor:
        return torch.minimum(*self.target_critics(self.twin_inputs(windows, actions)).chunk(2))

    def fit_critics(self, batch: Batch, target: Tensor) -> Tensor:
        """One step on the sum of both critics' mean squared errors. Returns their values before it."""
        values, trace = self.critics.forward(self.twin_inputs(batch.window, batch.action))
        self.critics.backward(trace, (values - torch.cat([target, target])).mul_(2 / self.shared.batch))
        self.optimisers["critics"].step()
        return values
