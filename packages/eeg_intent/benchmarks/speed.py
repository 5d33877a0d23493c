"""The kernels beside their peers on a block of the paper's size, and both commands on a simulated study."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import bct
import numba
import numpy as np
from mne_connectivity import spectral_connectivity_epochs
from numpy.typing import NDArray
from scipy.sparse.csgraph import floyd_warshall
from scipy.spatial.distance import squareform
from threadpoolctl import threadpool_limits

from eeg_intent import ExtractSettings, SimulateSettings, classify, extract, simulate
from eeg_intent.networks.analytic import AnalyticBands
from eeg_intent.networks.connectivity import phase_lag_indices
from eeg_intent.networks.graph_metrics import graph_metrics, null_shuffles
from eeg_intent.settings import ANALYSIS_RATE
from hidden_state_tools.commands import print_table

TRIALS, REGIONS, WINDOWS, WINDOW_SAMPLES = 89, 84, 63, 8


def seconds(job: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return min(times)


def own_connectivity(trials: NDArray) -> NDArray:
    analytic = AnalyticBands(np.hstack(trials), ANALYSIS_RATE)(8, 13)
    return phase_lag_indices(analytic.reshape(REGIONS, TRIALS, WINDOWS, -1).transpose(2, 0, 3, 1))


def peer_connectivity(trials: NDArray) -> None:
    spectral_connectivity_epochs(
        trials,
        method=["pli", "wpli"],
        sfreq=ANALYSIS_RATE,
        mode="cwt_morlet",
        cwt_freqs=np.array([10.5]),
        verbose="error",
    )


def peer_metrics(graphs: NDArray, shuffles: NDArray) -> None:
    """Only shortest paths and clustering, which dominate: ours computes all nine metrics."""
    for weights in graphs:
        for shuffled in (weights, *weights[shuffles]):
            matrix = squareform(shuffled)
            floyd_warshall(bct.invert(matrix), directed=False)
            bct.clustering_coef_wu(matrix)


def kernel_rows() -> list[dict[str, str]]:
    trials = np.random.default_rng(0).normal(size=(TRIALS, REGIONS, WINDOWS * WINDOW_SAMPLES))
    graphs = own_connectivity(trials).reshape(2 * WINDOWS, -1).astype(float)
    shuffles = null_shuffles(graphs.shape[1], 10, seed=0)
    jobs = {
        "PLI and wPLI of a block": (
            "mne-connectivity",
            lambda: own_connectivity(trials),
            lambda: peer_connectivity(trials),
        ),
        "Its 126 graphs, 10 nulls each": (
            "SciPy, bctpy",
            lambda: graph_metrics(graphs, shuffles),
            lambda: peer_metrics(graphs, shuffles),
        ),
    }
    rows = []
    for work, (peer, own_job, peer_job) in jobs.items():
        own, theirs = seconds(own_job, 3), seconds(peer_job, 3)
        rows.append(
            {
                "One core": work,
                "eeg-intent": f"{own:.3f} s",
                "Peer": f"{theirs:.3f} s ({peer})",
                "Ratio": f"{theirs / own:.1f}",
            }
        )
    return rows


def study_rows(folder: Path) -> list[dict[str, str]]:
    files = simulate(folder / "study", SimulateSettings.load(preset="paper"))
    settings = ExtractSettings(event=["drink", "move", "touch"])
    times = {
        "extract": seconds(lambda: extract(files, folder / "features", settings)),
        "classify": seconds(lambda: classify(folder / "features", folder / "result")),
    }
    return [
        {"Simulated study of the paper's size, all cores": name, "Time": f"{own:.1f} s"} for name, own in times.items()
    ]


def main() -> None:
    cores = numba.get_num_threads()
    numba.set_num_threads(1)
    with threadpool_limits(1, "blas"):
        print_table(kernel_rows())
    numba.set_num_threads(cores)
    with tempfile.TemporaryDirectory() as folder:
        print_table(study_rows(Path(folder)))


if __name__ == "__main__":
    main()
