"""Band-limited analytic signals of a continuous recording."""

from typing import Any

import mne
import numpy as np
from numpy.typing import NDArray
from scipy import fft


class AnalyticBands:
    """Applies MNE's zero-phase FIR band-pass and the Hilbert transform together, to one shared spectrum.

    Trials are cut afterwards, so that even the delta band's long filter sees real signal around them.
    """

    def __init__(self, signals: NDArray[Any], sfreq: float) -> None:
        self._sfreq = sfreq
        self._samples = signals.shape[1]
        # Mirrored margins keep the recording's end from wrapping round to its start.
        self._margin = round(4 * sfreq)
        self._size = fft.next_fast_len(self._samples + 2 * self._margin)
        margins = self._margin, self._size - self._samples - self._margin
        self._spectrum = fft.rfft(np.pad(signals.astype(np.float32), [(0, 0), margins], "reflect"))

    def __call__(self, low: float, high: float) -> NDArray[np.complex64]:
        """Channels x samples."""
        taps = mne.filter.create_filter(None, self._sfreq, low, high, verbose="error")
        centred = np.roll(np.pad(taps, (0, self._size - len(taps))), -(len(taps) // 2))
        gain = 2 * fft.rfft(centred).real.astype(np.float32)
        gain[0] /= 2
        # The negative frequencies stay zero. The inverse transform overwrites its input.
        analytic = np.zeros((len(self._spectrum), self._size), np.complex64)
        np.multiply(self._spectrum, gain, out=analytic[:, : len(gain)])
        return fft.ifft(analytic, overwrite_x=True)[:, self._margin : self._margin + self._samples]
