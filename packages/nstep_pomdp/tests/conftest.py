import sys
from contextlib import ExitStack
from typing import ClassVar

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest

from nstep_pomdp import SweepSettings, make_task
from nstep_pomdp.agents.tuning import tuned_torch
from nstep_pomdp.study.grid import expand_grid
from nstep_pomdp.study.stack import Hardware, Stack
from nstep_pomdp.tasks.factory import task_sizes


class Reach(gym.Env):
    """Rewards an action near the observed goal. Bounds are asymmetric, observations a Dict, episodes 5 steps."""

    observation_space = gym.spaces.Dict(goal=gym.spaces.Box(-1, 1, (1,)), unused=gym.spaces.Discrete(2))
    action_space = gym.spaces.Box(2, 6, (1,))
    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(self, fault=None, render_mode=None):
        self.fault, self.render_mode = fault, render_mode

    def render(self):
        return np.full((32, 32, 3), 128 + 127 * self.goal[0], np.uint8)

    def observe(self):
        self.goal = self.np_random.uniform(-0.8, 0.8, 1).astype(np.float32)
        return {"goal": self.goal, "unused": 0}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        if self.fault == "raise":
            raise RuntimeError("the motor burnt out")
        reward = np.nan if self.fault == "nan" else -abs(action[0] - (4 + 2 * self.goal[0]))
        return self.observe(), reward, False, False, {}


class Delayed(gym.Env):
    """Ends after three steps, and only then pays for the first action."""

    observation_space = gym.spaces.Box(0, 1, (4,))
    action_space = gym.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.actions = []
        return np.eye(4, dtype=np.float32)[0], {}

    def step(self, action):
        self.actions.append(action[0])
        over = len(self.actions) == 3
        return np.eye(4, dtype=np.float32)[len(self.actions)], self.actions[0] * over, over, False, {}


class Recall(gym.Env):
    """Shows a goal, and two steps later pays for an action near it."""

    observation_space = gym.spaces.Box(-1, 1, (2,))
    action_space = gym.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.goal, self.steps = self.np_random.uniform(-0.8, 0.8), 0
        return np.float32([self.goal, 0]), {}

    def step(self, action):
        self.steps += 1
        over = self.steps == 3
        return np.float32([0, self.steps / 3]), -abs(action[0] - self.goal) * over, over, False, {}


class Counter(gym.Env):
    """Observes its step and the last action as it arrived, and pays the step's number."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,))

    def __init__(self, low=2, high=6, terminates_at=None):
        self.action_space = gym.spaces.Box(low, high, (1,))
        self.terminates_at = terminates_at

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.float32([0, self.np_random.random()]), {}

    def step(self, action):
        self.steps += 1
        return np.float32([self.steps, action[0]]), self.steps, self.steps == self.terminates_at, False, {}


# Other processes cannot import this file. Its tasks reach them as a notebook's do.
cloudpickle.register_pickle_by_value(sys.modules[__name__])
gym.register("Recall-v0", Recall)
gym.register("Counter-v0", Counter, max_episode_steps=4)
gym.register("CounterEnds-v0", Counter, max_episode_steps=4, kwargs={"terminates_at": 3})
gym.register("Unbounded-v0", Counter, kwargs={"high": np.inf})
gym.register("Reach-v0", Reach, max_episode_steps=5)
gym.register("ReachRaises-v0", Reach, max_episode_steps=5, kwargs={"fault": "raise"})
gym.register("ReachNan-v0", Reach, max_episode_steps=5, kwargs={"fault": "nan"})
gym.register("Delayed-v0", Delayed)


@pytest.fixture
def start_stack():
    """Start one stack of a whole grid, whatever its robots."""
    with tuned_torch(), ExitStack() as opened:

        def start(hardware=None, **grid):
            settings = SweepSettings(**{"seeds": 1, "eval_episodes": 2} | grid)
            runs = expand_grid(settings)
            sizes = [task_sizes(make_task(run.env, run.variant)) for run in runs]
            stack = Stack(runs, sizes, settings, hardware or Hardware(), range(len(runs)))
            opened.enter_context(stack.running())
            return stack

        yield start
