"""Stable-Baselines3 and SBX on HalfCheetah, with this package's default settings as far as they can express them."""

import importlib
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.noise import NormalActionNoise

from nstep_pomdp import make_task

ENV = "HalfCheetah-v5"
LIBRARIES = {"Stable-Baselines3": "stable_baselines3", "SBX": "sbx"}
ALGORITHMS = ("td3", "sac", "ppo")
_OFF_POLICY = {
    "learning_rate": 1e-3,
    "batch_size": 100,
    "learning_starts": 1000,
    "train_freq": 50,
    "gradient_steps": 50,
}
# Its PPO stops at 1.5 times `target_kl`. One optimiser serves both networks, so the value steps stop with it.
_PPO = {"n_steps": 4000, "batch_size": 4000, "n_epochs": 80, "target_kl": 0.01, "gae_lambda": 0.97}


def make_peer(library: str, algorithm: str, seed: int, random_steps: int = 10_000, **changes: Any) -> BaseAlgorithm:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    if algorithm == "ppo":
        options = _PPO | {"policy_kwargs": {"log_std_init": -0.5, "net_arch": [64, 64]}}
    else:
        noise = NormalActionNoise(np.zeros(6), np.full(6, 0.1))
        options = _OFF_POLICY | {"policy_kwargs": {"net_arch": [256, 256]}}
        options |= {"action_noise": noise} if algorithm == "td3" else {"ent_coef": 0.2}
    learner = getattr(importlib.import_module(LIBRARIES[library]), algorithm.upper())
    model = learner("MlpPolicy", make_task(ENV), seed=seed, device="cpu", **options | changes)
    if algorithm != "ppo":
        # Its `learning_starts` both begins the updates and ends the random actions. Ours are two settings.
        sample_action = model._sample_action
        model._sample_action = lambda _, *rest: sample_action(random_steps, *rest)
    return model
