"""A sweep's tables and learning curves."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from hidden_state_tools.intervals import mean_interval
from hidden_state_tools.report import Report
from hidden_state_tools.tables import write_table
from nstep_pomdp.study.store import RunResult

_COLUMNS = ("env", "variant", "agent", "seed", "steps", "final_return", "best_return", "status")
_LINE_STYLES = ("-", "--", ":", "-.")


def write_results(folder: Path, results: Sequence[RunResult], settings: Mapping[str, Any]) -> None:
    """Write `results.csv`, `curves.csv` and the report."""
    rows = [{column: getattr(result, column) for column in _COLUMNS} for result in results]
    write_table(folder / "results.csv", rows)
    points = [
        {column: row[column] for column in _COLUMNS[:4]} | {"step": step, "return": value}
        for row, result in zip(rows, results, strict=True)
        for step, value in result.curve
    ]
    if points:
        write_table(folder / "curves.csv", points)

    report = Report(folder, "nstep-pomdp sweep")
    report.paragraph(
        f"A return is the mean raw reward of {settings['eval_episodes']} deterministic episodes, on seeds that "
        "training never uses. The final return is the result. The best return is each run's highest "
        "evaluation: it is chosen on the episodes that it reports, so it flatters. Intervals are 95% t "
        "intervals of the mean over seeds."
    )
    report.table(returns_table(results))
    if failed := [result for result in results if result.status == "failed"]:
        report.heading(f"{len(failed)} of {len(results)} runs failed")
        report.paragraph("The means leave them out, and so flatter an agent that fails.")
        shown = (*_COLUMNS[:5], "error")
        report.table([{column: getattr(result, column) for column in shown} for result in failed])
    _draw_curves(report, [result for result in results if result.status != "failed" and result.curve])
    report.settings(settings)
    report.write()


def returns_table(results: Sequence[RunResult]) -> list[dict[str, str]]:
    """A row for each env, variant and agent. Runs of different lengths never share a mean."""
    table = []
    for (env, variant, agent), runs in _grouped(results, "env", "variant", "agent").items():
        done = [run for run in runs if run.status == "done"]
        left_out = _grouped([run for run in runs if run.status != "done"], "status")
        notes = "".join(f", {len(group)} {status}" for (status,), group in left_out.items())
        for (steps,), seeds in (_grouped(done, "steps") or {(0,): []}).items():
            finals = np.array([run.final_return for run in seeds])
            bests = np.array([run.best_return for run in seeds])
            table.append(
                {
                    "Task": env,
                    "Variant": variant,
                    "Agent": agent,
                    "Steps": f"{steps:,}" if seeds else "-",
                    "Seeds": f"{len(seeds)}{notes}",
                    "Final return": f"{finals.mean():,.1f}" if seeds else "-",
                    "95% interval": "{:,.1f} to {:,.1f}".format(*mean_interval(finals)) if seeds[1:] else "-",
                    "Best return": f"{bests.mean():,.1f}" if seeds else "-",
                }
            )
    return table


def _grouped(results: Sequence[RunResult], *fields: str) -> dict[tuple[Any, ...], list[RunResult]]:
    groups = defaultdict(list)
    for result in results:
        groups[tuple(getattr(result, field) for field in fields)].append(result)
    return groups


def _draw_curves(report: Report, results: Sequence[RunResult]) -> None:
    styles = {
        agent: {"color": f"C{number % 10}", "linestyle": _LINE_STYLES[number // 10 % len(_LINE_STYLES)]}
        for number, agent in enumerate(sorted({result.agent for result in results}))
    }
    for number, ((env,), runs) in enumerate(_grouped(results, "env").items(), start=1):
        variants = sorted(_grouped(runs, "variant").items(), key=lambda item: item[0] != ("mdp",))
        caption = f"{env}: evaluation returns, unsmoothed. Thick lines are means, and thin lines single seeds."
        report.heading(f"Learning curves on {env}")
        with report.figure(f"curves-{number}", caption, (min(2.5 + 3.4 * len(variants), 12), 3.6)) as figure:
            panels = figure.subplots(1, len(variants), sharey=True, squeeze=False)[0]
            panels[0].set_ylabel("Return")
            for axes, ((variant,), own) in zip(panels, variants, strict=True):
                axes.set(title=variant, xlabel="Steps")
                axes.xaxis.set_major_formatter(EngFormatter(sep=""))
                for (agent,), seeds in _grouped(own, "agent").items():
                    _draw_agent(axes, seeds, styles[agent])
            agents = sorted({run.agent for run in runs})
            lines = [Line2D([], [], linewidth=2, **styles[agent]) for agent in agents]  # type: ignore[arg-type]
            figure.legend(lines, agents, loc="outside lower center", ncols=min(len(agents), 5))


def _draw_agent(axes: Axes, seeds: Sequence[RunResult], style: Mapping[str, Any]) -> None:
    curves = [dict(run.curve) for run in seeds]
    for curve in curves:
        axes.plot(list(curve), list(curve.values()), linewidth=0.6, alpha=0.45, **style)
    # Only steps that every seed reached: a mean over changing seeds would jump.
    steps = sorted(set.intersection(*map(set, curves)))
    means = [np.mean([curve[step] for curve in curves]) for step in steps]
    axes.plot(steps, means, linewidth=2, marker="o" if len(steps) == 1 else None, **style)
