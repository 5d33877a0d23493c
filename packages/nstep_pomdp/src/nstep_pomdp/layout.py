"""Where a step's numbers lie in the flat arrays that simulators and learners exchange.

A stack may hold different robots. Its arrays are as wide as the widest, and a narrower run's rest is zero.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


class Sizes(NamedTuple):
    observation: int
    action: int

    @property
    def pair(self) -> int:
        return self.observation + self.action

    def window(self, history: int) -> int:
        """The length of what an agent sees: `history` observation-action pairs, oldest first, then the observation."""
        return history * self.pair + self.observation

    def action_mask(self, widest: "Sizes") -> Mask:
        """Which of a stack's actions are this run's."""
        return np.arange(widest.action) < self.action

    def window_mask(self, widest: "Sizes", history: int) -> Mask:
        observation = np.arange(widest.observation) < self.observation
        return np.concatenate([*[observation, self.action_mask(widest)] * history, observation])

    @property
    def row(self) -> int:
        """The length of one transition."""
        return self.pair + self.observation + 4

    def columns(self, widest: "Sizes") -> dict[str, slice | int]:
        """Where this run's transition lies in a stack's row. `age` counts the episode's steps before this one."""
        return {
            "observation": slice(0, self.observation),
            "action": slice(widest.observation, widest.observation + self.action),
            "next_observation": slice(widest.pair, widest.pair + self.observation),
            "reward": -4,
            "terminated": -3,
            "ended": -2,
            "age": -1,
        }


def widest(sizes: Iterable[Sizes]) -> Sizes:
    return Sizes(*map(max, zip(*sizes, strict=True)))
