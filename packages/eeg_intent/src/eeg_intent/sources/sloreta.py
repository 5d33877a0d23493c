"""sLORETA (Pascual-Marqui 2002), with each source standardised by its own 3x3 block."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SIGNAL_TO_NOISE = 3.0  # In amplitude, as MNE assumes for evoked data.


def standardised_filters(lead_fields: NDArray[Any], brain_gram: NDArray[Any]) -> NDArray[np.float64]:
    """S_j^(-1/2) L_j' C^+ for each source j, where C = G + alpha H and S_j = L_j' C^+ L_j.

    The inputs are against the average reference H: `lead_fields` is sources x channels x 3, and `brain_gram`
    is G. The result is sources x 3 x channels. For a noiseless dipole, the power of the three outputs is
    greatest at the dipole's own source.
    """
    minimum_norm = _minimum_norm(lead_fields, brain_gram)
    resolution, axes = np.linalg.eigh(minimum_norm @ lead_fields)
    return axes / np.sqrt(resolution)[:, None] @ axes.swapaxes(1, 2) @ minimum_norm


def best_axes(lead_fields: NDArray[Any], brain_gram: NDArray[Any], positions: NDArray[Any]) -> NDArray[np.float64]:
    """Sources x 3: the direction that the channels resolve best, pointing out of the brain. It needs no data."""
    axes = np.linalg.eigh(_minimum_norm(lead_fields, brain_gram) @ lead_fields)[1][..., -1]
    return np.where((axes * (positions - positions.mean(axis=0))).sum(axis=1, keepdims=True) < 0, -axes, axes)


def region_operator(lead_fields: NDArray[Any], brain_gram: NDArray[Any], axes: NDArray[Any]) -> NDArray[np.float64]:
    """Regions x channels: one signed series for each region. A norm over three axes would destroy phase."""
    return np.einsum("rd,rdc->rc", axes, standardised_filters(lead_fields, brain_gram))


def _minimum_norm(lead_fields: NDArray[Any], brain_gram: NDArray[Any]) -> NDArray[np.float64]:
    channels = len(brain_gram)
    alpha = np.trace(brain_gram) / (channels - 1) / _SIGNAL_TO_NOISE**2
    # The lead fields have no part along the mean, so the identity acts as H and the inverse exists.
    return lead_fields.swapaxes(1, 2) @ np.linalg.inv(brain_gram + alpha * np.eye(channels))


def cross_talk(operator: NDArray[Any], brain_gram: NDArray[Any]) -> NDArray[np.float64]:
    """|correlation| between the regions' series, when all the brain's sources are independent."""
    covariance = operator @ brain_gram @ operator.T
    return np.abs(covariance) / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
