"""One task's running episode, as an agent sees it."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray


class Transition(NamedTuple):
    observation: NDArray[Any]
    action: NDArray[Any]
    reward: float
    next_observation: NDArray[Any]
    terminated: bool
    ended: bool  # Terminated, or cut off by the time limit.
    age: int  # Steps of the episode before this one.


class Episode:
    """Steps a task and keeps `window`: the last `history` observation-action pairs, then the observation.

    Nothing resets by itself, so a transition's next observation is always that of its own episode.
    """

    def __init__(self, task: gym.Env, history: int) -> None:
        self._task = task
        self._history = history
        self.observation_size = gym.spaces.flatdim(task.observation_space)
        self.action_size = gym.spaces.flatdim(task.action_space)
        pair = self.observation_size + self.action_size
        self.window = np.zeros(history * pair + self.observation_size, np.float32)
        # With the seed, these restore any seeded simulator to the middle of the episode.
        self.actions: list[NDArray[Any]] = []

    def reset(self, seed: int) -> None:
        self.actions = []
        self.window[:] = 0
        self.window[-self.observation_size :] = self._task.reset(seed=seed)[0]

    def step(self, action: NDArray[Any]) -> Transition:
        """Apply `action`, which lies in [-1, 1]."""
        size = self.observation_size
        observation = self.window[-size:].copy()
        next_observation, reward, terminated, truncated, _ = self._task.step(action.copy())
        if self._history:
            self.window[:-size] = np.concatenate([self.window[size + self.action_size :], action])
        self.window[-size:] = next_observation
        self.actions.append(action)
        ended = terminated or truncated
        return Transition(
            observation, action, float(reward), next_observation, terminated, ended, len(self.actions) - 1
        )

    def close(self) -> None:
        self._task.close()
