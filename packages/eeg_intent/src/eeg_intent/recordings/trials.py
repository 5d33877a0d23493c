"""Which trials of a subject are used: artefact rejection, then equal counts for the samples."""

from typing import Any, NamedTuple

import mne
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from eeg_intent.recordings.events import Onsets
from eeg_intent.settings import ANALYSIS_RATE, PAPER_REJECTION_UV

_FLAT_UV = 0.1  # The amplifier was unplugged.


class Trials(NamedTuple):
    """A recording's trials in the order of time."""

    starts: NDArray[np.int64]  # In samples from the recording's first.
    conditions: NDArray[np.str_]
    # The largest absolute amplitude after baseline correction. Infinite unless the trial lies whole in good signal.
    peaks_uv: NDArray[np.float64]


def find_trials(raw: mne.io.BaseRaw, onsets: Onsets, first_sample: int, length: int) -> Trials:
    """`onsets` holds each condition's event times."""
    events = sorted((round(onset * ANALYSIS_RATE), condition) for condition, own in onsets.items() for onset in own)
    samples, conditions = map(np.array, zip(*events, strict=True))
    # Two conditions at one moment would give one stretch of signal both labels.
    alone = np.flatnonzero((np.diff(samples, prepend=-np.inf) > 0) & (np.diff(samples, append=np.inf) > 0))
    peaks = np.full(len(samples), np.inf)
    if len(alone):
        epochs = mne.Epochs(
            raw,
            np.array([(sample + raw.first_samp, 0, 1) for sample in samples[alone]]),
            tmin=first_sample / ANALYSIS_RATE,
            tmax=(first_sample + length - 1) / ANALYSIS_RATE,
            baseline=(None, 0 if first_sample < 0 < first_sample + length else None),
            proj=False,
            preload=True,
        )
        if len(epochs):
            peaks[alone[epochs.selection]] = np.abs(epochs.get_data(copy=False)).max(axis=(1, 2)) * 1e6
    peaks[peaks < _FLAT_UV] = np.inf
    return Trials(samples + first_sample, conditions, peaks)


def rejection_threshold(peaks_uv: NDArray[Any]) -> float:
    """Twice the subject's median peak, and at least the paper's 75 microvolts. It sees no label."""
    whole = peaks_uv[np.isfinite(peaks_uv)]
    return max(PAPER_REJECTION_UV, 2 * float(np.median(whole))) if len(whole) else PAPER_REJECTION_UV


def draw_trials(members: list[NDArray[Any]], most: int, generator: Generator) -> list[NDArray[Any]]:
    """Draw at `most` so many of each sample's trials.

    PLI and wPLI are biased upwards by few trials, so unequal counts would give the label away.
    """
    return [np.sort(generator.choice(own, min(most, len(own)), replace=False)) for own in members]
