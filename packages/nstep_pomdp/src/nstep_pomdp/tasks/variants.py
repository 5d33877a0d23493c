"""Wrappers that hide part of a task's state. Each takes a flat Box observation."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import NDArray

from hidden_state_tools.errors import UserError, unknown_name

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

    default_strength: ClassVar[float]
    most_strength: ClassVar[float] = 1

    def __init__(self, env: gym.Env, strength: float | None = None) -> None:
        RecordConstructorArgs.__init__(self, strength=strength)
        super().__init__(env)
        box = _box(env)
        self.strength = self.default_strength if strength is None else strength
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, box.shape, box.dtype.type)
        self._generator = np.random.default_rng()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        if seed is not None:
            # A child stream: the task's generator starts from the same seed, and must not repeat in ours.
            self._generator = np.random.default_rng(seed).spawn(1)[0]
        return super().reset(seed=seed, options=options)


class Flicker(_Corruption):
    """`flk`: the whole observation is zero with probability `strength`."""

    default_strength = 0.2

    def observation(self, observation: Observation) -> Observation:
        return np.zeros_like(observation) if self._generator.random() < self.strength else observation


class RandomNoise(_Corruption):
    """`rn`: adds Gaussian noise of standard deviation `strength`."""

    default_strength = 0.1
    most_strength = 1e6

    def observation(self, observation: Observation) -> Observation:
        noise = self._generator.normal(0, self.strength, len(observation))
        return (observation + noise).astype(observation.dtype, copy=False)


class RandomSensorMissing(_Corruption):
    """`rsm`: each entry is zero with probability `strength`."""

    default_strength = 0.1

    def observation(self, observation: Observation) -> Observation:
        return observation * (self._generator.random(len(observation)) >= self.strength)


CORRUPTIONS: dict[str, type[_Corruption]] = {"flk": Flicker, "rn": RandomNoise, "rsm": RandomSensorMissing}
_MEANINGS = {
    "mdp": "The task's own observation.",
    "rv": "The velocities are removed from the observation.",
    "flk": "The whole observation is zero with probability {:g}.",
    "rn": "Gaussian noise of standard deviation {:g} is added.",
    "rsm": "Each entry is zero with probability {:g}.",
}
VARIANTS = tuple(_MEANINGS)


def parse_variant(text: str) -> tuple[str, float | None]:
    """Read `rv`, `flk` or `flk:0.5` as a name and, for a corruption, its strength."""
    name, _, given = "".join(text.lower().split()).partition(":")
    if name not in VARIANTS:
        raise unknown_name("variant", name, VARIANTS)
    corruption = CORRUPTIONS.get(name)
    if not given:
        return name, corruption.default_strength if corruption else None
    if corruption is None:
        raise UserError(f"The variant {name} has no strength. These have one: {', '.join(CORRUPTIONS)}.")
    try:
        strength = float(given)
    except ValueError:
        strength = math.nan
    if not 0 <= strength <= corruption.most_strength:
        raise UserError(
            f"Variant '{text}': give a strength from 0 to {corruption.most_strength:,.0f} after the colon, "
            f"as in {name}:0.3."
        )
    return name, strength


def variant_name(text: str) -> str:
    """One spelling for each variant: `FLK:0.20` is `flk`."""
    name, strength = parse_variant(text)
    return name if strength == parse_variant(name)[1] else f"{name}:{strength}"


def describe_variant(variant: str) -> str:
    name, strength = parse_variant(variant)
    return _MEANINGS[name].format(strength)


def hides_state(variant: str) -> bool:
    name, strength = parse_variant(variant)
    return name != "mdp" and strength != 0
