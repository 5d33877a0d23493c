"""Expands a grid into runs."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

from hidden_state_tools.errors import UserError
from hidden_state_tools.files import digest
from nstep_pomdp.agents.options import MOST_RUNS, AgentOptions, expand_agent, parse_agent
from nstep_pomdp.settings import SweepSettings
from nstep_pomdp.tasks.variants import variant_name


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
    names = [name for agent in settings.agent for name in expand_agent(agent)]
    count = len(settings.env) * len(settings.variant) * len(names) * settings.seeds
    if count > MOST_RUNS:
        raise UserError(f"The grid has {count:,} runs, over the limit of {MOST_RUNS:,}. Make it smaller.")
    agents = {name: parse_agent(name) for name in names}
    seeds = range(settings.seed, settings.seed + settings.seeds)
    runs: dict[str, Run] = {}
    for env, variant, agent, seed in product(settings.env, map(variant_name, settings.variant), agents, seeds):
        run = Run(env, variant, agent, agents[agent], seed)
        runs.setdefault(run.key, run)
    return list(runs.values())
