"""Simulators in worker processes, which keep a GPU supplied."""

import signal
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

import numpy as np
from gymnasium.envs.registration import EnvSpec, registry
from joblib.externals.loky.backend import get_context

from hidden_state_tools.errors import UserError
from nstep_pomdp.tasks.simulators import Assignment, BoardLayout, Simulators

_SECONDS_TO_END = 5


@dataclass(frozen=True)
class KnownTasks:
    """A new process knows neither where the tasks' modules are nor what its parent registered."""

    import_path: Sequence[str]
    registered: Mapping[str, EnvSpec]

    @classmethod
    def here(cls, envs: Sequence[str]) -> Self:
        return cls(list(sys.path), {env: registry[env] for env in envs if env in registry})

    def install(self) -> None:
        sys.path += [entry for entry in self.import_path if entry not in sys.path]
        registry.update(self.registered)


class SimulatorPool:
    """Answers as `Simulators` does. Arrays lie in a mapped file, and only the calls travel through pipes."""

    def __init__(self, assignments: Mapping[int, Assignment], layout: BoardLayout, runs: int, processes: int) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="nstep-pomdp-", ignore_cleanup_errors=True)
        path = Path(self._folder.name, "board")
        self.board = np.asarray(np.memmap(path, layout.dtype, "w+", shape=runs))
        known = KnownTasks.here([assignment.env for assignment in assignments.values()])
        # Unlike multiprocessing's own, these processes neither fork nor run the user's script again.
        context, places = get_context("loky"), list(assignments)
        self._pipes, self._processes = [], []
        for first in range(min(processes, len(places))):
            # Dealt out in turn, so that no process gets all the slow robots.
            share = {place: assignments[place] for place in places[first::processes]}
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, known, share, layout, path), daemon=True)
            process.start()
            theirs.close()
            self._pipes.append(ours)
            self._processes.append(process)

    def call(self, method: str, *arguments: Any) -> dict[int, Any]:
        try:
            for pipe in self._pipes:
                pipe.send((method, *arguments))
            return {place: answer for pipe in self._pipes for place, answer in pipe.recv().items()}
        except (EOFError, OSError):
            raise UserError("A simulator's process died. The same command goes on from the checkpoints.") from None

    def close(self) -> None:
        for pipe in self._pipes:
            pipe.close()
        for process in self._processes:
            process.join(_SECONDS_TO_END)
            process.terminate()
        self._folder.cleanup()


def _serve(
    pipe: Connection, known: KnownTasks, assignments: Mapping[int, Assignment], layout: BoardLayout, path: Path
) -> None:
    """Ends when the learner's end of the pipe closes, which it also does if the learner is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    known.install()
    board = np.asarray(np.memmap(path, layout.dtype, "r+"))
    with closing(Simulators(assignments, layout, board)) as simulators, suppress(EOFError, OSError):
        while True:
            pipe.send(simulators.call(*pipe.recv()))
