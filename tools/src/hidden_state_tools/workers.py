"""Independent pieces of work in processes that share the cores."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from typing import TypeVar

import joblib

from hidden_state_tools.console import log, show_logs
from hidden_state_tools.errors import UserError

Result = TypeVar("Result")


def in_workers(tasks: Iterable[Callable[[], Result]], processes: int) -> Iterator[Result]:
    """The tasks' results in their order. One process is this one."""
    if processes == 1:
        yield from (task() for task in tasks)
        return
    start = {"initializer": _start, "initargs": (os.getpid(), bool(log.handlers))}
    parallel = joblib.Parallel(processes, "loky", "generator", batch_size=1, max_nbytes=None, **start)
    try:
        yield from parallel(joblib.delayed(task)() for task in tasks)
    except BrokenExecutor:
        raise UserError(
            "A worker process died, most likely for lack of memory. Finished work is kept: free some memory, or give "
            "fewer --jobs where the command has them."
        ) from None


def _start(parent: int, shows_logs: bool) -> None:
    if shows_logs:
        show_logs()

    def end_with_parent() -> None:
        """A killed command no longer holds its folder's lock, so its workers must not go on writing."""
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.getppid() == parent:  # On Windows, a launcher stands between the two.
        threading.Thread(target=end_with_parent, daemon=True).start()
