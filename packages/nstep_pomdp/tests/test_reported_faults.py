"""Faults that users of other libraries reported, each on what a real stack stores.

`test_returns.py` has the same for random logs, and `test_survival.py` has resuming with the buffer.
"""

import numpy as np
import pytest
import torch

IDLE = "hidden=4,update_after=9999,gamma=0.5"
EPISODE = [1, 2, 3, 4]  # The rewards of Counter, and the step that each next observation shows.


def stored(stack, name):
    return stack.agent.buffer.field(name, torch.arange(stack.steps).expand(stack.agent.runs, -1))


def samples(stack, starts):
    batch = stack.agent.samples(torch.tensor([starts] * stack.agent.runs))
    return [part[..., 0].tolist() for part in (batch.reward, batch.discount, batch.next_window)]


def test_no_reset_is_stored_as_a_transition(start_stack):
    stack = start_stack(env="Counter-v0", agent=f"td3:{IDLE}")
    stack.train_until(12)
    assert stored(stack, "observation")[0, :, 0].tolist() == [0, 1, 2, 3] * 3
    assert stored(stack, "next_observation")[0, :, 0].tolist() == stored(stack, "reward")[0].tolist() == EPISODE * 3


def test_n_step_targets_stop_at_an_end_and_bootstrap_only_at_a_time_limit(start_stack):
    """The two tasks share a stack, and neither's rewards or ends reach the other's targets."""
    stack = start_stack(env=["Counter-v0", "CounterEnds-v0"], agent=f"td3:{IDLE},n=3")
    stack.train_until(12)
    rewards, discounts, reached = samples(stack, [0, 2, 3])
    assert rewards == [[1 + 2 / 2 + 3 / 4, 3 + 4 / 2, 4], [1 + 2 / 2 + 3 / 4, 3, 1 + 2 / 2 + 3 / 4]]
    assert discounts == [[1 / 8, 1 / 4, 1 / 2], [0, 0, 0]]
    assert reached == [[3, 4, 4], [3, 3, 3]]


def test_n_step_targets_stop_at_the_write_position_of_a_full_buffer(start_stack):
    stack = start_stack(env="Counter-v0", agent=f"td3:{IDLE},n=3,buffer=1001")
    stack.train_until(1002)
    assert samples(stack, [1000, 1001]) == [[[1 + 2 / 2, 2]], [[1 / 4, 1 / 2]], [[2, 2]]]


def test_advantages_do_not_leak_over_a_time_limit(start_stack):
    stack = start_stack(env="Counter-v0", agent="ppo:gamma=0.5,lam=1")
    stack.train_until(8)
    bootstrap = stack.agent.critic(stored(stack, "next_observation"))[0, 3, 0].item()
    for returns in stack.agent.returns(torch.arange(8)[None]):
        assert returns[0, 2:4, 0].tolist() == pytest.approx([3 + (4 + bootstrap / 2) / 2, 4 + bootstrap / 2])


@pytest.mark.parametrize("agent", [f"td3:{IDLE}", f"sac:{IDLE}", f"td3:{IDLE},random_steps=0,noise=2", "ppo"])
def test_stored_actions_are_on_the_networks_scale_and_the_task_gets_its_own_bounds(start_stack, agent):
    stack = start_stack(env="Counter-v0", agent=agent)
    stack.train_until(200)
    received = stored(stack, "next_observation")[0, :, 1]
    torch.testing.assert_close(received, 4 + 2 * stored(stack, "action")[0, :, 0].clamp(-1, 1))
    assert 2 <= received.min() < 2.5
    assert 5 < received.max() <= 6


def test_warm_up_actions_and_resets_follow_the_seed_and_nothing_else(start_stack):
    first, again = (start_stack(env="Counter-v0", agent=f"td3:{IDLE}", seeds=2) for _ in range(2))
    for stack in (first, again):
        stack.train_until(40)
    for name in ("action", "observation"):
        assert torch.equal(stored(first, name), stored(again, name))
        assert not torch.equal(*stored(first, name))
    assert len(stored(first, "observation")[:, ::4, 1].unique()) == 20


def test_dict_observations_work_with_n_step_targets_and_the_windows_acted_on_are_rebuilt(start_stack):
    stack = start_stack(env=["Reach-v0", "Hopper-v5"], agent=f"td3:{IDLE},n=3,history=2")
    seen = []
    for step in range(1, 31):
        seen.append(stack.players.board["window"][:, 0].copy())
        stack.train_until(step)
    batch = stack.agent.samples(torch.arange(30).expand(2, -1))
    np.testing.assert_array_equal(batch.window.transpose(0, 1), seen)
    np.testing.assert_array_equal(batch.next_window[0, 0], seen[3][0])
    assert batch.window[0].any(0).tolist() == (stack.agent.input_masks()[0] & np.any(seen, axis=0)[0]).tolist()


@pytest.mark.parametrize(("option", "expected"), [("accumulate=3", [1, 3, 6, 9]), ("average=3", [1, 1.5, 2, 3])])
def test_accumulated_rewards_stay_within_an_episode_and_out_of_the_evaluation(start_stack, option, expected):
    stack = start_stack(env="Counter-v0", agent=[f"td3:{IDLE},{option}", f"td3:{IDLE}"])
    stack.train_until(8)
    assert stored(stack, "reward").tolist() == [expected * 2, EPISODE * 2]
    assert stack.evaluate() == [sum(EPISODE)] * 2
