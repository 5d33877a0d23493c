"""One task's running episode, as an agent sees it."""

from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from hidden_state_tools.files import derive_seed
from nstep_pomdp.layout import Sizes
from nstep_pomdp.tasks.factory import task_sizes


class Episode:
    """Steps a task and keeps `window`: the last `history` observation-action pairs, then the observation.

    Nothing resets by itself, so a transition's next observation is always that of its own episode.
    In a stack, `window` is the part of the stack's array to write to, laid out for the `widest` sizes.
    """

    def __init__(
        self, task: gym.Env, history: int, widest: Sizes | None = None, window: NDArray[Any] | None = None
    ) -> None:
        self.task = task
        self.sizes = task_sizes(task)
        widest = widest or self.sizes
        self.window = np.zeros(widest.window(history), np.float32) if window is None else window
        self._past, self._current = np.split(self.window, [history * widest.pair])
        self._unshifted = self.window[widest.pair :]
        self._last_action = self._past[len(self._past) - widest.action :][: self.sizes.action]
        self.observation = self._current[: self.sizes.observation]
        # With the seed, the actions restore any seeded simulator to the middle of the episode.
        self.actions: list[NDArray[Any]] = []
        self.rewards: list[float] = []
        self.terminated = self.ended = False

    def reset(self, seed: int) -> None:
        self.actions, self.rewards = [], []
        self.terminated = self.ended = False
        self.window[:] = 0
        self.observation[:] = self.task.reset(seed=seed)[0]

    def step(self, action: NDArray[Any]) -> None:
        """Apply `action`, clipped to [-1, 1]. `ended` then says if the task terminated or the time limit cut it off."""
        action = np.minimum(np.maximum(action, -1), 1)
        observation, reward, self.terminated, truncated, _ = self.task.step(action.copy())
        if len(self._past):
            self._past[: len(self._unshifted)] = self._unshifted
            self._last_action[:] = action
        self.observation[:] = observation
        self.ended = self.terminated or truncated
        self.actions.append(action)
        self.rewards.append(float(reward))

    def play(self, act: Callable[[NDArray[Any]], NDArray[Any]], seed: int) -> Iterator[None]:
        """A whole episode in which `act` maps the window to an action. Yields after the reset and each step."""
        self.reset(seed)
        yield
        while not self.ended:
            self.step(act(self.window))
            yield

    def total_reward(self, act: Callable[[NDArray[Any]], NDArray[Any]], seed: int) -> float:
        for _ in self.play(act, seed):
            pass
        return sum(self.rewards)


def task_seed(*parts: Any) -> int:
    return derive_seed(*parts) % 2**32  # Tasks that use NumPy's legacy generator take no more bits.


def evaluation_seed(run_seed: int, step: int, number: int) -> int:
    """The same for every agent, and never one of training's."""
    return task_seed("evaluation", run_seed, step, number)
