"""The episode-aware memory of a stack of runs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nstep_pomdp.agents.returns import n_step_return


class Batch(NamedTuple):
    """Samples of shape (runs, samples, ...). The target of one is reward + discount * V(next_window)."""

    window: Tensor
    action: Tensor
    reward: Tensor
    discount: Tensor
    next_window: Tensor


class Buffer:
    """A ring of each run's latest transitions, addressed by step number.

    Windows of past steps and sums of later rewards are put together when sampled. Neither crosses an
    episode's boundary, the write position or a run.
    """

    def __init__(self, runs: int, capacity: int, observation_size: int, action_size: int, history: int) -> None:
        self.steps = 0
        self._capacity = capacity + history
        self._history = history
        layout: dict[str, tuple[tuple[int, ...], type]] = {
            "observation": ((observation_size,), np.float32),
            "action": ((action_size,), np.float32),
            "reward": ((), np.float32),
            "next_observation": ((observation_size,), np.float32),
            "terminated": ((), np.bool_),
            "ended": ((), np.bool_),
            "age": ((), np.int32),
        }
        # Zeroed pages take no memory until they are written, so the buffer grows with the steps taken.
        self._arrays: dict[str, NDArray[Any]] = {
            name: np.zeros((runs, self._capacity, *shape), dtype) for name, (shape, dtype) in layout.items()
        }
        self._rows = {name: torch.from_numpy(array).flatten(0, 1) for name, array in self._arrays.items()}
        self._first_rows = torch.arange(runs) * self._capacity

    @property
    def oldest(self) -> int:
        """The first step that is still held with all its history."""
        return max(0, self.steps - self._capacity + self._history)

    def write(self, run: int, transition: Sequence[Any]) -> None:
        """Store one run's fields, in the layout's order, for the step that `advance` will complete."""
        slot = self.steps % self._capacity
        for array, value in zip(self._arrays.values(), transition, strict=True):
            array[run, slot] = value

    def advance(self) -> None:
        self.steps += 1

    def field(self, name: str, steps: Tensor) -> Tensor:
        """One field at `steps`, which has shape (runs, ...)."""
        rows = steps % self._capacity + self._first_rows.view(-1, *[1] * (steps.ndim - 1))
        stored = self._rows[name]
        return stored.index_select(0, rows.flatten()).view(*steps.shape, *stored.shape[1:])

    def window(self, steps: Tensor, after: bool = False) -> Tensor:
        """What the agent saw before each step or `after` it, with zeros before the episode's start."""
        observation = self.field("next_observation" if after else "observation", steps)
        if not self._history:
            return observation
        back = torch.arange(self._history, 0, -1) - int(after)
        past = steps[..., None] - back
        pairs = torch.cat([self.field("observation", past), self.field("action", past).clamp(-1, 1)], -1)
        in_episode = back <= self.field("age", steps)[..., None]
        return torch.cat([torch.where(in_episode[..., None], pairs, 0).flatten(-2), observation], -1)

    def batch(self, steps: Tensor, n: Tensor, gamma: Tensor) -> Batch:
        """The n-step samples that start at `steps` (runs, samples). `n` and `gamma` are (runs, 1, 1)."""
        ahead = steps[..., None] + torch.arange(int(n.max()))
        last = self.field("ended", ahead) | (ahead == self.steps - 1)
        reward, discount, length = n_step_return(
            self.field("reward", ahead), self.field("terminated", ahead), last, n, gamma
        )
        next_window = self.window(steps + length[..., 0] - 1, after=True)
        return Batch(self.window(steps), self.field("action", steps), reward, discount, next_window)

    def state(self) -> dict[str, Tensor]:
        """Views of the written slots, run axis first."""
        return {name: torch.from_numpy(array[:, : self.steps]) for name, array in self._arrays.items()}
