"""Which trials of a subject are used: artefact rejection, then equal counts for the conditions."""

from typing import Any, NamedTuple

import mne
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from eeg_intent.settings import ANALYSIS_RATE

_PAPER_THRESHOLD_UV = 75.0


class Trials(NamedTuple):
    """The trials that lie whole inside a recording and outside its bad stretches."""

    starts: NDArray[np.int64]  # In samples from the recording's first.
    conditions: NDArray[np.int64]
    peaks_uv: NDArray[np.float64]  # The largest absolute amplitude after baseline correction.


def find_trials(raw: mne.io.BaseRaw, onsets: list[list[float]], first_sample: int, length: int) -> Trials:
    """`onsets` holds each condition's event times in seconds."""
    events = sorted(
        (round(onset * ANALYSIS_RATE) + raw.first_samp, 0, condition + 1)
        for condition, own in enumerate(onsets)
        for onset in own
    )
    epochs = mne.Epochs(
        raw,
        np.array(events),
        tmin=first_sample / ANALYSIS_RATE,
        tmax=(first_sample + length - 1) / ANALYSIS_RATE,
        baseline=(None, 0 if first_sample < 0 < first_sample + length else None),
        proj=False,
        event_repeated="drop",
        preload=True,
    )
    peaks = np.abs(epochs.get_data(copy=False)).max(axis=(1, 2)) * 1e6 if len(epochs) else np.zeros(0)
    return Trials(epochs.events[:, 0] - raw.first_samp + first_sample, epochs.events[:, 2] - 1, peaks)


def rejection_threshold(peaks_uv: NDArray[Any]) -> float:
    """Twice the subject's median peak, and at least the paper's 75 microvolts. It sees no label."""
    return max(_PAPER_THRESHOLD_UV, 2 * float(np.median(peaks_uv))) if len(peaks_uv) else _PAPER_THRESHOLD_UV


def equalise(conditions: NDArray[Any], usable: NDArray[np.bool_], generator: Generator) -> NDArray[np.bool_]:
    """Sample as many usable trials from each condition as the rarest has.

    PLI and wPLI are biased upwards by few trials, so unequal counts would give the label away.
    """
    members = [np.flatnonzero(usable & (conditions == condition)) for condition in np.unique(conditions)]
    kept = np.zeros(len(conditions), bool)
    for own in members:
        kept[generator.choice(own, min(map(len, members)), replace=False)] = True
    return kept
