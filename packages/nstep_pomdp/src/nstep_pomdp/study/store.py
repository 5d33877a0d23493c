"""A sweep's folder: for each run, a result that grows while it trains and a checkpoint."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from hidden_state_tools.files import atomic, read_json, stored_file, write_json
from hidden_state_tools.runs import RunFormat

SWEEP_FORMAT = RunFormat("nstep-pomdp sweep", 1, ("nstep-pomdp", "torch", "numpy", "gymnasium", "mujoco"))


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
    arrays: dict[str, NDArray[Any]]
    generator: dict[str, Any]
    episodes_done: int


class RunStore:
    def __init__(self, sweep_folder: Path, key: str) -> None:
        self._result = sweep_folder / "runs" / key / "result.json"
        self._checkpoint = self._result.with_name("checkpoint.safetensors")

    def result(self) -> RunResult | None:
        return RunResult(**read_json(self._result)) if self._result.exists() else None

    def write_result(self, result: RunResult) -> None:
        write_json(self._result, asdict(result))

    def checkpoint_steps(self) -> int:
        checkpoint = self.checkpoint(with_arrays=False)
        return checkpoint.result.steps if checkpoint else 0

    def checkpoint(self, with_arrays: bool = True) -> Checkpoint | None:
        if not self._checkpoint.exists():
            return None
        with stored_file(self._checkpoint), safe_open(self._checkpoint, "numpy") as file:
            header = json.loads(file.metadata()["run"])
            arrays = {name: file.get_tensor(name) for name in (file.keys() if with_arrays else ())}
            return Checkpoint(RunResult(**header["result"]), arrays, header["generator"], header["episodes_done"])

    def write_checkpoint(self, checkpoint: Checkpoint) -> None:
        header = {
            "format_version": SWEEP_FORMAT.version,
            "result": asdict(checkpoint.result),
            "generator": checkpoint.generator,
            "episodes_done": checkpoint.episodes_done,
        }
        with atomic(self._checkpoint) as partial:
            partial.write_bytes(save(checkpoint.arrays, {"run": json.dumps(header)}))


def all_results(sweep_folder: Path) -> list[RunResult]:
    """Every run that the folder holds, whichever command added it."""
    stores = (RunStore(sweep_folder, path.name) for path in sorted(sweep_folder.glob("runs/*")))
    results = [result for store in stores if (result := store.result())]
    # Seeds of one agent belong together, also if two commands spelt it differently.
    spellings: dict[str, str] = {}
    for result in sorted(results, key=lambda result: result.seed):
        result.agent = spellings.setdefault(json.dumps(result.options), result.agent)
    return sorted(results, key=lambda result: (result.env, result.variant, result.agent, result.seed))
