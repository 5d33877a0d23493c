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
from nstep_pomdp.agents.graphs import captured
from nstep_pomdp.layout import Sizes
from nstep_pomdp.settings import CommonSettings
from nstep_pomdp.study.grid import Run
from nstep_pomdp.study.store import Checkpoint, RunResult
from nstep_pomdp.tasks.pool import SimulatorPool
from nstep_pomdp.tasks.simulators import Assignment, BoardLayout, Failure, Position, Simulators


@dataclass(frozen=True)
class Hardware:
    device: str = "cpu"
    precision: str = "float32"
    simulator_processes: int = 0  # Without any, the learner's process steps the tasks.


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
        self._act = captured(self.agent.act, hardware.device)

    def restore(self, place: int, checkpoint: Checkpoint) -> None:
        self.agent.restore(place, checkpoint.arrays, checkpoint.result.steps)
        self.agent.generators[place].bit_generator.state = checkpoint.generator
        self._positions[place] = Position(checkpoint.episodes_done, checkpoint.arrays["episode.actions"])

    @contextmanager
    def running(self) -> Iterator[None]:
        """With the tasks made, each where its run left it."""
        layout = BoardLayout(self.agent.sizes, self.agent.shared.history, self._settings.eval_episodes)
        assignments = {place: self._assignment(self._runs[place], start) for place, start in self._positions.items()}
        runs, processes = len(self._runs), self._hardware.simulator_processes
        self._simulators = (
            SimulatorPool(assignments, layout, runs, processes)
            if processes
            else Simulators(assignments, layout, np.zeros(runs, layout.dtype))
        )
        self._board = self._simulators.board
        self._active = self._board["active"]
        self._active[list(assignments)] = True
        with closing(self._simulators):
            self._call("begin")
            yield

    def _assignment(self, run: Run, position: Position) -> Assignment:
        rewards = run.options.accumulate, run.options.average
        return Assignment(run.env, run.variant, self._settings.velocity, run.key, run.seed, *rewards, position)

    @property
    def steps(self) -> int:
        return self.agent.buffer.steps

    def train_until(self, steps: int) -> None:
        agent, buffer = self.agent, self.agent.buffer
        actions, windows, transitions = (self._board[name] for name in ("action", "window", "transition"))
        inputs, rows = torch.zeros(windows.shape), torch.from_numpy(transitions)
        input_values = inputs.numpy()
        while buffer.steps < steps:
            input_values[:] = windows
            actions[:] = agent.explore(inputs).cpu().numpy()
            self._require_finite(actions, "an action")
            self._call("step")
            self._require_finite(transitions, "an observation or a reward")
            buffer.append(rows)
            for name, figures in agent.learn().items():
                self._latest_update[name] = figures.cpu().numpy()
                self._require_finite(self._latest_update[name], f"the {name} of an update")

    def evaluate(self) -> list[float]:
        """Each run's mean return over deterministic episodes, whose seeds are the same for every agent."""
        actions, windows, returns = (self._board[f"evaluation_{name}"] for name in ("action", "window", "return"))
        self._call("begin_evaluation", self.steps)
        while self._board["evaluating"][self._active].any():
            actions[:] = self._act(torch.tensor(windows)).cpu().numpy()
            self._require_finite(actions, "an action")
            self._call("step_evaluation")
        self._require_finite(returns, "a return")
        return returns.mean(axis=1).tolist()

    def diagnostics(self) -> dict[int, dict[str, float]]:
        """Each active run's figures of its latest update, and of its training episodes since the last call."""
        figures = {}
        for place, episodes in self._call("finished_episodes").items():
            figures[place] = {name: float(values[place]) for name, values in self._latest_update.items()}
            if episodes:
                figures[place] |= zip(("return", "episode_length"), np.mean(episodes, axis=0).tolist(), strict=True)
        return figures

    def positions(self) -> dict[int, Position]:
        return self._call("position")

    def checkpoint(self, place: int, result: RunResult, position: Position) -> Checkpoint:
        arrays = self.agent.state(place) | {"episode.actions": position.actions}
        return Checkpoint(
            result, arrays, dict(self.agent.generators[place].bit_generator.state), position.episodes_done
        )

    def _call(self, method: str, *arguments: Any) -> dict[int, Any]:
        answers = self._simulators.call(method, *arguments)
        for place in [place for place, answer in answers.items() if isinstance(answer, Failure)]:
            self._fail(place, answers.pop(place).cause)
        return answers

    def _require_finite(self, per_run: NDArray[Any], what: str) -> None:
        finite = np.isfinite(per_run)
        if not finite.all():
            for place in np.flatnonzero(self._active & ~finite.reshape(len(finite), -1).all(axis=1)).tolist():
                self._fail(place, f"diverged: {what} is not finite")

    def _fail(self, place: int, cause: str) -> None:
        self.failures[place] = cause
        self._active[place] = False
