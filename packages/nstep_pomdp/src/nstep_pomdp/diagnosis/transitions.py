"""Trajectories as the diagnosis takes them, wherever they come from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hidden_state_tools.errors import UserError

Matrix = NDArray[np.floating]
Rows = NDArray[np.intp]

_FEWEST_EPISODES = 20
_SHORTEST_PIECE = 50
_MOST_COLUMNS = 1000


def require_modest_width(readings: int, actions: int) -> None:
    if readings + actions > _MOST_COLUMNS:
        raise UserError(
            f"A step has {readings:,} readings and {actions:,} actions, over the limit of {_MOST_COLUMNS:,} together. "
            "Diagnose fewer, such as the features of an image in place of its pixels."
        )


@dataclass(frozen=True)
class Transitions:
    """A row for each step, with each episode's steps together and in order."""

    episodes: NDArray[Any]  # A number that changes where an episode starts.
    observations: Matrix
    actions: Matrix
    outcomes: Matrix  # The next observation and then, if there is one, the reward.
    names: Sequence[str]  # Of the outcomes.

    def __len__(self) -> int:
        return len(self.episodes)

    @property
    def ages(self) -> Rows:
        """For each step, how many of its episode came before it."""
        steps = np.arange(len(self))
        starts = np.diff(self.episodes, prepend=self.episodes[:1] - 1) != 0
        return steps - np.maximum.accumulate(steps * starts)

    def in_units(self, most_steps: int, generator: Generator) -> Self:
        """About `most_steps` in whole episodes, drawn at random and numbered in that order.

        Episodes that are too long to leave enough of them are first cut into pieces, which then count as episodes.
        """
        longest = max(_SHORTEST_PIECE, min(len(self), most_steps) // _FEWEST_EPISODES)
        unit = np.cumsum(self.ages % longest == 0) - 1
        unit = generator.permutation(unit.max(initial=-1) + 1)[unit]
        lengths = np.bincount(unit)
        rows = np.flatnonzero((lengths.cumsum() - lengths < most_steps)[unit])
        return type(self)(unit[rows], self.observations[rows], self.actions[rows], self.outcomes[rows], self.names)
