"""From held-out errors to a verdict, and to what to do about it.

History also helps a model that fits a Markov task badly. So a gain counts only beyond an allowance for misfit, which
is read from how far equally good memoryless models disagree.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy import stats

from nstep_pomdp.agents.options import RobustOptions
from nstep_pomdp.diagnosis.probe import Errors
from nstep_pomdp.diagnosis.transitions import Matrix, Transitions

FEWEST_STEPS = 1000
_STEPS_FOR_MARKOV, _STEPS_FOR_MARKOV_PER_INPUT = 3000, 200
_SHARE_ALLOWED, _VARIANCE_ALLOWED = 0.02, 0.001
_MARGIN = 0.05
_FEWEST_LEVELS = 20  # A reading with fewer values is taken to be discrete, not rounded.
_ENOUGH = 0.9  # Of the whole gain.


@dataclass(frozen=True)
class Effect:
    """The share of one outcome's memoryless error that history removes. The 95% intervals hold for all at once."""

    name: str
    value: float
    low: float
    high: float
    allowance: float
    flagged: bool
    by_window: list[float]


@dataclass(frozen=True)
class Diagnosis:
    verdict: Literal["markov", "partial", "inconclusive"]
    summary: str
    advice: str
    steps: int
    episodes: int
    effect: Effect | None = None  # The largest that is flagged, or else the one nearest to it.
    dimensions: list[str] = field(default_factory=list)  # The flagged outcomes, largest effect first.
    history: int | None = None  # The steps that suffice. None if not known, or if no window does.
    agent: str | None = None
    windows: list[int | None] = field(default_factory=list)  # Those of `by_window`. None is the whole episode.
    effects: list[Effect] = field(default_factory=list)


def judge(data: Transitions, errors: Errors | None) -> Diagnosis:
    """`errors` is None if there were too few steps to fit any model."""
    needed = max(_STEPS_FOR_MARKOV, _STEPS_FOR_MARKOV_PER_INPUT * (data.observations.shape[1] + data.actions.shape[1]))
    if len(data) and not data.ages.any():
        summary, advice = "Too little data: no episode has a second step.", "Diagnose longer episodes."
    else:
        summary, advice = f"Too little data: {len(data):,} steps.", f"Diagnose {needed:,} steps or more."
    found = Diagnosis("inconclusive", summary, advice, len(data), len(np.unique(data.episodes)))
    if errors is None:
        return found
    effects, surplus = _effects(errors, data)
    nearest = effects[surplus.argmax()]
    found = replace(found, effect=nearest, windows=errors.windows, effects=effects)
    if flagged := sorted((effect for effect in effects if effect.flagged), key=lambda effect: -effect.value):
        history, agent, advice = _remedy(errors, data, flagged)
        return replace(
            found,
            verdict="partial",
            summary=f"The observations hide state: history helps to predict {len(flagged)} of {len(effects)} outcomes.",
            advice=advice,
            effect=flagged[0],
            dimensions=[effect.name for effect in flagged],
            history=history,
            agent=agent,
        )
    if len(data) < needed:
        return found
    if surplus.max() > _MARGIN:
        summary = f"History may or may not help to predict {nearest.name} by more than misfit would explain."
        advice = "Diagnose more steps. Until then, --agent robust serves either case."
        return replace(found, summary=summary, advice=advice, agent="robust")
    summary = "No hidden state found in the states visited."
    advice = "An agent needs no history here: td3 or sac will do. A trained policy may reach other states."
    return replace(found, verdict="markov", summary=summary, advice=advice, history=0, agent="td3")


def _gains(errors: Errors, left: Matrix) -> Matrix:
    """In each group, bounded: an episode in strange states, where every model errs wildly, weighs like any other."""
    memoryless = errors.by_window[0]
    return np.maximum(-1, (memoryless - left) / np.where(memoryless > 0, memoryless, 1))


def _rounding(data: Transitions) -> Matrix:
    """Each outcome's variance from rounding, as a share of its change's. History averages it away in any log."""
    shares = np.zeros(len(data.names))
    for column, (before, after) in enumerate(zip(data.observations.T, data.outcomes.T, strict=False)):
        gaps, variance = np.diff(np.unique(before)), np.var(after - before)
        if len(gaps) >= _FEWEST_LEVELS and variance:
            shares[column] = gaps.min() ** 2 / 12 / variance
    return shares


def _effects(errors: Errors, data: Transitions) -> tuple[list[Effect], Matrix]:
    """And for each outcome, the most by which its gain may exceed its allowance."""
    gains, memoryless = _gains(errors, errors.by_window), errors.by_window[0]
    groups, outcomes = memoryless.shape
    unresolved = (_VARIANCE_ALLOWED + _rounding(data)) * errors.steps
    # Misfit that lasts from step to step is what history cancels best.
    misfit = (1 + 2 * errors.persistence.clip(0)) * errors.disagreement + unresolved
    allowances = np.minimum(1, _SHARE_ALLOWED + misfit / np.maximum(memoryless, misfit))
    reach = stats.t.ppf(1 - 0.025 / outcomes, groups - 1) / math.sqrt(groups)

    def interval(values: Matrix) -> tuple[Matrix, Matrix]:
        mean, margin = values.mean(0), reach * values.std(0, ddof=1)
        return np.maximum(mean - margin, -1), np.minimum(mean + margin, 1)

    least_surplus, most_surplus = interval(gains[-1] - allowances)
    columns = gains[-1].mean(0), *interval(gains[-1]), allowances.mean(0), least_surplus > 0, gains.mean(1).T
    return [Effect(*own) for own in zip(data.names, *(own.tolist() for own in columns), strict=True)], most_surplus


def _remedy(errors: Errors, data: Transitions, flagged: list[Effect]) -> tuple[int | None, str, str]:
    """The steps of history that suffice, an agent, and the advice."""
    main = [effect for effect in flagged if effect.value >= flagged[0].value / 2]
    reached = (np.argmax(np.array(effect.by_window) >= _ENOUGH * effect.value) for effect in main)
    history, usual = errors.windows[max(reached)], RobustOptions().history
    if all(data.names.index(effect.name) == data.observations.shape[1] for effect in flagged):
        advice = (
            "Only the reward depends on the past, and no agent here sees rewards: add what it depends on, such as the "
            "goal, to the observation. In a log, check that each row's reward is the one that followed its action."
        )
        return history, "robust", advice
    if history is None:
        agent = f"robust:history={max(usual, errors.windows[-2] or 0)}"
        advice = f"No short window suffices, as with a slow drift. Calibrate or measure it if you can, or try {agent}."
        return None, agent, advice
    by_actions = dict(zip(data.names, _gains(errors, errors.by_actions).mean(0), strict=True))
    options = [f"history={history}"] if history > usual else []
    late = by_actions[flagged[0].name] >= _ENOUGH * flagged[0].value
    if late and history > RobustOptions().actions:
        options.append(f"actions={history}")
    agent = f"robust:{','.join(options)}".rstrip(":")
    cause = " Past actions alone explain nearly all of it, as with a delay." if late else ""
    return history, agent, f"Train --agent {agent}, or give your own agent a window of {history}.{cause}"
