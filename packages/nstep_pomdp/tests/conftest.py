import gymnasium as gym
import numpy as np


class Reach(gym.Env):
    """Rewards an action near the observed goal. Bounds are asymmetric, observations a Dict, episodes 5 steps."""

    observation_space = gym.spaces.Dict(goal=gym.spaces.Box(-1, 1, (1,)), unused=gym.spaces.Discrete(2))
    action_space = gym.spaces.Box(2, 6, (1,))

    def __init__(self, fault=None):
        self.fault = fault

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


gym.register("Reach-v0", Reach, max_episode_steps=5)
gym.register("ReachRaises-v0", Reach, max_episode_steps=5, kwargs={"fault": "raise"})
gym.register("ReachNan-v0", Reach, max_episode_steps=5, kwargs={"fault": "nan"})
gym.register("Delayed-v0", Delayed)
