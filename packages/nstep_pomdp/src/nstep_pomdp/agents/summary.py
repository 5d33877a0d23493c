"""What the robust agent's networks see of a window: a few features of each reading, on one scale."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from nstep_pomdp.agents.options import RobustOptions
from nstep_pomdp.layout import Mask, Sizes

_MOST_DEVIATIONS = 5.0
_LEAST_VARIANCE = 1e-12


@dataclass(frozen=True)
class Summary:
    """For each reading: its level, its change since the last step, its distance from the window's mean, and a flag.

    A reading of exactly zero counts as absent, like the steps before an episode's start: the level stays at the last
    one present, and the flag is set. So a true zero loses nothing, since it is the level times one minus the flag.
    The latest actions stand before the flags. Without `condense`, the window's readings stay as they are.
    """

    sizes: Sizes
    options: RobustOptions

    @property
    def flags(self) -> int:
        """How many of the last features are flags."""
        return self.sizes.observation if self.options.condense and self.options.hold else 0

    def mask(self, own: Sizes) -> Mask:
        """Which features belong to a run of these sizes."""
        readings, options = own.window_mask(self.sizes, 0), self.options
        parts = [readings] * (3 if options.condense else options.history + 1)
        return np.concatenate([*parts, *[own.action_mask(self.sizes)] * options.actions, readings[: self.flags]])

    def __call__(self, windows: Tensor) -> Tensor:
        """(..., window) -> (..., features)"""
        size, history = self.sizes.observation, self.options.history
        pairs, now = windows[..., :-size].unflatten(-1, (history, -1)), windows[..., -size:]
        actions = pairs[..., history - self.options.actions :, size:].flatten(-2)
        if not self.options.condense:
            return torch.cat([pairs[..., :size].flatten(-2), now, actions], -1)
        readings = torch.stack([*pairs[..., :size].unbind(-2), now])
        # Added in order: how `sum(0)` rounds depends on the shape, and a restart summarises in other shapes.
        total = reduce(torch.add, readings.unbind())
        if not self.options.hold:
            return torch.cat([now, now - readings[-2], now - total / len(readings), actions], -1)
        # Products with 0 and 1, which a processor runs several times faster than selections by booleans.
        absent = 1 - readings.sign().abs()
        before = level = readings[0]
        for reading, gap in zip(readings[1:], absent[1:], strict=True):
            before, level = level, torch.addcmul(reading, gap, level)
        mean = total / (len(readings) - absent.sum(0)).clamp(min=1)
        return torch.cat([level, (level - before) * before.sign().abs(), level - mean, actions, absent[-1]], -1)


class Scaler:
    """Standardises each run's features by the mean and variance of all that the run has seen.

    `moments` is (runs, 3, features): the count, the mean and the sum of squared deviations.
    Only the `scaled` features are standardised. All are then multiplied by their `gains`.
    """

    def __init__(self, gains: Tensor, scaled: Tensor) -> None:
        self._gains, self._scaled = gains[:, None], scaled[:, None]
        self.moments = torch.zeros(len(gains), 3, gains.shape[-1], dtype=torch.float64, device=gains.device)
        self._mean, self._factor = torch.zeros(2, *self._gains.shape, device=gains.device)
        self._most = torch.where(self._scaled, _MOST_DEVIATIONS * self._gains, torch.inf)
        self._least = -self._most
        self.refresh()

    def add(self, features: Tensor) -> None:
        """Take in (runs, samples, features), by the pairwise update of Chan, Golub and LeVeque."""
        count, mean, squares = self.moments.unbind(1)
        added = features.shape[1]
        variance, own_mean = torch.var_mean(features.double(), 1, correction=0)
        shift, share = own_mean - mean, added / (count + added)
        squares += added * variance + count * share * shift.square()
        mean += share * shift
        count += added
        self.refresh()

    def refresh(self) -> None:
        count, mean, squares = self.moments.split(1, 1)
        known = self._scaled & (count > 0)
        self._mean.copy_(torch.where(known, mean, 0))
        self._factor.copy_(torch.where(known, (squares / count + _LEAST_VARIANCE).rsqrt(), 1) * self._gains)

    def __call__(self, features: Tensor) -> Tensor:
        return (features - self._mean).mul_(self._factor).clamp_(self._least, self._most)
