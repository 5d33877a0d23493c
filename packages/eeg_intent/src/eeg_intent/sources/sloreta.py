"""sLORETA (Pascual-Marqui 2002), with each source standardised by its own 3x3 block."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SIGNAL_TO_NOISE = 3.0  # In amplitude, as MNE assumes for evoked data.


def standardised_filters(lead_fields: NDArray[Any], brain_gram: NDArray[Any]) -> NDArray[np.float64]:
    """S_j^(-1/2) L_j' C^+ for each source j, where C = G + alpha H and S_j = L_j' C^+ L_j.

    The inputs are against the average reference H: `lead_fields` is sources x channels x 3, and `brain_gram`
    is G. The result is sources x 3 x channels, in the eigenbasis of S_j with the best resolved axis first.
    For a noiseless dipole, the power of the three outputs is greatest at the dipole's own source.
    """
    channels = len(brain_gram)
    alpha = np.trace(brain_gram) / (channels - 1) / _SIGNAL_TO_NOISE**2
    # The lead fields have no part along the mean, so the identity acts as H and the inverse exists.
    minimum_norm = lead_fields.swapaxes(1, 2) @ np.linalg.inv(brain_gram + alpha * np.eye(channels))
    resolution, axes = np.linalg.eigh(minimum_norm @ lead_fields)
    return (axes.swapaxes(1, 2) @ minimum_norm / np.sqrt(resolution)[..., None])[:, ::-1]


def region_operator(lead_fields: NDArray[Any], brain_gram: NDArray[Any]) -> NDArray[np.float64]:
    """Regions x channels: one signed series for each region, along its best resolved axis.

    A norm over the three axes would destroy phase. This axis depends on the montage alone, never on the data.
    """
    rows = standardised_filters(lead_fields, brain_gram)[:, 0]
    # An eigenvector's sign is arbitrary. Fixing it keeps a region's trials alike across recordings.
    return rows * np.sign(np.take_along_axis(rows, np.abs(rows).argmax(axis=1, keepdims=True), axis=1))


def cross_talk(lead_fields: NDArray[Any], brain_gram: NDArray[Any]) -> NDArray[np.float64]:
    """|correlation| between the regions' series, when all the brain's sources are independent."""
    operator = region_operator(lead_fields, brain_gram)
    covariance = operator @ brain_gram @ operator.T
    return np.abs(covariance) / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
