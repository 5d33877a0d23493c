"""The written-out gradients against autograd, on the losses as the papers state them."""

import numpy as np
import pytest
import torch
from torch.distributions import Normal, TanhTransform, TransformedDistribution

from nstep_pomdp.agents.adam import Adam
from nstep_pomdp.agents.base import Setup
from nstep_pomdp.agents.buffer import Batch
from nstep_pomdp.agents.layers import Perceptron
from nstep_pomdp.agents.networks import Architecture, Networks
from nstep_pomdp.agents.options import parse_agent
from nstep_pomdp.agents.ppo import PPO
from nstep_pomdp.agents.robust import Robust
from nstep_pomdp.agents.sac import SAC, squashed_log_probability
from nstep_pomdp.agents.td3 import TD3
from nstep_pomdp.layout import Sizes

OBSERVATIONS, ACTIONS, BATCH, HIDDEN = 5, 2, 12, (16, 8)
HISTORY, MEMORY = 3, 6


def plain(row, inputs, outputs, activation=torch.relu, free=0, recurrent=False):
    """One network in ordinary torch, from its row of weights."""
    start = free

    def layer(fan_in, fan_out):
        nonlocal start
        weight, bias = row[start : start + (fan_in + 1) * fan_out].split([fan_in * fan_out, fan_out])
        start += (fan_in + 1) * fan_out
        return weight.view(fan_out, fan_in), bias

    def dense(values, *sizes):
        for size in sizes:
            values = activation(torch.nn.functional.linear(values, *layer(values.shape[-1], size)))
        return values

    if recurrent:
        past, current = inputs.tensor_split([HISTORY * (OBSERVATIONS + ACTIONS)], -1)
        embedded = dense(past.unflatten(-1, (HISTORY, -1)), MEMORY)
        weight, bias = layer(2 * MEMORY, 4 * MEMORY)
        torchs_order = torch.arange(4 * MEMORY).view(4, -1)[[0, 1, 3, 2]].flatten()
        weights = dict(zip(["weight_ih_l0", "weight_hh_l0"], weight[torchs_order].chunk(2, 1), strict=True))
        weights |= {"bias_ih_l0": bias[torchs_order], "bias_hh_l0": torch.zeros(4 * MEMORY)}
        memory = torch.func.functional_call(torch.nn.LSTM(MEMORY, MEMORY, batch_first=True), weights, embedded)[0]
        features = dense(torch.cat([memory[:, -1], dense(current, *HIDDEN)], -1), MEMORY)
    else:
        features = dense(inputs, *HIDDEN)
    return torch.nn.functional.linear(features, *layer(features.shape[-1], outputs))


def leaf(networks):
    return networks.master.clone().requires_grad_()


def generators(count):
    return [np.random.default_rng(seed) for seed in range(count)]


def make(agent_type, *specs):
    torch.manual_seed(0)
    options = [parse_agent(f"{spec},hidden=16x8") for spec in specs]
    return agent_type(options, generators(len(specs)), Setup([Sizes(OBSERVATIONS, ACTIONS)] * len(specs), 100))


def networks_of(inputs, hidden, dtype=torch.float32):
    masks = ([np.ones(size, bool)] * 2 for size in (inputs, 1))
    return Networks(generators(2), *masks, Architecture(Perceptron(hidden), dtype))


def random_batch(window=OBSERVATIONS):
    sizes = (window, ACTIONS, 1, 1, window)
    return Batch(*(torch.randn(2, BATCH, size) for size in sizes))


def q_values(critics, run, windows, actions, recurrent=False):
    return [plain(row, torch.cat([windows, actions], -1), 1, recurrent=recurrent) for row in critics[run::2]]


@pytest.mark.parametrize("recurrent", [False, True])
def test_td3_update(recurrent):
    specs = "td3:batch=12,target_noise=0.6,noise_clip=0.3,polyak=0.9", "td3:batch=12,polyak=0.5"
    if recurrent:
        specs = [f"lstm-{spec},history={HISTORY},memory={MEMORY}" for spec in specs]
    agent = make(TD3, *specs)
    if recurrent:  # Weights large enough for the gates to leave their linear range.
        for networks in agent.networks.values():
            networks.master.mul_(2.5)
    for target in (agent.target_actor, agent.target_critics):
        target.master.mul_(0.7)
    for networks in agent.networks.values():
        networks.refresh()
    batch, noise = random_batch(len(agent.input_masks()[0])), torch.randn(2, BATCH, ACTIONS)
    actor, critics, old_actor, old_critics = map(
        leaf, (agent.actor, agent.critics, agent.target_actor, agent.target_critics)
    )
    with torch.inference_mode():
        agent._update(True, noise, *batch)

    for run, options in enumerate(agent.options):
        window, action, reward, discount, next_window = (part[run] for part in batch)
        smoothing = (noise[run] * options.target_noise).clamp(-options.noise_clip, options.noise_clip)
        next_action = (plain(old_actor[run], next_window, ACTIONS, recurrent=recurrent).tanh() + smoothing).clamp(-1, 1)
        target = reward + discount * torch.minimum(*q_values(old_critics, run, next_window, next_action, recurrent))
        sum((q - target.detach()).square().mean() for q in q_values(critics, run, window, action, recurrent)).backward()
        chosen = plain(actor[run], window, ACTIONS, recurrent=recurrent).tanh()
        (-q_values(agent.critics.master, run, window, chosen, recurrent)[0].mean()).backward()
        for target_networks, old, online in (
            (agent.target_actor, old_actor, agent.actor),
            (agent.target_critics, old_critics, agent.critics),
        ):
            expected = options.polyak * old[run::2] + (1 - options.polyak) * online.master[run::2]
            torch.testing.assert_close(target_networks.master[run::2], expected)
    torch.testing.assert_close(agent.critics.gradient, critics.grad)
    torch.testing.assert_close(agent.actor.gradient, actor.grad)


