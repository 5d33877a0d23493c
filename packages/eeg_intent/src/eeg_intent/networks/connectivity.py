"""PLI (Stam et al. 2007), wPLI and debiased wPLI (Vinck et al. 2011), in one compiled pass."""

import numba
import numpy as np
from numpy.typing import NDArray

from eeg_intent.networks.kernels import Bundle, empty_bundle
from hidden_state_tools.vectors import LANES, absolute, full, if_less, lane_sum, load

PAPER_ESTIMATORS = ("pli", "wpli")
ESTIMATORS = (*PAPER_ESTIMATORS, "dwpli")


def phase_lag_indices(
    parts: NDArray[np.float32], spans: NDArray[np.int64], debiased: bool = False
) -> NDArray[np.float32]:
    """PLI = |mean sign(I)| and wPLI = |mean I| / mean |I| over samples and trials, for I = Im(z_i conj(z_j)).

    The debiased square of wPLI assumes independent observations, so it takes each trial's mean m of I:
    ((sum m)^2 - sum m^2) / ((sum |m|)^2 - sum m^2), clipped at zero.

    `parts` holds the analytic signals z as nodes x (real, imaginary) x time x trials, and `spans` each window's start
    and stop. The result is estimators x windows x edges, with the edges in the order of `np.triu_indices(nodes, 1)`.
    """
    if parts.shape[1] != 2 or not 0 <= spans.min() <= spans.max() <= parts.shape[2]:
        raise ValueError(f"The windows {spans.tolist()} do not fit signals of shape {parts.shape}.")
    return _indices(np.ascontiguousarray(parts, np.float32), np.ascontiguousarray(spans), debiased)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _indices(parts: NDArray[np.float32], spans: NDArray[np.int64], debiased: bool) -> NDArray[np.float32]:
    nodes, _, _, trials = parts.shape
    indices = np.zeros((2 + debiased, len(spans), nodes * (nodes - 1) // 2), np.float32)
    zero, one = full(0), full(1)
    for window, (start, stop) in enumerate(spans):
        # A lane is a trial, or else any observation: a single trial would leave 15 idle.
        samples, width = (stop - start, trials) if debiased else (1, (stop - start) * trials)
        blocks = (width + LANES - 1) // LANES
        signals, edge = _in_lanes(parts, start, samples, width, blocks), 0
        for i in range(nodes):
            for j in range(i + 1, nodes):
                signs = magnitude = total = trial_magnitude = squares = zero
                for block in range(blocks):
                    first, second, trial = 2 * (i * blocks + block) * samples, 2 * (j * blocks + block) * samples, zero
                    for at in range(0, 2 * samples, 2):
                        # Not fused: that would give two equal signals a lag of rounding error.
                        lag = load(signals, first + at + 1) * load(signals, second + at)
                        lag = lag - load(signals, first + at) * load(signals, second + at + 1)
                        signs += if_less(zero, lag, one, if_less(lag, zero, full(-1), zero))
                        magnitude += absolute(lag)
                        trial += lag
                    total += trial
                    trial_magnitude += absolute(trial)
                    squares += trial * trial
                indices[0, window, edge] = abs(lane_sum(signs)) / (samples * width)
                lags, scale = np.float64(lane_sum(total)), lane_sum(magnitude)
                if scale > 0:
                    indices[1, window, edge] = min(abs(lags) / scale, 1)
                if debiased:
                    own, across = lane_sum(squares), np.float64(lane_sum(trial_magnitude))
                    if lags * lags > own:
                        indices[2, window, edge] = (lags * lags - own) / (across * across - own)
                edge += 1
    return indices


@numba.njit(cache=True)
def _in_lanes(parts: NDArray[np.float32], start: int, samples: int, width: int, blocks: int) -> Bundle:
    """A window as nodes x blocks x samples x (real, imaginary) vectors. Zeros, with no lag, fill the last block."""
    flat, signals, row = parts.reshape(len(parts), 2, -1), empty_bundle(len(parts) * blocks * samples * 2), 0
    for node in range(len(parts)):
        for block in range(blocks):
            filled = width - block * LANES
            for sample in range(samples):
                for part in range(2):
                    at = start * parts.shape[3] + sample * width + block * LANES
                    for lane in range(LANES):
                        signals[row, lane] = flat[node, part, at + lane] if lane < filled else 0
                    row += 1
    return signals
