"""Every command on a tiny sweep, on sweeps of 50 and 500 runs, and on logs of up to a million steps."""

import tempfile
from pathlib import Path

import numpy as np

from hidden_state_tools.measuring import show_command, show_seconds
from nstep_pomdp import load_policy, make_task
from nstep_pomdp.diagnosis.exploration import explore
from nstep_pomdp.study.store import RunStore, all_results

VARIANTS = [f"--variant={name}" for name in ("mdp", "rv", "flk", "rn", "rsm")]
AGENTS = [f"--agent={name}" for name in ("td3", "mtd3", "sac", "msac", "ppo")]
SHORT = ["--env=Hopper-v5", "--steps=100", "--eval-episodes=1"]
SWEEPS = {
    "tiny": ["--seeds=1"],
    "50 runs": [*VARIANTS, *AGENTS, "--seeds=2"],
    "500 runs": [*VARIANTS, *AGENTS, "--seeds=20"],
}
LOGS = {"tiny": 1000, "100,000 logged steps": 100_000, "1,000,000 logged steps": 1_000_000}


def lengthen_curves(sweep: Path) -> None:
    """To 250 made-up evaluations each, as a million steps would leave."""
    generator = np.random.default_rng(0)
    for key, result in all_results(sweep).items():
        result.curve = [(4000 * (1 + at), value) for at, value in enumerate(generator.normal(9, 50, 250).cumsum())]
        result.steps = result.curve[-1][0]
        RunStore(sweep, key).write_result(result)


def measure_sweep(size: str, work: Path) -> None:
    def show(*arguments: object, out: Path | None = None, detail: str = "") -> None:
        show_command(size + detail, "nstep-pomdp", *arguments, out=out)

    sweep, pick = work / "sweep", ["mdp", "td3", "seed=0"]
    picks = [f"--pick={word}" for word in pick]
    show("sweep", *SHORT, *SWEEPS[size], "--dry-run", detail=", --dry-run")
    show("sweep", *SHORT, *SWEEPS[size], out=sweep, detail=", 100 steps each")
    show("eval", sweep, *picks)
    show("export", sweep, *picks, out=work / "onnx")
    show("embed", sweep, out=work / "embedding")
    show_seconds(f"load_policy, {size}", lambda: load_policy(sweep, pick))
    lengthen_curves(sweep)
    show("report", sweep)


def measure_log(size: str, work: Path) -> None:
    generator = np.random.default_rng(0)
    data = explore(make_task("HalfCheetah-v5", "rn"), LOGS[size], 0, lambda _: generator.uniform(-1, 1, 6))
    arrays = {
        "episode": data.episodes,
        "obs": data.observations,
        "action": data.actions,
        "reward": data.outcomes[:, -1],
    }
    header = ["episode", *(f"obs_{at}" for at in range(17)), *(f"action_{at}" for at in range(6)), "reward"]
    np.savetxt(work / "log.csv", np.column_stack([*arrays.values()]), "%.9g", ",", header=",".join(header), comments="")
    np.savez(work / "log.npz", **arrays)
    for kind in ("csv", "npz"):
        show_command(f"{size}, {kind}", "nstep-pomdp", "diagnose", "--data", work / f"log.{kind}", out=work / kind)


if __name__ == "__main__":
    show_command("start", "nstep-pomdp", "--help")
    for measure, sizes in ((measure_sweep, SWEEPS), (measure_log, LOGS)):
        for name in sizes:
            with tempfile.TemporaryDirectory() as folder:
                measure(name, Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        show_command("tiny", "nstep-pomdp", "train", *SHORT, out=Path(folder))
