"""TD3 (Fujimoto et al. 2018) with n-step targets, and its recurrent form."""

from collections.abc import Sequence

import torch
from numpy.random import Generator
from torch import Tensor

from nstep_pomdp.agents.base import Setup
from nstep_pomdp.agents.buffer import Batch
from nstep_pomdp.agents.layers import Body, Perceptron
from nstep_pomdp.agents.off_policy import OffPolicyAgent
from nstep_pomdp.agents.options import LSTMTD3Options, TD3Options
from nstep_pomdp.agents.recurrent import Recurrent
from nstep_pomdp.layout import Sizes


class TD3(OffPolicyAgent[TD3Options]):
    outputs_per_action = 1
    noise_draws = 1

    def __init__(self, options: Sequence[TD3Options], generators: Sequence[Generator], setup: Setup) -> None:
        super().__init__(options, generators, setup)
        self.delay = self.shared.delay
        self.target_actor = self.networks["target_actor"] = self.actor.clone()
        self._first_critic = self.critics.leading(self.runs)
        self._noise, self._target_noise = self.per_run("noise"), self.per_run("target_noise")
        self._noise_bounds = -self.per_run("noise_clip"), self.per_run("noise_clip")
        self._ascent = torch.full((self.runs, self.shared.batch, 1), -1 / self.shared.batch, device=self.device)

    @staticmethod
    def body(options: TD3Options, sizes: Sizes) -> Body:
        if isinstance(options, LSTMTD3Options):
            return Recurrent(options.history, sizes.pair, options.memory, options.hidden)
        return Perceptron(options.hidden)

    def act(self, windows: Tensor) -> Tensor:
        return self.actor(windows).tanh_()

    def noisy_action(self, windows: Tensor, noise: Tensor) -> Tensor:
        return self.act(windows).add_(noise * self._noise).clamp_(-1, 1)

    def target(self, batch: Batch, noise: Tensor, *more: Tensor) -> Tensor:
        smoothing = (noise * self._target_noise).clamp_(*self._noise_bounds)
        next_action = self.target_actor(batch.next_window).tanh_().add_(smoothing).clamp_(-1, 1)
        return batch.reward + batch.discount * self.target_value(batch.next_window, next_action)

    def improve_actor(self, windows: Tensor, noise: Tensor) -> None:
        """One step on -mean Q1(s, tanh(actor(s)))."""
        outputs, actor_trace = self.actor.forward(windows)
        actions = outputs.tanh_()
        _, critic_trace = self._first_critic.forward(torch.cat([windows, actions], -1))
        at_actions = self._first_critic.input_gradient(critic_trace, self._ascent, self.sizes.action)
        self.actor.backward(actor_trace, at_actions * (1 - actions * actions))
        self.optimisers["actor"].step()
        self.target_actor.follow(self.actor, self.target_rate)
        self.target_critics.follow(self.critics, self.twin_target_rate)