def test_robust_update():
    agent = make(Robust, "robust:batch=12,target_noise=0", "robust:batch=12,target_noise=0")
    agent._optimism[0] = 1
    batch = random_batch(len(agent.input_masks()[0]))
    actor, critics = leaf(agent.actor), leaf(agent.critics)
    agent._update(True, torch.zeros(2, BATCH, ACTIONS), *batch)

    def network(row, *inputs, outputs=1):
        return plain(row, torch.cat(inputs, -1), outputs, lambda own: torch.layer_norm(own, own.shape[-1:]).relu())

    for run, combine in enumerate((torch.mean, torch.amin)):
        window, action, reward, discount, next_window = (part[run] for part in batch)
        next_action = network(actor[run], next_window, outputs=ACTIONS).tanh()
        value = combine(torch.stack([network(row, next_window, next_action) for row in critics[run::2]]), 0)
        target = (reward + discount * value).detach()
        sum((network(row, window, action) - target).square().mean() for row in critics[run::2]).backward()
        chosen = network(actor[run], window, outputs=ACTIONS).tanh()
        (-network(agent.critics.master[run], window, chosen).mean()).backward()
    torch.testing.assert_close(agent.critics.gradient, critics.grad)
    torch.testing.assert_close(agent.actor.gradient, actor.grad)


def fill(agent, steps, ends=()):
    """Random transitions, of which those at `ends` reach a time limit."""
    for step in range(steps):
        rows = torch.randn(1, agent.sizes.row).repeat(agent.runs, 1)
        rows[:, -3:] = torch.tensor([0, step in ends, 0])
        agent.buffer.append(rows[:, None])


def test_td3_delays_the_actor_and_the_targets():
    agent = make(TD3, "td3:update_after=1,update_every=1")
    before = {name: networks.master.clone() for name, networks in agent.networks.items()}
    fill(agent, 3)
    agent.learn()
    assert [name for name in before if not torch.equal(before[name], agent.networks[name].master)] == ["critics"]


@pytest.mark.parametrize(("entropy", "passed"), [("last", 0), ("all", 2)])
def test_sac_update(entropy, passed):
    agent = make(SAC, *(f"sac:batch=12,n=3,entropy={entropy},alpha={alpha}" for alpha in (0.05, 0.7)))
    agent.target_critics.master.mul_(0.7)
    for networks in agent.networks.values():
        networks.refresh()
    batch, noise = random_batch(), torch.randn(2, (2 + passed) * BATCH, ACTIONS)
    more = (torch.randn(2, BATCH, 2, OBSERVATIONS), torch.rand(2, BATCH, 2))[:passed]
    actor, critics, old_critics = map(leaf, (agent.actor, agent.critics, agent.target_critics))
    agent._update(True, noise, *batch, *more)

    def sample(run, windows, noise):
        mean, log_std = plain(actor[run], windows, 2 * ACTIONS).chunk(2, -1)
        squash = TanhTransform(cache_size=1)
        action = squash(mean + log_std.exp() * noise)
        return action, TransformedDistribution(Normal(mean, log_std.exp()), squash).log_prob(action).sum(
            -1, keepdim=True
        )

    for run, options in enumerate(agent.options):
        window, action, reward, discount, next_window = (part[run] for part in batch)
        next_action, log_p = sample(run, next_window, noise[run, :BATCH])
        soft_value = torch.minimum(*q_values(old_critics, run, next_window, next_action)) - options.alpha * log_p
        target = (reward + discount * soft_value).detach()
        for k in range(passed):
            log_p = sample(run, more[0][run, :, k], noise[run, BATCH:-BATCH][k::passed])[1].detach()
            target -= options.alpha * more[1][run, :, k, None] * log_p
        sum((q - target).square().mean() for q in q_values(critics, run, window, action)).backward()
        chosen, log_p = sample(run, window, noise[run, -BATCH:])
        (options.alpha * log_p - torch.minimum(*q_values(agent.critics.master, run, window, chosen))).mean().backward()
    torch.testing.assert_close(agent.critics.gradient, critics.grad)
    torch.testing.assert_close(agent.actor.gradient, actor.grad)


