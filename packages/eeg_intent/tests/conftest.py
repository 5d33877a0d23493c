import mne
import numpy as np
import pytest

from eeg_intent import ExtractSettings
from eeg_intent.cli import app
from eeg_intent.recordings.channels import CAP
from eeg_intent.recordings.cleaning import clean
from eeg_intent.recordings.discovery import Recording
from eeg_intent.recordings.reading import read_header
from eeg_intent.sources.nodes import find_nodes

mne.set_log_level("error")


@pytest.fixture
def make_raw():
    """Noise of 20 microvolts, with the events a and b in turn every 4 s."""

    def make(channels=CAP, trials=8, sfreq=200, seed=0):
        signals = np.random.default_rng(seed).normal(0, 20e-6, (len(channels), (4 * trials + 4) * sfreq))
        raw = mne.io.RawArray(signals, mne.create_info(list(channels), sfreq, "eeg"))
        return raw.set_annotations(mne.Annotations(2 + 4 * np.arange(trials), 0, ["a", "b"] * (trials // 2)))

    return make


@pytest.fixture(scope="session")
def cleaned():
    """Clean a file as `extract` would with these settings."""

    def run(path, **settings):
        settings = ExtractSettings(**settings)
        header = read_header(Recording(path), settings.montage)
        return clean(
            header, find_nodes(list(header.scalp.values()), header.directions, settings, path).channels, settings
        )

    return run


@pytest.fixture(scope="session")
def planted(tmp_path_factory, run_command):
    """A simulated study: seven subjects in `study`, their `features`, and one more subject in `new`."""
    folder = tmp_path_factory.mktemp("planted")
    run_command(
        app, "simulate", "--subjects", 8, "--trials", 30, "--sfreq", 160, "--seed", 7, "--out", folder / "study"
    )
    (folder / "new").mkdir()
    (folder / "study/sub-08_simulated_eeg.fif").rename(folder / "new/sub-08_simulated_eeg.fif")
    options = ["--event", "drink", "--event", "MOVE=move", "--event", "touch=touch", "--band", "beta,alpha"]
    run_command(app, "extract", folder / "study", *options, "--null-graphs", 2, "--out", folder / "features")
    return folder
