"""PLI (Stam et al. 2007) and wPLI (Vinck et al. 2011), in one compiled pass."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

ESTIMATORS = ("pli", "wpli")


def phase_lag_indices(real: NDArray[Any], imaginary: NDArray[Any]) -> NDArray[np.float32]:
    """PLI = |mean sign(I)| and wPLI = |mean I| / mean |I|, for I = Im(z_i conj(z_j)).

    The parts of the analytic signals z are windows x nodes x observations, an observation being one sample
    of one trial. The result is 2 x windows x edges, with the edges in the order of `np.triu_indices(nodes, 1)`.
    """
    return _indices(np.ascontiguousarray(real, np.float32), np.ascontiguousarray(imaginary, np.float32))


# Sums may be reordered, but products are not fused: that would give two equal signals a lag of rounding error.
@numba.njit(parallel=True, cache=True, fastmath={"reassoc", "nsz"})
def _indices(real: NDArray[np.float32], imaginary: NDArray[np.float32]) -> NDArray[np.float32]:
    windows, nodes, observations = real.shape
    indices = np.zeros((2, windows, nodes * (nodes - 1) // 2), np.float32)
    zero, one = np.float32(0), np.float32(1)
    for window in numba.prange(windows):
        x, y = real[window], imaginary[window]
        edge = 0
        for i in range(nodes):
            for j in range(i + 1, nodes):
                signs = total = magnitude = zero
                for k in range(observations):
                    lag = y[i, k] * x[j, k] - x[i, k] * y[j, k]
                    signs += (one if lag > zero else zero) - (one if lag < zero else zero)
                    total += lag
                    magnitude += abs(lag)
                indices[0, window, edge] = abs(signs) / observations
                if magnitude > zero:
                    indices[1, window, edge] = abs(total) / magnitude
                edge += 1
    return indices
