"""The episode-aware memory of a stack of runs."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nstep_pomdp.agents.returns import n_step_return
from nstep_pomdp.layout import Sizes

_FEWEST_SLOTS = 1024
_STORED_TYPES = {"terminated": np.bool_, "ended": np.bool_, "age": np.int32}


class Batch(NamedTuple):
    """Samples of shape (runs, samples, ...). The target of one is reward + discount * V(next_window)."""

    window: Tensor
    action: Tensor
    reward: Tensor
    discount: Tensor
    next_window: Tensor


class Buffer:
    """A ring of each run's latest transitions, addressed by step number. It grows with the steps taken.

    Windows of past steps and sums of later rewards are put together when sampled. Neither crosses an
    episode's boundary, the write position or a run.
    """

    def __init__(self, runs: int, capacity: int, sizes: Sizes, history: int, device: str = "cpu") -> None:
        self.steps = 0
        self._capacity = capacity + history
        self._history = history
        self._sizes, self._columns = sizes, sizes.columns(sizes)
        self._slots = torch.zeros(0, runs, sizes.row, device=device)
        self._runs = torch.arange(runs, device=device)

    @property
    def oldest(self) -> int:
        """The first step that is still held with all its history."""
        return max(0, self.steps - self._capacity + self._history)

    def append(self, rows: Tensor) -> None:
        """Store the next steps of every run, as (runs, steps, row)."""
        self.steps += rows.shape[1]
        self._reserve(self.steps)
        kept = rows[:, -self._capacity :].to(self._slots.device).transpose(0, 1)
        self._slots[torch.arange(self.steps - len(kept), self.steps, device=kept.device) % self._capacity] = kept

    def catch_up(self, source: "Buffer", translate: Callable[[Tensor], Tensor]) -> None:
        """Store the steps that `source` is ahead by, with `translate` of their windows as observations."""
        self.steps = max(self.steps, source.oldest)
        for first in range(self.steps, source.steps, _FEWEST_SLOTS):
            new = torch.arange(first, min(first + _FEWEST_SLOTS, source.steps), device=self._runs.device)
            steps = new.expand(len(self._runs), -1)
            before, after = translate(source.window(steps)), translate(source.window(steps, after=True))
            rest = torch.stack([source.field(name, steps) for name in ("reward", "terminated", "ended", "age")], -1)
            self.append(torch.cat([before, source.field("action", steps), after, rest], -1))

    def _reserve(self, steps: int) -> None:
        held = len(self._slots)
        if held >= min(steps, self._capacity):
            return
        # The sizes are halvings of the capacity, so that the last copy is of no more than half.
        halvings = max(0, math.floor(math.log2(self._capacity / max(steps, _FEWEST_SLOTS))))
        grown = self._slots.new_zeros(math.ceil(self._capacity / 2**halvings), *self._slots.shape[1:])
        grown[:held] = self._slots
        self._slots = grown

    def field(self, name: str, steps: Tensor) -> Tensor:
        """One field at `steps`, which has shape (runs, ...). Flags are 0 or 1."""
        rows = steps % len(self._slots) * len(self._runs) + self._runs.view(-1, *[1] * (steps.ndim - 1))
        stored = self._slots.flatten(0, 1)[:, self._columns[name]]
        return stored.index_select(0, rows.flatten()).view(*steps.shape, *stored.shape[1:])

    def window(self, steps: Tensor, after: bool = False) -> Tensor:
        """What the agent saw before each step or `after` it, with zeros before the episode's start."""
        observation = self.field("next_observation" if after else "observation", steps)
        if not self._history:
            return observation
        back = torch.arange(self._history, 0, -1, device=steps.device) - int(after)
        past = steps[..., None] - back
        pairs = torch.cat([self.field("observation", past), self.field("action", past).clamp(-1, 1)], -1)
        in_episode = back <= self.field("age", steps)[..., None]
        return torch.cat([torch.where(in_episode[..., None], pairs, 0).flatten(-2), observation], -1)

    def batch(self, steps: Tensor, n: Tensor, gamma: Tensor) -> Batch:
        """The n-step samples that start at `steps` (runs, samples). `n` and `gamma` are (runs, 1, 1)."""
        reward, discount, length = self._n_step_return(steps, n, gamma)
        next_window = self.window(steps + length[..., 0] - 1, after=True)
        return Batch(self.window(steps), self.field("action", steps), reward, discount, next_window)

    def passed(self, steps: Tensor, n: Tensor, gamma: Tensor) -> tuple[Tensor, Tensor]:
        """The n - 1 windows between those of `batch`, and the discount of each: 0 if the sum stops before it."""
        offsets = torch.arange(1, int(n.max()), device=steps.device)
        reached = offsets < self._n_step_return(steps, n, gamma)[2]
        return self.window(steps[..., None] + offsets * reached), gamma**offsets * reached

    def _n_step_return(self, steps: Tensor, n: Tensor, gamma: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        ahead = steps[..., None] + torch.arange(int(n.max()), device=steps.device)
        last = self.field("ended", ahead).bool() | (ahead == self.steps - 1)
        return n_step_return(self.field("reward", ahead), self.field("terminated", ahead).bool(), last, n, gamma)

    def state(self, run: int, own: Sizes) -> dict[str, NDArray[Any]]:
        """One run's written slots, by field, as (1, slots, ...)."""
        rows = self._slots[None, : self.steps, run].cpu().numpy()
        return {
            name: np.ascontiguousarray(rows[..., column], _STORED_TYPES.get(name))
            for name, column in own.columns(self._sizes).items()
        }

    def restore(self, run: int, own: Sizes, state: dict[str, NDArray[Any]], steps: int) -> None:
        self.steps = steps
        self._reserve(steps)
        for name, column in own.columns(self._sizes).items():
            self._slots[:steps, run, column] = torch.from_numpy(state[name][0])
