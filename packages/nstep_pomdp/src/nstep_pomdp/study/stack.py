"""The training loop of one stack of runs: act, store, learn and evaluate."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from hidden_state_tools.files import derive_seed
from nstep_pomdp.agents.base import Setup
from nstep_pomdp.agents.catalogue import LEARNERS
from nstep_pomdp.layout import Sizes
from nstep_pomdp.settings import CommonSettings
from nstep_pomdp.study.grid import Run
from nstep_pomdp.study.players import Players, diverged
from nstep_pomdp.study.pool import PlayerPool
from nstep_pomdp.study.store import Checkpoint, RunResult
from nstep_pomdp.tasks.simulators import Assignment, Position


@dataclass(frozen=True)
class Hardware:
    device: str = "cpu"
    precision: str = "float32"
    simulator_processes: int = 0  # For each stack. Without any, the learner's process plays the tasks.


class Stack:
    """Runs in lockstep, known by their places. One that fails is noted in `failures` and idles; the others go on.

    A product's rounding depends on the size of the stack and the place in it. So a stack that resumes keeps both,
    and the runs that are not `seated` idle as well.
    """

    def __init__(
        self,
        runs: Sequence[Run],
        sizes: Sequence[Sizes],
        settings: CommonSettings,
        hardware: Hardware,
        seated: Collection[int],
    ) -> None:
        self.failures: dict[int, str] = {}
        self._runs, self._settings, self._hardware = runs, settings, hardware
        self._positions = dict.fromkeys(seated, Position())
        self.agent = LEARNERS[runs[0].options.algorithm](
            [run.options for run in runs],
            [np.random.default_rng(derive_seed(run.key)) for run in runs],
            Setup(sizes, settings.steps, getattr(torch, hardware.precision), hardware.device),
        )
        self._latest_update: dict[str, NDArray[Any]] = {}

    def restore(self, place: int, checkpoint: Checkpoint) -> None:
        self.agent.restore(place, checkpoint.arrays, checkpoint.result.steps)
        self.agent.generators[place].bit_generator.state = checkpoint.generator
        self._positions[place] = Position(checkpoint.episodes_done, checkpoint.arrays["episode.actions"])

    @contextmanager
    def running(self) -> Iterator[None]:
        """With the tasks made, each where its run left it."""
        assignments = {place: self._assignment(self._runs[place], start) for place, start in self._positions.items()}
        arguments = self.agent, assignments, self._settings.eval_episodes
        processes = self._hardware.simulator_processes
        self.players = PlayerPool(*arguments, processes) if processes else Players(*arguments)
        self.failures = self.players.failures
        with closing(self.players):
            self.players.ask("begin")
            yield

    def _assignment(self, run: Run, position: Position) -> Assignment:
        rewards = run.options.accumulate, run.options.average
        return Assignment(run.env, run.variant, self._settings.velocity, run.key, run.seed, *rewards, position)

    @property
    def steps(self) -> int:
        return self.agent.buffer.steps

    def train_until(self, steps: int) -> None:
        agent, players = self.agent, self.players
        while self.steps < steps:
            agent.buffer.append(torch.from_numpy(players.play(*agent.exploration(steps))))
            for name, figures in agent.learn().items():
                self._latest_update[name] = figures.cpu().numpy()
                for place in set(diverged(self._latest_update[name])) - self.failures.keys():
                    players.fail(place, f"diverged: the {name} of an update is not finite")

    def evaluate(self) -> list[float]:
        return self.players.evaluate(self.steps).tolist()

    def diagnostics(self) -> dict[int, dict[str, float]]:
        """Each active run's figures of its latest update, and of its training episodes since the last call."""
        figures = {}
        for place, episodes in self.players.ask("finished_episodes").items():
            figures[place] = {name: float(values[place]) for name, values in self._latest_update.items()}
            if episodes:
                figures[place] |= zip(("return", "episode_length"), np.mean(episodes, axis=0).tolist(), strict=True)
        return figures

    def positions(self) -> dict[int, Position]:
        return self.players.ask("position")

    def checkpoint(self, place: int, result: RunResult, position: Position) -> Checkpoint:
        arrays = self.agent.state(place) | {"episode.actions": position.actions}
        return Checkpoint(
            result, arrays, dict(self.agent.generators[place].bit_generator.state), position.episodes_done
        )
