"""The five-split SC-AAE benchmark on one GPU, with our training and with the paper's. Needs HIDDEN_STATE_DATA."""

import os
import tempfile
from pathlib import Path

import torch

from hidden_state_tools.measuring import command_cost

if __name__ == "__main__":
    if torch.cuda.is_available():
        data = Path(os.environ["HIDDEN_STATE_DATA"])
        paper = "--preset=paper", "--vectors", next(data.glob("vectors/*.txt"))
        for name, options in {"The defaults": ["--split=clip"], "--preset paper": paper}.items():
            with tempfile.TemporaryDirectory() as folder:
                arguments = data / "ebedb", "--method=sc-aae", "--seed=10", "--device=cuda", *options, "--out", folder
                print(
                    f"{name} on {torch.cuda.get_device_name()}: {command_cost('zsl-gesture', 'benchmark', *arguments)}"
                )
                print(Path(folder, "results.csv").read_text(), flush=True)
    else:
        print("torch finds no GPU, so there is none to measure.")
