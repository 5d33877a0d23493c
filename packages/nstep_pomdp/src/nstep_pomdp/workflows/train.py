"""The train command."""

from pathlib import Path

from nstep_pomdp.settings import SweepSettings, TrainSettings
from nstep_pomdp.study.store import RunResult
from nstep_pomdp.workflows.sweep import sweep


def train(out: Path | str, settings: TrainSettings) -> RunResult:
    """Train one run: a sweep of one, so a later sweep can grow in the same folder."""
    return sweep(out, SweepSettings(**settings.model_dump(), seeds=1))[0]
