"""The returns of finished runs at one budget, and their scores on a scale that tasks share."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import numpy as np

from nstep_pomdp.agents.options import AgentOptions, parse_agent
from nstep_pomdp.analysis.statistics import Scores
from nstep_pomdp.study.store import RunResult
from nstep_pomdp.tasks.variants import hides_state

Task = tuple[str, str]  # Env and variant.


class Outcomes:
    """A longer run takes part with its evaluation at `steps`, which is what that budget would have given.

    `floors` should hold each env's return without learning. Until one is set, the lowest evaluation stands in.
    """

    def __init__(self, results: Sequence[RunResult], steps: int) -> None:
        self.steps = steps
        returns: dict[Task, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        self._left_out: Counter[tuple[str, bool]] = Counter()
        self.floors: dict[str, float] = {}
        for result in results:
            task, curve = (result.env, result.variant), dict(result.curve)
            if result.status != "done":
                self._left_out[result.agent, hides_state(result.variant)] += 1
            elif steps in curve:
                returns[task][result.agent].append(curve[steps])
                self.floors[result.env] = min(self.floors.get(result.env, np.inf), *curve.values())
        self.returns = {task: {agent: np.array(own[agent]) for agent in own} for task, own in returns.items()}

    @property
    def compares_agents(self) -> bool:
        return any(len(agents) > 1 for agents in self.returns.values())

    @cached_property
    def options(self) -> dict[str, AgentOptions]:
        return {agent: parse_agent(agent) for agent in sorted(set().union(*self.returns.values()))}

    def scores(self, task: Task, agents: Collection[str]) -> dict[str, Scores]:
        """Return above the floor, over the span of the floor and the agents' means: as a rule, the best mean is 1."""
        floor, returns = self.floors[task[0]], self.returns[task]
        span = np.ptp([floor, *(returns[agent].mean() for agent in agents)])
        return {agent: (returns[agent] - floor) / (span or 1) for agent in agents}

    def left_out(self, agents: Iterable[str], on_pomdps: bool) -> int:
        """These agents' failed and unfinished runs on POMDPs or on MDPs, also on tasks where none finished."""
        return sum(self._left_out[agent, on_pomdps] for agent in agents)
