"""What is taken out of the features before a model sees them. Nothing here sees a label."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

CountRange = tuple[int, int] | None  # The fewest and most trials of a training sample, if that number matters.

# Within this ratio of trial counts, the bias is close to a straight line in 1 / sqrt(n).
_STRAIGHT_RATIO = 1.3


def centre_within(values: NDArray[Any], groups: NDArray[Any] | None, rescale: bool = False) -> NDArray[Any]:
    """Subtract from each sample the mean of its group. `rescale` also gives every group the same spread."""
    if groups is None:
        return values
    centred = np.empty_like(values)
    order = np.argsort(groups, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        own = values[members] - values[members].mean(axis=0)
        centred[members] = own / (own.std() or 1) if rescale else own
    return centred


def nuisance_terms(trials: NDArray[Any], counts: CountRange, groups: NDArray[Any] | None) -> NDArray[np.float64]:
    """Samples x terms: a constant, and the shapes in which features follow the number n of trials.

    Chance connectivity falls as 1 / sqrt(n), and path lengths grow as sqrt(n).
    """
    ones = np.ones((len(trials), 1))
    if counts is None or counts[0] == counts[1]:
        return ones
    powers = [-0.5, 0.5] if counts[1] > _STRAIGHT_RATIO * counts[0] else [-0.5]
    return np.hstack([ones, centre_within((np.clip(trials, *counts) / counts[1])[:, None] ** powers, groups)])


class Nuisance:
    """Regresses the terms out of all samples, with the slopes of the training samples."""

    def __init__(self, terms: NDArray[np.float64], training: NDArray[np.bool_], counts: CountRange = None) -> None:
        self.training, self.counts = training, counts
        # Orthonormal in training, so that single precision loses nothing to their likeness.
        _, sizes, directions = np.linalg.svd(terms[training], full_matrices=False)
        self._rotation = directions[sizes > 1e-8 * sizes[0]].T / sizes[sizes > 1e-8 * sizes[0]]
        self._terms = (terms @ self._rotation).astype(np.float32)
        self._fit = np.ascontiguousarray((self._terms * training[:, None]).T)

    def remove(self, values: NDArray[Any]) -> NDArray[Any]:
        """Of samples x features."""
        return values - self._terms @ (self._fit @ values)

    def offsets(self, scores: NDArray[Any]) -> NDArray[np.float64]:
        """Terms x classes: what to add, for each term, to the scores of features from which nothing was removed."""
        return -self._rotation @ (self._fit @ scores)
