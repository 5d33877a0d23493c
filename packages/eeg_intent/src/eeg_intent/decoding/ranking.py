"""Variance ranking, and the small coordinates that the classifiers work in. Nothing here sees a label."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eeg_intent.decoding.nuisance import Nuisance

SHARES = tuple(tenths / 10 for tenths in range(1, 11))


class Ranking(NamedTuple):
    values: NDArray[np.float64]  # Samples x features, by falling variance in training.
    order: NDArray[np.int64]
    spread: NDArray[np.float64]  # What each of them was divided by.


def rank_features(values: NDArray[Any], nuisance: Nuisance, raw_ranking: bool) -> Ranking:
    """Of samples x estimators x windows x metrics.

    Each metric is divided by its spread over all windows, so that the ranking finds the moments at which it
    varies most. Ranked raw, as in the paper, the metrics with the largest units always come first.
    """
    residuals = nuisance.remove(values.reshape(len(values), -1))
    variances = (residuals[nuisance.training] ** 2).mean(axis=0).reshape(values.shape[1:])
    spread = np.sqrt(variances.mean(axis=1, keepdims=True))
    # A metric that is constant but for rounding must not be blown up.
    spread[spread <= 1e-6 * np.abs(values[nuisance.training]).max(axis=(0, 2))[:, None]] = np.inf
    order = np.argsort(-(variances if raw_ranking else variances / spread**2).ravel(), kind="stable")
    spreads = np.broadcast_to(spread, variances.shape).ravel()[order]
    return Ranking(residuals[:, order] / spreads, order, spreads)


def rotations_by_share(training: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """For each of `SHARES`, top features x axes: the rotation into the principal axes of centred `training` samples.

    With fewer samples than features it keeps every inner product with a training sample, so a linear model loses
    nothing by it. The axes' mean variance in training is 1.
    """
    for share in SHARES:
        top = training[:, : max(1, round(share * training.shape[1]))]
        wide = top.shape[1] > len(top)
        energies, axes = np.linalg.eigh(top @ top.T if wide else top.T @ top)
        real = energies > 1e-9 * energies[-1]
        if not real.any():
            yield np.zeros((top.shape[1], 1))
            continue
        rotation = top.T @ (axes[:, real] / np.sqrt(energies[real])) if wide else axes[:, real]
        yield rotation / np.sqrt(energies[real].mean() / len(top))
