"""What a GPU relies on: mixed stacks, simulators in other processes, graph capture, and tensors on one device.

Only the last test needs one. The others stand in for it on the processor.
"""

import importlib
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from nstep_pomdp import SweepSettings, load_policy, plan_sweep, sweep
from nstep_pomdp.agents.networks import Architecture
from nstep_pomdp.study.players import Players
from nstep_pomdp.study.stack import Hardware
from nstep_pomdp.study.store import RunResult

SMALL = "hidden=16x16,batch=16,random_steps=30,update_after=20,update_every=10"
AGENTS = [
    f"td3:{SMALL},n=3",
    f"sac:{SMALL},n=2,entropy=all,history=1",
    f"lstm-td3:{SMALL},memory=8,history=2",
    f"robust:{SMALL},history=3,actions=2",
    "ppo:hidden=16,epoch_steps=30,policy_updates=4,value_updates=4",
]
ROBOTS = {"env": ["Hopper-v5", "Walker2d-v5"], "variant": ["rn", "rv"]}


def assert_same_state(ours, theirs, tolerance=0):
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=tolerance, atol=tolerance, err_msg=name)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_run_padded_to_a_wider_robot_learns_as_it_does_alone(start_stack, agent):
    mixed, alone = start_stack(**ROBOTS, agent=agent), start_stack(env="Hopper-v5", variant="rv", agent=agent)
    untrained = alone.agent.state(0)["actor.weights"]
    for stack in (mixed, alone):
        stack.train_until(60)
    assert_same_state(mixed.agent.state(1), alone.agent.state(0), tolerance=2e-3)
    assert np.abs(alone.agent.state(0)["actor.weights"] - untrained).max() > 1e-3
    assert mixed.evaluate()[1] == pytest.approx(alone.evaluate()[0], rel=1e-2)

    fresh = start_stack(**ROBOTS, agent=agent)
    fresh.restore(1, alone.checkpoint(0, RunResult("", "", "", 0, {}, steps=60), alone.positions()[0]))
    assert_same_state(fresh.agent.state(1), alone.agent.state(0))


def test_players_in_processes_change_only_the_rounding_and_a_task_fails_alone_there_too(start_stack):
    grid = {"env": ["Hopper-v5", "ReachRaises-v0", "Reach-v0", "Walker2d-v5"], "variant": "flk", "agent": AGENTS[3]}
    here, pooled = start_stack(**grid), start_stack(Hardware(simulator_processes=2), **grid)
    for stack in (here, pooled):
        stack.train_until(60)
    assert pooled.evaluate() == pytest.approx(here.evaluate(), rel=1e-2)
    assert pooled.failures == here.failures == {1: "the task raised RuntimeError: the motor burnt out"}
    for place in (0, 2, 3):
        assert_same_state(pooled.agent.state(place), here.agent.state(place), tolerance=2e-3)
        ours, theirs = pooled.positions()[place], here.positions()[place]
        assert (ours.episodes_done, ours.actions) == (theirs.episodes_done, pytest.approx(theirs.actions, abs=2e-3))
    pooled.players.fail(3, "diverged")
    assert (pooled.failures[3], list(pooled.positions())) == ("diverged", [0, 2])


def test_two_learners_each_start_players_of_their_own_and_resume_exactly(tmp_path, monkeypatch):
    module = importlib.import_module("nstep_pomdp.workflows.sweep")
    monkeypatch.setattr(module, "choose_hardware", lambda _: Hardware("cpu", "float32", simulator_processes=1))
    settings = {"env": "Hopper-v5", "agent": AGENTS[0], "seeds": 2, "workers": 2, "eval_episodes": 1}
    whole = sweep(tmp_path / "whole", SweepSettings(**settings, steps=60))
    sweep(tmp_path / "parts", SweepSettings(**settings, steps=35))
    assert sweep(tmp_path / "parts", SweepSettings(**settings, steps=60)) == whole
    assert [result.status for result in whole] == ["done"] * 2


