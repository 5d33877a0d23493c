"""Agents ranked over sets of tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from nstep_pomdp.analysis.outcomes import Outcomes, Task
from nstep_pomdp.analysis.statistics import (
    Estimate,
    bootstrap_estimate,
    interquartile_mean,
    probability_of_improvement,
    resampled,
)
from nstep_pomdp.tasks.variants import hides_state

MOST_AGENTS_PAIRED = 30
_MOST_TASK_SETS = 4


@dataclass(frozen=True)
class Ranking:
    """Of the agents that have finished runs on every one of `tasks`."""

    kind: str  # MDP or POMDP.
    tasks: Sequence[Task]
    baseline: str
    interquartile_means: dict[str, Estimate]  # The best first.
    # The chance that the first agent beats the second: for all pairs, or with very many agents against the baseline.
    improvements: dict[str, dict[str, Estimate]]
    runs: dict[str, int]
    left_out: dict[str, int]


def rankings(outcomes: Outcomes) -> Iterator[Ranking]:
    """MDPs and POMDPs apart. Agents that ran on only some of the tasks get a ranking on those."""
    for kind in ("MDP", "POMDP"):
        tasks = [task for task in outcomes.returns if hides_state(task[1]) == (kind == "POMDP")]
        covered = {agent: {task for task in tasks if agent in outcomes.returns[task]} for agent in outcomes.options}
        task_sets = sorted({tuple(sorted(own)) for own in covered.values() if own}, key=lambda own: (-len(own), own))
        for task_set in task_sets[:_MOST_TASK_SETS]:
            agents = [agent for agent, own in covered.items() if own.issuperset(task_set)]
            if len(agents) > 1:
                yield _ranking(outcomes, kind, task_set, agents)


def _ranking(outcomes: Outcomes, kind: str, tasks: Sequence[Task], agents: Sequence[str]) -> Ranking:
    generator = np.random.default_rng(0)
    by_task = [outcomes.scores(task, agents) for task in tasks]
    seeds = {agent: [len(scores[agent]) for scores in by_task] for agent in agents}
    draws = {agent: resampled([scores[agent] for scores in by_task], generator) for agent in agents}
    means = {agent: bootstrap_estimate(interquartile_mean(draws[agent]), min(seeds[agent])) for agent in agents}

    # The plainest agent, not the best: a baseline chosen by the results would bias the comparison.
    options = outcomes.options
    baseline = min(agents, key=lambda agent: (options[agent].algorithm != "td3", len(options[agent].changes())))
    others = [agent for agent in agents if agent != baseline]
    improvements: dict[str, dict[str, Estimate]] = {agent: {} for agent in agents}
    for first, second in combinations(agents, 2) if len(agents) <= MOST_AGENTS_PAIRED else product(others, [baseline]):
        chances, fewest = probability_of_improvement(draws[first], draws[second]), min(seeds[first] + seeds[second])
        improvements[first][second] = bootstrap_estimate(chances, fewest)
        improvements[second][first] = bootstrap_estimate(1 - chances, fewest)
    return Ranking(
        kind,
        tasks,
        baseline,
        dict(sorted(means.items(), key=lambda item: -item[1].value)),
        improvements,
        {agent: sum(own) for agent, own in seeds.items()},
        {agent: outcomes.left_out([agent], kind == "POMDP") for agent in agents},
    )
