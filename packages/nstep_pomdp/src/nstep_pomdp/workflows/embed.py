"""The embed command."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hidden_state_tools.console import track
from hidden_state_tools.errors import UserError
from hidden_state_tools.report import Report
from hidden_state_tools.runs import RunFormat
from hidden_state_tools.tables import write_table
from nstep_pomdp.policies.policy import Policy
from nstep_pomdp.policies.visits import in_a_plane, visited_states
from nstep_pomdp.reports.figures import styles_of, variant_panels
from nstep_pomdp.settings import EmbedSettings
from nstep_pomdp.study.selection import pick_runs
from nstep_pomdp.study.store import SWEEP_FORMAT, RunResult

EMBEDDING_FORMAT = RunFormat("nstep-pomdp embed", 1, SWEEP_FORMAT.libraries)
_METHOD_NAMES = {"pca": "principal components", "trimap": "TriMap"}


@dataclass(frozen=True)
class Visits:
    """One run's states, as (states, 2) in the plane that all runs on its env share."""

    run: RunResult
    points: NDArray[Any]


def embed(run: Path | str, out: Path | str, settings: EmbedSettings | None = None) -> list[Visits]:
    """Embed the states that a sweep's finished policies visit, and draw them by variant and agent."""
    out, settings = Path(out), settings or EmbedSettings()
    if settings.method == "trimap" and not find_spec("trimap"):
        raise UserError("--method trimap needs its extra: pip install './packages/nstep_pomdp[trimap]'.")
    folder, picked = pick_runs(Path(run), settings.pick)
    done = {key: result for key, result in picked.items() if result.status == "done"}
    if not done:
        raise UserError(f"None of these runs in {folder} is done, so there is no policy to follow.")
    with EMBEDDING_FORMAT.open(out, settings.model_dump() | {"sweep": folder.resolve()}):
        report, visits = Report(out, "nstep-pomdp: the states that the policies visit"), []
        report.paragraph(
            f"The states that each final policy visits in {settings.episodes} deterministic episodes. They are the "
            f"uncorrupted observations, standardised and laid out by {_METHOD_NAMES[settings.method]}, once for each "
            f"task. Of {len(picked)} runs, the {len(done)} that are done are shown."
        )
        for number, env in enumerate(dict.fromkeys(result.env for result in done.values()), start=1):
            own = _visits(folder, {key: result for key, result in done.items() if result.env == env}, settings)
            _draw(report, f"states-{number}", env, own)
            visits += own
        rows = (
            {name: getattr(own.run, name) for name in ("env", "variant", "agent", "seed")} | {"x": x, "y": y}
            for own in visits
            for x, y in own.points
        )
        write_table(out / "results.csv", rows)
        report.settings(settings.model_dump())
        report.write()
    return visits


def _visits(folder: Path, results: dict[str, RunResult], settings: EmbedSettings) -> list[Visits]:
    generator, share, states = np.random.default_rng(settings.seed), max(1, settings.states // len(results)), []
    for key in track(list(results), "Policies"):
        states.append(
            generator.permutation(visited_states(Policy(folder, key), settings.episodes, settings.seed))[:share]
        )
    points = in_a_plane(np.concatenate(states), settings.method, settings.seed)
    parts = np.split(points, np.cumsum([len(own) for own in states[:-1]], dtype=int))
    return [Visits(*pair) for pair in zip(results.values(), parts, strict=True)]


def _draw(report: Report, name: str, env: str, visits: Sequence[Visits]) -> None:
    styles, everything = styles_of(own.run.agent for own in visits), np.concatenate([own.points for own in visits])
    caption = f"{env}: visited states. Grey are those of all variants. A few far outliers may lie outside."
    # TriMap throws a few states, such as the first of an episode, a hundred times as far as the rest.
    low, high = np.quantile(everything, [0.01, 0.99], axis=0)
    x_limits, y_limits = np.transpose([low - 0.15 * (high - low) - 1e-6, high + 0.15 * (high - low) + 1e-6])
    with variant_panels(report, name, caption, {own.run.variant for own in visits}, styles, ("", "")) as panels:
        for variant, axes in panels.items():
            shown = [own for own in visits if own.run.variant == variant]
            points = np.concatenate([own.points for own in shown])
            colours = np.repeat([styles[own.run.agent]["color"] for own in shown], [len(own.points) for own in shown])
            # Shuffled, so that no agent's points cover all the others'.
            order = np.random.default_rng(0).permutation(len(points))
            axes.plot(*everything.T, ".", color="0.9", markersize=1.5, zorder=0)
            axes.scatter(points[order, 0], points[order, 1], c=colours[order], s=3, linewidths=0)
            axes.set(xticks=[], yticks=[], xlim=x_limits, ylim=y_limits)
