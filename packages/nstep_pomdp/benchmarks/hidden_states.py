"""Simulated tasks whose truth is known, for measuring `diagnose`: some are Markov, and some hide state."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from nstep_pomdp import make_task

ROBOTS = ("Ant-v5", "HalfCheetah-v5", "Hopper-v5", "Walker2d-v5")
Policy = Callable[[np.ndarray], np.ndarray]


class Linear(gym.Env):
    """A stable, fully observed linear system with process noise and a quadratic cost."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (6,), np.float64)
    action_space = gym.spaces.Box(-1, 1, (2,))

    def __init__(self) -> None:
        generator = np.random.default_rng(0)
        self._dynamics, self._inputs = (
            0.95 * np.linalg.qr(generator.normal(size=(6, 6)))[0],
            generator.normal(size=(6, 2)),
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self._state, self._steps = self.np_random.normal(size=6), 0
        return self._state, {}

    def step(self, action: np.ndarray) -> tuple[Any, ...]:
        self._state = self._dynamics @ self._state + self._inputs @ action + self.np_random.normal(0, 0.3, 6)
        self._steps += 1
        return self._state, -self._state @ self._state, False, self._steps == 200, {}


class Delay(gym.Wrapper):
    """Actions take effect `steps` late."""

    def __init__(self, env: gym.Env, steps: int) -> None:
        super().__init__(env)
        self._steps = steps

    def reset(self, **arguments: Any) -> Any:
        self._waiting = deque(np.zeros((self._steps, *self.action_space.shape), np.float32))
        return super().reset(**arguments)

    def step(self, action: np.ndarray) -> Any:
        self._waiting.append(action)
        return super().step(self._waiting.popleft())


class DriftingBias(gym.ObservationWrapper):
    """Each sensor's offset is a slow random walk, of standard deviation `size` in the long run."""

    def __init__(self, env: gym.Env, size: float) -> None:
        super().__init__(env)
        self._size = size

    def reset(self, **arguments: Any) -> Any:
        self._generator = np.random.default_rng([arguments["seed"], 1])
        self._bias = self._generator.normal(0, self._size, self.observation_space.shape)
        return super().reset(**arguments)

    def observation(self, observation: np.ndarray) -> np.ndarray:
        self._bias = 0.995 * self._bias + self._generator.normal(0, 0.1 * self._size, self._bias.shape)
        return observation + self._bias


class HiddenGoal(gym.Wrapper):
    """Pays for holding one reading near a goal that is drawn for each episode and never shown."""

    def __init__(self, env: gym.Env, reading: int) -> None:
        super().__init__(env)
        self._reading = reading

    def reset(self, **arguments: Any) -> Any:
        self._goal = np.random.default_rng([arguments["seed"], 2]).uniform(-1, 1)
        return super().reset(**arguments)

    def step(self, action: np.ndarray) -> Any:
        observation, _, *rest = super().step(action)
        return observation, -abs(observation[self._reading] - self._goal), *rest


class HiddenStrength(gym.ActionWrapper):
    """The motors' strength is drawn for each episode and never shown."""

    def reset(self, **arguments: Any) -> Any:
        self._strength = np.random.default_rng([arguments["seed"], 3]).uniform(0.3, 1)
        return super().reset(**arguments)

    def action(self, action: np.ndarray) -> np.ndarray:
        return self._strength * action


def whole(env: str) -> gym.Env:
    """The task with nothing hidden. Gymnasium's Hopper and Walker2d clip their velocities at 10."""
    if env == "Linear":
        return Linear()
    task = make_task(env)
    if env not in ("Hopper-v5", "Walker2d-v5"):
        return task
    data = task.unwrapped.data
    return gym.wrappers.TransformObservation(task, lambda _: np.r_[data.qpos[1:], data.qvel], task.observation_space)


def uniform(task: gym.Env, generator: np.random.Generator) -> Policy:
    return lambda _: generator.uniform(-1, 1, task.action_space.shape).astype(np.float32)


def with_memory(task: gym.Env, generator: np.random.Generator) -> Policy:
    """A random recurrent network with noise in its state: its actions are smooth, and depend on the whole past."""
    (observations,), (actions,), state = task.observation_space.shape, task.action_space.shape, np.zeros(16)
    inputs, outputs = (
        generator.normal(0, observations**-0.5, (16, observations)),
        generator.normal(0, 0.4, (actions, 16)),
    )

    def act(observation: np.ndarray) -> np.ndarray:
        state[:] = 0.8 * state + 0.2 * np.tanh(inputs @ observation) + generator.normal(0, 0.2, 16)
        return np.tanh(outputs @ state).astype(np.float32)

    return act


class Case(NamedTuple):
    group: str
    name: str
    task: Callable[[], gym.Env]
    policy: Callable[[gym.Env, np.random.Generator], Policy] = uniform


def _wrapped(group: str, wrapper: Callable[..., gym.Env], env: str, *arguments: float) -> Case:
    return Case(group, " ".join(map(str, (env, wrapper.__name__, *arguments))), lambda: wrapper(whole(env), *arguments))


CASES = [
    *(
        Case("the study's POMDPs", f"{env} {variant}", partial(make_task, env, variant))
        for env in ROBOTS
        for variant in ("rv", "flk", "rn", "rsm")
    ),
    *(Case("MDPs", env, partial(whole, env)) for env in (*ROBOTS, "Pendulum-v1", "Linear")),
    *(
        Case("MDPs, policy with memory", f"{env} with memory", partial(whole, env), with_memory)
        for env in ("HalfCheetah-v5", "Hopper-v5", "Pendulum-v1", "Linear")
    ),
    # The cases from here on had no part in the diagnosis' development.
    *(Case("other MDPs", env, partial(whole, env)) for env in ("Reacher-v5", "InvertedDoublePendulum-v5")),
    Case("other MDPs", "Reacher-v5 with memory", partial(whole, "Reacher-v5"), with_memory),
    _wrapped("delays", Delay, "Walker2d-v5", 2),
    _wrapped("delays", Delay, "Reacher-v5", 10),
    _wrapped("small drifting bias", DriftingBias, "Walker2d-v5", 0.05),
    _wrapped("small drifting bias", DriftingBias, "Reacher-v5", 0.02),
    _wrapped("drifting bias", DriftingBias, "Walker2d-v5", 0.15),
    _wrapped("drifting bias", DriftingBias, "Reacher-v5", 0.15),
    _wrapped("drifting bias", DriftingBias, "Linear", 0.5),
    _wrapped("hidden goal", HiddenGoal, "Reacher-v5", 0),
    _wrapped("hidden goal", HiddenGoal, "Walker2d-v5", 2),
    _wrapped("hidden strength", HiddenStrength, "Reacher-v5"),
    _wrapped("hidden strength", HiddenStrength, "Walker2d-v5"),
]
