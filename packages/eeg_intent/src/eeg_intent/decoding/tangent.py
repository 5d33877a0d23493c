"""Covariance matrices as vectors that a linear model can use. Nothing here sees a label.

The vectors are pyRiemann's, which takes two seconds to import, and brings in torch wherever that is installed.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Of the mean variance. It keeps the matrices of short or sparse recordings invertible.
_SHRINKAGE = 0.003


def tangent_vectors(covariances: NDArray[Any], groups: NDArray[Any] | None) -> NDArray[np.float64]:
    """In the tangent space at each group's mean, which recentres the groups on one another, or at the identity."""
    matrices, (rows, columns) = shrunk(covariances), np.triu_indices(covariances.shape[-1])
    vectors = np.empty((len(matrices), len(rows)))
    for members, whitener in _whiteners(matrices, groups):
        vectors[members] = _of_eigenvalues(np.log, whitener @ matrices[members] @ whitener)[:, rows, columns]
    return vectors * np.where(rows == columns, 1, np.sqrt(2))


def lagged_vectors(covariances: NDArray[Any], lagged: NDArray[Any], groups: NDArray[Any] | None) -> NDArray[np.float64]:
    """The cross-spectra's imaginary parts, recentred in the same way and relative to each sample's power."""
    matrices, (rows, columns) = shrunk(covariances), np.triu_indices(covariances.shape[-1], 1)
    vectors = np.empty((len(matrices), len(rows)))
    for members, whitener in _whiteners(matrices, groups):
        power = np.einsum("sij,ij->s", matrices[members], whitener @ whitener)
        vectors[members] = (whitener @ lagged[members] @ whitener)[:, rows, columns] / power[:, None]
    return vectors


def inverse_root(matrices: NDArray[Any]) -> NDArray[np.float64]:
    return _of_eigenvalues(lambda values: values**-0.5, matrices)


def _of_eigenvalues(function: Callable[[NDArray[Any]], NDArray[Any]], matrices: NDArray[Any]) -> NDArray[np.float64]:
    values, axes = np.linalg.eigh(matrices)
    return axes * function(values)[..., None, :] @ axes.mT


def shrunk(covariances: NDArray[Any]) -> NDArray[np.float64]:
    variances = np.einsum("...ii->...i", covariances).mean(axis=-1, dtype=float)[..., None, None]
    return covariances + (_SHRINKAGE * variances + 1e-30) * np.eye(covariances.shape[-1])


def _whiteners(matrices: NDArray[Any], groups: NDArray[Any] | None) -> Iterator[tuple[Any, NDArray[Any]]]:
    if groups is None:
        yield slice(None), np.eye(matrices.shape[-1])
    else:
        for group in np.unique(groups):
            yield groups == group, inverse_root(matrices[groups == group].mean(axis=0))
