"""The sweep command."""

import os
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import gymnasium as gym
import joblib

from hidden_state_tools.console import log, progress
from hidden_state_tools.hardware import resolve_precision
from nstep_pomdp.settings import SweepSettings
from nstep_pomdp.study.plan import Run, expand_grid, pack_stacks
from nstep_pomdp.study.report import write_results
from nstep_pomdp.study.store import SWEEP_FORMAT, RunResult, RunStore, all_results
from nstep_pomdp.tasks.factory import make_task

# These change what a run's numbers mean, so a folder keeps them. The grid and the step budget may grow.
_FIXED_SETTINGS = {"eval_every", "eval_episodes", "precision", "velocity"}


def sweep(out: Path | str, settings: SweepSettings) -> list[RunResult]:
    """Train the runs of the grid that `out` does not hold yet, and return their results in the grid's order.

    The tables and the report cover every run in `out`, those of earlier grids too.
    """
    out = Path(out)
    runs = expand_grid(settings)
    task_sizes = {task: _task_size(*task, settings) for task in dict.fromkeys((r.env, r.variant) for r in runs)}
    fixed = settings.model_dump(include=_FIXED_SETTINGS) | {"precision": resolve_precision(settings.precision)}
    grid = settings.model_dump(exclude=_FIXED_SETTINGS | {"workers"})
    stores = {run: RunStore(out, run.key) for run in runs}
    with SWEEP_FORMAT.open(out, fixed, grid=grid):
        steps_done = {run: store.checkpoint_steps() for run, store in stores.items() if _needs_work(store, settings)}
        log.info("%d runs of %d steps: %d to train", len(runs), settings.steps, len(steps_done))
        if steps_done:
            workers = settings.workers or joblib.cpu_count()
            with _watching({stores[run]: done for run, done in steps_done.items()}, settings.steps):
                _train(pack_stacks(steps_done, task_sizes, workers), settings, out, workers)
        write_results(out, all_results(out), fixed)
    results = [result for store in stores.values() if (result := store.result())]
    for result in results:
        if result.error:
            log.warning(
                "%s %s %s seed %d failed, %s", result.env, result.variant, result.agent, result.seed, result.error
            )
    return results


def _task_size(env: str, variant: str, settings: SweepSettings) -> tuple[int, int]:
    """Making each task once also refuses a wrong one before any training."""
    with closing(make_task(env, variant, settings.velocity)) as task:
        return gym.spaces.flatdim(task.observation_space), gym.spaces.flatdim(task.action_space)


def _needs_work(store: RunStore, settings: SweepSettings) -> bool:
    """Failed runs are tried again, since the user may have mended the task."""
    result = store.result()
    if result is not None and result.status == "done" and result.steps >= settings.steps:
        return False
    return store.checkpoint_steps() <= settings.steps


def _train(stacks: Sequence[Sequence[Run]], settings: SweepSettings, out: Path, workers: int) -> None:
    from nstep_pomdp.study.worker import Origin, train_stack  # A refused grid need not wait for torch.

    origin = Origin(os.getpid(), sys.path, {env: gym.registry[env] for env in settings.env if env in gym.registry})
    parallel = joblib.Parallel(min(workers, len(stacks)), backend="loky", batch_size=1)
    parallel(joblib.delayed(train_stack)(stack, settings, out.resolve(), origin) for stack in stacks)


@contextmanager
def _watching(steps_at_start: Mapping[RunStore, int], budget: int) -> Iterator[None]:
    """Show progress from the results that the workers store."""
    steps, over = dict(steps_at_start), threading.Event()
    with progress("Training steps", budget * len(steps), sum(steps.values())) as report:

        def watch() -> None:
            while not over.wait(1 + len(steps) / 100):
                for store in [store for store, done in steps.items() if done < budget]:
                    if result := store.result():
                        steps[store] = result.steps
                report(sum(steps.values()))

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
            report(budget * len(steps))
        finally:
            over.set()
            watcher.join()
