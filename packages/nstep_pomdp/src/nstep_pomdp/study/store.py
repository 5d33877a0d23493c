"""A sweep's folder: for each run, a result that grows while it trains and a checkpoint."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from safetensors import safe_open

from hidden_state_tools.arrays import Arrays, stored_arrays, write_arrays
from hidden_state_tools.errors import UserError
from hidden_state_tools.files import read_json, stored_file, write_json, write_text
from hidden_state_tools.runs import RunFormat
from nstep_pomdp.agents.options import parse_agent
from nstep_pomdp.layout import Sizes
from nstep_pomdp.settings import SweepSettings
from nstep_pomdp.study.grid import Run, expand_grid

SWEEP_FORMAT = RunFormat("nstep-pomdp sweep", 1, ("nstep-pomdp", "torch", "numpy", "gymnasium", "mujoco"))
_HEADER = "run"


@dataclass
class RunResult:
    env: str
    variant: str
    agent: str
    seed: int
    options: dict[str, Any]
    steps: int = 0
    status: Literal["done", "unfinished", "failed"] = "unfinished"
    error: str = ""
    # (step, mean evaluation return)
    curve: list[tuple[int, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.curve = [(step, value) for step, value in self.curve]

    @classmethod
    def unstarted(cls, run: Run) -> Self:
        return cls(run.env, run.variant, run.agent, run.seed, run.options.model_dump(mode="json"))

    @property
    def final_return(self) -> float | None:
        """The evaluation after the last step. A run that did not get there has none."""
        return self.curve[-1][1] if self.status == "done" else None

    @property
    def best_return(self) -> float | None:
        """The highest evaluation. It flatters, being chosen on the episodes that it reports."""
        return max((value for _, value in self.curve), default=None)


@dataclass
class Checkpoint:
    """All that one run needs to go on as if it had never stopped."""

    result: RunResult
    arrays: Arrays
    generator: dict[str, Any]
    episodes_done: int


class RunStore:
    def __init__(self, sweep_folder: Path, key: str) -> None:
        self.folder = sweep_folder / "runs" / key
        self._result, self._checkpoint = self.folder / "result.json", self.folder / "checkpoint.safetensors"

    def result(self) -> RunResult | None:
        with stored_file(self._result):
            return RunResult(**read_json(self._result)) if self._result.exists() else None

    def write_result(self, result: RunResult) -> None:
        write_json(self._result, asdict(result))

    def needs_work(self, budget: int) -> bool:
        """Failed runs are tried again, since the user may have mended the task."""
        result = self.result()
        if result is not None and result.status == "done" and result.steps >= budget:
            return False
        return self.checkpoint_steps() <= budget

    def checkpoint_steps(self) -> int:
        checkpoint = self.checkpoint(only=())
        return checkpoint.result.steps if checkpoint else 0

    def checkpoint(self, only: str | tuple[str, ...] = "") -> Checkpoint | None:
        """With all its arrays, or `only` those whose names begin so."""
        if not self._checkpoint.exists():
            return None
        with stored_arrays(self._checkpoint, _HEADER, only) as (arrays, header):
            return Checkpoint(RunResult(**header["result"]), arrays, header["generator"], header["episodes_done"])

    def require_sizes(self, sizes: Sizes) -> None:
        """Refuse a checkpoint if its task has changed since."""
        if not self._checkpoint.exists():
            return
        with stored_file(self._checkpoint), safe_open(self._checkpoint, "numpy") as file:
            stored = Sizes(*(file.get_slice(f"buffer.{name}").get_shape()[-1] for name in Sizes._fields))
        if stored != sizes:
            raise UserError(
                f"The run {self.folder} was trained on {stored.observation} observations and {stored.action} actions, "
                f"and its task now has {sizes.observation} and {sizes.action}. Give the changed task a new id."
            )

    def write_checkpoint(self, checkpoint: Checkpoint) -> None:
        header = {
            "format_version": SWEEP_FORMAT.version,
            "result": asdict(checkpoint.result),
            "generator": checkpoint.generator,
            "episodes_done": checkpoint.episodes_done,
        }
        write_arrays(self._checkpoint, checkpoint.arrays, _HEADER, header)


@dataclass(frozen=True)
class Claim:
    """Which sweep a folder's jobs belong to. A lock cannot say so: a cluster's jobs outlive their command."""

    path: Path
    token: str

    def holds(self) -> bool:
        with suppress(FileNotFoundError):
            return self.path.read_text() == self.token
        return False


@contextmanager
def claimed(sweep_folder: Path) -> Iterator[Claim]:
    """Take the folder from the jobs of any earlier sweep, which then end without writing."""
    claim = Claim(sweep_folder / ".claim", uuid.uuid4().hex)
    write_text(claim.path, claim.token)
    try:
        yield claim
    finally:
        claim.path.unlink(missing_ok=True)


def all_results(sweep_folder: Path) -> dict[str, RunResult]:
    """By key, every run that the folder holds, whichever command added it, and those that the last has yet to begin."""
    stores = (RunStore(sweep_folder, path.name) for path in sorted(sweep_folder.glob("runs/*")))
    results = {store.folder.name: result for store in stores if (result := store.result())}
    for run in expand_grid(SweepSettings(**SWEEP_FORMAT.read(sweep_folder)["grid"])):
        results.setdefault(run.key, RunResult.unstarted(run))
    # Seeds of one agent belong together, also if two commands spelt it differently.
    spellings = dict.fromkeys(result.agent for result in sorted(results.values(), key=lambda result: result.seed))
    first: dict[object, str] = {}
    names = {spelling: first.setdefault(parse_agent(spelling), spelling) for spelling in spellings}
    for result in results.values():
        result.agent = names[result.agent]
    return dict(sorted(results.items(), key=lambda item: (item[1].env, item[1].variant, item[1].agent, item[1].seed)))
