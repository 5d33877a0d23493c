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
import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.noise import NormalActionNoise

from hidden_state_tools.commands import print_table
from nstep_pomdp import SweepSettings, make_task, sweep

ENV = "HalfCheetah-v5"
WORKERS = 2
STEPS = {"td3": 10_000, "sac": 10_000, "ppo": 40_000}
RANDOM_STEPS = 1000


def peer_run(algorithm: str, seed: int) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    off_policy = {
        "learning_rate": 1e-3, "batch_size": 100, "learning_starts": RANDOM_STEPS, "train_freq": 50,
        "gradient_steps": 50, "policy_kwargs": {"net_arch": [256, 256]},
    }  # fmt: skip
    agent_type, options = {
        "td3": (sb3.TD3, off_policy | {"action_noise": NormalActionNoise(np.zeros(6), np.full(6, 0.1))}),
        "sac": (sb3.SAC, off_policy | {"ent_coef": 0.2}),
        "ppo": (sb3.PPO, {"n_steps": 4000, "batch_size": 4000, "n_epochs": 80, "target_kl": 0.01, "gae_lambda": 0.97}),
    }[algorithm]
    model = agent_type("MlpPolicy", make_task(ENV), seed=seed, device="cpu", **options).learn(STEPS[algorithm])
    evaluate_policy(model, model.get_env(), n_eval_episodes=1)


def peer(algorithm: str, seeds: int) -> None:
    joblib.Parallel(min(WORKERS, seeds))(joblib.delayed(peer_run)(algorithm, seed) for seed in range(seeds))


def ours(algorithm: str, seeds: int, precision: str) -> None:
    agent = algorithm if algorithm == "ppo" else f"{algorithm}:random_steps={RANDOM_STEPS}"
    steps = STEPS[algorithm]
    settings = SweepSettings(
        env=ENV,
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
    importlib.import_module("nstep_pomdp.study.worker")
    sb3.TD3("MlpPolicy", gym.make("Pendulum-v1"), buffer_size=200).learn(110)


def rate(job: Callable[..., None], algorithm: str, seeds: int, *more: str) -> float:
    started = time.perf_counter()
    job(algorithm, seeds, *more)
    return seeds * STEPS[algorithm] / (time.perf_counter() - started)


def main() -> None:
    warm_up()
    joblib.Parallel(WORKERS)(joblib.delayed(warm_up)() for _ in range(WORKERS))
    rows = []
    for algorithm in STEPS:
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


if __name__ == "__main__":
    main()
