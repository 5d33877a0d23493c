"""The learner behind each algorithm of `options.ALGORITHMS`."""

from collections.abc import Sequence

import numpy as np

from nstep_pomdp.agents.base import Agent, Setup
from nstep_pomdp.agents.options import AgentOptions
from nstep_pomdp.agents.ppo import PPO
from nstep_pomdp.agents.robust import Robust
from nstep_pomdp.agents.sac import SAC
from nstep_pomdp.agents.td3 import TD3
from nstep_pomdp.layout import Sizes

LEARNERS: dict[str, type[Agent]] = {"td3": TD3, "lstm-td3": TD3, "sac": SAC, "ppo": PPO, "robust": Robust}


def acting_agent(options: Sequence[AgentOptions], sizes: Sequence[Sizes], least: Sizes | None = None) -> Agent:
    """A stack that is given its policies and never learns. It computes in float32 on the processor."""
    setup = Setup(sizes, 1, plain=True, least=least)
    return LEARNERS[options[0].algorithm](options, [np.random.default_rng(0)] * len(options), setup)
