"""A sweep's figures."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter
from scipy.ndimage import gaussian_filter1d

from hidden_state_tools.intervals import mean_interval
from hidden_state_tools.report import Report
from nstep_pomdp.analysis.rankings import MOST_AGENTS_PAIRED, Ranking
from nstep_pomdp.analysis.statistics import Estimate
from nstep_pomdp.reports.tables import grouped, ordered_ns
from nstep_pomdp.study.store import RunResult
from nstep_pomdp.tasks.variants import VARIANTS, parse_variant

Styles = Mapping[str, Mapping[str, Any]]
_LINE_STYLES = ("-", "--", ":", "-.")
_MOST_COLUMNS, _MOST_PANELS, _MOST_NAMES = 3, 30, 40
_FEWEST_SEEDS_FOR_AN_INTERVAL = 5  # That of fewer would flood the panel.


def styles_of(names: Iterable[str]) -> Styles:
    return {
        name: {"color": f"C{number % 10}", "linestyle": _LINE_STYLES[number // 10 % len(_LINE_STYLES)]}
        for number, name in enumerate(sorted(set(names)))
    }


@contextmanager
def variant_panels(
    report: Report, name: str, caption: str, variants: Iterable[str], styles: Styles, labels: tuple[str, str]
) -> Iterator[dict[str, Axes]]:
    """A figure with a panel for each variant, and one legend of the `styles`."""
    parsed = {variant: parse_variant(variant) for variant in variants}
    ordered = sorted(parsed, key=lambda variant: (VARIANTS.index(parsed[variant][0]), parsed[variant][1]))
    if len(ordered) > _MOST_PANELS:
        ordered, caption = ordered[:_MOST_PANELS], f"{caption} Only the first {_MOST_PANELS} variants are drawn."
    columns = 2 if len(ordered) == 4 else min(len(ordered), _MOST_COLUMNS)
    rows, width = math.ceil(len(ordered) / columns), 3.4 + 2.3 * columns
    names = list(styles)[:_MOST_NAMES]
    legend_columns = max(1, min(len(names), int(width / (0.7 + 0.07 * max(map(len, names))))))
    with report.figure(
        name, caption, (width, 0.6 + 2.6 * rows + 0.2 * math.ceil(len(names) / legend_columns))
    ) as figure:
        panels = {variant: figure.add_subplot(rows, columns, number) for number, variant in enumerate(ordered, 1)}
        for number, (variant, axes) in enumerate(panels.items()):
            axes.set(title=variant, xlabel=labels[0], ylabel="" if number % columns else labels[1])
        yield panels
        lines = [Line2D([], [], linewidth=2, **styles[own]) for own in names]
        figure.legend(lines, names, loc="outside lower center", ncols=legend_columns)


def draw_curves(
    report: Report, name: str, title: str, runs: Sequence[RunResult], styles: Styles, smooth: float
) -> None:
    smoothing = f"smoothed by a Gaussian of {smooth:g} evaluations" if smooth else "unsmoothed"
    caption = (
        f"{title}: mean evaluation return, {smoothing}. The shade is its 95% t interval over seeds or, with under "
        f"{_FEWEST_SEEDS_FOR_AN_INTERVAL} seeds, reaches from the lowest seed to the highest."
    )
    by_variant = {variant: own for (variant,), own in grouped(runs, "variant").items()}
    shown = {agent: styles[agent] for agent in sorted({run.agent for run in runs})}
    with variant_panels(report, name, caption, by_variant, shown, ("Steps", "Return")) as panels:
        for variant, axes in panels.items():
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            for (agent,), seeds in grouped(by_variant[variant], "agent").items():
                _draw_agent(axes, seeds, styles[agent], smooth)


def _draw_agent(axes: Axes, seeds: Sequence[RunResult], style: Mapping[str, Any], smooth: float) -> None:
    curves = [dict(run.curve) for run in seeds]
    # Only steps that every seed reached: a mean over changing seeds would jump.
    steps = sorted(set.intersection(*map(set, curves)))
    if not steps:
        return
    values = np.array([[curve[step] for step in steps] for curve in curves])
    if smooth:
        values = gaussian_filter1d(values, smooth, mode="nearest")
    few = len(values) < _FEWEST_SEEDS_FOR_AN_INTERVAL
    low, high = (values.min(axis=0), values.max(axis=0)) if few else mean_interval(values)
    axes.fill_between(steps, low, high, color=style["color"], alpha=0.15, linewidth=0)
    axes.plot(steps, values.mean(axis=0), linewidth=1.6, marker="o" if len(steps) == 1 else None, **style)


def draw_ranking(report: Report, name: str, ranking: Ranking) -> None:
    agents = list(ranking.interquartile_means)[:MOST_AGENTS_PAIRED]
    paired = len(ranking.interquartile_means) <= MOST_AGENTS_PAIRED
    caption = "Interquartile mean scores, with 95% stratified bootstrap intervals."
    if paired:
        caption += (
            " Right: the probability that a run of the row's agent beats one of the agent with the column's rank."
        )
    with report.figure(name, caption, (min(7 + 0.25 * len(agents), 12), 1.1 + 0.3 * len(agents))) as figure:
        axes, *matrix = figure.subplots(1, 1 + paired, sharey=True, squeeze=False)[0]
        for row, agent in enumerate(agents):
            value, low, high = ranking.interquartile_means[agent]
            axes.plot(value, row, "o", color="C0")
            if low is not None:
                axes.plot([low, high], [row, row], color="C0")
        axes.set_yticks(range(len(agents)), [f"{rank}. {agent}" for rank, agent in enumerate(agents, 1)])
        axes.set(xlabel="Score: 0 is the floor", ylim=(len(agents) - 0.5, -0.5))
        if paired:
            unset = Estimate(np.nan)
            chances = np.array(
                [[ranking.improvements[own].get(other, unset).value for other in agents] for own in agents]
            )
            matrix[0].imshow(chances, cmap="RdBu", vmin=-0.4, vmax=1.4, aspect="auto")
            matrix[0].set_xticks(range(len(agents)), map(str, range(1, len(agents) + 1)))
            matrix[0].set_xlabel("Probability of improvement, %")
            for row, column in np.argwhere(~np.isnan(chances)):
                matrix[0].text(column, row, f"{100 * chances[row, column]:.0f}", ha="center", va="center", size=7)


def draw_effect_of_n(
    report: Report, name: str, env: str, by_variant: Mapping[str, Mapping[str, Mapping[int | None, Estimate]]]
) -> None:
    styles = styles_of(family for families in by_variant.values() for family in families)
    values = ordered_ns(by_n for families in by_variant.values() for by_n in families.values())
    caption = f"{env}: mean return by n, with 95% t intervals over seeds."
    with variant_panels(report, name, caption, by_variant, styles, ("n", "Return")) as panels:
        for variant, axes in panels.items():
            axes.set_xticks(range(len(values)), [str(n or "lambda") for n in values])
            axes.set_xlim(-0.4, len(values) - 0.6)
            for number, (family, by_n) in enumerate(by_variant[variant].items()):
                own = ordered_ns([by_n])
                means, lows, _ = np.array([by_n[n] for n in own], float).T
                places = [values.index(n) + 0.2 * (number + 0.5) / len(by_variant[variant]) - 0.1 for n in own]
                axes.errorbar(places, means, means - lows, marker="o", elinewidth=0.8, **styles[family])
