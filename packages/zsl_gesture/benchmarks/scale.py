"""Every command on 50, 1,300 and 13,000 simulated clips."""

import tempfile
from pathlib import Path

from hidden_state_tools.measuring import show_command

SIZES = {"tiny": 5, "1,300 clips": 130, "13,000 clips": 1300}


def measure(size: str, work: Path) -> None:
    def show(*arguments: object, out: Path | None = None, detail: str = "") -> None:
        show_command(size + detail, "zsl-gesture", *arguments, out=out)

    data, run = work / "data", work / "run"
    show("simulate", "--clips", SIZES[size], out=data)
    show("inspect", data)
    show("train", data, out=run)
    show("eval", run)
    show("predict", run, data)
    show("predict", run, next(data.glob("clips/*.npy")), detail=", one clip")
    show("benchmark", data, "--method", "prototypes", "--splits", 1, out=work / "benchmark")
    show("train", data, "--method", "sc-aae", "--epochs", 1, out=work / "sc-aae", detail=", sc-aae, one epoch")


if __name__ == "__main__":
    show_command("start", "zsl-gesture", "--help")
    for name in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, Path(folder))
