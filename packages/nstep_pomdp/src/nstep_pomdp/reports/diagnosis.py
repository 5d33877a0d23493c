"""A diagnosis as text, tables and a page."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from hidden_state_tools.files import write_json
from hidden_state_tools.report import Report
from hidden_state_tools.tables import write_table
from nstep_pomdp.diagnosis.verdict import Diagnosis, Effect

_MOST_NAMED, _MOST_DRAWN, _MOST_CURVES, _BAR_WIDTH = 12, 40, 6, 40


def findings(diagnosis: Diagnosis) -> dict[str, str]:
    lines = {"Verdict": f"{diagnosis.verdict}. {diagnosis.summary}"}
    if effect := diagnosis.effect:
        lines["Effect"] = (
            f"History removes {effect.value:z.0%} ({effect.low:z.0%} to {effect.high:z.0%}) of the error on "
            f"{effect.name}. Misfit could explain {effect.allowance:.0%}."
        )
    if names := diagnosis.dimensions:
        more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
        lines["Helped"] = ", ".join(names[:_MOST_NAMED]) + more
        steps = diagnosis.history
        lines["History"] = (
            f"More than {diagnosis.windows[-2]} steps."
            if steps is None
            else f"{steps} {'step suffices' if steps == 1 else 'steps suffice'}."
        )
    return lines | {"Data": f"{diagnosis.steps:,} steps in {diagnosis.episodes:,} episodes.", "Next": diagnosis.advice}


def window_table(diagnosis: Diagnosis) -> list[dict[str, str]]:
    """The main effect by the length of the history, with bars for a terminal."""
    if not (effect := diagnosis.effect) or not effect.flagged:
        return []
    return [
        {"History": label, "Error removed": f"{gain:z4.0%} {'#' * round(_BAR_WIDTH * gain)}"}
        for label, gain in zip(_labels(diagnosis)[1:], effect.by_window[1:], strict=True)
    ]


def _labels(diagnosis: Diagnosis) -> list[str]:
    return ["episode" if window is None else str(window) for window in diagnosis.windows]


def write_diagnosis(folder: Path, diagnosis: Diagnosis, settings: Mapping[str, Any]) -> None:
    write_json(folder / "metrics.json", asdict(diagnosis))
    task = " ".join(filter(None, (settings["env"], settings["variant"])))
    subject = settings["data"].name if settings["data"] else task if settings["env"] else "the policy's task"
    report = Report(folder, f"nstep-pomdp: does {subject} hide state?")
    report.facts(findings(diagnosis))
    if diagnosis.effects:
        rows = (
            {name: own for name, own in asdict(effect).items() if name != "by_window"} for effect in diagnosis.effects
        )
        write_table(folder / "results.csv", rows)
        _draw(report, diagnosis)
    report.settings(settings)
    report.write()


def _draw(report: Report, diagnosis: Diagnosis) -> None:
    ranked = sorted(diagnosis.effects, key=lambda effect: (not effect.flagged, -effect.value))
    shown = [effect for effect in diagnosis.effects if effect in ranked[:_MOST_DRAWN]]
    report.heading("What history helps to predict")
    report.paragraph(
        "Models predict each next reading and the reward from the present observation and action, and then also from "
        "the past. Errors are squared, and measured on a quarter of the episodes, which no model has seen. History "
        "helps a badly fitted model even if nothing is hidden, so a gain counts only beyond the grey allowance."
    )
    caption = "The share of the error that history removes, with 95% intervals that hold for all outcomes at once."
    if len(shown) < len(ranked):
        caption += f" These are the {len(shown)} largest of {len(ranked)}."
    with report.figure("outcomes", caption, (7.5, 1.3 + 0.2 * len(shown))) as figure:
        _draw_outcomes(figure.add_subplot(xlabel="Error removed by history"), shown)
        figure.legend(loc="outside upper center", ncols=3)
    report.heading("How much history")
    with report.figure("windows", "The largest gains, by the steps of history allowed.", (7.5, 3)) as figure:
        axes = figure.add_subplot(xlabel="Steps of history", ylabel="Error removed", ylim=(-0.05, 1.05))
        curves = ranked[:_MOST_CURVES]
        lines = [
            axes.plot(_labels(diagnosis), own.by_window, "o-" if own.flagged else "o:", markersize=3)[0]
            for own in curves
        ]
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        names = [own.name + ("" if own.flagged else " (within allowance)") for own in curves]
        figure.legend(lines, names, loc="outside right upper")


def _draw_outcomes(axes: Axes, effects: Sequence[Effect]) -> None:
    places = np.arange(len(effects))
    values, lows, highs, allowances, flagged = (
        np.array([getattr(effect, name) for effect in effects])
        for name in ("value", "low", "high", "allowance", "flagged")
    )
    axes.barh(places, allowances, color="0.88", label="Allowance for misfit")
    for chosen, colour, label in ((flagged, "C3", "Hidden state"), (~flagged, "C0", "None shown")):
        if chosen.any():
            reach = np.abs([values - lows, highs - values])[:, chosen]
            axes.errorbar(values[chosen], places[chosen], xerr=reach, fmt="o", markersize=4, color=colour, label=label)
    axes.set_yticks(places, [effect.name for effect in effects])
    axes.set(xlim=(min(-0.02, lows.min() - 0.02), 1.02), ylim=(len(effects) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
