"""Finds channels and stretches that carry no usable signal, and fills them in where they must stay."""

from collections.abc import Sequence
from typing import Any

import mne
import numpy as np
from numpy.typing import NDArray

from eeg_intent.recordings.electrodes import HEAD_RADIUS_METRES, Directions

FLAT_VOLTS = 1e-8
# In units of the median channel's amplitude. Blinks are that large too, but neighbours share them.
_LARGE, _HUGE = 4.0, 25.0
_SHARED_CORRELATION = 0.7


def noisy_channels(signals: NDArray[Any]) -> NDArray[np.bool_]:
    """Of channels x samples without flat ones: far larger than the others, and like none of them."""
    # Against the median, so that a noisy reference electrode does not make all channels alike.
    thinned = signals[:, :: 1 + signals.shape[1] // 20_000]
    covariance = np.cov(thinned - np.median(thinned, axis=0))
    spread = np.sqrt(covariance.diagonal()) + FLAT_VOLTS
    likeness = np.abs(covariance / np.outer(spread, spread) - np.eye(len(spread))).max(axis=1)
    size = spread / np.median(spread)
    return (size > _HUGE) | ((size > _LARGE) & (likeness < _SHARED_CORRELATION))


def bridge_gaps(signals: NDArray[np.float64]) -> NDArray[np.int64]:
    """Draw lines, in place, across the stretches in which most channels have no value, as when packets were lost.

    Returns each one's first sample and length. Any other value that is not finite becomes NaN, and spoils its channel.
    """
    missing = ~np.isfinite(signals)
    if not missing.any():
        return np.empty((0, 2), int)
    signals[missing] = np.nan
    lost, samples = missing.mean(axis=0) > 0.5, np.arange(signals.shape[1])
    if not lost.all():
        for channel in signals:
            channel[lost] = np.interp(samples[lost], samples[~lost], channel[~lost])
    starts, ends = np.flatnonzero(np.diff(lost, prepend=False, append=False)).reshape(-1, 2).T
    return np.column_stack([starts, ends - starts])


def fill_in(raw: mne.io.BaseRaw, bad: Sequence[str], directions: Directions) -> None:
    """By spherical splines. A channel without a position gets the mean of the good ones beside it in the file."""
    scalp = [name for name, kind in zip(raw.ch_names, raw.get_channel_types(), strict=True) if kind == "eeg"]
    unplaced = [name for name in scalp if name not in directions]
    for name in set(bad) & set(unplaced):
        beside = sorted((own for own in scalp if own not in bad), key=lambda o: abs(scalp.index(o) - scalp.index(name)))
        raw[name] = raw.get_data(beside[:2]).mean(axis=0)
    raw.info["bads"] = [name for name in bad if name in directions]
    if raw.info["bads"]:
        positions = {name: HEAD_RADIUS_METRES * directions[name] for name in scalp if name in directions}
        raw.set_montage(mne.channels.make_dig_montage(positions, coord_frame="head"), on_missing="ignore")
        raw.interpolate_bads(origin=(0, 0, 0), exclude=unplaced)
