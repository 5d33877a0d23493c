"""The nstep-pomdp command."""

from pathlib import Path
from typing import Annotated

import typer

import nstep_pomdp
from hidden_state_tools.commands import Out, command, make_app, print_table
from nstep_pomdp.settings import SweepSettings, TrainSettings

app = make_app("Multi-step deep reinforcement learning on partially observable MuJoCo tasks.")


@command(app, "sweep")
def sweep(
    out: Out,
    settings: SweepSettings,
    config_file: Annotated[
        Path | None, typer.Argument(metavar="[STUDY.toml]", help="The grid as a file. Flags override it.")
    ] = None,
) -> None:
    """Train every combination of env, variant, agent and seed."""
    _show(nstep_pomdp.sweep(out, settings), out)


@command(app, "train")
def train(out: Out, settings: TrainSettings) -> None:
    """Train one run."""
    _show([nstep_pomdp.train(out, settings)], out)


def _show(results: "list[nstep_pomdp.RunResult]", out: Path) -> None:
    from nstep_pomdp.study.report import returns_table

    print_table(returns_table(results))
    typer.echo(f"Report: {out / 'report.html'}")
    if any(result.status == "failed" for result in results):
        raise typer.Exit(1)
