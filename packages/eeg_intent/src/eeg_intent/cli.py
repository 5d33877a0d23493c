"""The eeg-intent command."""

from pathlib import Path
from typing import Annotated

import typer

import eeg_intent
from eeg_intent.settings import ClassifySettings, ExtractSettings, SimulateSettings
from hidden_state_tools.commands import Out, command, make_app, print_table

app = make_app("From EEG recordings to brain-network features and intentions.")


@command(app, "extract")
def extract(
    inputs: Annotated[list[Path], typer.Argument(help="Recordings, folders of them, or manifests.")],
    out: Out,
    settings: ExtractSettings,
) -> None:
    """Clean recordings, and compute graph metrics of phase connectivity in each band and window."""
    features = eeg_intent.extract(inputs, out, settings)["global"]
    typer.echo(f"Features: {out / 'features.nc'}, " + " x ".join(f"{n} {axis}s" for axis, n in features.sizes.items()))
    typer.echo(f"Report: {out / 'report.html'}")


@command(app, "classify")
def classify(
    folder: Annotated[Path, typer.Argument(metavar="FEATURES", help="The --out folder of extract.")],
    out: Out,
    settings: ClassifySettings,
) -> None:
    """Decode the condition in held-out subjects."""
    decoding = eeg_intent.classify(folder, out, settings)
    print_table(decoding.table())
    typer.echo(f"Validation: {decoding.scheme}")
    typer.echo(f"Report: {out / 'report.html'}")


@command(app, "simulate")
def simulate(out: Out, settings: SimulateSettings) -> None:
    """Write a simulated study of the paper's shape, with planted coupling and the events drink, move, touch."""
    typer.echo(f"Simulated study: {len(eeg_intent.simulate(out, settings))} recordings in {out}")
