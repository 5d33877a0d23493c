"""Takes one stack from its checkpoints to the step budget, storing as it goes."""

import os
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from gymnasium.envs.registration import EnvSpec, registry

from nstep_pomdp.settings import CommonSettings
from nstep_pomdp.study.plan import Run
from nstep_pomdp.study.stack import Stack
from nstep_pomdp.study.store import RunResult, RunStore

SECONDS_BETWEEN_CHECKPOINTS = 60.0


@dataclass(frozen=True)
class Origin:
    """The process that runs the sweep. A worker knows neither where its tasks' modules are nor what it registered."""

    process: int
    import_path: Sequence[str]
    registered: Mapping[str, EnvSpec]


def train_stack(runs: Sequence[Run], settings: CommonSettings, folder: Path, origin: Origin) -> None:
    sys.path += [entry for entry in origin.import_path if entry not in sys.path]
    registry.update(origin.registered)
    stores = [RunStore(folder, run.key) for run in runs]
    with _tuned_torch(), closing(Stack(runs, settings)) as stack:
        results = [_resume(stack, index, store, settings) for index, store in enumerate(stores)]
        checkpointed = time.monotonic()
        while any(result.status == "unfinished" for result in results):
            next_evaluation = (stack.steps // settings.eval_every + 1) * settings.eval_every
            stack.train_until(min(next_evaluation, settings.steps))
            returns = stack.evaluate()
            # A killed sweep no longer holds the folder's lock, so its workers must neither write nor linger.
            if origin.process not in (os.getpid(), os.getppid()):
                os._exit(1)
            finished = stack.steps == settings.steps
            checkpoint_due = finished or time.monotonic() - checkpointed >= SECONDS_BETWEEN_CHECKPOINTS
            for index, (result, store) in enumerate(zip(results, stores, strict=True)):
                if result.status == "failed":
                    continue
                if index in stack.failures:
                    result.status, result.error = "failed", stack.failures[index]
                else:
                    result.steps, result.status = stack.steps, "done" if finished else "unfinished"
                    result.curve.append((stack.steps, returns[index]))
                    if checkpoint_due:
                        store.write_checkpoint(stack.checkpoint(index, result))
                store.write_result(result)
            if checkpoint_due:
                checkpointed = time.monotonic()


def _resume(stack: Stack, index: int, store: RunStore, settings: CommonSettings) -> RunResult:
    checkpoint = store.checkpoint()
    if checkpoint is None:
        run = stack.runs[index]
        return RunResult(run.env, run.variant, run.agent, run.seed, run.options.model_dump(mode="json"))
    stack.restore(index, checkpoint)
    result = checkpoint.result
    result.status = "unfinished"
    # Drop the evaluation that only ended a smaller budget, and one that is about to be repeated.
    result.curve = [
        (step, value) for step, value in result.curve if step % settings.eval_every == 0 and step < settings.steps
    ]
    return result


@contextmanager
def _tuned_torch() -> Iterator[None]:
    """One thread, since the cores are shared out by stack, and no denormals, which Adam's moments decay into."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
