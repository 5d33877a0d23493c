"""The tasks of a stack's runs. They exchange arrays with the agent on a board."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from nstep_pomdp.layout import Sizes
from nstep_pomdp.tasks.episodes import Episode, evaluation_seed, task_seed
from nstep_pomdp.tasks.factory import make_task


class Position(NamedTuple):
    """How far a run's training task has come: whole episodes, and the actions of the one in progress."""

    episodes_done: int = 0
    actions: Any = ()


@dataclass(frozen=True)
class Assignment:
    """What one run asks of its simulators."""

    env: str
    variant: str
    velocities: Sequence[int]
    key: str
    seed: int
    accumulate: int = 1
    average: int = 1
    position: Position = field(default_factory=Position)


@dataclass(frozen=True)
class BoardLayout:
    sizes: Sizes
    history: int
    evaluations: int

    @property
    def dtype(self) -> np.dtype:
        """One run's record. The agent writes the actions, and the run's seat the rest."""
        window, action, episodes = self.sizes.window(self.history), self.sizes.action, self.evaluations
        fields = [
            ("action", np.float32, (1, action)),
            ("window", np.float32, (1, window)),
            ("transition", np.float32, (self.sizes.row,)),
            ("evaluation_action", np.float32, (episodes, action)),
            ("evaluation_window", np.float32, (episodes, window)),
            ("evaluation_return", np.float64, (episodes,)),
            ("evaluating", np.bool_, (episodes,)),
        ]
        return np.dtype(fields, align=True)


class Seat:
    """One run's training task and evaluation tasks."""

    def __init__(self, assignment: Assignment, layout: BoardLayout, record: np.void) -> None:
        self._assignment, self._layout, self._record = assignment, layout, record
        self._episodes: list[Episode] = []
        self._finished: list[tuple[float, int]] = []

    def begin(self) -> None:
        own, layout, record = self._assignment, self._layout, self._record
        for window in (*record["window"], *record["evaluation_window"]):
            task = make_task(own.env, own.variant, own.velocities)
            self._episodes.append(Episode(task, layout.history, layout.sizes, window))
        self._training, *self._evaluations = self._episodes
        sizes = self._training.sizes
        columns, self._transition = sizes.columns(layout.sizes), record["transition"]
        self._before, self._taken, self._after = (
            self._transition[columns[name]] for name in ("observation", "action", "next_observation")
        )
        self._action = record["action"][0, : sizes.action]
        self._evaluation_actions = record["evaluation_action"][:, : sizes.action]
        self._episodes_done = own.position.episodes_done
        self._start_episode()
        for action in own.position.actions:
            self._training.step(action)

    def _start_episode(self) -> None:
        self._training.reset(task_seed("training", self._assignment.key, self._episodes_done))

    def step(self) -> None:
        episode, own = self._training, self._assignment
        # PPO learns from the probability of the action as it was drawn, before clipping.
        self._before[:], self._taken[:] = episode.observation, self._action
        episode.step(self._action)
        self._after[:] = episode.observation
        latest = episode.rewards[-max(own.accumulate, own.average) :]
        reward = sum(latest) / (len(latest) if own.average > 1 else 1)
        self._transition[-4:] = reward, episode.terminated, episode.ended, len(episode.rewards) - 1
        if episode.ended:
            self._finished.append((sum(episode.rewards), len(episode.rewards)))
            self._episodes_done += 1
            self._start_episode()

    def begin_evaluation(self, step: int) -> None:
        for number, episode in enumerate(self._evaluations):
            episode.reset(evaluation_seed(self._assignment.seed, step, number))
        self._record["evaluating"] = True

    def step_evaluation(self) -> None:
        for number, episode in enumerate(self._evaluations):
            if not episode.ended:
                episode.step(self._evaluation_actions[number])
                if episode.ended:
                    self._record["evaluation_return"][number] = sum(episode.rewards)
                    self._record["evaluating"][number] = False

    def position(self) -> Position:
        return Position(self._episodes_done, np.array(self._training.actions, np.float32))

    def finished_episodes(self) -> list[tuple[float, int]]:
        """The raw return and the length of each training episode since the last call."""
        finished, self._finished = self._finished, []
        return finished

    def close(self) -> None:
        for episode in self._episodes:
            episode.task.close()
