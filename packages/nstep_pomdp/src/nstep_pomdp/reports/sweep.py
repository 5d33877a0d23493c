"""A sweep's files of results, and its page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from hidden_state_tools.files import write_json
from hidden_state_tools.report import Report
from hidden_state_tools.tables import write_table
from nstep_pomdp.agents.options import parse_agent
from nstep_pomdp.analysis.comparison import Comparison
from nstep_pomdp.analysis.statistics import Estimate
from nstep_pomdp.reports.figures import draw_curves, draw_effect_of_n, draw_ranking, styles_of
from nstep_pomdp.reports.tables import (
    amount,
    claims_table,
    grouped,
    n_table,
    ranking_table,
    returns_table,
    signals_table,
    verdicts_table,
)
from nstep_pomdp.settings import ReportSettings
from nstep_pomdp.study.store import SWEEP_FORMAT, RunResult
from nstep_pomdp.tasks.variants import describe_variant

_COLUMNS = ("env", "variant", "agent", "seed", "steps", "final_return", "best_return", "status")
_MOST_AGENTS_IN_A_FIGURE = 8
_MOST_TASKS_NAMED = 8


def _metrics(results: Sequence[RunResult], comparisons: Sequence[Comparison], margin: float) -> dict[str, Any]:
    runs = dict.fromkeys(("done", "unfinished", "failed"), 0) | Counter(result.status for result in results)
    return {"format_version": SWEEP_FORMAT.version, "runs": runs, "margin": margin, "comparisons": _plain(comparisons)}


def _plain(value: Any) -> Any:
    """As JSON values. A task, as a key, is its env and variant with a space between."""
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Estimate):
        return value._asdict()
    if isinstance(value, Mapping):
        return {
            " ".join(key) if isinstance(key, tuple) else str(key or "lambda"): _plain(own) for key, own in value.items()
        }
    return [_plain(own) for own in value] if isinstance(value, list | tuple) else value


def write_sweep(
    folder: Path,
    results: Sequence[RunResult],
    comparisons: Sequence[Comparison],
    fixed: Mapping[str, Any],
    settings: ReportSettings,
) -> None:
    """Write `results.csv`, `curves.csv`, `metrics.json` and the page."""
    rows = [{column: getattr(result, column) for column in _COLUMNS} for result in results]
    write_table(folder / "results.csv", rows)
    evaluated = [result for result in results if result.curve]
    if evaluated:
        points = (
            {column: getattr(result, column) for column in _COLUMNS[:4]} | {"step": step, "return": value}
            for result in evaluated
            for step, value in result.curve
        )
        write_table(folder / "curves.csv", points)
    summary = _metrics(results, comparisons, settings.margin)
    write_json(folder / "metrics.json", summary)

    report = Report(folder, "nstep-pomdp: agents compared")
    counts = ", ".join(f"{count:,} {status}" for status, count in summary["runs"].items() if count)
    (report.paragraph if summary["runs"]["done"] == len(results) else report.caution)(
        f"Runs: {counts}. Tables and verdicts use the runs that are done."
    )
    report.facts({variant: describe_variant(variant) for variant in dict.fromkeys(own.variant for own in results)})
    _verdicts(report, comparisons, summary)
    if failed := [result for result in results if result.status == "failed"]:
        report.heading(f"{len(failed)} of {len(results)} runs failed")
        report.paragraph("The means leave them out, and so flatter an agent that fails.")
        report.table([{column: getattr(result, column) for column in (*_COLUMNS[:5], "error")} for result in failed])
    report.heading("Returns")
    report.paragraph(
        f"A return is the mean raw reward of {fixed['eval_episodes']} deterministic episodes, on seeds that "
        "training never uses. The final return is the result. The best return is each run's highest "
        "evaluation: it is chosen on the episodes that it reports, so it flatters. Intervals are 95% t "
        "intervals of the mean over seeds."
    )
    report.table(returns_table(results))
    _curves(report, [result for result in evaluated if result.status != "failed"], settings.smooth)
    for comparison in comparisons:
        _rankings(report, comparison)
        _effect_of_n(report, comparison)
        _signals(report, comparison)
    report.settings(fixed)
    report.write()


def _verdicts(report: Report, comparisons: Sequence[Comparison], summary: Mapping[str, Any]) -> None:
    report.heading("The paper's hypotheses")
    if not (verdicts := verdicts_table(summary)):
        report.paragraph("The finished runs cover none of them. Each has a study file that lists what it needs.")
        return
    report.table(verdicts)
    report.paragraph(
        "A verdict holds for these tasks and this budget. A hypothesis is supported if all the claims below are, and "
        "rejected if one is. A claim's effect is the difference in score, averaged over tasks, with a t interval over "
        "seeds. A score is 0 for doing nothing or acting at random, whichever pays more, and 1 for the best agent "
        f"compared on that task. An effect shown to be under the margin of {summary['margin']:g} rejects its claim."
    )
    for comparison in comparisons:
        if comparison.judgements:
            if len(comparisons) > 1:
                report.paragraph(f"At {comparison.steps:,} steps:")
            report.table(claims_table(comparison))
        if untested := [claim for judgement in comparison.judgements for claim in judgement.untested]:
            report.paragraph(
                f"No runs cover these claims, and the verdicts say nothing of them: {'; '.join(untested)}."
            )


def _curves(report: Report, results: Sequence[RunResult], smooth: float) -> None:
    for number, ((env,), runs) in enumerate(grouped(results, "env").items(), start=1):
        report.heading(f"Learning curves on {env}")
        algorithms = {agent: parse_agent(agent).algorithm for agent in {run.agent for run in runs}}
        if len(algorithms) <= _MOST_AGENTS_IN_A_FIGURE:
            draw_curves(report, f"curves-{number}", env, runs, styles_of(algorithms), smooth)
            continue
        for algorithm in sorted(set(algorithms.values())):
            own = [run for run in runs if algorithms[run.agent] == algorithm]
            styles = styles_of(run.agent for run in own)
            draw_curves(report, f"curves-{number}-{algorithm}", f"{env}, {algorithm}", own, styles, smooth)


def _rankings(report: Report, comparison: Comparison) -> None:
    for number, ranking in enumerate(comparison.rankings, start=1):
        count = len(ranking.tasks)
        report.heading(f"Agents on {count} {ranking.kind}{'s' * (count > 1)}, at {comparison.steps:,} steps")
        text = f"Tasks: {', '.join(map(' '.join, ranking.tasks))}. " if count <= _MOST_TASKS_NAMED else ""
        if number == 1:
            floors = "; ".join(f"{amount(floor)} on {env}" for env, floor in comparison.floors.items())
            text += (
                f"A score is 0 at the floor ({floors}) and 1 at the best agent's mean on that task. Intervals are 95% "
                "bootstrap intervals that resample the seeds of each task. With few seeds they are too narrow."
            )
        if text:
            report.paragraph(text)
        report.table(ranking_table(ranking))
        draw_ranking(report, f"ranking-{comparison.steps}-{number}", ranking)


def _effect_of_n(report: Report, comparison: Comparison) -> None:
    if not (effects := comparison.effect_of_n):
        return
    report.heading(f"The effect of n, at {comparison.steps:,} steps")
    report.table(n_table(effects))
    for number, env in enumerate(dict.fromkeys(env for env, _ in effects), start=1):
        by_variant = {variant: families for (own, variant), families in effects.items() if own == env}
        draw_effect_of_n(report, f"n-{comparison.steps}-{number}", env, by_variant)


def _signals(report: Report, comparison: Comparison) -> None:
    if not comparison.signals:
        return
    report.heading(f"Does the task hide state? A second opinion, at {comparison.steps:,} steps")
    report.paragraph(
        "The paper takes it as a sign of hidden state if PPO or n-step targets beat one-step TD3 or SAC. Below are "
        "those differences in score on each task, with 95% t intervals. The sign is weak: looking further ahead also "
        "helps on many MDPs. The diagnose command tests the observations themselves."
    )
    report.table(signals_table(comparison))
