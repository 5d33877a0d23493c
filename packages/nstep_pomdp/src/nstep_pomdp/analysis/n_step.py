"""The effect of n: agents that differ in nothing else, side by side."""

from collections import defaultdict

from nstep_pomdp.analysis.outcomes import Outcomes, Task
from nstep_pomdp.analysis.statistics import Estimate, contrast

# By task, by agent without its n, and by n. PPO's own lambda-return has the n None.
EffectOfN = dict[Task, dict[str, dict[int | None, Estimate]]]


def effect_of_n(outcomes: Outcomes) -> EffectOfN:
    """Mean returns, for the agents that ran with more than one n on a task."""
    effects: EffectOfN = {}
    for task, returns in outcomes.returns.items():
        families: dict[str, dict[int | None, Estimate]] = defaultdict(dict)
        for agent, own in returns.items():
            options = outcomes.options[agent]
            families[options.spelling(without="n")][options.n] = contrast([own], [1])
        if varied := {family: by_n for family, by_n in sorted(families.items()) if len(by_n) > 1}:
            effects[task] = varied
    return effects
