"""The deterministic policy in a run's checkpoint."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import NDArray

from hidden_state_tools.errors import UserError
from nstep_pomdp.agents.catalogue import acting_agent
from nstep_pomdp.agents.options import parse_agent
from nstep_pomdp.study.selection import pick_runs
from nstep_pomdp.study.store import SWEEP_FORMAT, RunStore
from nstep_pomdp.tasks.factory import make_task, task_sizes, velocity_indices, with_variant
from nstep_pomdp.tasks.variants import RemoveVelocity, variant_name

_MOST_RUNS_LISTED = 6


class Policy:
    """Computes in float32 on the processor, wherever it was trained."""

    def __init__(self, sweep_folder: Path, key: str) -> None:
        store = RunStore(sweep_folder, key)
        checkpoint = store.checkpoint(only="actor.")
        if checkpoint is None:
            raise UserError(f"The run {store.folder} has no checkpoint, so there is no policy yet.")
        self.folder = store.folder
        self.result = result = checkpoint.result
        self._velocities = SWEEP_FORMAT.read(sweep_folder)["settings"]["velocity"]
        with closing(make_task(result.env, result.variant, self._velocities)) as task:
            self.sizes = task_sizes(task)
        store.require_sizes(self.sizes)
        options = parse_agent(result.agent)
        self.history = options.history
        self.agent = acting_agent([options], [self.sizes])
        self.agent.restore_policy(0, checkpoint.arrays)

    def __call__(self, window: NDArray[Any]) -> NDArray[Any]:
        """The action in [-1, 1] for an observation, with `history` observation-action pairs before it."""
        inputs = torch.tensor(window, dtype=torch.float32)[None, None]
        return self.agent.act(inputs)[0, 0].clamp_(-1, 1).numpy()

    def observing(self, task: gym.Env, variant: str) -> gym.Env:
        """An `mdp` task as the policy sees its `variant`.

        One that was trained on `rv` never sees velocities. To any other, `rv` shows them as zero.
        """
        env, variant = self.result.env, variant_name(variant)
        if variant != "rv":
            task = with_variant(task, env, variant)
        if "rv" not in (variant, self.result.variant):
            return task
        velocities = list(velocity_indices(task, env, self._velocities))
        if self.result.variant == "rv":
            return RemoveVelocity(task, velocities)
        kept = ~np.isin(np.arange(self.sizes.observation), velocities)
        return gym.wrappers.TransformObservation(task, lambda seen: seen * kept, task.observation_space)


def load_policy(run: Path | str, pick: Sequence[str] = ()) -> Policy:
    """From a run's folder, or from a sweep's if it has one run or the words of `pick` leave one."""
    folder, results = pick_runs(Path(run), pick)
    if len(results) > 1:
        words = [f"{own.env} {own.variant} {own.agent} seed={own.seed}" for own in results.values()]
        listed = "; ".join(words[:_MOST_RUNS_LISTED]) + ("; ..." if words[_MOST_RUNS_LISTED:] else ".")
        raise UserError(f"{len(results)} runs in {run} fit. Choose one with --pick, once for each word: {listed}")
    return Policy(folder, *results)
