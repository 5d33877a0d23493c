import mne
import numpy as np
import pytest

from eeg_intent.recordings.synthesis import CAP

mne.set_log_level("error")


@pytest.fixture
def make_raw():
    """Noise of 20 microvolts, with the events a and b in turn every 4 s."""

    def make(channels=CAP, trials=8, sfreq=200, seed=0):
        signals = np.random.default_rng(seed).normal(0, 20e-6, (len(channels), (4 * trials + 4) * sfreq))
        raw = mne.io.RawArray(signals, mne.create_info(list(channels), sfreq, "eeg"))
        return raw.set_annotations(mne.Annotations(2 + 4 * np.arange(trials), 0, ["a", "b"] * (trials // 2)))

    return make