@pytest.mark.parametrize("agent", AGENTS[:-1])
def test_replayed_graphs_train_exactly_as_eager_calls_do(start_stack, replays, monkeypatch, agent):
    monkeypatch.setattr(Architecture, "compiled", False)
    eager, graphed = (start_stack(Hardware(device), **ROBOTS, agent=agent) for device in ("cpu", "cpu:0"))
    for stack in (eager, graphed):
        stack.train_until(70)
    assert len(replays) > 50
    assert graphed.evaluate() == eager.evaluate()
    assert_same_state(graphed.agent.state(2), eager.agent.state(2))


class OneDevice(TorchDispatchMode):
    """Refuses, as CUDA does, to mix the host's tensors with the device's. The device is `meta`, which has no data."""

    def __init__(self):
        super().__init__()
        self.on_device = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name, kwargs = operation.__name__.partition(".")[0], kwargs or {}
        tensors = [own for own in tree_leaves((args, kwargs)) if isinstance(own, torch.Tensor)]
        if any(tensor.is_meta for tensor in tensors):
            self.on_device.add(name)
            if name in ("to", "_to_copy") and torch.device("cpu") in tree_leaves((args[1:], kwargs)):
                return torch.zeros(args[0].shape, dtype=args[0].dtype)
            if name in ("item", "_local_scalar_dense", "is_nonzero"):
                return True if args[0].dtype == torch.bool else 2
            if name == "nonzero":
                return torch.zeros(1, 1, dtype=torch.long)
            assert name == "copy_" or all(tensor.is_meta or not tensor.ndim for tensor in tensors), operation
        return operation(*args, **kwargs)


@pytest.mark.parametrize("agent", AGENTS)
def test_no_host_tensor_meets_one_of_the_device(start_stack, replays, monkeypatch, agent):
    monkeypatch.setattr(torch.cuda, "graph", lambda _: nullcontext())
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: type("Graph", (), {"replay": lambda _: None})())
    monkeypatch.setattr(Players, "play", lambda own, draws, _: np.zeros((*draws.shape[:2], own._agent.sizes.row), "f"))
    with OneDevice() as mode:
        stack = start_stack(Hardware("meta", "bfloat16"), **ROBOTS, agent=agent)
        stack.train_until(40)
        assert "value_loss" in stack.diagnostics()[0]
        stack.restore(0, stack.checkpoint(0, RunResult("", "", "", 0, {}, steps=40), stack.positions()[0]))
    assert {"baddbmm", "_fused_adam_", "index_select"} <= mode.on_device
    assert not stack.failures


def test_a_gpu_takes_all_robots_and_variants_in_two_stacks_as_large_as_fit(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    grid = ROBOTS | {"agent": "td3:n=1/5", "seeds": 10, "steps": 10**6, "device": "auto", "precision": "bfloat16"}
    for free, sizes in ((80e9, [40, 40]), (20e9, [20] * 4)):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda free=free: (free, free))
        plan = plan_sweep(None, SweepSettings(**grid, workers=5))
        assert [len(stack) for stack in plan.stacks] == sizes
        assert (plan.hardware, plan.at_once) == (Hardware("cuda", "bfloat16", 5), 2)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no GPU")
@pytest.mark.parametrize("agent", AGENTS)
def test_cuda_agrees_with_the_processor(tmp_path, agent):
    settings = ROBOTS | {"agent": agent, "seeds": 1, "precision": "float32", "workers": 2}
    sweep(tmp_path / "cpu", SweepSettings(**settings, steps=60))
    for steps in (35, 60):
        sweep(tmp_path / "cuda", SweepSettings(**settings, steps=steps, device="cuda"))
    cpu, cuda = (load_policy(tmp_path / device, ["Hopper-v5", "rv"]).agent.actor.master for device in ("cpu", "cuda"))
    torch.testing.assert_close(cuda, cpu, atol=2e-3, rtol=0)
