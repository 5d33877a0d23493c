"""Steps a second on HalfCheetah, beside Stable-Baselines3 with the same networks, batch and updates.

Both sides run in the same warmed worker processes, one thread each. A time covers making the task and the
agent, training and one evaluation episode. Ours also covers its checkpoints, tables and report.
"""

import importlib
import tempfile
import time
from collections.abc import Callable

import gymnasium as gym
import joblib
import stable_baselines3 as sb3
from peer import ENV, PEERS, train_peer
from stable_baselines3.common.evaluation import evaluate_policy

from hidden_state_tools.commands import print_table
from nstep_pomdp import SweepSettings, sweep

WORKERS = 2
STEPS = {"td3": 10_000, "sac": 10_000, "ppo": 40_000, "robust": 10_000}
RANDOM_STEPS = 1000


def peer_run(algorithm: str, seed: int) -> None:
    model = train_peer(algorithm, seed, STEPS[algorithm], RANDOM_STEPS)
    evaluate_policy(model, model.get_env(), n_eval_episodes=1)


def peer(algorithm: str, seeds: int) -> None:
    joblib.Parallel(min(WORKERS, seeds))(joblib.delayed(peer_run)(algorithm, seed) for seed in range(seeds))


def ours(algorithm: str, seeds: int, precision: str, env: str = ENV) -> None:
    agent = algorithm if algorithm == "ppo" else f"{algorithm}:random_steps={RANDOM_STEPS}"
    steps = STEPS[algorithm]
    settings = SweepSettings(
        env=env,
        agent=agent,
        seeds=seeds,
        steps=steps,
        eval_every=steps,
        eval_episodes=1,
        workers=WORKERS,
        precision=precision,
    )
    with tempfile.TemporaryDirectory() as folder:
        sweep(folder, settings)


def warm_up() -> None:
    importlib.import_module("nstep_pomdp.workflows.sweep")
    sb3.TD3("MlpPolicy", gym.make("Pendulum-v1"), buffer_size=200).learn(110)


def rate(job: Callable[..., None], algorithm: str, seeds: int, *more: str) -> float:
    started = time.perf_counter()
    job(algorithm, seeds, *more)
    return seeds * STEPS[algorithm] / (time.perf_counter() - started)


def robust_beside_td3(env: str) -> dict[str, str]:
    td3, robust = (1000 / rate(ours, agent, 4, "auto", env) * WORKERS for agent in ("td3", "robust"))
    return {"Task": env, "TD3, ms a step": f"{td3:.2f}", "robust": f"{robust:.2f}", "Ratio": f"{robust / td3:.2f}"}


def main() -> None:
    warm_up()
    joblib.Parallel(WORKERS)(joblib.delayed(warm_up)() for _ in range(WORKERS))
    rows = []
    for algorithm in PEERS:
        for seeds in (4, 1):
            theirs = rate(peer, algorithm, seeds)
            for precision in ("float32",) if algorithm == "ppo" else ("auto", "float32"):
                own = rate(ours, algorithm, seeds, precision)
                rows.append(
                    {
                        "Agent": algorithm,
                        "Runs": seeds,
                        "Cores": min(WORKERS, seeds),
                        "Precision": precision,
                        "nstep-pomdp": f"{own:,.0f}",
                        "Stable-Baselines3": f"{theirs:,.0f}",
                        "Ratio": f"{own / theirs:.2f}",
                    }
                )
    print_table(rows)
    print_table([robust_beside_td3(env) for env in (ENV, "Ant-v5")])


if __name__ == "__main__":
    main()
