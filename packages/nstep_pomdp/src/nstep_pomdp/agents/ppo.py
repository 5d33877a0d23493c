"""PPO (Schulman et al. 2017) in Spinning Up's form: full-batch steps, and a stop on the KL divergence."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from nstep_pomdp.agents.adam import Adam
from nstep_pomdp.agents.base import Agent, Setup
from nstep_pomdp.agents.layers import Body, TanhPerceptron
from nstep_pomdp.agents.networks import Architecture, Networks
from nstep_pomdp.agents.options import PPOOptions
from nstep_pomdp.agents.returns import lambda_return
from nstep_pomdp.layout import Sizes

_INITIAL_LOG_STD = -0.5


class PPO(Agent[PPOOptions]):
    def __init__(self, options: Sequence[PPOOptions], generators: Sequence[Generator], setup: Setup) -> None:
        super().__init__(options, generators, setup)
        # Always float32: rounding in the policy's mean would pass for a change of the probability ratio.
        architecture = Architecture(self.body(self.shared, self.sizes), torch.float32, setup.device, setup.plain)
        self.actor = Networks(generators, self.input_masks(), self.action_masks, architecture, free=_INITIAL_LOG_STD)
        self.critic = Networks(generators, self.input_masks(), [np.ones(1, bool)] * self.runs, architecture)
        self.round_steps = self.shared.epoch_steps
        self.networks = {"actor": self.actor, "critic": self.critic}
        self.optimisers = {
            "actor": Adam(self.actor, [own.lr for own in options]),
            "critic": Adam(self.critic, [own.value_lr for own in options]),
        }

    @staticmethod
    def body(options: PPOOptions, sizes: Sizes) -> Body:
        return TanhPerceptron(options.hidden)

    def act(self, windows: Tensor) -> Tensor:
        return self.actor(windows)

    def noisy_action(self, windows: Tensor, noise: Tensor) -> Tensor:
        return (noise * self.actor.free.exp()).add_(self.actor(windows))

    def learn(self) -> dict[str, Tensor]:
        buffer, length = self.buffer, self.shared.epoch_steps
        if buffer.steps % length:
            return {}
        steps = torch.arange(buffer.steps - length, buffer.steps, device=self.device).expand(self.runs, -1)
        windows = buffer.window(steps)
        action_values, value_targets = self.returns(steps)
        advantages = action_values - self.critic(windows)
        spread, mean = torch.std_mean(advantages, dim=1, correction=0, keepdim=True)
        kl = self.improve_policy(windows, buffer.field("action", steps), (advantages - mean) / (spread + 1e-8))
        values = self.fit_values(windows, value_targets)
        return {"kl": kl, "value": values.mean((1, 2)), "value_loss": (values - value_targets).square().mean((1, 2))}

    def returns(self, steps: Tensor) -> tuple[Tensor, Tensor]:
        """For the advantages and the value targets: the lambda-return and the reward-to-go, or twice the n-step one."""
        buffer, gamma = self.buffer, self.per_run("gamma")
        if self.shared.n:
            batch = buffer.batch(steps, self.per_run("n"), gamma)
            n_step = batch.reward + batch.discount * self.critic(batch.next_window)
            return n_step, n_step
        next_values = self.critic(buffer.window(steps, after=True))[..., 0]
        rewards, lam = buffer.field("reward", steps), self.per_run("lam")[:, 0]
        terminated, ended = (buffer.field(flag, steps).bool() for flag in ("terminated", "ended"))
        mixed, to_go = (
            lambda_return(rewards, next_values, terminated, ended, gamma[:, 0], decay)[..., None]
            for decay in (lam, torch.ones_like(lam))
        )
        return mixed, to_go

    def improve_policy(self, windows: Tensor, actions: Tensor, advantages: Tensor) -> Tensor:
        """Steps on -mean(min(ratio A, clip(ratio) A)), each run until its KL passes `max_kl`. Returns the KLs."""
        clip, max_kl = self.per_run("clip"), self.per_run("max_kl").flatten()
        moving = torch.ones(self.runs, dtype=torch.bool, device=self.device)
        old_log_probability = None
        for _ in range(self.shared.policy_updates):
            mean, trace = self.actor.forward(windows)
            log_std = self.actor.free
            inverse_std = (-log_std).exp()
            deviation = (actions - mean).mul_(inverse_std)
            squared = deviation * deviation
            log_probability = -0.5 * squared.sum(-1, keepdim=True) - log_std.sum(-1, keepdim=True)
            if old_log_probability is None:
                old_log_probability = log_probability
            log_ratio = log_probability - old_log_probability
            kl = -log_ratio.mean((1, 2))
            moving &= kl <= max_kl
            if not moving.any():
                break
            ratio = log_ratio.exp_()
            clipped = (ratio - 1) * advantages.sign() > clip
            at_log_probability = torch.where(clipped, 0, ratio * advantages).div_(-windows.shape[1])
            self.actor.backward(trace, deviation.mul_(inverse_std).mul_(at_log_probability))
            self.actor.free_gradient.copy_(
                squared.sub_(self.used_actions).mul_(at_log_probability).sum(1, keepdim=True)
            )
            self.optimisers["actor"].step(moving.nonzero().flatten().tolist())
        return kl

    def fit_values(self, windows: Tensor, targets: Tensor) -> Tensor:
        """Returns the values before the last step."""
        for _ in range(self.shared.value_updates):
            values, trace = self.critic.forward(windows)
            self.critic.backward(trace, (values - targets).mul_(2 / windows.shape[1]))
            self.optimisers["critic"].step()
        return values
