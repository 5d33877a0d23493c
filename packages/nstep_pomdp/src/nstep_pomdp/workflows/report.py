"""The report command."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from nstep_pomdp.analysis.comparison import Comparison, comparisons
from nstep_pomdp.reports.sweep import write_sweep
from nstep_pomdp.settings import ReportSettings
from nstep_pomdp.study.floors import stored_floors
from nstep_pomdp.study.store import SWEEP_FORMAT, RunResult, all_results


@dataclass(frozen=True)
class Study:
    results: list[RunResult]
    comparisons: list[Comparison]


def report(folder: Path | str, settings: ReportSettings | None = None) -> Study:
    """Write a sweep's tables and report from the runs that it holds so far. The sweep may still be running."""
    folder, settings = Path(folder), settings or ReportSettings()
    fixed = SWEEP_FORMAT.read(folder)["settings"]
    results = list(all_results(folder).values())
    compared = comparisons(results, partial(stored_floors, folder), settings.margin)
    write_sweep(folder, results, compared, fixed, settings)
    return Study(results, compared)
