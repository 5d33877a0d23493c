"""Logs and progress, both on stderr: stdout is for results."""

import logging
import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

Item = TypeVar("Item")

log = logging.getLogger("hidden_state")

# Markup is off so that a label such as "[red]" stays text.
_stderr = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
_SECONDS_BETWEEN_LINES = 15.0
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) != "\n"}


def printable(text: str) -> str:
    """With control characters spelt out, so that a label or a file's name cannot steer the terminal."""
    return text.translate(_CONTROLS)


class _ConsoleHandler(logging.Handler):
    """Prints through the console that draws the progress bars, so that the two do not overwrite each other."""

    def emit(self, record: logging.LogRecord) -> None:
        notable = record.levelno >= logging.WARNING
        prefix = f"{record.levelname.capitalize()}: " if notable else ""
        style = {logging.WARNING: "yellow", logging.ERROR: "red"}.get(record.levelno)
        _stderr.print(prefix + printable(record.getMessage()), style=style)


def show_logs() -> None:
    """Send the tools' logs to stderr. Commands call this; a notebook may."""
    log.handlers = [_ConsoleHandler()]
    log.setLevel(logging.INFO)
    log.propagate = False


@contextmanager
def progress(description: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the amount done: a bar on a terminal, an occasional log line elsewhere."""
    # Bars of several processes would overwrite each other.
    if _stderr.is_terminal and multiprocessing.current_process().name == "MainProcess":
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        with Progress(*columns, TimeRemainingColumn(elapsed_when_finished=True), console=_stderr) as bar:
            task = bar.add_task(description, total=total, completed=done)
            yield lambda completed: bar.update(task, completed=completed)
        return

    started = last_line = time.monotonic()

    def report(completed: int) -> None:
        nonlocal last_line
        now = time.monotonic()
        if done < completed < total and now - last_line >= _SECONDS_BETWEEN_LINES:
            last_line = now
            left = timedelta(seconds=round((now - started) * (total - completed) / (completed - done)))
            log.info("%s: %d of %d, %s left", description, completed, total, left)

    yield report
    log.info("%s: took %.1f s", description, time.monotonic() - started)


def track(items: Sequence[Item], description: str) -> Iterator[Item]:
    """Iterate with progress."""
    with progress(description, len(items)) as report:
        for completed, item in enumerate(items, start=1):
            yield item
            report(completed)
