"""The zsl-gesture command."""

from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

import typer

import zsl_gesture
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
from zsl_gesture.settings import BenchmarkSettings, DataSettings, PredictSettings, SimulateSettings, TrainSettings

app = make_app("Recognise emotions in 3D gestures, also emotions with no labelled clip.")
_DATA = "A manifest, a folder that holds clips.csv, a folder with a subfolder for each label, or EBEDB."
_MOST_NAMES_SHOWN = 4

Data = Annotated[Path, typer.Argument(help=_DATA)]
Run = Annotated[Path, typer.Argument(help="The --out folder of train.")]


@command(app, "inspect")
def inspect(data: Data, as_json: AsJson = False, *, settings: DataSettings) -> None:
    """Show the classes, actors, lengths, joint mapping and repairs, and a picture of the skeleton."""
    inspection = zsl_gesture.inspect(data, settings)
    if as_json:
        print_json(asdict(inspection))
    else:
        _show_inspection(inspection)
    for problem in inspection.problems:
        log.warning("%s", problem)


@command(app, "train")
def train(data: Data, out: Out, settings: TrainSettings) -> None:
    """Train on four fifths of the clips, with the unseen labels withheld, and evaluate on the rest."""
    _show_scores(zsl_gesture.train(data, out, settings), out)


@command(app, "eval")
def evaluate(
    run: Run,
    data: Annotated[Path | None, typer.Option(help=f"Other clips than the held-out ones. {_DATA}")] = None,
    *,
    settings: DataSettings,
) -> None:
    """Score a trained model, and write its metrics.json and report."""
    _show_scores(zsl_gesture.evaluate(run, data, settings), run)


@command(app, "predict")
def predict(
    run: Run,
    clips: Annotated[list[Path], typer.Argument(help="BVH files or .npy arrays, folders of them, or manifests.")],
    as_json: AsJson = False,
    *,
    settings: PredictSettings,
) -> None:
    """Label new clips with any words, and long recordings over time."""
    predictions = zsl_gesture.predict(run, clips, settings)
    for prediction in predictions:
        if prediction.repairs:
            log.info("%s: %s", prediction.file, "; ".join(prediction.repairs))
    if as_json:
        print_json([asdict(prediction) for prediction in predictions])
    else:
        print_table([row for prediction in predictions for row in _prediction_rows(prediction)])


@command(app, "benchmark")
def benchmark(data: Data, out: Out, settings: BenchmarkSettings) -> None:
    """Fill the paper's two tables over several class splits, beside the default method and two controls."""
    comparison = zsl_gesture.benchmark(data, out, settings)
    for table in filter(None, (comparison.method_table(), comparison.network_table())):
        print_table(table)
        print_lines()
    _show_ending(comparison.validation, out)


@command(app, "simulate")
def simulate(out: Out, settings: SimulateSettings) -> None:
    """Write simulated, labelled gestures and simulated word vectors for them."""
    print_lines(f"Simulated gestures: {zsl_gesture.simulate(out, settings)}")


def _show_scores(scores: "zsl_gesture.Scores", run: Path) -> None:
    print_table(scores.table())
    _show_ending(scores.validation, run)


def _show_ending(validation: str, folder: Path) -> None:
    print_lines(f"Validation: {validation}")
    print_report(folder)


def _prediction_rows(prediction: "zsl_gesture.Prediction") -> list[dict[str, Any]]:
    """The whole clip, and then each run of windows that have the same label."""

    def row(file: str, seconds: str, scores: list[dict[str, float]]) -> dict[str, Any]:
        means = {word: sum(own[word] for own in scores) / len(scores) for word in scores[0]}
        best = sorted(means, key=means.__getitem__, reverse=True)[:3]
        listed = ", ".join(f"{word} {means[word]:.2f}" for word in best)
        return {"File": file, "Seconds": seconds, "Label": best[0], "Highest scores": listed}

    runs = [list(moments) for _, moments in groupby(prediction.timeline, lambda moment: moment.label)]
    return [
        row(prediction.file, "all", [prediction.scores]),
        *(row("", f"{run[0].start:.1f} to {run[-1].end:.1f}", [moment.scores for moment in run]) for run in runs),
    ]


def _show_inspection(inspection: "zsl_gesture.Inspection") -> None:
    def counted(counts: dict[str, int]) -> str:
        return ", ".join(f"{name or 'unlabelled'} ({count})" for name, count in counts.items()) or "not given"

    def some(names: list[str]) -> str:
        return ", ".join(names[:_MOST_NAMES_SHOWN]) + (", ..." if len(names) > _MOST_NAMES_SHOWN else "")

    lines = [
        f"Clips: {inspection.clips} usable, {len(inspection.problems)} not",
        f"Classes: {counted(inspection.classes)}",
        f"Actors: {counted(inspection.actors)}",
        f"Recordings: {inspection.recordings or 'not given'}",
        f"Lengths: {', '.join(f'{name} {seconds:.1f} s' for name, seconds in inspection.seconds.items())}",
        f"Frames a second: {', '.join(f'{rate:g}' for rate in inspection.frame_rates)}",
        *(f"Repair, {repair} ({len(names)}): {some(names)}" for repair, names in inspection.repairs.items()),
        *(f"Copies, kept on one side of a split: {some(names)}" for names in inspection.copies),
    ]
    for skeleton in inspection.skeletons:
        lines += [
            f"\nA skeleton of {skeleton.joints} joints ({skeleton.clips}), as in {skeleton.example}:",
            *(f"  {joint:<16}{source}" for joint, source in skeleton.mapping.items()),
            "From the front and the side (O head, L and R wrists):",
            skeleton.picture,
        ]
    print_lines(*lines)
