"""Resampling that keeps time exactly. MNE's rounds the signal's length, which shifts it by up to 5 ms."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, signal

from eeg_intent.settings import ANALYSIS_RATE

_ROWS_AT_ONCE = 16


def to_analysis_rate(signals: NDArray[Any], sfreq: float) -> NDArray[np.float64]:
    """Along the last axis, by the Fourier method. The first sample stays where it is."""
    if sfreq == ANALYSIS_RATE:
        return signals
    up, down = Fraction(ANALYSIS_RATE / sfreq).limit_denominator(20_000).as_integer_ratio()
    rows = signals.reshape(-1, signals.shape[-1])
    # Mirrored margins of whole blocks, each `down` samples before and `up` after, keep the ratio exact.
    margin = math.ceil(sfreq / down)
    blocks = fft.next_fast_len(math.ceil(rows.shape[1] / down) + 2 * margin, real=True)
    padding = margin * down, (blocks - margin) * down - rows.shape[1]
    resampled = np.empty((len(rows), round(rows.shape[1] * up / down)))
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        own = rows[first : first + _ROWS_AT_ONCE]
        offsets = own.mean(axis=1, keepdims=True)  # An amplifier's offset would use up single precision.
        centred = np.subtract(own, offsets, out=np.empty(own.shape, np.float32), casting="same_kind")
        padded = np.pad(centred, [(0, 0), padding], "reflect")
        kept = signal.resample(padded, blocks * up, axis=1)[:, margin * up :][:, : resampled.shape[1]]
        resampled[first : first + _ROWS_AT_ONCE] = kept + offsets
    return resampled.reshape(*signals.shape[:-1], -1)
