"""From a smeared map of the brain to a few places."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

_APART_MM = 35.0
_MOST_PEAKS = 4
_MOST_DIPOLES = 6
_ENOUGH = 0.9  # Of what the most dipoles explain.


def peaks(values: NDArray[Any], positions_mm: NDArray[Any]) -> list[int]:
    """The highest sites with a positive value that none nearby exceeds. A site without a position has no neighbours."""
    near = (cdist(positions_mm, positions_mm) < _APART_MM) & (values > values[:, None])
    return [site for site in np.argsort(-values).tolist() if values[site] > 0 and not near[site].any()][:_MOST_PEAKS]


def fit_dipoles(pattern: NDArray[Any], gains: NDArray[Any]) -> tuple[list[int], float]:
    """The few sources whose `gains` (sources x signals x 3) span the columns of `pattern`, and the share explained.

    A coupling map shows ghosts wherever leakage from two true sources meets. The imaginary cross-spectrum is
    linear in the sources, so a fit can undo that. Sources are added one by one, and then each is placed anew.
    """
    scale = np.linalg.norm(pattern) + 1e-30
    chosen: list[int] = []
    fits = []
    for _ in range(max(1, min(_MOST_DIPOLES, len(pattern) // 4))):
        source, explained = _best_addition(pattern / scale, gains, chosen)
        chosen.append(source)
        for _ in range(3 * len(chosen)):
            source, explained = _best_addition(pattern / scale, gains, chosen[1:])
            chosen = [*chosen[1:], source]
        fits.append((list(chosen), explained))
    return next(fit for fit in fits if fit[1] >= _ENOUGH * fits[-1][1])


def _best_addition(pattern: NDArray[Any], gains: NDArray[Any], others: list[int]) -> tuple[int, float]:
    fixed = np.broadcast_to(np.hstack([gains[0, :, :0], *gains[others]]), (*gains.shape[:2], 3 * len(others)))
    bases = np.linalg.qr(np.concatenate([fixed, gains], axis=2))[0]
    explained = ((bases.swapaxes(1, 2) @ pattern) ** 2).sum(axis=(1, 2))
    explained[others] = -1
    return int(explained.argmax()), float(explained.max())
