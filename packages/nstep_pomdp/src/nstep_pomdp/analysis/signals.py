"""The paper's sign of hidden state: on one task, PPO or n-step targets beat one-step TD3 and SAC."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from nstep_pomdp.analysis.hypotheses import multi_step_claims
from nstep_pomdp.analysis.outcomes import Outcomes
from nstep_pomdp.analysis.statistics import Estimate
from nstep_pomdp.analysis.verdicts import finding

# One claim that holds is a sign. Without one, all must have been decided to say that there is none.
_READINGS = {
    "supported": "points to hidden state",
    "too few seeds": "too few seeds",
    "rejected": "no sign",
    "too few steps": "too few steps",
}


@dataclass(frozen=True)
class Signal:
    env: str
    variant: str
    reading: str
    effects: dict[str, Estimate]  # By claim.


def signals(outcomes: Outcomes, margin: float) -> Iterator[Signal]:
    """For each task, from its returns alone: what its variant is called plays no part."""
    claims = [
        replace(claim, text=claim.text.removesuffix(" on POMDPs")) for claim in multi_step_claims(outcomes.options)
    ]
    for task in outcomes.returns:
        if findings := [found for claim in claims if (found := finding(claim, [task], outcomes, margin))]:
            verdict = min((found.verdict for found in findings), key=list(_READINGS).index)
            yield Signal(*task, _READINGS[verdict], {found.claim: found.effect for found in findings})
