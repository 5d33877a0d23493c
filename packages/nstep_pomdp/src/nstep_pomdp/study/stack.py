"""The training loop of one stack of runs: act, store, learn and evaluate."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from hidden_state_tools.files import derive_seed
from hidden_state_tools.hardware import resolve_precision
from nstep_pomdp.agents.base import Agent, Setup
from nstep_pomdp.agents.ppo import PPO
from nstep_pomdp.agents.sac import SAC
from nstep_pomdp.agents.td3 import TD3
from nstep_pomdp.settings import CommonSettings
from nstep_pomdp.study.plan import Run
from nstep_pomdp.study.store import Checkpoint, RunResult
from nstep_pomdp.tasks.episodes import Episode
from nstep_pomdp.tasks.factory import make_task

_AGENTS: dict[str, Any] = {"td3": TD3, "sac": SAC, "ppo": PPO}
_DIVERGED = "diverged: an action or a return is not finite"


class Stack:
    """Runs in lockstep. One that fails is noted in `failures` and idles, and the others go on."""

    def __init__(self, runs: Sequence[Run], settings: CommonSettings) -> None:
        self.runs = runs
        self.failures: dict[int, str] = {}

        def episode(run: Run) -> Episode:
            return Episode(make_task(run.env, run.variant, settings.velocity), run.options.history)

        self._episodes = [episode(run) for run in runs]
        self._evaluations = [[episode(run) for _ in range(settings.eval_episodes)] for run in runs]
        self._episodes_done = [0] * len(runs)
        first = self._episodes[0]
        dtype = getattr(torch, resolve_precision(settings.precision))
        self.agent: Agent = _AGENTS[runs[0].options.algorithm](
            [run.options for run in runs],
            [np.random.default_rng(derive_seed(run.key)) for run in runs],
            Setup(first.observation_size, first.action_size, settings.steps, dtype),
        )
        for index in range(len(runs)):
            with self._isolated(index):
                self._start_episode(index)

    @property
    def steps(self) -> int:
        return self.agent.buffer.steps

    def train_until(self, steps: int) -> None:
        agent, buffer = self.agent, self.agent.buffer
        windows = np.zeros((len(self.runs), 1, agent.window_size), np.float32)
        inputs = torch.from_numpy(windows)
        while buffer.steps < steps:
            for index, episode in enumerate(self._episodes):
                windows[index, 0] = episode.window
            actions = agent.explore(inputs).numpy()[:, 0]
            applied = self._applicable(actions)
            for index, episode in enumerate(self._episodes):
                if index in self.failures:
                    continue
                with self._isolated(index):
                    transition = episode.step(applied[index])
                    # PPO learns from the probability of the action as it was drawn, before clipping.
                    buffer.write(index, transition._replace(action=actions[index]))
                    if transition.ended:
                        self._episodes_done[index] += 1
                        self._start_episode(index)
            buffer.advance()
            agent.learn()

    def evaluate(self) -> list[float]:
        """Each run's mean return over deterministic episodes, whose seeds are the same for every agent."""
        returns = np.zeros((len(self.runs), len(self._evaluations[0])))
        windows = np.zeros((*returns.shape, self.agent.window_size), np.float32)
        running = {(index, number): self._evaluations[index][number] for index, number in np.ndindex(returns.shape)}
        for (index, number), episode in running.items():
            with self._isolated(index):
                episode.reset(_task_seed("evaluation", self.runs[index].seed, self.steps, number))
        while running:
            for place, episode in running.items():
                windows[place] = episode.window
            actions = self._applicable(self.agent.act(torch.from_numpy(windows)).numpy())
            for place, episode in list(running.items()):
                if place[0] in self.failures:
                    del running[place]
                    continue
                with self._isolated(place[0]):
                    transition = episode.step(actions[place])
                    returns[place] += transition.reward
                    if transition.ended:
                        del running[place]
        self._fail_unless_finite(returns)
        return returns.mean(axis=1).tolist()

    def checkpoint(self, index: int, result: RunResult) -> Checkpoint:
        arrays = {name: tensor.contiguous().numpy() for name, tensor in self.agent.state(index).items()}
        arrays["episode.actions"] = np.array(self._episodes[index].actions, np.float32)
        generator = dict(self.agent.generators[index].bit_generator.state)
        return Checkpoint(result, arrays, generator, self._episodes_done[index])

    def restore(self, index: int, checkpoint: Checkpoint) -> None:
        self.agent.buffer.steps = checkpoint.result.steps
        for name, tensor in self.agent.state(index).items():
            tensor.copy_(torch.from_numpy(checkpoint.arrays[name]))
        self.agent.refresh()
        self.agent.generators[index].bit_generator.state = checkpoint.generator
        self._episodes_done[index] = checkpoint.episodes_done
        with self._isolated(index):
            self._start_episode(index)
            for action in checkpoint.arrays["episode.actions"]:
                self._episodes[index].step(action)

    def close(self) -> None:
        for training, evaluations in zip(self._episodes, self._evaluations, strict=True):
            for episode in (training, *evaluations):
                episode.close()

    def _start_episode(self, index: int) -> None:
        self._episodes[index].reset(_task_seed("training", self.runs[index].key, self._episodes_done[index]))

    def _applicable(self, actions: NDArray[Any]) -> NDArray[Any]:
        self._fail_unless_finite(actions)
        return actions.clip(-1, 1)

    def _fail_unless_finite(self, per_run: NDArray[Any]) -> None:
        finite = np.isfinite(per_run)
        if not finite.all():
            for index in np.nonzero(~finite)[0].tolist():
                self.failures.setdefault(index, _DIVERGED)

    @contextmanager
    def _isolated(self, index: int) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # A user's task may raise anything.
            self.failures.setdefault(index, f"the task raised {type(error).__name__}: {error}")


def _task_seed(*parts: Any) -> int:
    return derive_seed(*parts) % 2**32  # Tasks that use NumPy's legacy generator take no more bits.
