"""Independent pieces of work in processes that share the cores. They do not fork, and end with their command."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import resource_tracker
from typing import TypeVar

import joblib
import psutil

from hidden_state_tools.console import log, show_logs
from hidden_state_tools.errors import UserError

Result = TypeVar("Result")


def in_workers(
    tasks: Iterable[Callable[[], Result]], processes: int, remedy: str = "give fewer --jobs where the command has them"
) -> Iterator[Result]:
    """The tasks' results in their order. One process is this one. `remedy` says how to do with less memory."""
    if processes == 1:
        yield from (task() for task in tasks)
        return
    start = {"initializer": _start, "initargs": (os.getpid(), bool(log.handlers))}
    parallel = joblib.Parallel(processes, "loky", "generator", batch_size=1, max_nbytes=None, **start)
    # Neither loses work: an interruption, and the replacing of a worker that has grown.
    warnings.filterwarnings("ignore", ".*tasks .*input task iterator|A worker stopped while", UserWarning)
    try:
        with ExitStack() as running:
            with starting_workers():
                results = parallel(joblib.delayed(task)() for task in tasks)
                running.callback(results.close)
            yield from results
    except BrokenExecutor:
        raise UserError(
            "A worker process died: memory ran out, or a library crashed. Finished work is kept, and the same command "
            f"goes on. Free some memory, or {remedy}."
        ) from None


@contextmanager
def starting_workers() -> Iterator[None]:
    """Processes that start here never hear Ctrl-C, not even while they import. Their command ends them."""
    with ExitStack() as held:
        if hasattr(signal, "pthread_sigmask"):
            resource_tracker.ensure_running()  # Its own start would lift the mask.
            before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            held.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _start(command: int, shows_logs: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no mask to inherit.
    if shows_logs:
        show_logs()

    def end_with_command() -> None:
        """A killed command no longer holds its folder's lock, so its workers must not go on writing."""
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(command)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=end_with_command, daemon=True).start()
