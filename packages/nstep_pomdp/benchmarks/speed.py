"""Steps a second on HalfCheetah, beside SBX and Stable-Baselines3 with the same networks, batch and updates.

Rates leave out the start on both sides: imports, compiling and the first updates. Ours is the difference between a long
and a short sweep, in workers that are already started. PPO makes all 80 steps of an epoch on every side.
"""

import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise

from peer import ALGORITHMS, CORES, ENV, LIBRARIES, in_new_processes, make_peer

from hidden_state_tools.commands import print_table
from hidden_state_tools.hardware import resolve_precision
from hidden_state_tools.measuring import command_cost, peak_rate
from nstep_pomdp import SweepSettings, sweep
from nstep_pomdp.agents.instructions import HAS_PAIRS, add_pair_products

RUNS = 3 * CORES
RANDOM_STEPS = 1000
START = {"td3": 1200, "sac": 1200, "robust": 1200, "ppo": 4000}
TIMED = {"td3": 5000, "sac": 4000, "robust": 5000, "ppo": 24_000}


def peer_rate(library: str, algorithm: str, seed: int) -> float:
    model = make_peer(library, algorithm, seed, RANDOM_STEPS, **({"target_kl": None} if algorithm == "ppo" else {}))
    model.learn(START[algorithm])
    started = time.perf_counter()
    model.learn(TIMED[algorithm], reset_num_timesteps=False)
    return TIMED[algorithm] / (time.perf_counter() - started)


def peers_rate(library: str, algorithm: str, alone: bool) -> float:
    return sum(in_new_processes(peer_rate, [(library, algorithm, seed) for seed in range(1 if alone else CORES)]))


def sweep_options(algorithm: str, runs: int, precision: str, steps: int, env: str = ENV) -> dict[str, object]:
    agent = "ppo:max_kl=1000" if algorithm == "ppo" else f"{algorithm}:random_steps={RANDOM_STEPS}"
    grid = {"env": env, "agent": agent, "seeds": runs, "steps": steps, "precision": precision}
    return grid | {"eval_every": steps, "eval_episodes": 1, "workers": CORES}


def own_rate(algorithm: str, runs: int, precision: str, env: str = ENV) -> float:
    times = []
    for steps in (START[algorithm], START[algorithm], START[algorithm] + TIMED[algorithm]):
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            sweep(folder, SweepSettings(**sweep_options(algorithm, runs, precision, steps, env)))
            times.append(time.perf_counter() - started)
    return runs * TIMED[algorithm] / (times[2] - min(times[:2]))


def step_operations(algorithm: str) -> float:
    """Those of the matrix products that one environment step costs, on HalfCheetah's 17 readings and 6 actions."""

    def forward(*sizes: int) -> int:
        return 2 * sum(inputs * outputs for inputs, outputs in pairwise(sizes))

    def trained(*sizes: int) -> int:
        return 2 * forward(*sizes) + forward(*sizes[1:])

    if algorithm == "ppo":
        return 80 * (trained(17, 64, 64, 6) + trained(17, 64, 64, 1))
    actor, critic = (17, 256, 256, 6 if algorithm == "td3" else 12), (23, 256, 256, 1)
    of_critics = forward(*actor) + 2 * forward(*critic) + 2 * trained(*critic)
    of_actor = (
        (trained(*actor) + 2 * forward(*critic)) / 2 if algorithm == "td3" else trained(*actor) + 4 * forward(*critic)
    )
    return 100 * (of_critics + of_actor)


def comparisons(algorithm: str) -> Iterator[dict[str, object]]:
    for runs in (RUNS, 1):
        peers = {library: peers_rate(library, algorithm, alone=runs == 1) for library in LIBRARIES}
        for precision in dict.fromkeys(["float32"] if algorithm == "ppo" else [resolve_precision("auto"), "float32"]):
            own = own_rate(algorithm, runs, precision)
            peak = peak_rate(add_pair_products, 4) if precision == "bfloat16" and HAS_PAIRS else peak_rate()
            yield (
                {"Agent": algorithm, "Runs": runs, "Precision": precision, "nstep-pomdp": f"{own:,.0f}"}
                | {library: f"{rate:,.0f} ({own / rate:.2f}x)" for library, rate in peers.items()}
                | {"Of the ceiling": f"{own * step_operations(algorithm) / peak / min(runs, CORES):.0%}"}
            )


def robust_beside_td3(env: str) -> dict[str, str]:
    td3, robust = (1000 * CORES / own_rate(agent, RUNS, "auto", env) for agent in ("td3", "robust"))
    return {"Task": env, "TD3, ms a step": f"{td3:.2f}", "robust": f"{robust:.2f}", "Ratio": f"{robust / td3:.2f}"}


def whole_command(algorithm: str) -> dict[str, str]:
    steps = START[algorithm] + TIMED[algorithm]
    options = sweep_options(algorithm, RUNS, "auto", steps)
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        cost = command_cost("nstep-pomdp", "sweep", *flags, "--out", folder)
    return {"The whole command": f"{algorithm}, {RUNS} runs of {steps:,} steps", "Time, peak memory": str(cost)}


def main() -> None:
    for algorithm in ALGORITHMS:
        print_table(list(comparisons(algorithm)))
    print_table([whole_command(algorithm) for algorithm in ALGORITHMS])
    print_table([robust_beside_td3(env) for env in (ENV, "Ant-v5")])


if __name__ == "__main__":
    main()
