"""Every command on simulated studies of 4, 25 and 250 subjects, and on 256 channels. It needs 6 GB of disk."""

import tempfile
from pathlib import Path

import mne
import numpy as np

from eeg_intent import GraphFeatures, load_connectivity, load_features, load_graph
from eeg_intent.recordings.electrodes import template_directions
from eeg_intent.recordings.reading import SIMULATED_MARK
from eeg_intent.synthesis import simulate_recording
from hidden_state_tools.measuring import show_command, show_seconds

EVENTS = ("--event", "drink", "--event", "move", "--event", "touch")
SIZES = {"tiny": (4, 4), "25 subjects": (25, 24), "250 subjects": (250, 24)}  # Subjects, and trials of a condition.


def measure(size: str, work: Path) -> None:
    def show(*arguments: object, out: Path | None = None, detail: str = "") -> None:
        show_command(size + detail, "eeg-intent", *arguments, out=out)

    (subjects, trials), study, features = SIZES[size], work / "study", work / "features"
    show("simulate", "--subjects", subjects, "--trials", trials, out=study)
    show("inspect", study)
    show("extract", study, *EVENTS, out=features)
    show("classify", features, out=work / "model")
    show("predict", work / "model", min(study.glob("*.fif")), detail=", one recording")
    show("export", features, out=work / "tables", detail=", csv")
    show("export", features, "--to", "connectivity", out=work / "matrices", detail=", connectivity")
    show(
        "export", features, "--to", "graphml", "--subject", "sub-01", out=work / "graphs", detail=", a subject's graphs"
    )
    show_seconds(f"load_features, {size}", lambda: load_features(features))
    show_seconds(f"load_connectivity, {size}", lambda: load_connectivity(features, "sub-01", "move"))
    show_seconds(f"load_graph, {size}", lambda: load_graph(features, "sub-01", "move", "alpha"))
    epochs = mne.Epochs(mne.io.read_raw(min(study.glob("*.fif"))), tmin=-0.65, tmax=2.5, preload=True)
    show_seconds(f"GraphFeatures, {len(epochs)} epochs", lambda: GraphFeatures().fit_transform(epochs))


def dense_cap(work: Path) -> None:
    """One recording of the paper's length, spread from its 60 electrodes over 256."""
    generator, directions = np.random.default_rng(0), template_directions()
    raw = simulate_recording(89, 500, 1.0, generator).pick("eeg")
    names = sorted(directions, key=lambda name: -directions[name][2])[:256]
    nearness = np.exp(
        30 * np.array([directions[name] for name in names]) @ np.array([directions[name] for name in raw.ch_names]).T
    )
    signals = nearness / nearness.sum(axis=1, keepdims=True) @ raw.get_data()
    signals += 1e-6 * generator.standard_normal(signals.shape, np.float32)
    dense = mne.io.RawArray(signals, mne.create_info(names, 500, "eeg")).set_annotations(raw.annotations)
    dense.info["description"] = SIMULATED_MARK
    dense.save(work / "sub-01_eeg.fif")
    for space in ("source", "sensor"):
        arguments = "extract", work / "sub-01_eeg.fif", *EVENTS, "--space", space
        show_command(f"256 channels, {space} space", "eeg-intent", *arguments, out=work / space)


if __name__ == "__main__":
    mne.set_log_level("error")
    show_command("start", "eeg-intent", "--help")
    for name in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        dense_cap(Path(folder))
