"""The nstep-pomdp command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import nstep_pomdp
from hidden_state_tools.commands import (
    OUT_HELP,
    AsJson,
    Out,
    command,
    make_app,
    print_json,
    print_lines,
    print_report,
    print_table,
)
from hidden_state_tools.errors import UserError
from hidden_state_tools.files import read_json
from nstep_pomdp.settings import (
    PICK,
    DiagnoseSettings,
    EmbedSettings,
    EvalSettings,
    ReportSettings,
    SweepSettings,
    TrainSettings,
)

app = make_app("Multi-step deep reinforcement learning on partially observable MuJoCo tasks.")

SweepFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of sweep or train.")]
RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="The --out folder of sweep or train, or its runs/KEY.")]


@command(app, "sweep")
def sweep(
    settings: SweepSettings,
    config_file: Annotated[
        Path | None, typer.Argument(metavar="[STUDY.toml]", help="The grid as a file. Flags override it.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help=OUT_HELP)] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print the runs, memory and disk needed.")] = False,
) -> None:
    """Train every combination of env, variant, agent and seed."""
    if dry_run:
        from nstep_pomdp.reports.plan import plan_table

        print_table(plan_table(nstep_pomdp.plan_sweep(out, settings)))
    elif out is None:
        raise UserError("Give a folder for the results with --out.")
    else:
        _show_training(nstep_pomdp.sweep(out, settings), out)


@command(app, "train")
def train(out: Out, settings: TrainSettings) -> None:
    """Train one run."""
    _show_training([nstep_pomdp.train(out, settings)], out)


@command(app, "report")
def report(folder: SweepFolder, settings: ReportSettings, as_json: AsJson = False) -> None:
    """Write the tables, verdicts and report of a sweep, also of one that is unfinished or still running."""
    results = nstep_pomdp.report(folder, settings).results
    if as_json:
        print_json(read_json(folder / "metrics.json"))
    else:
        _show(results, folder)


@command(app, "eval")
def evaluate(
    run: RunFolder,
    settings: EvalSettings,
    video: Annotated[Path | None, typer.Option(help="An .mp4 or .gif file for the first episode.")] = None,
    out: Annotated[Path | None, typer.Option(help="Folder for each episode's return and a report.")] = None,
    as_json: AsJson = False,
) -> None:
    """Play a saved policy, on its own variant or another."""
    evaluation = nstep_pomdp.evaluate(run, settings, out, video)
    if as_json:
        print_json(asdict(evaluation))
        return
    print_table([evaluation.row()])
    if evaluation.video:
        print_lines(f"Video: {evaluation.video}")


@command(app, "export")
def export(
    run: RunFolder,
    out: Annotated[Path, typer.Option(help="An .onnx file, or a folder for policy.onnx.")],
    pick: Annotated[list[str] | None, typer.Option(help=PICK)] = None,
) -> None:
    """Write a saved policy as an ONNX model, which runs without this package."""
    print_lines(f"Policy: {nstep_pomdp.export(run, out, pick or ())}")


@command(app, "embed")
def embed(folder: SweepFolder, out: Out, settings: EmbedSettings) -> None:
    """Draw the states that a sweep's policies visit."""
    nstep_pomdp.embed(folder, out, settings)
    print_report(out)


@command(app, "diagnose")
def diagnose(
    settings: DiagnoseSettings,
    out: Annotated[Path | None, typer.Option(help="Folder for every outcome's effect and a report with plots.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say whether a task or a log hides state, without training an agent."""
    from nstep_pomdp.reports.diagnosis import findings, window_table

    diagnosis = nstep_pomdp.diagnose(settings, out)
    if as_json:
        print_json(asdict(diagnosis))
        return
    for name, text in findings(diagnosis).items():
        print_lines(f"{name + ':':9}{text}")
    if windows := window_table(diagnosis):
        print_lines()
        print_table(windows)
    if out:
        print_report(out)


def _show(results: "list[nstep_pomdp.RunResult]", folder: Path) -> None:
    from nstep_pomdp.reports.tables import returns_table, verdicts_table

    print_table(returns_table(results))
    if verdicts := verdicts_table(read_json(folder / "metrics.json")):
        print_lines()
        print_table(verdicts)
    print_report(folder)


def _show_training(results: "list[nstep_pomdp.RunResult]", out: Path) -> None:
    _show(results, out)
    if any(result.status == "failed" for result in results):
        raise typer.Exit(1)
