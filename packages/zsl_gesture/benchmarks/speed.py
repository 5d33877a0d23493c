"""An FS-GER epoch beside the padded float32 form, and BVH reading beside pybvh. Needs HIDDEN_STATE_DATA."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pybvh
import torch
from torch.utils.flop_counter import FlopCounterMode

from hidden_state_tools.commands import print_table
from hidden_state_tools.hardware import resolve_precision
from hidden_state_tools.measuring import command_cost, peak_rate
from zsl_gesture.datasets.clips import load_clips
from zsl_gesture.datasets.listing import list_clips
from zsl_gesture.models.paper.batching import like_length_loader
from zsl_gesture.models.paper.lightning import fit
from zsl_gesture.models.paper.networks import GestureNetwork, NetworkTraining, affect_inputs
from zsl_gesture.motion.files import read_bvh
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


def epoch_operations(clips: Sequence[Poses], targets: torch.Tensor) -> int:
    """Those of the matrix products and convolutions in one epoch of ours."""
    network = GestureNetwork("fs-ger", CLASSES).to("meta")
    with FlopCounterMode(display=False) as counter:
        for poses, affect, _ in like_length_loader(clips, affect_inputs(clips), targets, BATCH, seed=0):
            network(poses.to("meta"), affect.to("meta"))[1].sum().backward()
    return counter.get_total_flops()


def reading_times(files: Sequence[Path]) -> tuple[int, float, float, float]:
    """Files to joint positions, over those that pybvh accepts: its time, ours at first, and ours from the cache."""

    def seconds(read: Callable[[Path], object]) -> float:
        started = time.perf_counter()
        for file in accepted:
            read(file)
        return time.perf_counter() - started

    accepted = []
    for file in files:
        with suppress(ValueError):
            pybvh.read_bvh_file(file)
            accepted.append(file)
    rounds = []
    for _ in range(5):
        with tempfile.TemporaryDirectory() as os.environ["HIDDEN_STATE_CACHE"]:
            peer = seconds(lambda file: pybvh.read_bvh_file(file).joint_positions())
            rounds.append((peer, seconds(read_bvh), seconds(read_bvh)))
    return len(accepted), *np.median(rounds, axis=0)


def row(work: str, own: float, peer: float, more: str = "") -> dict[str, str]:
    return {
        "Work": work,
        "zsl-gesture": f"{own:.3g} s",
        "Peer": f"{peer:.3g} s",
        "Ratio": f"{peer / own:.1f}",
        "": more,
    }


def main() -> None:
    if not os.environ.get("HIDDEN_STATE_DATA"):
        sys.exit("Set HIDDEN_STATE_DATA to the folder that holds ebedb/ and ebedb-bvh/.")
    data = Path(os.environ["HIDDEN_STATE_DATA"])
    clips = load_clips(list_clips(data / "ebedb"))
    poses = [clip.poses for clip in clips]
    targets = torch.from_numpy(np.unique([clip.label for clip in clips], return_inverse=True)[1])
    files, peer, first, again = reading_times(sorted(data.glob("ebedb-bvh/*.bvh")))
    print_table([row(f"Reading {files} BVH files", first, peer), row("Again, from the cache", again, peer)])
    least, epochs = epoch_operations(poses, targets) / (torch.get_num_threads() * peak_rate()), {}
    for precision in dict.fromkeys([resolve_precision("auto"), "float32"]):
        seconds = own_epoch(poses, targets, precision == "bfloat16")
        ceiling = least / (2 if precision == "bfloat16" else 1)  # As with AVX-512 BF16. Matrix units do more.
        epochs[precision] = seconds, f"{ceiling / seconds:.0%} of the ceiling"
    with tempfile.TemporaryDirectory() as folder:
        cost = command_cost("zsl-gesture", "train", data / "ebedb", "--method=sc-aae", "--epochs=3", "--out", folder)
    padded = padded_epoch(poses, targets)
    print_table(
        [row(f"An epoch of {len(poses)} clips in {name}", own, padded, more) for name, (own, more) in epochs.items()]
    )
    print(f"train --method sc-aae --epochs 3: {cost}")


if __name__ == "__main__":
    main()
