"""The sweep command."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from rich.filesize import decimal

from hidden_state_tools.console import log, progress
from hidden_state_tools.errors import UserError
from hidden_state_tools.files import digest, read_json, write_json
from hidden_state_tools.runs import require_same_settings
from nstep_pomdp.layout import Sizes
from nstep_pomdp.settings import SweepSettings
from nstep_pomdp.study.grid import Run, expand_grid
from nstep_pomdp.study.launch import cluster_library, run_here, run_on_cluster
from nstep_pomdp.study.plan import Plan, choose_hardware, make_plan
from nstep_pomdp.study.stack import Hardware
from nstep_pomdp.study.store import SWEEP_FORMAT, Claim, RunResult, RunStore, claimed
from nstep_pomdp.study.worker import Job
from nstep_pomdp.tasks.factory import make_task, task_sizes
from nstep_pomdp.tasks.known import KnownTasks
from nstep_pomdp.workflows.report import report

# These change what a run's numbers mean, so a folder keeps them. The grid and the step budget may grow.
_FIXED_SETTINGS = {"eval_every", "eval_episodes", "precision", "velocity"}
_GRID_SETTINGS = {"env", "variant", "agent", "seeds", "seed", "steps"}


def sweep(out: Path | str, settings: SweepSettings) -> list[RunResult]:
    """Train the runs of the grid that `out` does not hold yet, and return their results in the grid's order.

    The tables and the report cover every run in `out`, those of earlier grids too.
    """
    out = Path(out).resolve()
    plan = plan_sweep(out, settings)
    _require_disk(out, plan)
    with SWEEP_FORMAT.open(out, _fixed(settings, plan.hardware), grid=settings.model_dump(include=_GRID_SETTINGS)):
        log.info("%d runs of %d steps: %d to train", len(plan.sizes), settings.steps, plan.runs_to_train)
        with claimed(out) as claim:
            if plan.stacks:
                _train(out, plan, settings, claim)
        report(out)
    results = [result for run in plan.sizes if (result := RunStore(out, run.key).result())]
    for result in results:
        if result.error:
            log.warning(
                "%s %s %s seed %d failed, %s", result.env, result.variant, result.agent, result.seed, result.error
            )
    return results


def plan_sweep(out: Path | str | None, settings: SweepSettings) -> Plan:
    """What `sweep` would train, and the memory and disk that it would need. Nothing is written."""
    sizes, hardware = _checked_grid(settings), choose_hardware(settings)
    steps_done = dict.fromkeys(sizes, 0)
    if out is not None and Path(out, "runs").exists():
        out = Path(out)
        require_same_settings(out, SWEEP_FORMAT.read(out)["settings"], _fixed(settings, hardware))
        stores = {run: RunStore(out, run.key) for run in sizes}
        steps_done = {run: own.checkpoint_steps() for run, own in stores.items() if own.needs_work(settings.steps)}
        for run in steps_done:
            stores[run].require_sizes(sizes[run])
    return make_plan(sizes, steps_done, settings, hardware)


def _checked_grid(settings: SweepSettings) -> dict[Run, Sizes]:
    """Each run with its task's sizes. Making each task once also refuses a wrong one before any training."""
    runs = expand_grid(settings)
    if settings.cluster:
        cluster_library(settings)
    elif settings.sbatch:
        raise UserError("--sbatch has no effect without --cluster slurm.")
    sizes = {}
    for env, variant in dict.fromkeys((run.env, run.variant) for run in runs):
        with closing(make_task(env, variant, settings.velocity)) as task:
            sizes[env, variant] = task_sizes(task)
    return {run: sizes[run.env, run.variant] for run in runs}


def _fixed(settings: SweepSettings, hardware: Hardware) -> dict[str, Any]:
    return settings.model_dump(mode="json", include=_FIXED_SETTINGS) | {"precision": hardware.precision}


def _train(out: Path, plan: Plan, settings: SweepSettings, claim: Claim) -> None:
    tasks = KnownTasks.here(settings.env)
    with _kept_stacks(out, plan, settings) as stacks, _watching(out, plan, settings.steps):
        jobs = [
            Job(stack, [plan.sizes[run] for run in stack], settings, plan.hardware, out, claim, tasks)
            for stack in stacks
        ]
        if settings.cluster:
            run_on_cluster(jobs, plan, settings, out / "jobs")
        else:
            run_here(jobs, plan)


def _require_disk(out: Path, plan: Plan) -> None:
    free = shutil.disk_usage(next(folder for folder in (out, *out.parents) if folder.exists())).free
    if plan.disk > free:
        raise UserError(
            f"The checkpoints need about {decimal(plan.disk)} more, and the disk of {out} has {decimal(free)} "
            "free. Use another disk, fewer runs or a smaller buffer."
        )


@contextmanager
def _kept_stacks(out: Path, plan: Plan, settings: SweepSettings) -> Iterator[list[list[Run]]]:
    """The plan's stacks, or those with which the same command was interrupted: others would round differently."""
    path, command = out / "stacks.json", digest(settings.model_dump(mode="json"), plan.hardware.device)
    keys = [[run.key for run in stack] for stack in plan.stacks]
    if path.exists() and (kept := read_json(path))["command"] == command:
        waiting = {key for stack in keys for key in stack}
        if waiting <= {key for stack in kept["stacks"] for key in stack}:
            keys = [stack for stack in kept["stacks"] if waiting.intersection(stack)]
    write_json(path, {"format_version": SWEEP_FORMAT.version, "command": command, "stacks": keys})
    by_key = {run.key: run for run in plan.sizes}
    yield [[by_key[key] for key in stack] for stack in keys]
    path.unlink()


@contextmanager
def _watching(out: Path, plan: Plan, budget: int) -> Iterator[None]:
    """Show progress from the results that the workers store."""
    stores = [RunStore(out, run.key) for stack in plan.stacks for run in stack]
    steps, over = {store: store.checkpoint_steps() for store in stores}, threading.Event()
    with progress("Training steps", budget * len(steps), sum(steps.values())) as show:

        def watch() -> None:
            while not over.wait(1 + len(steps) / 100):
                for store in [store for store, done in steps.items() if done < budget]:
                    if result := store.result():
                        steps[store] = result.steps
                show(sum(steps.values()))

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
            show(budget * len(steps))
        finally:
            over.set()
            watcher.join()
