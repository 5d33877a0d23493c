"""Seconds of one core until HalfCheetah's mean return over three episodes first reaches 4,000, beside SBX.

The clock covers making the agent, compiling and training. It leaves out imports and the evaluations, every 2,000 steps.
Usage: time_to_return.py [tune]. `tune` tries every candidate on other seeds. The first of each list won there.
"""

import math
import sys
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
from peer import ENV, in_new_processes, make_peer

from hidden_state_tools.commands import print_table
from hidden_state_tools.hardware import resolve_precision
from nstep_pomdp import SweepSettings, make_task
from nstep_pomdp.agents.tuning import tuned_torch
from nstep_pomdp.study.grid import expand_grid
from nstep_pomdp.study.stack import Hardware, Stack
from nstep_pomdp.tasks.episodes import Episode, evaluation_seed
from nstep_pomdp.tasks.factory import task_sizes

GOAL, EVERY, EPISODES, MOST_STEPS = 4000, 2000, 3, 80_000
SEEDS, TUNING_SEEDS = range(10), range(100, 104)
_QUICK = "sac:random_steps=10000,update_after=8000,lr=0.003,alpha=0.1,gamma=0.97,polyak=0.98"
OURS = [f"{_QUICK},hidden=64x64", f"{_QUICK},hidden=128x128"]
_SAME = {"algorithm": "sac", "learning_starts": 8000, "learning_rate": 3e-3, "ent_coef": 0.1, "gamma": 0.97}
_SMALL = _SAME | {"policy_kwargs": {"net_arch": [128, 128]}}
THEIRS = [
    _SAME | {"tau": 0.02, "policy_kwargs": {"net_arch": [64, 64]}},
    _SMALL | {"tau": 0.02},
    _SMALL | {"tau": 0.02, "ent_coef": "auto"},
    _SMALL | {"algorithm": "crossq", "learning_rate": 1e-3},
]


def race(started: float, train_until: Callable[[int], object], evaluate: Callable[[int], float]) -> tuple[float, float]:
    """Seconds and steps, which are infinite for a run that does not get there."""
    for steps in range(EVERY, MOST_STEPS + 1, EVERY):
        train_until(steps)
        paused = time.perf_counter()
        if evaluate(steps) >= GOAL:
            return paused - started, steps
        started += time.perf_counter() - paused
    return math.inf, math.inf


def own_run(agent: str, seed: int) -> tuple[float, float]:
    started = time.perf_counter()
    settings = SweepSettings(env=ENV, agent=agent, seed=seed, seeds=1, steps=MOST_STEPS, eval_episodes=EPISODES)
    with tuned_torch(), closing(make_task(ENV)) as task:
        stack = Stack(
            expand_grid(settings), [task_sizes(task)], settings, Hardware("cpu", resolve_precision("auto")), [0]
        )
        with stack.running():
            return race(started, stack.train_until, lambda _: stack.evaluate()[0])


def peer_run(options: dict[str, Any], seed: int) -> tuple[float, float]:
    import sbx  # noqa: F401

    started = time.perf_counter()
    model, episode = make_peer("SBX", seed=seed, **options), Episode(make_task(ENV), history=0)

    def evaluate(steps: int) -> float:
        seeds = (evaluation_seed(seed, steps, number) for number in range(EPISODES))
        return np.mean(
            [episode.total_reward(lambda seen: model.predict(seen, deterministic=True)[0], own) for own in seeds]
        )

    return race(started, lambda steps: model.learn(steps - model.num_timesteps, reset_num_timesteps=False), evaluate)


def median_seconds(run: Callable[[Any, int], tuple[float, float]], setting: Any, seeds: range) -> float:
    seconds, steps = np.array(in_new_processes(run, [(setting, seed) for seed in seeds])).T
    each = ", ".join(f"{own:.0f}" for own in seconds)
    print_table(
        [{"Settings": setting, "Median": f"{np.median(seconds):.1f} s", "Steps": np.median(steps), "Seeds": each}]
    )
    return float(np.median(seconds))


def main() -> None:
    if sys.argv[1:] == ["tune"]:
        for run, candidates in ((own_run, OURS), (peer_run, THEIRS)):
            for setting in candidates:
                median_seconds(run, setting, TUNING_SEEDS)
    else:
        ratio = median_seconds(own_run, OURS[0], SEEDS) / median_seconds(peer_run, THEIRS[0], SEEDS)
        print(f"nstep-pomdp takes {ratio:.2f} of SBX's time.")


if __name__ == "__main__":
    main()
