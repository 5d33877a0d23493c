"""A sweep's tables, as rows of text for the console and the page."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from nstep_pomdp.analysis.comparison import Comparison
from nstep_pomdp.analysis.n_step import EffectOfN
from nstep_pomdp.analysis.rankings import Ranking
from nstep_pomdp.analysis.statistics import Estimate, contrast
from nstep_pomdp.study.store import RunResult

Rows = list[dict[str, Any]]


def grouped(results: Iterable[RunResult], *fields: str) -> dict[tuple[Any, ...], list[RunResult]]:
    groups = defaultdict(list)
    for result in results:
        groups[tuple(getattr(result, field) for field in fields)].append(result)
    return groups


def decimals(value: float) -> int:
    """For a return: one, or enough for three digits if a task's rewards are small."""
    return min(8, max(1, 2 - math.floor(math.log10(abs(value) or 100))))


def amount(value: float) -> str:
    return f"{value:z,.{decimals(value)}f}"


def interval(estimate: Estimate, digits: int) -> str:
    return "-" if estimate.low is None else f"{estimate.low:z,.{digits}f} to {estimate.high:z,.{digits}f}"


def with_interval(estimate: Estimate, digits: int) -> str:
    return f"{estimate.value:z,.{digits}f}" + ("" if estimate.low is None else f" ({interval(estimate, digits)})")


def returns_table(results: Sequence[RunResult]) -> Rows:
    """A row for each env, variant and agent. Runs of different lengths never share a mean."""
    table = []
    for (env, variant, agent), runs in grouped(results, "env", "variant", "agent").items():
        left_out = Counter(run.status for run in runs if run.status != "done")
        notes = "".join(f", {count} {status}" for status, count in left_out.items())
        for (steps,), seeds in (grouped((run for run in runs if run.status == "done"), "steps") or {(0,): []}).items():
            row = {"Task": env, "Variant": variant, "Agent": agent, "Steps": "-", "Seeds": f"{len(seeds)}{notes}"}
            row |= dict.fromkeys(("Final return", "95% interval", "Best return"), "-")
            if seeds:
                final = contrast([np.array([run.final_return for run in seeds])], [1])
                row |= {
                    "Steps": f"{steps:,}",
                    "Final return": amount(final.value),
                    "95% interval": interval(final, decimals(final.value)),
                    "Best return": amount(np.array([run.best_return for run in seeds]).mean()),
                }
            table.append(row)
    return table


def verdicts_table(metrics: Mapping[str, Any]) -> Rows:
    """From the content of `metrics.json`."""
    return [
        {
            "Hypothesis": f"{judgement['hypothesis']}: {judgement['statement']}",
            "Steps": f"{comparison['steps']:,}",
            "Verdict": judgement["verdict"],
            "Claims tested": f"{len(judgement['findings'])} of {len(judgement['findings'] + judgement['untested'])}",
            "In the paper": judgement["in_paper"],
        }
        for comparison in metrics["comparisons"]
        for judgement in comparison["judgements"]
    ]


def claims_table(comparison: Comparison) -> Rows:
    return [
        {
            "Claim": f"{judgement.hypothesis}: {finding.claim}",
            "Effect (95% interval)": with_interval(finding.effect, 2),
            "Tasks": finding.tasks,
            "Seeds": _with_left_out(finding.seeds, finding.left_out),
            "Verdict": f"{finding.verdict}: {finding.reason}",
        }
        for judgement in comparison.judgements
        for finding in judgement.findings
    ]


def signals_table(comparison: Comparison) -> Rows:
    claims = dict.fromkeys(claim for signal in comparison.signals for claim in signal.effects)
    return [
        {"Task": signal.env, "Variant": signal.variant, "Reading": signal.reading}
        | {claim: with_interval(signal.effects[claim], 2) if claim in signal.effects else "-" for claim in claims}
        for signal in comparison.signals
    ]


def ranking_table(ranking: Ranking) -> Rows:
    return [
        {
            "Agent": agent,
            "Runs": _with_left_out(ranking.runs[agent], ranking.left_out[agent]),
            "Interquartile mean score": with_interval(mean, 2),
            f"Probability of improvement over {ranking.baseline}": (
                "-" if agent == ranking.baseline else with_interval(ranking.improvements[agent][ranking.baseline], 2)
            ),
        }
        for agent, mean in ranking.interquartile_means.items()
    ]


def n_table(effects: EffectOfN) -> Rows:
    values = ordered_ns(by_n for families in effects.values() for by_n in families.values())
    return [
        {"Task": env, "Variant": variant, "Agent": family}
        | {f"n = {n}" if n else "lambda-return": amount(by_n[n].value) if n in by_n else "-" for n in values}
        for (env, variant), families in effects.items()
        for family, by_n in families.items()
    ]


def ordered_ns(groups: Iterable[Iterable[int | None]]) -> list[int | None]:
    """PPO's lambda-return comes last."""
    return sorted({n for group in groups for n in group}, key=lambda n: n or np.inf)


def _with_left_out(count: int, left_out: int) -> str:
    return f"{count} ({left_out} failed or unfinished runs left out)" if left_out else str(count)
