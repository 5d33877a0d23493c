"""Stable-Baselines3 and SBX on HalfCheetah, with this package's default settings as far as they can express them."""

import importlib
import os
from collections.abc import Callable, Sequence
from typing import Any

import joblib
import numpy as np
import torch
from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.backend import get_context
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.noise import NormalActionNoise

from nstep_pomdp import make_task

ENV = "HalfCheetah-v5"
LIBRARIES = {"Stable-Baselines3": "stable_baselines3", "SBX": "sbx"}
CORES = min(2, joblib.cpu_count())
ALGORITHMS = ("td3", "sac", "ppo")
_OFF_POLICY = {
    "learning_rate": 1e-3,
    "batch_size": 100,
    "learning_starts": 1000,
    "train_freq": 50,
    "gradient_steps": 50,
}
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"}
# Its PPO stops at 1.5 times `target_kl`. One optimiser serves both networks, so the value steps stop with it.
_PPO = {"n_steps": 4000, "batch_size": 4000, "n_epochs": 80, "target_kl": 0.01, "gae_lambda": 0.97}


def make_peer(library: str, algorithm: str, seed: int, random_steps: int = 10_000, **changes: Any) -> BaseAlgorithm:
    torch.set_flush_denormal(True)
    if algorithm == "ppo":
        options = _PPO | {"policy_kwargs": {"log_std_init": -0.5, "net_arch": [64, 64]}}
    else:
        noise = NormalActionNoise(np.zeros(6), np.full(6, 0.1))
        options = _OFF_POLICY | {"policy_kwargs": {"net_arch": [256, 256]}}
        options |= {"action_noise": noise} if algorithm == "td3" else {"ent_coef": 0.2}
    learner = getattr(importlib.import_module(LIBRARIES[library]), algorithm.upper().replace("CROSSQ", "CrossQ"))
    model = learner("MlpPolicy", make_task(ENV), seed=seed, device="cpu", **options | changes)
    if algorithm != "ppo":
        # Its `learning_starts` both begins the updates and ends the random actions. Ours are two settings.
        sample_action = model._sample_action
        model._sample_action = lambda _, *rest: sample_action(random_steps, *rest)
    return model


def in_new_processes(function: Callable[..., Any], calls: Sequence[Sequence[Any]]) -> list[Any]:
    """Each process keeps to one core, which suits JAX best when runs share a machine. A lone call gets them all."""
    if len(calls) == 1:
        pool = ProcessPoolExecutor(1, env={"OMP_NUM_THREADS": str(CORES)})
    else:
        places = get_context("loky").SimpleQueue()
        for place in range(CORES):
            places.put(place)
        pool = ProcessPoolExecutor(CORES, initializer=_keep_to_a_core, initargs=[places], env=_ONE_THREAD)
    with pool:
        return [own.result() for own in [pool.submit(function, *arguments) for arguments in calls]]


def _keep_to_a_core(places: Any) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[places.get()]])
