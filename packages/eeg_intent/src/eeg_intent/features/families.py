"""Each family of features, from one sample's signals as nodes x parts x time x trials.

An analytic signal has two parts, the real and the imaginary one. A real signal has one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eeg_intent.features.timeline import Spans, span_means

Parts = NDArray[np.float32]


def cut_trials(signals: NDArray[Any], starts: NDArray[np.int64], length: int) -> Parts:
    """From float32 or complex64 channels x time."""
    count = 2 if np.iscomplexobj(signals) else 1
    places = count * (np.arange(length)[:, None] + starts) + np.arange(count)[:, None, None]
    parts = np.empty((len(signals), *places.shape), np.float32)
    for channel, own in zip(signals, parts, strict=True):
        np.ascontiguousarray(channel).view(np.float32).take(places, out=own, mode="clip")
    return parts


def mix(matrix: NDArray[Any] | None, parts: Parts) -> Parts:
    """A real `matrix` applied to the first axis."""
    if matrix is None:
        return parts
    return (matrix.astype(np.float32) @ parts.reshape(len(parts), -1)).reshape(len(matrix), *parts.shape[1:])


def log_power(parts: Parts, periods: Spans) -> NDArray[np.float32]:
    """Periods x nodes: the mean over trials of the power in decibels, which one loud trial moves little."""
    pieces = (parts[:, :, start:stop] for start, stop in periods)
    power = np.array([np.einsum("npst,npst->nt", own, own) / (own.shape[1] * own.shape[2]) for own in pieces])
    return (10 * np.log10(power + 1e-30)).mean(axis=-1)


def cross_spectra(parts: Parts, periods: Spans) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The covariance and its lagged share, each periods x nodes x nodes: the cross-spectrum's two parts."""
    pieces = (parts[:, :, start:stop].reshape(2 * len(parts), -1) for start, stop in periods)
    products = np.array([own @ own.T / (2 * own.shape[1]) for own in pieces])
    return products[:, ::2, ::2] + products[:, 1::2, 1::2], products[:, 1::2, ::2] - products[:, ::2, 1::2]


def evoked(parts: Parts, steps: Spans) -> NDArray[np.float32]:
    """Steps x nodes, of a real signal."""
    return span_means(parts[:, 0].mean(axis=-1), steps).T
