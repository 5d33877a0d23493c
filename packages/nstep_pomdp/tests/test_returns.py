import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nstep_pomdp.agents.buffer import Buffer
from nstep_pomdp.agents.returns import lambda_return, n_step_return
from nstep_pomdp.layout import Sizes


def flags(*indices):
    return torch.tensor([index in indices for index in range(4)])


@pytest.mark.parametrize(
    ("n", "terminated", "last", "expected"),
    [
        (1, flags(), flags(), (1, 0.5, 1)),
        (3, flags(), flags(), (1 + 1 + 1, 0.125, 3)),
        (4, flags(1), flags(1), (1 + 1, 0, 2)),  # The terminal reward counts, and nothing follows.
        (4, flags(), flags(1), (1 + 1, 0.25, 2)),  # A time limit keeps the bootstrap.
        (2, flags(2), flags(2), (1 + 1, 0.25, 2)),
    ],
)
def test_n_step_return_by_hand(n, terminated, last, expected):
    result = n_step_return(torch.tensor([1.0, 2, 4, 8]), terminated, last, torch.tensor([n]), torch.tensor([0.5]))
    assert tuple(part.item() for part in result) == expected


def test_lambda_return_by_hand_does_not_leak_over_a_time_limit():
    rewards, next_values = torch.tensor([[1.0, 2, 3, 4]]), torch.tensor([[10.0, 20, 30, 40]])
    half = torch.tensor([[0.5]])
    returns = lambda_return(rewards, next_values, flags(3)[None], flags(1, 3)[None], half, half)
    assert returns.tolist() == [[1 + 0.5 * (5 + 6), 2 + 10, 3 + 0.5 * (15 + 2), 4]]


@given(st.integers(0, 10**6), st.integers(1, 40), st.floats(0, 1), st.floats(0, 1))
def test_lambda_return_is_the_weighted_mean_of_n_step_returns(seed, length, gamma, lam):
    generator = np.random.default_rng(seed)
    rewards, values = torch.tensor(generator.normal(size=(2, length)), dtype=torch.float32)
    last = torch.tensor(generator.random(length) < 0.1)
    terminated = last & torch.tensor(generator.random(length) < 0.5)
    expected = 0
    for n in range(1, length + 1):
        total, discount, steps = n_step_return(rewards, terminated, last, torch.tensor([n]), torch.tensor([gamma]))
        expected += lam ** (n - 1) * (1 - lam if n < length else 1) * (total + discount * values[steps - 1]).item()
    returns = lambda_return(
        rewards[None], values[None], terminated[None], last[None], torch.tensor([[gamma]]), torch.tensor([[lam]])
    )
    assert returns[0, 0].item() == pytest.approx(expected, abs=1e-4)


@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(1, 70), st.integers(0, 3))
def test_samples_cross_no_episode_write_position_or_run(seed, capacity, steps, history):
    """Against a plain list for each run, whose observations say which run and step they are."""
    generator = np.random.default_rng(seed)
    ns, gammas = (1, 3, 7), (0.9, 0.5, 1.0)
    buffer, logs = Buffer(3, capacity, Sizes(1, 1), history), [[], [], []]
    for step in range(steps):
        for run, log in enumerate(logs):
            ended, tag = generator.random() < 0.2, 1000 * run + step + 1
            age = log[-1][6] + 1 if log and not log[-1][5] else 0
            log.append((tag, tag / 4096, generator.normal(), tag + 0.5, ended and generator.random() < 0.5, ended, age))
        buffer.append(torch.tensor([[[float(log[-1][field]) for field in (0, 1, 3, 2, 4, 5, 6)]] for log in logs]))

    def window(log, end, age, observation):
        pairs = [log[end - back][:2] if back <= age else (0, 0) for back in range(history, 0, -1)]
        return [*np.ravel(pairs), observation]

    starts = range(buffer.oldest, steps)
    assert len(starts) == min(capacity, steps)
    asked = torch.tensor([starts] * 3), torch.tensor(ns).view(3, 1, 1), torch.tensor(gammas).view(3, 1, 1)
    batch, (passed, discounts) = buffer.batch(*asked), buffer.passed(*asked)
    for run, (log, n, gamma) in enumerate(zip(logs, ns, gammas, strict=True)):
        for column, start in enumerate(starts):
            end = next(t for t in range(start, steps) if log[t][5] or t in (start + n - 1, steps - 1))
            reward = sum(gamma ** (t - start) * log[t][2] for t in range(start, end + 1))
            assert batch.reward[run, column].item() == pytest.approx(reward, abs=1e-5)
            assert batch.discount[run, column].item() == pytest.approx(0 if log[end][4] else gamma ** (end - start + 1))
            assert batch.window[run, column].tolist() == window(log, start, log[start][6], log[start][0])
            assert batch.next_window[run, column].tolist() == window(log, end + 1, log[end][6] + 1, log[end][3])
            between = range(start + 1, end + 1)
            assert passed[run, column, : len(between)].tolist() == [
                window(log, t, log[t][6], log[t][0]) for t in between
            ]
            expected = [gamma**k * (start + k <= end) for k in range(1, 7)]
            assert discounts[run, column].tolist() == pytest.approx(expected)


def test_the_buffer_grows_with_the_steps_taken_and_keeps_them():
    buffer = Buffer(2, 10**8, Sizes(1, 1), history=0)
    for step in range(5000):
        buffer.append(torch.full((2, 1, 7), float(step)))
        assert len(buffer._slots) <= max(2048, 2 * step + 2)
    assert buffer.field("reward", torch.arange(5000).expand(2, -1)).tolist() == [list(range(5000))] * 2
