"""What the runs say about each hypothesis that they cover."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

from nstep_pomdp.analysis.hypotheses import HYPOTHESES, Claim
from nstep_pomdp.analysis.outcomes import Outcomes, Task
from nstep_pomdp.analysis.statistics import Estimate, Scores, contrast
from nstep_pomdp.tasks.variants import hides_state

Verdict = Literal["supported", "rejected", "too few seeds", "too few steps"]
FEWEST_SEEDS = 3
# A hypothesis needs all its claims, so it takes the first of these that any of them has.
_PRECEDENCE = ("rejected", "too few steps", "too few seeds", "supported")


@dataclass(frozen=True)
class Finding:
    """On one claim. The effect is the mean over tasks of the difference in score, in the claim's direction."""

    claim: str
    verdict: Verdict
    reason: str
    effect: Estimate
    tasks: int
    seeds: int  # The fewest of any agent on any task.
    left_out: int  # Failed and unfinished runs.
    on_pomdps: bool


@dataclass(frozen=True)
class Judgement:
    hypothesis: str
    statement: str
    verdict: Verdict
    in_paper: str
    findings: Sequence[Finding]
    untested: Sequence[str]  # Its claims that no runs cover.


def judgements(outcomes: Outcomes, margin: float) -> Iterator[Judgement]:
    tasks = {kind: [task for task in outcomes.returns if hides_state(task[1]) == kind] for kind in (False, True)}
    for hypothesis in HYPOTHESES:
        claims = {
            claim.text: finding(claim, tasks[claim.on_pomdps], outcomes, margin)
            for claim in hypothesis.claims(outcomes.options)
        }
        findings = [found for found in claims.values() if found]
        untested = [text for text, found in claims.items() if not found]
        if {found.on_pomdps for found in findings} >= ({True, False} if hypothesis.needs_mdps else {True}):
            verdict = min((found.verdict for found in findings), key=_PRECEDENCE.index)
            yield Judgement(hypothesis.name, hypothesis.statement, verdict, hypothesis.in_paper, findings, untested)


def finding(claim: Claim, tasks: Sequence[Task], outcomes: Outcomes, margin: float) -> Finding | None:
    pairs_by_task = {
        task: pairs
        for task in tasks
        if (pairs := [pair for pair in claim.pairs if outcomes.returns[task].keys() >= set(pair)])
    }
    if not pairs_by_task:
        return None
    # An agent may stand in several pairs. Its seeds then enter once, with the sum of its weights.
    scores: dict[tuple[Task, str], Scores] = {}
    weights: dict[tuple[Task, str], float] = defaultdict(float)
    side_means = [0.0, 0.0]
    for task, pairs in pairs_by_task.items():
        own = outcomes.scores(task, {agent for pair in pairs for agent in pair})
        share = 1 / (len(pairs) * len(pairs_by_task))
        for pair in pairs:
            for side, agent in enumerate(pair):
                scores[task, agent] = own[agent]
                weights[task, agent] += -share if side else share
                side_means[side] += share * own[agent].mean()
    effect = contrast(list(scores.values()), list(weights.values()))
    seeds, agents = [len(own) for own in scores.values()], {agent for _, agent in scores}
    needed = max(outcomes.options[agent].fair_budget for agent in agents)
    verdict: Verdict
    if outcomes.steps < needed:
        verdict, reason = "too few steps", f"these agents need {needed:,} steps or more"
    elif max(side_means) <= 0:
        verdict, reason = "too few steps", "neither side has risen above the floor"
    elif min(seeds) < 2 or median(seeds) < FEWEST_SEEDS:  # So that one failed run does not undo a large study.
        verdict, reason = "too few seeds", f"a verdict needs {FEWEST_SEEDS} seeds or more"
    else:
        verdict, reason = _read_interval(effect, margin, claim.only_as_good)
    left_out = outcomes.left_out(agents, claim.on_pomdps)
    return Finding(claim.text, verdict, reason, effect, len(pairs_by_task), min(seeds), left_out, claim.on_pomdps)


def _read_interval(effect: Estimate, margin: float, only_as_good: bool) -> tuple[Verdict, str]:
    _, low, high = effect
    assert low is not None
    assert high is not None
    if only_as_good:
        if high < -margin:
            return "rejected", "it falls short by more than the margin"
        if low > -margin:
            return "supported", "any shortfall is under the margin"
        return "too few seeds", "it may or may not fall short by the margin"
    if high < margin:
        return "rejected", "the effect is reversed" if high < 0 else "the effect is under the margin"
    if low > 0:
        return "supported", "the interval lies above zero"
    return "too few seeds", "the interval holds both zero and the margin"
