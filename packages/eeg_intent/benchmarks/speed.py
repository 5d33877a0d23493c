"""`extract` and `classify` beside their peers, on a simulated study of the paper's size and all cores.

Usage: speed.py [STUDY]. STUDY keeps the simulated recordings, 3 GB, for the next time.
"""

import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import joblib
import numpy as np
import peer

from eeg_intent import SimulateSettings, load_features, simulate
from eeg_intent.decoding.blocks import graph_values
from eeg_intent.decoding.ranking import SHARES
from eeg_intent.settings import ANALYSIS_RATE, BANDS, ClassifySettings
from hidden_state_tools.commands import print_table
from hidden_state_tools.measuring import Cost, command_cost, peak_rate

EVENTS = ("--event", "drink", "--event", "move", "--event", "touch")
CORES = joblib.cpu_count()


def row(work: str, own: Cost, peer_seconds: float | None = None) -> dict[str, str]:
    theirs = {"Peer": f"{peer_seconds:,.0f} s", "Ratio": f"{peer_seconds / own.seconds:.1f}"} if peer_seconds else {}
    return {"Work": work, "eeg-intent": str(own), "Peer": "", "Ratio": ""} | theirs


def peer_extract(files: list[Path], rate: int | None) -> float:
    times = joblib.Parallel(CORES)(joblib.delayed(peer.seconds_a_subject)(path, rate) for path in files[:CORES])
    return np.mean(times) * len(files) / CORES


def peer_grid(folder: Path) -> float:
    """Seconds for one labelling, in workers that are already started."""
    features = load_features(folder)
    labels = features["condition"].values.repeat(2)
    bands = [graph_values(features, band).reshape(len(labels), -1) for band in BANDS]
    points = [
        joblib.delayed(peer.grid_point)(own, labels, *rest) for own, *rest in product(bands, SHARES, peer.CLASSIFIERS)
    ]
    joblib.Parallel(CORES)(points[: 2 * CORES])
    started = time.perf_counter()
    joblib.Parallel(CORES)(points)
    return time.perf_counter() - started


def extract_operations(subjects: int) -> float:
    """The float32 arithmetic of projection, phase lags, shortest paths and triangles, without any filter."""
    observations, edges, nodes = 89 * peer.WINDOWS * 8, peer.REGIONS * (peer.REGIONS - 1) / 2, peer.REGIONS
    graphs = 3 * peer.WINDOWS * (1 + peer.NULL_GRAPHS)
    block = 4 * observations * nodes * 60 + 8 * observations * edges + graphs * (2 * nodes + 4 * nodes / 3) * edges
    return subjects * 3 * len(BANDS) * block


def main(work: Path, study: Path) -> None:
    files = simulate(study, SimulateSettings.load(preset="paper"))
    command_cost("eeg-intent", "extract", files[0], *EVENTS, "--out", work / "compiling")
    extract = command_cost("eeg-intent", "extract", *files, *EVENTS, "--out", work / "features")
    print_table(
        [
            row("extract; the peer at the recorded 500 Hz", extract, peer_extract(files, None)),
            row(f"extract; the peer resampled to {ANALYSIS_RATE} Hz", extract, peer_extract(files, ANALYSIS_RATE)),
        ]
    )
    least = extract_operations(len(files)) / (CORES * peak_rate())
    print(f"At the processor's peak rate, its arithmetic would take {least:.1f} s: {least / extract.seconds:.0%}.")

    def classify(name: str, *options: str) -> Cost:
        return command_cost("eeg-intent", "classify", work / "features", "--out", work / name, *options)

    labellings = 1 + ClassifySettings(validation="paper").permutations
    paper = classify("paper", "--validation", "paper")
    print_table(
        [
            row(
                f"classify, the paper's grid, {labellings} labellings", paper, labellings * peer_grid(work / "features")
            ),
            row("classify, the default", classify("default")),
        ]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), Path(sys.argv[1] if sys.argv[1:] else Path(folder, "study")))
