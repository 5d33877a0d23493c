"""Variance ranking, and the small coordinates that the classifiers work in. Nothing here sees a label."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

SHARES = tuple(tenths / 10 for tenths in range(1, 11))


def centre_within(values: NDArray[Any], groups: NDArray[Any]) -> NDArray[Any]:
    """Subtract from each sample the mean of its group."""
    centred = values.copy()
    for group in np.unique(groups):
        centred[groups == group] -= values[groups == group].mean(axis=0)
    return centred


def ranked_features(values: NDArray[Any], training: NDArray[np.bool_], raw_ranking: bool) -> NDArray[Any]:
    """samples x estimators x windows x metrics -> samples x features, by falling variance in `training`.

    Each metric is divided by its spread over all windows, so that the ranking finds the moments at which it
    varies most. Ranked raw, as in the paper, the metrics with the largest units always come first.
    """
    variances = values[training].var(axis=0)
    spread = np.sqrt(variances.mean(axis=1, keepdims=True))
    # A metric that is constant but for rounding must not be blown up.
    spread[spread <= 1e-9 * np.abs(values[training]).max()] = np.inf
    order = np.argsort(-(variances if raw_ranking else variances / spread**2).ravel(), kind="stable")
    return ((values - values[training].mean(axis=0)) / spread).reshape(len(values), -1)[:, order]


def coordinates_by_share(ranked: NDArray[Any], training: NDArray[np.bool_]) -> Iterator[NDArray[Any]]:
    """For each of `SHARES`, the top features rotated into the principal axes of the training samples.

    There are far fewer samples than features, and the rotation keeps every inner product with a training
    sample, so a linear model loses nothing by it. The axes' mean variance in training is 1.
    """
    products = np.zeros((len(ranked), training.sum()))
    used = 0
    for share in SHARES:
        count = max(1, round(share * ranked.shape[1]))
        products += ranked[:, used:count] @ ranked[training, used:count].T
        used = count
        variances, axes = np.linalg.eigh(products[training])
        real = variances > 1e-9 * variances[-1]
        if not real.any():
            yield np.zeros((len(ranked), 1))
            continue
        yield products @ (axes[:, real] / np.sqrt(variances[real] * variances[real].mean() / training.sum()))
