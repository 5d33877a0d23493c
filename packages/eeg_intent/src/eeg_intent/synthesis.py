"""A simulated recording in the paper's design, with coupling planted at known places, frequencies and times."""

from typing import Any, NamedTuple

import mne
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from eeg_intent.recordings.channels import CAP
from eeg_intent.recordings.reading import SIMULATED_MARK
from eeg_intent.settings import BANDS
from eeg_intent.sources.head import paper_cap_head
from eeg_intent.sources.regions import region_names

PLANTED_BAND = "alpha"
_SECONDS_A_TRIAL = 4.0
_MARGIN_SECONDS = 3.0


class Coupling(NamedTuple):
    regions: tuple[str, ...]
    start: float  # Seconds after the event.
    end: float


PLANTED = {
    "drink": Coupling(("L-BA44", "L-BA40", "R-BA6", "R-BA19"), 0.2, 0.8),
    "move": Coupling(("L-BA6", "R-BA40", "L-BA19", "R-BA44"), 0.9, 1.5),
    "touch": Coupling(("L-BA7", "R-BA9", "L-BA21", "R-BA21"), 1.6, 2.2),
}


def simulate_recording(trials: int, sfreq: int, effect: float, generator: Generator) -> mne.io.RawArray:
    """1/f activity in every region, an alpha rhythm in the planted ones, blinks and sensor noise.

    During its window, a condition's regions share one rhythm at fixed lags, in place of their own. Their power
    stays the same, though what the scalp sees of their sum does not.
    """
    conditions = generator.permutation(np.repeat(list(PLANTED), trials))
    onsets = (
        _MARGIN_SECONDS + _SECONDS_A_TRIAL * np.arange(len(conditions)) + generator.uniform(0, 0.3, len(conditions))
    )
    samples = fft.next_fast_len(round((onsets[-1] + 2 * _MARGIN_SECONDS) * sfreq))
    hertz = fft.rfftfreq(samples, 1 / sfreq)
    times = np.arange(samples) / sfreq
    low, high = BANDS[PLANTED_BAND]

    def spectra(count: int, shape: NDArray[Any]) -> NDArray[Any]:
        """Random spectra of the given shape, whose signals have unit variance."""
        noise = generator.standard_normal((count, 2 * len(hertz)), np.float32).view(np.complex64)
        return noise * (shape * samples / (2 * np.linalg.norm(shape))).astype(np.float32)

    names = region_names()
    activity = fft.irfft(spectra(len(names), np.maximum(hertz, 1) ** -0.5 * (hertz > 0)), samples)
    rhythm = ((hertz > low + 1) & (hertz < high - 1)).astype(float)
    for condition, (regions, start, end) in PLANTED.items():
        edges = (onsets[conditions == condition, None] + [start - 0.05, start + 0.05, end - 0.05, end + 0.05]).ravel()
        coupled = effect * np.interp(times, edges, np.tile([0, 1, 1, 0], trials))
        lags = np.exp(-1j * np.pi * np.arange(len(regions)) / len(regions))[:, None]
        shared, own = (fft.irfft(part, samples) for part in (spectra(1, rhythm) * lags, spectra(len(regions), rhythm)))
        mixed = np.sqrt(coupled) * shared + np.sqrt(1 - coupled) * own
        activity[[names.index(region) for region in regions]] += generator.uniform(0.8, 1.2) * mixed

    head = paper_cap_head()
    # Dipoles lean away from the direction that the inverse assumes, differently in each subject.
    directions = np.linalg.svd(head.lead_fields, full_matrices=False)[2][:, 0] + generator.normal(
        0, 0.3, (len(names), 3)
    )
    scalp = np.einsum("rcd,rd->cr", head.lead_fields, directions).astype(np.float32) @ activity
    scalp *= generator.uniform(8e-6, 14e-6) / scalp.std()
    scalp += 1e-6 * generator.standard_normal(scalp.shape, np.float32)

    blink_times = np.sort(generator.uniform(0, times[-1], len(conditions)))
    nearest = blink_times[np.searchsorted((blink_times[1:] + blink_times[:-1]) / 2, times)]
    blinks = 200e-6 * np.exp(-0.5 * ((times - nearest) / 0.08) ** 2)
    reach = np.array([{"Fp": 0.7, "AF": 0.4}.get(name[:2], 0.15 if name[0] == "F" else 0.02) for name in CAP])
    info = mne.create_info([*CAP, "VEOG"], sfreq, ["eeg"] * len(CAP) + ["eog"])
    info["description"] = SIMULATED_MARK
    signals = np.vstack([scalp + reach[:, None] * blinks, blinks + generator.normal(0, 2e-6, samples)])
    return mne.io.RawArray(signals, info).set_annotations(mne.Annotations(onsets, 0, conditions))
