"""Each family of features, from one band's analytic signals as nodes x trials x time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eeg_intent.features.timeline import Spans, Timeline, span_means
from eeg_intent.networks.connectivity import phase_lag_indices
from eeg_intent.settings import BANDS, ExtractSettings

Members = Sequence[NDArray[np.int64]]  # Each sample's trials.


def mix(matrix: NDArray[Any] | None, signals: NDArray[Any]) -> NDArray[Any]:
    """A real `matrix` applied to the first axis. Real and imaginary parts go through one real product."""
    if matrix is None:
        return signals
    flat = np.ascontiguousarray(signals).reshape(len(signals), -1).view(np.float32)
    return (matrix.astype(np.float32) @ flat).view(signals.dtype).reshape(len(matrix), *signals.shape[1:])


def pool(by_trial: NDArray[Any], members: Members) -> NDArray[Any]:
    """Trials x ... -> samples x ..."""
    return np.array([by_trial[own].mean(axis=0) for own in members])


def networks(signals: NDArray[Any], members: Members, band: str, settings: ExtractSettings) -> NDArray[np.float32]:
    """Samples x estimators x windows x edges."""
    timeline = Timeline(settings)
    if settings.unit == "trial":
        by_trial = signals[:, np.concatenate(members)].swapaxes(0, 1)[..., None]
        spans = timeline.single_trial_windows(*BANDS[band])
        return np.stack([phase_lag_indices(by_trial[:, :, start:stop]) for start, stop in spans], axis=2).swapaxes(0, 1)
    windows = signals.reshape(*signals.shape[:2], len(timeline.windows), -1)
    return np.array([phase_lag_indices(windows[:, own].transpose(2, 0, 3, 1), settings.debiased) for own in members])


def log_power(signals: NDArray[Any], periods: Spans, members: Members) -> NDArray[np.float32]:
    """Samples x periods x nodes: the mean over trials of the power in decibels, which one loud trial moves little."""
    power = span_means(signals.real**2 + signals.imag**2, periods) / (2 if np.iscomplexobj(signals) else 1)
    return pool(10 * np.log10(power + 1e-30).transpose(1, 2, 0), members)


def cross_spectra(signals: NDArray[np.complex64], periods: Spans, members: Members) -> NDArray[np.complex64]:
    """Samples x periods x nodes x nodes. The real part is the covariance, and the imaginary part its lagged share."""
    pieces = (np.ascontiguousarray(signals[..., start:stop].swapaxes(0, 1)) for start, stop in periods)
    by_trial = [piece @ piece.conj().swapaxes(1, 2) / (2 * piece.shape[-1]) for piece in pieces]
    return pool(np.stack(by_trial, axis=1), members)


def evoked(signals: NDArray[Any], steps: Spans, members: Members) -> NDArray[np.float32]:
    """Samples x steps x nodes."""
    return pool(span_means(signals, steps).transpose(1, 2, 0), members)
