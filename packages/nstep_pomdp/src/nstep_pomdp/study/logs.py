"""TensorBoard logs."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event, SessionLog

from hidden_state_tools.files import cannot_write
from nstep_pomdp.study.grid import Run

_LONGEST_NAME = 100


class RunLog:
    """One run's scalars after the step `start`. They replace what an interrupted attempt logged past its checkpoint.

    Written at once: a SummaryWriter has two threads for each run, and loses its queue to a kill.
    """

    def __init__(self, sweep_folder: Path, run: Run, start: int) -> None:
        parts = (re.sub(r"[^\w=,.-]", "_", part)[:_LONGEST_NAME] for part in (run.env, run.variant, run.agent))
        self._folder = folder = sweep_folder.joinpath("tensorboard", *parts, f"seed-{run.seed}-{run.key[:6]}")
        folder.mkdir(parents=True, exist_ok=True)
        # Files are named after the second of their making, which two attempts may share.
        self._writer = EventsWriter(str(folder / "events"), f".{start:010}")
        self._write(step=start + 1, session_log={"status": SessionLog.START})

    def add(self, step: int, evaluation: float, training: Mapping[str, float]) -> None:
        scalars = {"evaluation/return": evaluation} | {f"training/{name}": value for name, value in training.items()}
        self._write(step=step, summary={"value": [{"tag": tag, "simple_value": own} for tag, own in scalars.items()]})

    def _write(self, **event: Any) -> None:
        try:
            self._writer.write_event(Event(wall_time=time.time(), **event))
            self._writer.flush()
        except OSError as error:
            raise cannot_write(self._folder, error) from error

    def close(self) -> None:
        with suppress(OSError):  # It would repeat the error of the last write.
            self._writer.close()
