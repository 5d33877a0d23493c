"""Time, memory and the processor's peak rate, for the benchmarks. They install numba."""

import io
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
import psutil

from hidden_state_tools.vectors import LANES, add_products, load, registers, store

_SECONDS_BETWEEN_LOOKS = 0.05
_ROUNDS = 20_000_000


class Cost(NamedTuple):
    seconds: float
    memory: float  # The peak of the resident bytes, summed over its processes.

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.memory / 1e9:.1f} GB"


def command_cost(program: str, *arguments: object) -> Cost:
    """Of a program of this environment, from its start to its end."""
    command = [shutil.which(program, path=Path(sys.executable).parent) or program, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as output:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(own.memory_info().rss for own in (process, *process.children(recursive=True))))
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{output.read()}")
    return Cost(time.perf_counter() - started, peak)


@cache
def peak_rate(accumulate: Callable[..., Any] = add_products, operations: int = 2) -> float:
    """One core's operations a second on values in registers, by default in float32. `operations` are a lane's."""
    count = 12 if "+avx512f" in numba.core.codegen.get_host_cpu_features() else 6  # As many as the registers hold.

    @numba.njit
    def spin(values: Any, rounds: int) -> None:
        sums, factor = registers(), load(values, count)
        for at in range(count):
            sums[at] = load(values, at)
        for _ in range(rounds):
            for at in range(count):
                sums[at] = accumulate(sums[at], factor, factor)
        for at in range(count):
            store(values, at, sums[at])

    times = []
    for _ in range(4):
        started = time.perf_counter()
        spin(np.ones((count + 1, LANES), np.float32), _ROUNDS)
        times.append(time.perf_counter() - started)
    return _ROUNDS * count * LANES * operations / min(times)


def show_seconds(work: str, function: Callable[[], object]) -> None:
    started = time.perf_counter()
    function()
    print(f"{work:<44}{'':<20}{time.perf_counter() - started:.2f} s as a function", flush=True)


def show_command(size: str, program: str, *arguments: object, out: Path | None = None) -> None:
    """Print a command's cost. A tiny one is also run twice in this process: the second time is its function's."""
    work, cost = f"{arguments[0]}, {size}", command_cost(program, *arguments, *(["--out", out] if out else []))
    line = f"{work:<44}{cost!s:<20}"
    if size.startswith("tiny"):
        (script,) = entry_points(group="console_scripts", name=program)
        for _ in range(2):
            with (
                tempfile.TemporaryDirectory() as folder,
                redirect_stdout(io.StringIO()),
                redirect_stderr(io.StringIO()),
            ):
                started = time.perf_counter()
                script.load()([*map(str, arguments), *(["--out", folder] if out else [])], standalone_mode=False)
                seconds = time.perf_counter() - started
        line += f"{seconds:.2f} s as a function"
    print(line, flush=True)
