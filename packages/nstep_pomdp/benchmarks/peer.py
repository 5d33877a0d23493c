"""Stable-Baselines3 on HalfCheetah, with this package's default settings as far as it can express them."""

from functools import partial

import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.noise import NormalActionNoise

from nstep_pomdp import make_task

ENV = "HalfCheetah-v5"
PEERS = {"td3": sb3.TD3, "sac": sb3.SAC, "ppo": sb3.PPO}
_OFF_POLICY = {
    "learning_rate": 1e-3,
    "batch_size": 100,
    "learning_starts": 1000,
    "train_freq": 50,
    "gradient_steps": 50,
}
# Its PPO stops at 1.5 times `target_kl`. One optimiser serves both networks, so the value steps stop with it.
_PPO = {"n_steps": 4000, "batch_size": 4000, "n_epochs": 80, "target_kl": 0.01, "gae_lambda": 0.97}


def train_peer(algorithm: str, seed: int, steps: int, random_steps: int = 10_000) -> BaseAlgorithm:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    make = partial(PEERS[algorithm], "MlpPolicy", make_task(ENV), seed=seed, device="cpu")
    if algorithm == "ppo":
        return make(**_PPO, policy_kwargs={"log_std_init": -0.5}).learn(steps)
    own = {"ent_coef": 0.2} if algorithm == "sac" else {"action_noise": NormalActionNoise(np.zeros(6), np.full(6, 0.1))}
    model = make(**_OFF_POLICY, **own, policy_kwargs={"net_arch": [256, 256]})
    # Its `learning_starts` both begins the updates and ends the random actions. Ours are two settings.
    sample_action = model._sample_action
    model._sample_action = lambda _, *rest: sample_action(random_steps, *rest)
    model.learn(steps)
    del model._sample_action
    return model
