"""Planted hidden state that the diagnosis must find, and Markov data that it must leave alone. All is simulated."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from nstep_pomdp import DiagnoseSettings, TrainSettings, diagnose, train
from nstep_pomdp.cli import app
from nstep_pomdp.diagnosis.probe import Errors, _mean_so_far, _with_past, probe
from nstep_pomdp.diagnosis.regression import Ridge, Split
from nstep_pomdp.diagnosis.transitions import Transitions
from nstep_pomdp.diagnosis.verdict import judge
from nstep_pomdp.workflows.diagnose import diagnose_transitions

NAMES = ["first", "second", "reward"]


def simulate(episodes=80, length=50, delay=0, hidden_goal=False, sensor_noise=0.0, smooth_actions=False):
    """Two readings with process noise. Only the first is driven, and only the second has `sensor_noise`."""
    generator = np.random.default_rng(0)
    states, actions = np.zeros((length + 1, episodes, 2)), generator.uniform(-1, 1, (length, episodes, 1))
    for step in range(length):
        if smooth_actions and step:
            actions[step] = 0.8 * actions[step - 1] + 0.3 * actions[step] - 0.2 * states[step - 1, :, :1]
        states[step + 1] = [0.5, 0.95] * np.sin(states[step]) + generator.normal(0, 0.2, (episodes, 2))
        states[step + 1, :, :1] += actions[step - delay] * (step >= delay)
    goals = generator.normal(0, hidden_goal, (episodes, 1))
    rewards = states[1:, :, :1] + goals + generator.normal(0, 0.2, actions.shape)
    seen = states + generator.normal(0, [0, sensor_noise], states.shape)
    parts = seen[:-1], actions, np.concatenate([seen[1:], rewards], -1)
    flat = (part.transpose(1, 0, 2).reshape(episodes * length, -1) for part in parts)
    return Transitions(np.repeat(np.arange(episodes), length), *flat, NAMES)


def verdict_on(data):
    return diagnose_transitions(data, 40_000, np.random.default_rng(0))


@pytest.mark.parametrize("kind", [{}, {"smooth_actions": True}, {"episodes": 1, "length": 6000}])
def test_markov_data_raise_no_alarm(kind):
    found = verdict_on(simulate(**kind))
    assert (found.verdict, found.dimensions, found.history) == ("markov", [], 0)
    assert found.summary == "No hidden state found in the states visited."


def test_a_delay_is_found_with_its_length():
    found = verdict_on(simulate(delay=3))
    assert (found.verdict, found.history, found.agent) == ("partial", 3, "robust:actions=3")
    assert set(found.dimensions) == {"first", "reward"}
    # The action's variance of 1/3 is removed in all but three steps of 50, and the noise's 0.04 stays.
    assert found.effect.low < (0.94 / 3) / (0.94 / 3 + 0.04) + 0.02
    assert found.effect.high > 0.82


def test_sensor_noise_is_found_in_its_own_dimension():
    found = verdict_on(simulate(episodes=200, sensor_noise=0.35))
    assert (found.verdict, found.dimensions, found.agent) == ("partial", ["second"], "robust")


def test_a_hidden_goal_is_found_in_the_reward_whatever_the_units():
    data = simulate(hidden_goal=True)
    offsets = np.array([1e6, -5e3, 0])
    found = verdict_on(
        replace(data, observations=1e-3 * data.observations + offsets[:2], outcomes=1e-3 * data.outcomes + offsets)
    )
    assert (found.verdict, found.dimensions) == ("partial", ["reward"])
    assert "Only the reward" in found.advice


@pytest.mark.parametrize("size", [{"episodes": 3}, {"episodes": 30}, {"episodes": 5000, "length": 1}])
def test_too_little_data_is_inconclusive(size):
    found = verdict_on(simulate(**size))
    assert (found.verdict, found.history) == ("inconclusive", None)
    assert found.summary.startswith("Too little data")


def test_rounding_is_no_hidden_state():
    """A place that creeps on at an observed speed, logged with two decimals."""
    generator = np.random.default_rng(0)
    actions = generator.uniform(-1, 1, (100, 51))
    states = np.stack([generator.normal(size=(100, 1)) + 0.01 * actions.cumsum(1), actions], -1).round(2)
    parts = (part.reshape(5000, -1) for part in (states[:, :-1], actions[:, 1:], states[:, 1:]))
    found = verdict_on(Transitions(np.repeat(np.arange(100), 50), *parts, ["place", "speed"]))
    assert found.effects[0].low > 0.2
    assert found.verdict == "markov"


def test_readings_that_never_change_have_no_effect():
    data = simulate()
    found = verdict_on(replace(data, observations=data.observations * [1, 0], outcomes=data.outcomes * [1, 0, 0]))
    assert found.verdict == "markov"
    assert [effect.value for effect in found.effects[1:]] == [0, 0]


def test_held_out_episodes_change_no_model():
    data = simulate(episodes=24, delay=1)
    spoilt = replace(data, outcomes=data.outcomes + 100 * (data.episodes == 3)[:, None])
    clean, other = (probe(own, np.random.default_rng(0)).by_window for own in (data, spoilt))
    assert np.array_equal(clean[:, 1:], other[:, 1:])
    assert (other[0, 0] > 10 * clean[0, 0]).all()


@pytest.mark.parametrize(
    ("left", "disagreement", "verdict"),
    [([0.5, 0.52] * 5, 0.1, "partial"), ([0.5, 0.52] * 5, 0.4, "markov"), ([0.01] + [1] * 9, 0, "inconclusive")],
)
def test_a_gain_must_pass_the_allowance_in_more_than_one_group(left, disagreement, verdict):
    ones = np.ones((10, 3))
    last = np.c_[left, ones[:, 1:]]
    errors = Errors(
        [0, 1, None], np.array([ones, last, last]), disagreement * ones, np.full(3, 0.25), ones, ones[:, :1]
    )
    found = judge(simulate(), errors)
    assert found.verdict == verdict
    assert found.effects[0].value == pytest.approx(1 - np.mean(left))
    assert found.effects[0].allowance == pytest.approx(0.02 + 1.5 * disagreement + 0.001)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(1, 120), min_size=1, max_size=8), st.integers(1, 4), st.integers(1, 1000))
def test_history_and_units_keep_to_their_episodes(lengths, lag, most_steps):
    episodes, values = np.repeat(np.arange(len(lengths)), lengths), np.arange(1.0, sum(lengths) + 1)[:, None]
    data = Transitions(episodes, values, values, values, ["x"])
    ages, pieces = torch.from_numpy(data.ages), np.split(values[:, 0], np.cumsum(lengths)[:-1])
    earlier = [own[age - lag] if age >= lag else 0 for own in pieces for age in range(len(own))]
    means = [own[:age].mean() if age else 0 for own in pieces for age in range(len(own))]
    assert _with_past(ages[:, None], torch.from_numpy(values), lag, ages)[:, -1].tolist() == earlier
    assert _mean_so_far(torch.from_numpy(values), ages)[:, 0].tolist() == pytest.approx(means)

    kept = data.in_units(most_steps, np.random.default_rng(0))
    assert min(most_steps, len(data)) <= len(kept) < most_steps + 50
    for unit in range(kept.episodes.max() + 1):
        rows = kept.observations[kept.episodes == unit, 0].astype(int) - 1
        assert (np.diff(rows) == 1).all()
        assert len(set(episodes[rows])) == 1


def test_ridge_is_least_squares_where_there_is_signal_and_zero_where_there_is_none():
    inputs = torch.randn(600, 5, generator=torch.Generator().manual_seed(0))
    signal = inputs[:, :3] @ torch.tensor([1.0, -2, 3])
    misleading = inputs[:, 0] * torch.where(torch.arange(600) < 400, 1, -1)
    predicted = Ridge(inputs, Split(*torch.arange(600).split(400)))(torch.stack([signal, misleading], 1), 3)
    torch.testing.assert_close(predicted[:, 0], signal, atol=1e-4, rtol=0)
    assert not predicted[:, 1].any()


def test_the_command_on_a_task(run_command, tmp_path):
    task = "diagnose", "--env", "Pendulum-v1", "--steps", "4000"
    assert json.loads(run_command(app, *task, "--json").stdout)["verdict"] == "markov"
    shown = run_command(app, *task, "--variant", "rv", "--velocity", "2", "--out", tmp_path).stdout
    stored = json.loads((tmp_path / "metrics.json").read_text())
    assert (stored["verdict"], stored["history"]) == ("partial", 1)
    assert stored["effect"]["low"] > 0.9
    assert "1 step suffices" in shown
    assert (tmp_path / "report.html").read_text().count("<img") == 2


def test_a_trained_policy_explores(refusal, tmp_path):
    run = TrainSettings(
        env="Pendulum-v1", variant="rv", velocity=2, agent="robust:hidden=8", steps=100, eval_episodes=1
    )
    train(tmp_path, run)
    assert diagnose(DiagnoseSettings(policy=tmp_path, steps=3000)).verdict == "partial"
    assert "cannot act on Pendulum-v1 mdp" in refusal(app, "diagnose", "--policy", tmp_path, "--variant", "mdp")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "either a task"),
        ("--env Pendulum-v1 --data log.csv", "either a task"),
        ("--data log.csv --variant rv", "as it is"),
        ("--data absent.csv", "does not exist"),
        ("--env CartPole-v1", "continuous"),
        ("--env ReachRaises-v0", "the motor burnt out"),
        ("--env ReachNan-v0 --steps 10", "not finite"),
        ("--env Pendulum-v1 --steps 1000000", "200000"),
    ],
)
def test_mistakes_are_named(refusal, arguments, message):
    assert message in refusal(app, "diagnose", *arguments.split())