def test_squashed_log_probability_by_hand_and_where_tanh_saturates():
    zero = torch.zeros(2, 1)
    log_p = squashed_log_probability(torch.tensor([[0.0], [50.0]]), zero, zero).flatten()
    assert log_p.tolist() == pytest.approx([-0.918939, -0.918939 + 100 - np.log(4)], rel=1e-5)


def test_ppo_matches_a_plain_loop_and_each_run_stops_on_its_own():
    specs = "ppo:policy_updates=12,lr=0.01,clip=0.05,max_kl=100", "ppo:policy_updates=12,lr=0.02,max_kl=0.01"
    agent = make(PPO, *specs)
    windows, advantages = torch.randn(2, 64, OBSERVATIONS), torch.randn(2, 64, 1)
    actions = agent.act(windows) + 0.6 * torch.randn(2, 64, ACTIONS)
    start = agent.actor.master.clone()
    agent.improve_policy(windows, actions, advantages)

    steps_taken = []
    for run, options in enumerate(agent.options):
        row = start[run].clone().requires_grad_()
        optimiser, old, steps = torch.optim.Adam([row], options.lr), None, 0
        while steps < 12:
            policy = Normal(plain(row, windows[run], ACTIONS, torch.tanh, free=ACTIONS), row[:ACTIONS].exp())
            log_p = policy.log_prob(actions[run]).sum(-1, keepdim=True)
            old = log_p.detach() if old is None else old
            if (old - log_p).mean() > options.max_kl:
                break
            ratio = (log_p - old).exp()
            optimiser.zero_grad()
            clipped = ratio.clamp(1 - options.clip, 1 + options.clip)
            (-torch.minimum(ratio * advantages[run], clipped * advantages[run]).mean()).backward()
            optimiser.step()
            steps += 1
        steps_taken.append(steps)
        torch.testing.assert_close(agent.actor.master[run], row.detach(), atol=2e-4, rtol=0)
    assert steps_taken[0] == 12 > steps_taken[1] > 0


def test_n_changes_ppos_advantages_its_value_targets_and_so_its_update():
    agents = {spec: make(PPO, f"ppo:epoch_steps=20,gamma=0.5,{spec}") for spec in ("", "n=1", "n=2", "lam=0", "n=20")}
    returns = {}
    for spec, agent in agents.items():
        torch.manual_seed(1)
        fill(agent, 20, ends=[6])
        steps = torch.arange(20)[None]
        rewards = agent.buffer.field("reward", steps).flatten()
        values = agent.critic(agent.buffer.window(steps, after=True)).flatten()
        returns[spec] = [part.flatten() for part in agent.returns(steps)]
        agent.learn()

    one_step = rewards + 0.5 * values
    two_step = torch.cat([rewards[:-1] + 0.5 * one_step[1:], one_step[-1:]])
    two_step[6] = one_step[6]
    torch.testing.assert_close(returns["n=1"], [one_step] * 2)
    torch.testing.assert_close(returns["n=2"], [two_step] * 2)
    torch.testing.assert_close(returns["lam=0"][0], one_step)
    torch.testing.assert_close(returns["n=20"][1], returns[""][1])
    for name in ("actor", "critic"):
        assert (agents["n=1"].networks[name].master - agents[""].networks[name].master).abs().max() > 1e-3


def test_adam_matches_torch_with_a_rate_for_each_member():
    networks = networks_of(3, HIDDEN)
    rows = [row.clone().requires_grad_() for row in networks.master]
    reference = torch.optim.Adam([{"params": [rows[0]], "lr": 0.1}, {"params": [rows[1]], "lr": 0.001}])
    adam = Adam(networks, [0.1, 0.001])
    for _ in range(5):
        rows[0].grad, rows[1].grad = networks.gradient.normal_().clone()
        adam.step()
        reference.step()
    torch.testing.assert_close(networks.master, torch.stack(rows).detach())


def test_bfloat16_gradients_point_where_float32s_do_and_outputs_keep_their_resolution():
    torch.manual_seed(0)
    inputs, at_outputs = torch.randn(2, 100, 17), torch.randn(2, 100, 1)
    results = []
    for dtype in (torch.float32, torch.bfloat16):
        networks = networks_of(17, (256, 256), dtype)
        networks.master[:, 18 * 256 + 257 * 256 + 256] = 600  # The output's bias.
        networks.refresh()
        outputs, trace = networks.forward(inputs)
        networks.backward(trace, at_outputs)
        results.append((outputs, networks.gradient))
    (exact, exact_gradient), (rounded, rounded_gradient) = results
    assert exact.min() > 599
    torch.testing.assert_close(rounded, exact, atol=0.01, rtol=0)
    assert torch.cosine_similarity(exact_gradient, rounded_gradient).min() > 0.99
