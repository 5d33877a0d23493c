"""The robust agent's inputs, and what it can learn."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hidden_state_tools.errors import UserError
from nstep_pomdp import SweepSettings, sweep
from nstep_pomdp.agents.options import parse_agent
from nstep_pomdp.agents.summary import Scaler, Summary
from nstep_pomdp.layout import Sizes

SMALL = "hidden=32x32,batch=32,random_steps=200,update_after=100"


def summary_of(readings, options=""):
    """Of one reading over four steps, between which the actions were 0.25, 0.5 and 0.75."""
    window = torch.tensor([readings[0], 0.25, readings[1], 0.5, readings[2], 0.75, readings[3]])
    summary = Summary(Sizes(1, 1), parse_agent(f"robust:history=3,{options}"))
    assert len(summary.mask(Sizes(1, 1))) == len(summary(window))
    return summary(window).tolist()


@pytest.mark.parametrize(
    ("readings", "options", "expected"),
    [
        ([1, 2, 4, 9], "", [9, 5, 5, 0.75, 0]),
        ([1, 2, 6, 0], "", [6, 0, 3, 0.75, 1]),
        ([1, 2, 0, 9], "actions=2", [9, 7, 5, 0.5, 0.75, 0]),
        ([0, 0, 0, 9], "actions=0", [9, 0, 0, 0]),
        ([0, 0, 0, 0], "", [0, 0, 0, 0.75, 1]),
        ([1, 2, 5, 0], "hold=false", [0, -5, -2, 0.75]),
        ([1, 2, 5, 0], "condense=false", [1, 2, 5, 0, 0.75]),
    ],
)
def test_summaries_by_hand(readings, options, expected):
    assert summary_of(readings, options) == expected


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-3, 3), min_size=4, max_size=4))
def test_a_summary_never_loses_the_present_reading(readings):
    level, *_, flag = summary_of(readings)
    assert level * (1 - flag) == readings[-1]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**6), st.integers(1, 20))
def test_the_scaler_has_the_moments_of_all_it_has_seen(seed, chunk):
    features = torch.from_numpy(np.random.default_rng(seed).normal(100, [1, 1e-2, 0, 5], (2, 20, 4))).float()
    scaler = Scaler(torch.tensor([[0.5] * 4, [2] * 4]), torch.tensor([[True, True, True, False]] * 2))
    for part in features.split(chunk, 1):
        scaler.add(part)
    spread, mean = torch.std_mean(scaler(features), 1, correction=0)
    torch.testing.assert_close(spread[:, :3], torch.tensor([[0.5, 0.5, 0], [2, 2, 0]]), atol=1e-3, rtol=0)
    assert mean[:, :3].abs().max() < 1e-3
    assert torch.equal(scaler(features)[1, :, 3], 2 * features[1, :, 3])
    assert scaler(features + 1e6)[0, :, :3].unique().tolist() == [2.5]


def test_kept_summaries_are_those_of_the_windows_also_after_the_buffer_wraps(start_stack):
    stack = start_stack(env="Hopper-v5", variant="rsm", agent="robust:buffer=1000,update_after=5000")
    stack.train_until(1250)
    agent, steps = stack.agent, torch.arange(250, 1250)[None]
    kept, raw = (buffer.batch(steps, agent.n, agent.gamma) for buffer in (agent._summaries, agent.buffer))
    expected = raw._replace(window=agent._summary(raw.window), next_window=agent._summary(raw.next_window))
    assert all(map(torch.equal, kept, expected))


def test_only_a_run_whose_episodes_never_terminate_is_optimistic(start_stack):
    stack = start_stack(env=["Counter-v0", "CounterEnds-v0"], agent=f"robust:{SMALL}")
    stack.train_until(100)
    assert stack.agent._optimism.flatten().tolist() == [1, 0]


class Drift(gym.Env):
    """Pays for an action equal to the speed of a point, of which it shows the place, in odd units."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gym.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.speed = self.np_random.uniform(-50, 50), 0
        return np.float32([5000 + self.place]), {}

    def step(self, action):
        reward, self.speed = -abs(action[0] - self.speed), self.np_random.uniform(-0.8, 0.8)
        self.place += self.speed
        return np.float32([5000 + self.place]), reward, False, False, {}


gym.register("Drift-v0", Drift, max_episode_steps=11)


@pytest.mark.parametrize(("env", "constant"), [("Drift-v0", -4), ("Recall-v0", -0.4), ("Reach-v0", -4)])
def test_it_learns_hidden_speeds_remembered_goals_and_plain_tasks(tmp_path, env, constant):
    """`constant` is the best return of a constant action."""
    grid = {"env": env, "agent": f"robust:{SMALL},gamma=0", "steps": 1200, "eval_every": 1200, "eval_episodes": 20}
    results = sweep(tmp_path, SweepSettings(**grid, seeds=2, workers=1))
    assert min(result.final_return for result in results) > constant / 2


def test_past_actions_must_lie_within_the_history():
    with pytest.raises(UserError, match="add history=6"):
        parse_agent("robust:actions=6")
