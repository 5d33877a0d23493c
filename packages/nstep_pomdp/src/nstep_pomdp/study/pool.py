"""Players in worker processes, which keep a GPU supplied.

A policy stands still between two rounds of updates. So each process acts with its own copy, and waits for no other.
"""

import signal
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import torch
from joblib.externals.loky.backend import get_context
from numpy.typing import NDArray

from hidden_state_tools.errors import UserError
from hidden_state_tools.workers import starting_workers
from nstep_pomdp.agents.base import Agent
from nstep_pomdp.agents.catalogue import acting_agent
from nstep_pomdp.agents.tuning import tuned_torch
from nstep_pomdp.study.players import Players
from nstep_pomdp.tasks.known import KnownTasks
from nstep_pomdp.tasks.simulators import Assignment

_SECONDS_TO_END = 5
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class PlayerPool:
    """Answers as `Players` does. The policies lie in mapped files, and the rest travels through pipes."""

    def __init__(self, agent: Agent, assignments: Mapping[int, Assignment], episodes: int, processes: int) -> None:
        self.failures: dict[int, str] = {}
        self._agent = agent
        self._folder = tempfile.TemporaryDirectory(prefix="nstep-pomdp-", ignore_cleanup_errors=True)
        paths = [Path(self._folder.name, f"{number}.npy") for number in range(len(agent.policy()))]
        for path, tensor in zip(paths, agent.policy(), strict=True):
            np.save(path, tensor.cpu().numpy())
        self._published = list(map(_mapped, paths))
        known = KnownTasks.here([assignment.env for assignment in assignments.values()])
        # Dealt out in turn, so that no process gets all the slow robots.
        self._shares = [slice(first, agent.runs, processes) for first in range(min(processes, agent.runs))]
        # Unlike multiprocessing's own, these processes neither fork nor run the user's script again.
        context = get_context("loky")
        self._pipes, self._processes = [], []
        for share in self._shares:
            seats = {own: assignments[place] for own, place in enumerate(self._places(share)) if place in assignments}
            make_agent = partial(acting_agent, agent.options[share], agent.own_sizes[share], agent.sizes)
            ours, theirs = context.Pipe()
            arguments = theirs, known, make_agent, seats, episodes, paths, share
            process = context.Process(target=_serve, args=arguments, daemon=True, env=_ONE_THREAD)
            with starting_workers():
                process.start()
            theirs.close()
            self._pipes.append(ours)
            self._processes.append(process)

    def play(self, draws: NDArray[np.float32], are_actions: bool) -> NDArray[np.float32]:
        return self._with_policies(lambda share: ("play", draws[share], are_actions))

    def evaluate(self, step: int) -> NDArray[np.float64]:
        return self._with_policies(lambda share: ("evaluate", step))

    def ask(self, method: str, *arguments: Any) -> dict[int, Any]:
        answers = zip(self._shares, self._call(lambda share: ("ask", method, *arguments)), strict=True)
        return dict(sorted(item for share, own in answers for item in self._by_place(share, own).items()))

    def fail(self, place: int, cause: str) -> None:
        # To the other processes, -1 is no run of theirs.
        self._call(lambda share: ("fail", place // share.step if place in self._places(share) else -1, cause))

    def close(self) -> None:
        for pipe in self._pipes:
            pipe.close()
        for process in self._processes:
            process.join(_SECONDS_TO_END)
            process.terminate()
        self._folder.cleanup()

    def _with_policies(self, request: Callable[[slice], tuple[Any, ...]]) -> NDArray[Any]:
        for published, tensor in zip(self._published, self._agent.policy(), strict=True):
            published.copy_(tensor)
        answers = self._call(request)
        whole = np.empty_like(answers[0], shape=(self._agent.runs, *answers[0].shape[1:]))
        for share, own in zip(self._shares, answers, strict=True):
            whole[share] = own
        return whole

    def _call(self, request: Callable[[slice], tuple[Any, ...]]) -> list[Any]:
        try:
            for pipe, share in zip(self._pipes, self._shares, strict=True):
                pipe.send(request(share))
            replies = [pipe.recv() for pipe in self._pipes]
        except (EOFError, OSError):
            raise UserError("A simulator's process died. The same command goes on from the checkpoints.") from None
        for share, (_, failures) in zip(self._shares, replies, strict=True):
            self.failures |= self._by_place(share, failures)
        return [answer for answer, _ in replies]

    def _places(self, share: slice) -> range:
        return range(self._agent.runs)[share]

    def _by_place(self, share: slice, by_own_place: Mapping[int, Any]) -> dict[int, Any]:
        return {self._places(share)[own]: value for own, value in by_own_place.items()}


def _mapped(path: Path) -> torch.Tensor:
    return torch.from_numpy(np.load(path, "r+"))


def _serve(
    pipe: Connection,
    known: KnownTasks,
    make_agent: Callable[[], Agent],
    assignments: Mapping[int, Assignment],
    episodes: int,
    policies: Sequence[Path],
    share: slice,
) -> None:
    """Ends when the learner's end of the pipe closes, which it also does if the learner is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    known.install()
    agent, published = make_agent(), [_mapped(path)[share] for path in policies]
    with tuned_torch(), closing(Players(agent, assignments, episodes)) as players, suppress(EOFError, OSError):
        while True:
            method, *arguments = pipe.recv()
            if method in ("play", "evaluate"):
                for own, latest in zip(agent.policy(), published, strict=True):
                    own.copy_(latest)
                agent.refresh_policy()
            pipe.send((getattr(players, method)(*arguments), players.failures))
