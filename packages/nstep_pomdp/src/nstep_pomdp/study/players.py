"""Plays a stack's tasks with its policies: stretches of training steps, and evaluations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from nstep_pomdp.agents.base import Agent
from nstep_pomdp.tasks.simulators import Assignment, BoardLayout, Seat


class Players:
    """Runs are known by their places in `agent`. One that fails is noted in `failures` and idles."""

    def __init__(self, agent: Agent, assignments: Mapping[int, Assignment], episodes: int) -> None:
        self.failures: dict[int, str] = {}
        self._agent = agent
        layout = BoardLayout(agent.sizes, agent.shared.history, episodes)
        self.board = np.zeros(agent.runs, layout.dtype)
        self._seats = {place: Seat(own, layout, self.board[place]) for place, own in assignments.items()}
        self._playing = dict(self._seats)

    def play(self, draws: NDArray[np.float32], are_actions: bool) -> NDArray[np.float32]:
        """The transitions, as (runs, steps, row), for the `draws` of `Agent.exploration`."""
        actions, windows, latest = (self.board[name] for name in ("action", "window", "transition"))
        transitions = np.empty((*draws.shape[:2], latest.shape[1]), np.float32)
        inputs = torch.zeros(windows.shape)
        input_values = inputs.numpy()
        for step, drawn in enumerate(torch.from_numpy(draws).split(1, 1)):
            input_values[:] = windows
            actions[:] = (drawn if are_actions else self._agent.noisy_action(inputs, drawn)).numpy()
            self._require_finite(actions, "an action")
            self.ask("step")
            self._require_finite(latest, "an observation or a reward")
            transitions[:, step] = latest
        return transitions

    def evaluate(self, step: int) -> NDArray[np.float64]:
        """Each run's mean return over deterministic episodes, whose seeds are the same for every agent."""
        actions, windows, returns = (self.board[f"evaluation_{name}"] for name in ("action", "window", "return"))
        self.ask("begin_evaluation", step)
        while self.board["evaluating"][list(self._playing)].any():
            actions[:] = self._agent.act(torch.tensor(windows)).numpy()
            self._require_finite(actions, "an action")
            self.ask("step_evaluation")
        self._require_finite(returns, "a return")
        return returns.mean(axis=1)

    def ask(self, method: str, *arguments: Any) -> dict[int, Any]:
        """Call a method of each seat that still plays. One that raises fails alone."""
        answers = {}
        for place, seat in list(self._playing.items()):
            try:
                answers[place] = getattr(seat, method)(*arguments)
            except Exception as error:  # A user's task may raise anything.
                self.fail(place, f"the task raised {type(error).__name__}: {error}")
        return answers

    def fail(self, place: int, cause: str) -> None:
        if self._playing.pop(place, None):
            self.failures[place] = cause

    def close(self) -> None:
        self._playing, self.failures = dict(self._seats), {}
        self.ask("close")

    def _require_finite(self, per_run: NDArray[Any], what: str) -> None:
        for place in diverged(per_run):
            self.fail(place, f"diverged: {what} is not finite")


def diverged(per_run: NDArray[Any]) -> list[int]:
    finite = np.isfinite(per_run)
    return [] if finite.all() else np.flatnonzero(~finite.reshape(len(finite), -1).all(axis=1)).tolist()
