"""The learner behind each algorithm of `options.ALGORITHMS`."""

from nstep_pomdp.agents.base import Agent
from nstep_pomdp.agents.ppo import PPO
from nstep_pomdp.agents.robust import Robust
from nstep_pomdp.agents.sac import SAC
from nstep_pomdp.agents.td3 import TD3

LEARNERS: dict[str, type[Agent]] = {"td3": TD3, "lstm-td3": TD3, "sac": SAC, "ppo": PPO, "robust": Robust}
