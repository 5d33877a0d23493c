"""Takes one stack from its checkpoints to the step budget, storing as it goes."""

import gc
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from hidden_state_tools.errors import UserError
from nstep_pomdp.agents.tuning import tuned_torch
from nstep_pomdp.layout import Sizes
from nstep_pomdp.settings import CommonSettings
from nstep_pomdp.study.grid import Run
from nstep_pomdp.study.logs import RunLog
from nstep_pomdp.study.stack import Hardware, Stack
from nstep_pomdp.study.store import Claim, RunResult, RunStore
from nstep_pomdp.tasks.known import KnownTasks

SECONDS_BETWEEN_CHECKPOINTS = 60.0
# Large stacks write gigabytes. They train at least this many times as long as they wrote.
TRAINING_PER_WRITING = 20
_STEPS_BETWEEN_LOOKS = 200


@dataclass(frozen=True)
class Job:
    """All that a process on this machine or another needs to train a stack. Running it again goes on."""

    runs: Sequence[Run]
    sizes: Sequence[Sizes]
    settings: CommonSettings
    hardware: Hardware
    folder: Path
    claim: Claim
    tasks: KnownTasks

    def __call__(self) -> None:
        self.tasks.install()
        stores = {place: RunStore(self.folder, run.key) for place, run in enumerate(self.runs)}
        budget = self.settings.steps
        with tuned_torch():
            # A kill may fall between two runs' checkpoints. Those behind first catch up, and then all go on together.
            while waiting := {place: own.checkpoint_steps() for place, own in stores.items() if own.needs_work(budget)}:
                behind, goal, *_ = *sorted(set(waiting.values())), budget
                seated = {place: stores[place] for place, steps in waiting.items() if steps == behind}
                for place in self._train(seated, goal):
                    del stores[place]
                gc.collect()  # An agent refers to itself, and its memory must be free before the next one's is taken.

    def _train(self, stores: Mapping[int, RunStore], goal: int) -> list[int]:
        """Returns the places of the runs that failed."""
        self._require_claim()
        stack, settings = Stack(self.runs, self.sizes, self.settings, self.hardware, stores), self.settings
        results = {place: self._resume(stack, place, store) for place, store in stores.items()}
        with stack.running(), ExitStack() as opened:
            logs = {
                place: opened.enter_context(closing(RunLog(self.folder, self.runs[place], stack.steps)))
                for place in stores
            }
            checkpoint_at, arrived = time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS, False
            while results and not arrived:
                next_evaluation = min((stack.steps // settings.eval_every + 1) * settings.eval_every, settings.steps)
                stack.train_until(min(next_evaluation, goal, stack.steps + _STEPS_BETWEEN_LOOKS))
                returns = stack.evaluate() if stack.steps == next_evaluation else None
                arrived, began = stack.steps == goal, time.monotonic()
                checkpoint_due = arrived or began >= checkpoint_at
                must_store = bool(returns or checkpoint_due or results.keys() & stack.failures)
                if must_store:
                    self._require_claim()
                if returns:
                    for place, figures in stack.diagnostics().items():
                        results[place].curve.append((stack.steps, returns[place]))
                        logs[place].add(stack.steps, returns[place], figures)
                if must_store:
                    self._store(stack, results, stores, checkpoint_due)
                if checkpoint_due:
                    now = time.monotonic()
                    checkpoint_at = now + max(SECONDS_BETWEEN_CHECKPOINTS, TRAINING_PER_WRITING * (now - began))
        return list(stack.failures)

    def _resume(self, stack: Stack, place: int, store: RunStore) -> RunResult:
        checkpoint = store.checkpoint()
        if checkpoint is None:
            return RunResult.unstarted(self.runs[place])
        stack.restore(place, checkpoint)
        result, settings = checkpoint.result, self.settings
        # Drop the evaluation that only ended a smaller budget, and one that is about to be repeated.
        result.curve = [
            (step, value) for step, value in result.curve if step % settings.eval_every == 0 and step < settings.steps
        ]
        return result

    def _store(
        self, stack: Stack, results: dict[int, RunResult], stores: Mapping[int, RunStore], with_checkpoints: bool
    ) -> None:
        """Write each result. That of a failed run is written once, and then leaves `results`."""
        positions = stack.positions() if with_checkpoints else {}
        for place, result in list(results.items()):
            if place in stack.failures:
                result.status, result.error = "failed", stack.failures[place]
                del results[place]
            else:
                result.steps = stack.steps
                result.status = "done" if stack.steps == self.settings.steps else "unfinished"
                if with_checkpoints:
                    stores[place].write_checkpoint(stack.checkpoint(place, result, positions[place]))
            stores[place].write_result(result)

    def _require_claim(self) -> None:
        """A cluster's jobs outlive their sweep, until another one claims the folder."""
        if not self.claim.holds():
            raise UserError(f"{self.folder} was removed, or is no longer this sweep's. Its training stops here.")
