"""The paper's hypotheses, each as claims that one kind of agent beats another."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

from nstep_pomdp.agents.options import ALGORITHMS, AgentOptions

Agents = Mapping[str, AgentOptions]
Pairs = Sequence[tuple[str, str]]
_EXPLORATION = {"td3": "noise", "sac": "alpha"}
# What the paper's experiments vary. Any other option may be changed, on both sides of a comparison alike.
_TREATMENTS = {"n", "entropy", "history", "accumulate", "average", "noise", "alpha", "clip"}


@dataclass(frozen=True)
class Claim:
    text: str
    pairs: Pairs  # Of an agent that should do better, and one that should do worse.
    on_pomdps: bool = True
    only_as_good: bool = False  # The first need only come within the margin of the second.


@dataclass(frozen=True)
class Hypothesis:
    name: str
    statement: str
    in_paper: str
    claims: Callable[[Agents], Iterator[Claim]]
    needs_mdps: bool = False


def _alike(agents: Agents, algorithm: str, *varied: str) -> list[list[str]]:
    """Groups of agents that differ in the `varied` options alone, and have no other treatment."""
    groups: dict[Any, list[str]] = defaultdict(list)
    for agent, options in agents.items():
        rest = {name: str(value) for name, value in options.changes().items() if name not in varied}
        if options.algorithm == algorithm and not _TREATMENTS & rest.keys():
            groups[frozenset(rest.items())].append(agent)
    return list(groups.values())


def _pairs(
    agents: Agents, algorithm: str, varied: Sequence[str], better: Callable[[Any], bool], worse: Callable[[Any], bool]
) -> Pairs:
    return [
        (first, second)
        for group in _alike(agents, algorithm, *varied)
        for first, second in product(*([name for name in group if test(agents[name])] for test in (better, worse)))
    ]


def _rising(agents: Agents, algorithm: str, option: str, above_default: bool) -> Pairs:
    """Every lower value of an option with every higher one, on one side of its default."""
    default, sign = ALGORITHMS[algorithm].model_fields[option].default, 1 if above_default else -1
    pairs: list[tuple[str, str]] = []
    for group in _alike(agents, algorithm, option):
        values = sorted((getattr(agents[agent], option), agent) for agent in group)
        pairs += combinations([agent for value, agent in values if sign * (value - default) >= 0], 2)
    return pairs


def _against_ppo(agents: Agents) -> Iterator[Claim]:
    for algorithm in _EXPLORATION:
        ours, theirs = ([agent for (agent,) in _alike(agents, name)] for name in (algorithm, "ppo"))
        yield Claim(f"{algorithm.upper()} beats PPO on MDPs", list(product(ours, theirs)), on_pomdps=False)
        yield Claim(f"PPO beats {algorithm.upper()} on POMDPs", list(product(theirs, ours)))


def _n_step_targets(agents: Agents) -> Iterator[Claim]:
    for algorithm in _EXPLORATION:
        pairs = _pairs(agents, algorithm, ("n", "entropy"), lambda own: own.n > 1, lambda own: own.n == 1)
        yield Claim(f"n-step {algorithm.upper()} beats one-step", pairs)


def multi_step_claims(agents: Agents) -> list[Claim]:
    """That an agent which looks further ahead beats one-step TD3 or SAC."""
    return [claim for claim in (*_n_step_targets(agents), *_against_ppo(agents)) if claim.on_pomdps]


def _one_step_ppo(agents: Agents) -> Iterator[Claim]:
    pairs = _pairs(agents, "ppo", ("n",), lambda own: own.n is None, lambda own: own.n == 1)
    yield Claim("PPO beats one-step PPO", pairs)


def _accumulated_rewards(agents: Agents) -> Iterator[Claim]:
    def kind(accumulates: bool, multi_step: bool) -> Callable[[Any], bool]:
        return lambda own: (own.accumulate * own.average > 1, own.n > 1) == (accumulates, multi_step)

    varied, accumulating = ("n", "accumulate", "average"), kind(True, False)
    for algorithm in _EXPLORATION:
        plain, n_step = (_pairs(agents, algorithm, varied, accumulating, kind(False, multi)) for multi in (False, True))
        yield Claim(f"Accumulated rewards lift {algorithm.upper()}", plain)
        yield Claim(f"With them, {algorithm.upper()} is as good as with n-step targets", n_step, only_as_good=True)


def _less_exploration(agents: Agents) -> Iterator[Claim]:
    for algorithm, option in _EXPLORATION.items():
        yield Claim(f"Lower {option} lifts {algorithm.upper()}", _rising(agents, algorithm, option, False))


def _larger_clip(agents: Agents) -> Iterator[Claim]:
    yield Claim("A larger clip ratio lowers PPO", _rising(agents, "ppo", "clip", True))


HYPOTHESES = (
    Hypothesis("1", "TD3 and SAC beat PPO on MDPs and lose to it on POMDPs", "supported", _against_ppo, True),
    Hypothesis("2(1)", "n-step targets lift TD3 and SAC on POMDPs", "supported", _n_step_targets),
    Hypothesis("2(2)", "One-step advantages and value targets hurt PPO on POMDPs", "rejected", _one_step_ppo),
    Hypothesis("3", "Accumulated rewards do what n-step targets do on POMDPs", "rejected", _accumulated_rewards),
    Hypothesis("4(1)", "Less exploration helps TD3 and SAC on POMDPs", "rejected", _less_exploration),
    Hypothesis("4(2)", "A larger clip ratio hurts PPO on POMDPs", "supported", _larger_clip),
)
