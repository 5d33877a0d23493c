"""Expands a grid into runs, and packs runs into stacks."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from hidden_state_tools.errors import UserError
from hidden_state_tools.files import digest
from nstep_pomdp.agents.options import AgentOptions, parse_agent
from nstep_pomdp.settings import SweepSettings

MOST_RUNS = 100_000
# Larger stacks leave a core's cache and gain nothing. One PPO run's full batch already fills it.
_MOST_RUNS_IN_A_STACK = {"sac": 4, "td3": 4, "ppo": 1}


@dataclass(frozen=True)
class Run:
    env: str
    variant: str
    agent: str  # As the user wrote it. `options` say what it means.
    options: AgentOptions
    seed: int

    @cached_property
    def key(self) -> str:
        """Names the run and seeds it. The step budget is no part of it, so that the budget can grow."""
        return digest(self.env, self.variant, self.options.algorithm, self.options.changes(), self.seed)


def expand_grid(settings: SweepSettings) -> list[Run]:
    """Each distinct run once: `mtd3` and `td3:n=5` are the same."""
    count = len(settings.env) * len(settings.variant) * len(settings.agent) * settings.seeds
    if count > MOST_RUNS:
        raise UserError(f"The grid has {count:,} runs, over the limit of {MOST_RUNS:,}. Make it smaller.")
    agents = {agent: parse_agent(agent) for agent in settings.agent}
    seeds = range(settings.seed, settings.seed + settings.seeds)
    runs: dict[str, Run] = {}
    for env, variant, agent, seed in product(settings.env, settings.variant, agents, seeds):
        run = Run(env, variant.lower(), agent, agents[agent], seed)
        runs.setdefault(run.key, run)
    return list(runs.values())


def pack_stacks(
    steps_done: Mapping[Run, int], task_sizes: Mapping[tuple[str, str], tuple[int, int]], workers: int
) -> list[list[Run]]:
    """Stack runs whose tensors have the same shapes and that stand at the same step, largest stacks first.

    Each kind is cut into a multiple of `workers` stacks, so that the workers end at about the same time.
    """
    kinds = defaultdict(list)
    for run, done in steps_done.items():
        shared = run.options.model_dump_json(exclude=set(run.options.per_run))
        kinds[run.options.algorithm, shared, task_sizes[run.env, run.variant], done].append(run)
    stacks = []
    for (algorithm, *_), runs in kinds.items():
        count = min(len(runs), workers * math.ceil(len(runs) / (workers * _MOST_RUNS_IN_A_STACK[algorithm])))
        stacks += [runs[start::count] for start in range(count)]
    return sorted(stacks, key=lambda stack: (stack[0].options.algorithm == "ppo", -len(stack)))
