"""SAC (Haarnoja et al. 2018) with a fixed temperature and n-step targets.

As in the paper's MSAC, entropy enters the target at the bootstrap state only, unless `entropy` is "all".
"""

import math
from collections.abc import Sequence

import torch
from numpy.random import Generator
from torch import Tensor

from nstep_pomdp.agents.base import Setup
from nstep_pomdp.agents.buffer import Batch
from nstep_pomdp.agents.off_policy import OffPolicyAgent
from nstep_pomdp.agents.options import SACOptions

_LOG_STD_RANGE = (-20, 2)
_LOG_NORMALISER = math.log(4 * math.sqrt(2 * math.pi))


def squashed_log_probability(unsquashed: Tensor, log_std: Tensor, noise: Tensor) -> Tensor:
    """log p(tanh u) for u = mean + exp(log_std) * noise, for each entry."""
    # log(1 - tanh(u)^2) = log 4 - 2|u| - 2 log(1 + exp(-2|u|)), which stays finite where tanh saturates.
    twice = 2 * unsquashed.abs()
    return twice + 2 * (-twice).exp_().log1p_() - 0.5 * noise * noise - log_std - _LOG_NORMALISER


class SAC(OffPolicyAgent[SACOptions]):
    outputs_per_action = 2  # A mean and a log standard deviation.

    def __init__(self, options: Sequence[SACOptions], generators: Sequence[Generator], setup: Setup) -> None:
        super().__init__(options, generators, setup)
        # For the bootstrap state, each state on the way there, and the actor's step.
        self.noise_draws = 2 + self.shared.passed_states
        self._alpha = self.per_run("alpha")
        self._alpha_by_action = self._alpha * self.used_actions

    def act(self, windows: Tensor) -> Tensor:
        return self.actor(windows)[..., : self.sizes.action].tanh()

    def noisy_action(self, windows: Tensor, noise: Tensor) -> Tensor:
        return _sample(self.actor(windows), noise)[0].tanh_()

    def samples(self, steps: Tensor) -> Sequence[Tensor]:
        passed = self.buffer.passed(steps, self.n, self.gamma) if self.shared.passed_states else ()
        return (*super().samples(steps), *passed)

    def target(self, batch: Batch, noise: Tensor, *more: Tensor) -> Tensor:
        size = self.shared.batch
        next_action, log_probability = self._draw(batch.next_window, noise[:, :size])
        next_value = self.target_value(batch.next_window, next_action) - self._alpha * log_probability
        target = batch.reward + batch.discount * next_value
        if more:
            # Fresh draws of the policy: the stored actions may be ones that it would never take.
            windows, discounts = more
            log_probabilities = self._draw(windows.flatten(1, 2), noise[:, size:-size])[1].view(discounts.shape)
            target -= self._alpha * (discounts * log_probabilities).sum(-1, keepdim=True)
        return target

    def _draw(self, windows: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Actions, and their log probabilities."""
        unsquashed, log_std = _sample(self.actor(windows), noise)
        terms = squashed_log_probability(unsquashed, log_std, noise).mul_(self.used_actions)
        return unsquashed.tanh_(), terms.sum(-1, keepdim=True)

    def improve_actor(self, windows: Tensor, noise: Tensor) -> None:
        """One step on mean(alpha log p(a) - min(Q1, Q2)(s, a)), through the reparameterised action."""
        noise = noise[:, -self.shared.batch :]
        outputs, actor_trace = self.actor.forward(windows)
        unsquashed, log_std = _sample(outputs, noise)
        actions = unsquashed.tanh_()
        values, critic_trace = self.critics.forward(self.twin_inputs(windows, actions))
        first_is_lower = torch.le(*values.chunk(2))
        lower = torch.cat([first_is_lower, ~first_is_lower]).float()
        slopes = self.critics.input_gradient(critic_trace, lower, self.sizes.action)
        # With the noise held fixed, d log p / du = 2 tanh(u) and d log p / d log_std = -1.
        at_mean = 2 * self._alpha * actions - torch.add(*slopes.chunk(2)) * (1 - actions * actions)
        unclamped = log_std == outputs[..., self.sizes.action :]
        at_log_std = (at_mean * log_std.exp() * noise - self._alpha_by_action) * unclamped
        self.actor.backward(actor_trace, torch.cat([at_mean, at_log_std], -1).div_(self.shared.batch))
        self.optimisers["actor"].step()
        self.target_critics.follow(self.critics, self.twin_target_rate)


def _sample(outputs: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """The action before squashing, and its log standard deviation."""
    mean, log_std = outputs.chunk(2, dim=-1)
    log_std = log_std.clamp(*_LOG_STD_RANGE)
    return mean + log_std.exp() * noise, log_std
