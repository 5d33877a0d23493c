"""Actions in [-1, 1], whatever the task's own bounds."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import NDArray


class UnitActions(gym.ActionWrapper, RecordConstructorArgs):
    """Takes flat actions in [-1, 1] for a task with a bounded Box of any shape."""

    def __init__(self, env: gym.Env) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        if not isinstance(env.action_space, gym.spaces.Box) or not env.action_space.is_bounded():
            raise TypeError("This wrapper takes a task whose actions are a bounded Box.")
        self.own_actions = own = env.action_space
        self.action_space = gym.spaces.Box(-1, 1, (own.low.size,), np.float32)
        self._middle, self._reach = (own.high + own.low) / 2, (own.high - own.low) / 2

    def action(self, action: NDArray[Any]) -> NDArray[Any]:
        own = self.own_actions
        return np.clip(self._middle + self._reach * action.reshape(own.shape), own.low, own.high).astype(own.dtype)
