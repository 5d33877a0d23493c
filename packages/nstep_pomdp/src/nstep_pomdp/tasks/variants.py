"""Wrappers that hide part of a task's state. Each takes a flat Box observation."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import NDArray

Observation = NDArray[np.floating]


def _box(env: gym.Env) -> gym.spaces.Box:
    if not isinstance(env.observation_space, gym.spaces.Box) or len(env.observation_space.shape) != 1:
        raise TypeError("This wrapper takes flat Box observations: apply FlattenObservation first.")
    return env.observation_space


class RemoveVelocity(gym.ObservationWrapper, RecordConstructorArgs):
    """`rv`: drops the entries at the `velocities` indices."""

    def __init__(self, env: gym.Env, velocities: Sequence[int]) -> None:
        RecordConstructorArgs.__init__(self, velocities=velocities)
        super().__init__(env)
        box = _box(env)
        self._kept = np.delete(np.arange(box.shape[0]), list(velocities))
        self.observation_space = gym.spaces.Box(box.low[self._kept], box.high[self._kept], dtype=box.dtype.type)

    def observation(self, observation: Observation) -> Observation:
        return observation[self._kept]


class _Corruption(gym.ObservationWrapper, RecordConstructorArgs):
    """Corrupts every observation, that of `reset` too, and draws nothing from the task's own generator."""

    def __init__(self, env: gym.Env, strength: float) -> None:
        RecordConstructorArgs.__init__(self, strength=strength)
        super().__init__(env)
        box = _box(env)
        self.strength = strength
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, box.shape, box.dtype.type)
        self._generator = np.random.default_rng()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        if seed is not None:
            # A child stream: the task's generator starts from the same seed, and must not repeat in ours.
            self._generator = np.random.default_rng(seed).spawn(1)[0]
        return super().reset(seed=seed, options=options)


class Flicker(_Corruption):
    """`flk`: the whole observation is zero with probability `strength`."""

    def __init__(self, env: gym.Env, strength: float = 0.2) -> None:
        super().__init__(env, strength)

    def observation(self, observation: Observation) -> Observation:
        return np.zeros_like(observation) if self._generator.random() < self.strength else observation


class RandomNoise(_Corruption):
    """`rn`: adds Gaussian noise of standard deviation `strength`."""

    def __init__(self, env: gym.Env, strength: float = 0.1) -> None:
        super().__init__(env, strength)

    def observation(self, observation: Observation) -> Observation:
        noise = self._generator.normal(0, self.strength, len(observation))
        return (observation + noise).astype(observation.dtype, copy=False)


class RandomSensorMissing(_Corruption):
    """`rsm`: each entry is zero with probability `strength`."""

    def __init__(self, env: gym.Env, strength: float = 0.1) -> None:
        super().__init__(env, strength)

    def observation(self, observation: Observation) -> Observation:
        return observation * (self._generator.random(len(observation)) >= self.strength)
