"""The zsl-gesture command."""

from pathlib import Path
from typing import Annotated

import typer

import zsl_gesture
from hidden_state_tools.commands import Out, command, make_app, print_table
from zsl_gesture.settings import SimulateSettings, TrainSettings

app = make_app("Recognise emotions in 3D gestures, also emotions with no labelled clip.")
_DATA = "A manifest, a folder that holds clips.csv, or a folder with a subfolder for each label."


@command(app, "train")
def train(data: Annotated[Path, typer.Argument(help=_DATA)], out: Out, settings: TrainSettings) -> None:
    """Train on four fifths of the clips, with the unseen labels withheld, and evaluate on the rest."""
    _show(zsl_gesture.train(data, out, settings), out)


@command(app, "eval")
def evaluate(
    run: Annotated[Path, typer.Argument(help="The --out folder of train.")],
    data: Annotated[Path | None, typer.Option(help=f"Other clips than the held-out ones. {_DATA}")] = None,
) -> None:
    """Score a trained model, and write its metrics.json and report."""
    _show(zsl_gesture.evaluate(run, data), run)


@command(app, "simulate")
def simulate(out: Out, settings: SimulateSettings) -> None:
    """Write simulated, labelled gestures and simulated word vectors for them."""
    typer.echo(f"Simulated gestures: {zsl_gesture.simulate(out, settings)}")


def _show(scores: "zsl_gesture.Scores", run: Path) -> None:
    print_table(scores.table())
    typer.echo(f"Validation: {scores.validation}")
    typer.echo(f"Report: {run / 'report.html'}")
