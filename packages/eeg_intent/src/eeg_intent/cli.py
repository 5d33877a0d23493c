"""The eeg-intent command."""

from pathlib import Path
from typing import Annotated

import typer

import eeg_intent
from eeg_intent.settings import (
    ClassifySettings,
    ExportSettings,
    ExtractSettings,
    InputSettings,
    PredictSettings,
    SimulateSettings,
)
from hidden_state_tools.commands import (
    AsJson,
    Out,
    command,
    make_app,
    print_json,
    print_lines,
    print_report,
    print_table,
)
from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError

app = make_app("From EEG recordings to brain-network features and intentions.")

Inputs = Annotated[list[Path], typer.Argument(help="Recordings, folders of them, a BIDS root, or manifests.")]
Features = Annotated[Path, typer.Argument(metavar="FEATURES", help="The --out folder of extract.")]


@command(app, "inspect")
def inspect(inputs: Inputs, as_json: AsJson = False, *, settings: InputSettings) -> None:
    """Show each recording's subject, channels, events and amplitude, and whether it can be used."""
    inspections = eeg_intent.inspect(inputs, settings)
    problems = [own.problem for own in inspections if own.problem]
    if as_json:
        print_json([vars(own) for own in inspections])
    elif len(problems) < len(inspections):
        print_table(
            [
                {
                    "File": own.file,
                    "Subject": own.subject or "?",
                    "Hz": f"{own.sfreq:g}",
                    "Channels": own.channels,
                    "Placed": own.placed_channels,
                    "Microvolts": f"{own.median_std_uv:.1f}",
                    "Events": ", ".join(f"{event} ({count})" for event, count in own.events.items()),
                }
                for own in inspections
                if not own.problem
            ]
        )
    if len(problems) == len(inspections):
        raise UserError("\n".join(problems))
    for problem in problems:
        log.warning("%s", problem)


@command(app, "extract")
def extract(inputs: Inputs, out: Out, settings: ExtractSettings) -> None:
    """Clean recordings, and compute networks, power, covariances and evoked responses."""
    features = eeg_intent.extract(inputs, out, settings, load=False)
    subjects = len(set(features["subject"].values))
    print_lines(f"Features: {out / 'features.nc'}, {features.sizes['sample']} samples of {subjects} subjects")
    print_report(out)


@command(app, "classify")
def classify(folder: Features, out: Out, settings: ClassifySettings) -> None:
    """Decode the condition in held-out subjects, with controls, and store the fitted pipeline."""
    decoding = eeg_intent.classify(folder, out, settings)
    print_table(decoding.table())
    print_lines(f"Validation: {decoding.scheme}")
    print_report(out)


@command(app, "predict")
def predict(
    model: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of classify.")],
    inputs: Inputs,
    out: Annotated[Path | None, typer.Option(help="Folder for results.csv and a report.")] = None,
    as_json: AsJson = False,
    *,
    settings: PredictSettings,
) -> None:
    """Apply a fitted pipeline to new recordings."""
    rows = [prediction.row() for prediction in eeg_intent.predict(model, inputs, out, settings)]
    (print_json if as_json else print_table)(rows)


@command(app, "export")
def export(folder: Features, out: Out, settings: ExportSettings) -> None:
    """Write features as tidy tables, matrices for mne-connectivity, or graphs as GraphML."""
    print_lines(f"{len(eeg_intent.export(folder, out, settings))} files in {out}")


@command(app, "simulate")
def simulate(out: Out, settings: SimulateSettings) -> None:
    """Write a simulated study of the paper's shape, with planted coupling and the events drink, move, touch."""
    print_lines(f"Simulated study: {len(eeg_intent.simulate(out, settings))} recordings in {out}")
