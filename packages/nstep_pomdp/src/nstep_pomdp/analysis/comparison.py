"""All that is computed from a sweep's runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from nstep_pomdp.analysis.n_step import EffectOfN, effect_of_n
from nstep_pomdp.analysis.outcomes import Outcomes
from nstep_pomdp.analysis.rankings import Ranking, rankings
from nstep_pomdp.analysis.signals import Signal, signals
from nstep_pomdp.analysis.verdicts import Judgement, judgements
from nstep_pomdp.study.store import RunResult

_MOST_BUDGETS = 4


@dataclass(frozen=True)
class Comparison:
    """Agents compared after the same number of steps."""

    steps: int
    floors: dict[str, float]
    judgements: list[Judgement]
    rankings: list[Ranking]
    effect_of_n: EffectOfN
    signals: list[Signal]


def comparisons(
    results: Sequence[RunResult], floors: Callable[[Sequence[str]], Mapping[str, float]], margin: float
) -> list[Comparison]:
    """One for each of the largest budgets at which runs ended and agents can be compared.

    `floors` gives those of a list of envs. It plays episodes, so it is asked only if there is a comparison.
    """
    budgets = sorted({result.steps for result in results if result.status == "done"}, reverse=True)
    compared: list[Comparison] = []
    for steps in budgets:
        if len(compared) < _MOST_BUDGETS and (outcomes := Outcomes(results, steps)).compares_agents:
            outcomes.floors |= floors(list(outcomes.floors))
            analyses = list(judgements(outcomes, margin)), list(rankings(outcomes)), effect_of_n(outcomes)
            compared.append(Comparison(steps, outcomes.floors, *analyses, list(signals(outcomes, margin))))
    return compared
