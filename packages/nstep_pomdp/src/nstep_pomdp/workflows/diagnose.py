"""The diagnose command."""

from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from hidden_state_tools.errors import UserError
from hidden_state_tools.files import checksum
from hidden_state_tools.hardware import resolve_precision
from hidden_state_tools.runs import RunFormat
from nstep_pomdp.agents.tuning import tuned_torch
from nstep_pomdp.diagnosis.exploration import explore
from nstep_pomdp.diagnosis.logs import read_log
from nstep_pomdp.diagnosis.probe import probe
from nstep_pomdp.diagnosis.transitions import Transitions
from nstep_pomdp.diagnosis.verdict import FEWEST_STEPS, Diagnosis, judge
from nstep_pomdp.policies.policy import load_policy
from nstep_pomdp.reports.diagnosis import write_diagnosis
from nstep_pomdp.settings import DiagnoseSettings
from nstep_pomdp.study.store import SWEEP_FORMAT
from nstep_pomdp.tasks.factory import make_task, task_sizes
from nstep_pomdp.tasks.variants import variant_name

DIAGNOSIS_FORMAT = RunFormat("nstep-pomdp diagnose", 1, SWEEP_FORMAT.libraries)
# A policy's actions follow from its history, and without noise would give that history away to the memoryless models.
_POLICY_NOISE = 0.2


def diagnose(settings: DiagnoseSettings, out: Path | str | None = None) -> Diagnosis:
    """Say whether a task, or a log of trajectories, hides state. `out` receives the tables and a report."""
    recorded, generator = settings.model_dump(), np.random.default_rng(settings.seed)
    if settings.data:
        data = read_log(settings.data, settings.observation, settings.action)
        recorded["data_checksum"] = checksum(settings.data)
    else:
        data = _collect(settings, generator)
    with nullcontext() if out is None else DIAGNOSIS_FORMAT.open(Path(out), recorded):
        diagnosis = diagnose_transitions(data, settings.steps, generator)
        if out is not None:
            write_diagnosis(Path(out), diagnosis, settings.model_dump())
    return diagnosis


def diagnose_transitions(data: Transitions, most_steps: int, generator: Generator) -> Diagnosis:
    data = data.in_units(most_steps, generator)
    if len(data) < FEWEST_STEPS or not data.ages.any():
        return judge(data, None)
    with tuned_torch():
        return judge(data, probe(data, generator, getattr(torch, resolve_precision("auto"))))


def _collect(settings: DiagnoseSettings, generator: Generator) -> Transitions:
    if settings.policy is None:
        assert settings.env is not None
        with closing(make_task(settings.env, settings.variant or "mdp", settings.velocity)) as task:
            size = task_sizes(task).action
            return explore(task, settings.steps, settings.seed, lambda _: generator.uniform(-1, 1, size))
    policy = load_policy(settings.policy, settings.pick)
    trained = policy.result
    variant = variant_name(settings.variant or trained.variant)
    if settings.env not in (None, trained.env) or (trained.variant == "rv" and variant != "rv"):
        raise UserError(
            f"The policy in {settings.policy} was trained on {trained.env} {trained.variant}, and cannot act on "
            f"{settings.env or trained.env} {variant}. Leave out --env and --variant, or give another policy."
        )

    def act(window: NDArray[Any]) -> NDArray[Any]:
        return generator.normal(policy(window), _POLICY_NOISE)

    with closing(policy.observing(make_task(trained.env), variant)) as task:
        return explore(task, settings.steps, settings.seed, act, policy.history)
