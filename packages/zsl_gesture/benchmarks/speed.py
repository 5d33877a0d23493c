"""An FS-GER epoch beside the padded float32 form, and BVH reading beside pybvh. Needs HIDDEN_STATE_DATA."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pybvh
import torch

from hidden_state_tools.commands import print_table
from hidden_state_tools.files import read_text
from hidden_state_tools.hardware import resolve_precision
from zsl_gesture.datasets.clips import load_clips
from zsl_gesture.datasets.listing import list_clips
from zsl_gesture.models.paper.batching import like_length_loader
from zsl_gesture.models.paper.lightning import fit
from zsl_gesture.models.paper.networks import GestureNetwork, NetworkTraining, affect_inputs
from zsl_gesture.motion.bvh import parse_bvh
from zsl_gesture.motion.poses import MOST_POSE_FRAMES, Poses

BATCH, CLASSES, EPOCHS = 32, 10, 3


def own_epoch(clips: Sequence[Poses], targets: torch.Tensor, mixed_precision: bool) -> float:
    loader = like_length_loader(clips, affect_inputs(clips), targets, BATCH, seed=0)
    started = time.perf_counter()
    fit(
        NetworkTraining(GestureNetwork("fs-ger", CLASSES), torch.ones(CLASSES), seed=0),
        loader,
        EPOCHS,
        "FS-GER",
        mixed_precision=mixed_precision,
    )
    return (time.perf_counter() - started) / EPOCHS


def padded_epoch(clips: Sequence[Poses], targets: torch.Tensor) -> float:
    padded = torch.tensor(
        np.array([np.pad(poses, [(0, MOST_POSE_FRAMES - len(poses)), (0, 0), (0, 0)]) for poses in clips])
    )
    affect, network = affect_inputs(clips), GestureNetwork("fs-ger", CLASSES)
    optimiser = torch.optim.AdamW(network.parameters())
    started = time.perf_counter()
    for batch in torch.randperm(len(clips)).split(BATCH):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(padded[batch], affect[batch])[1], targets[batch]).backward()
        optimiser.step()
    return time.perf_counter() - started


def reading_times(files: Sequence[Path]) -> tuple[int, float, float]:
    """Files to joint positions, over the files that pybvh accepts."""
    times = []
    for file in files:
        with suppress(ValueError):
            started = time.perf_counter()
            pybvh.read_bvh_file(file).joint_positions()
            between = time.perf_counter()
            parse_bvh(read_text(file, "clip"))
            times.append((time.perf_counter() - between, between - started))
    return len(times), *np.sum(times, axis=0)


def row(work: str, own: float, peer: float) -> dict[str, str]:
    return {"Work": work, "zsl-gesture": f"{own:.2f} s", "Peer": f"{peer:.2f} s", "Ratio": f"{peer / own:.1f}"}


def main() -> None:
    if not os.environ.get("HIDDEN_STATE_DATA"):
        sys.exit("Set HIDDEN_STATE_DATA to the folder that holds ebedb/ and ebedb-bvh/.")
    data = Path(os.environ["HIDDEN_STATE_DATA"])
    clips = load_clips(list_clips(data / "ebedb"))
    poses = [clip.poses for clip in clips]
    targets = torch.from_numpy(np.unique([clip.label for clip in clips], return_inverse=True)[1])
    padded = padded_epoch(poses, targets)
    rows = [
        row(
            f"An epoch of {len(poses)} clips in {precision}", own_epoch(poses, targets, precision == "bfloat16"), padded
        )
        for precision in dict.fromkeys([resolve_precision("auto"), "float32"])
    ]
    files, *times = reading_times(sorted(data.glob("ebedb-bvh/*.bvh")))
    print_table([*rows, row(f"Reading {files} BVH files", *times)])


if __name__ == "__main__":
    main()
