"""A sweep's final returns on the four robots, and each agent's mean share of the way from the floor to a reference.

Usage: scores.py SWEEP. The references are fixed, so that scores compare across sweeps and budgets.
"""

import sys
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from hidden_state_tools.commands import print_table
from nstep_pomdp.reports.tables import grouped
from nstep_pomdp.study.floors import stored_floors
from nstep_pomdp.study.store import all_results
from nstep_pomdp.tasks.variants import hides_state

REFERENCES = {"Ant-v5": 2500, "HalfCheetah-v5": 6833, "Hopper-v5": 2441, "Walker2d-v5": 2420}


def mean_returns(folder: Path) -> dict[tuple[str, str, str], float]:
    done = (result for result in all_results(folder).values() if result.status == "done")
    groups = grouped(done, "env", "variant", "agent")
    return {key: np.mean([run.final_return for run in runs]) for key, runs in groups.items()}


def show(returns: Mapping[tuple[str, str, str], float], floors: Mapping[str, float]) -> None:
    agents, rows, scores = sorted({agent for *_, agent in returns}), {}, defaultdict(list)
    for (env, variant, agent), value in sorted(returns.items()):
        row = {"Task": f"{env} {variant}", "Floor": f"{floors[env]:z,.0f}"} | dict.fromkeys(agents, "-")
        rows.setdefault((env, variant), row)[agent] = f"{value:z,.0f}"
        kind = "POMDPs" if hides_state(variant) else "MDPs"
        scores[kind, agent].append((value - floors[env]) / (REFERENCES[env] - floors[env]))
    print_table(list(rows.values()))
    print_table(
        [
            {"Tasks": f"{len(own)} {kind}", "Agent": agent, "Score": f"{np.mean(own):.3f}"}
            for (kind, agent), own in sorted(scores.items())
        ]
    )


if __name__ == "__main__":
    show(mean_returns(Path(sys.argv[1])), stored_floors(Path(sys.argv[1]), list(REFERENCES)))
