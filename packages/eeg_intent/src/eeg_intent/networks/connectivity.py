"""PLI (Stam et al. 2007), wPLI and debiased wPLI (Vinck et al. 2011), in one compiled pass."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

PAPER_ESTIMATORS = ("pli", "wpli")
ESTIMATORS = (*PAPER_ESTIMATORS, "dwpli")


def phase_lag_indices(signals: NDArray[Any], debiased: bool = False) -> NDArray[np.float32]:
    """PLI = |mean sign(I)| and wPLI = |mean I| / mean |I| over samples and trials, for I = Im(z_i conj(z_j)).

    The debiased square of wPLI assumes independent observations, so it takes each trial's mean m of I:
    ((sum m)^2 - sum m^2) / ((sum |m|)^2 - sum m^2), clipped at zero.

    The analytic `signals` z are windows x nodes x samples x trials. The result is estimators x windows x edges,
    with the edges in the order of `np.triu_indices(nodes, 1)`.
    """
    real, imaginary = (
        np.ascontiguousarray(part, np.float32).reshape(*signals.shape[:2], -1) for part in (signals.real, signals.imag)
    )
    return _indices(real, imaginary, signals.shape[-1], debiased)


# Sums may be reordered, but products are not fused: that would give two equal signals a lag of rounding error.
@numba.njit(parallel=True, cache=True, fastmath={"reassoc", "nsz"})
def _indices(
    real: NDArray[np.float32], imaginary: NDArray[np.float32], trials: int, debiased: bool
) -> NDArray[np.float32]:
    windows, nodes, observations = real.shape
    indices = np.zeros((2 + debiased, windows, nodes * (nodes - 1) // 2), np.float32)
    zero, one = np.float32(0), np.float32(1)
    for window in numba.prange(windows):
        x, y = real[window], imaginary[window]
        lags = np.empty(observations, np.float32)
        edge = 0
        for i in range(nodes):
            for j in range(i + 1, nodes):
                signs = total = magnitude = zero
                for k in range(observations):
                    lags[k] = lag = y[i, k] * x[j, k] - x[i, k] * y[j, k]
                    signs += (one if lag > zero else zero) - (one if lag < zero else zero)
                    total += lag
                    magnitude += abs(lag)
                indices[0, window, edge] = abs(signs) / observations
                if magnitude > zero:
                    indices[1, window, edge] = abs(total) / magnitude
                    if debiased:
                        indices[2, window, edge] = _debiased(lags, trials)
                edge += 1
    return indices


@numba.njit(cache=True, fastmath={"reassoc", "nsz"}, error_model="numpy")
def _debiased(lags: NDArray[np.float32], trials: int) -> float:
    """Overwrites `lags`, which is samples x trials, flattened."""
    samples = len(lags) // trials
    while samples > 1:  # Folding halves together keeps the loops long enough to vectorise.
        kept = (samples + 1) // 2
        lower, upper = lags[: kept * trials], lags[kept * trials : samples * trials]
        for k in range(len(upper)):
            lower[k] += upper[k]
        samples = kept
    total = magnitude = squares = 0.0
    for trial in range(trials):
        lag = np.float64(lags[trial])
        total += lag
        magnitude += abs(lag)
        squares += lag * lag
    return (total * total - squares) / (magnitude * magnitude - squares) if total * total > squares else 0.0
