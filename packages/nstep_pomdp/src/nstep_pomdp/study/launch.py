"""Runs a sweep's jobs in this machine's processes, or on a cluster."""

import math
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError
from hidden_state_tools.workers import in_workers
from nstep_pomdp.settings import SweepSettings
from nstep_pomdp.study.plan import GB, PROCESS_BYTES, Plan
from nstep_pomdp.study.worker import Job

# Short jobs are scheduled sooner, and one that runs out of time is requeued.
_JOB_MINUTES = 240
_MOST_REQUEUES = 1000
_MOST_JOBS_IN_AN_ARRAY = 1000  # Slurm's default limit.


def run_here(jobs: Sequence[Job], plan: Plan) -> None:
    try:
        list(in_workers(jobs, plan.at_once, "give a lower --memory"))
    except (MemoryError, torch.OutOfMemoryError):
        raise UserError("Memory ran out. Give a lower --memory, and the sweep goes on in smaller stacks.") from None


def cluster_library(settings: SweepSettings) -> ModuleType:
    try:
        import submitit
    except ImportError:
        raise UserError("--cluster needs submitit: pip install './packages/nstep_pomdp[cluster]'.") from None
    if settings.cluster == "slurm" and submitit.SlurmExecutor.affinity() < 0:
        raise UserError("--cluster slurm finds no srun here. Run the command on the cluster's login node.")
    return submitit


class _Requeued:
    """A job that submitit puts back in the queue when it is pre-empted or runs out of time."""

    def __init__(self, job: Job) -> None:
        self._job = job

    def __call__(self) -> None:
        self._job()

    def checkpoint(self) -> Any:
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def run_on_cluster(jobs: Sequence[Job], plan: Plan, settings: SweepSettings, logs: Path) -> None:
    """Submit the jobs and wait for them. Ctrl-C cancels them; if this process is killed, they go on."""
    submitit = cluster_library(settings)
    executor = submitit.AutoExecutor(
        logs, settings.cluster, slurm_max_num_timeout=_MOST_REQUEUES, local_max_num_timeout=_MOST_REQUEUES
    )
    given = (option.removeprefix("--").partition("=") for option in settings.sbatch)
    executor.update_parameters(
        name="nstep-pomdp",
        timeout_min=_JOB_MINUTES,
        cpus_per_task=1 + plan.hardware.simulator_processes,
        mem_gb=math.ceil((plan.stack_memory + plan.hardware.simulator_processes * PROCESS_BYTES) / GB) + 1,
        slurm_array_parallelism=plan.at_once,
        slurm_additional_parameters={"requeue": True}
        | ({"gres": "gpu:1"} if plan.hardware.device == "cuda" else {})
        | {name.replace("-", "_"): value or True for name, _, value in given},
    )
    # The local executor starts all that it is given at once.
    wave = _MOST_JOBS_IN_AN_ARRAY if settings.cluster == "slurm" else plan.at_once
    errors = []
    for start in range(0, len(jobs), wave):
        try:
            submitted = executor.submit_array([_Requeued(job) for job in jobs[start : start + wave]])
        except submitit.core.utils.FailedJobError as error:
            raise UserError(f"The cluster refused the jobs. Check --sbatch. {error}") from None
        log.info("Submitted %d jobs from %s on. Their output goes to %s", len(submitted), submitted[0].job_id, logs)
        try:
            errors += [job.job_id for job in submitted if job.exception()]
        except KeyboardInterrupt:
            for job in submitted:
                job.cancel(check=False)
            raise
    if errors:
        raise UserError(
            f"{len(errors)} jobs ended early: see the output of {errors[0]} in {logs}. The same command goes on."
        )
