"""Covariance matrices as vectors that a linear model can use. Nothing here sees a label."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyriemann.geometry.base import invsqrtm
from pyriemann.geometry.tangentspace import tangent_space

# Of the mean variance. It keeps the matrices of short or sparse recordings invertible.
_SHRINKAGE = 0.003


def tangent_vectors(covariances: NDArray[Any], groups: NDArray[Any] | None) -> NDArray[np.float64]:
    """In the tangent space at each group's mean, which recentres the groups on one another, or at the identity."""
    matrices, size = shrunk(covariances), covariances.shape[-1]
    vectors = np.empty((len(matrices), size * (size + 1) // 2))
    for members, reference in _references(matrices, groups):
        vectors[members] = tangent_space(matrices[members], reference)
    return vectors


def lagged_vectors(covariances: NDArray[Any], lagged: NDArray[Any], groups: NDArray[Any] | None) -> NDArray[np.float64]:
    """The cross-spectra's imaginary parts, recentred in the same way and relative to each sample's power."""
    matrices, (rows, columns) = shrunk(covariances), np.triu_indices(covariances.shape[-1], 1)
    vectors = np.empty((len(matrices), len(rows)))
    for members, reference in _references(matrices, groups):
        whitener = invsqrtm(reference)
        power = np.einsum("sij,ij->s", matrices[members], whitener @ whitener)
        vectors[members] = (whitener @ lagged[members] @ whitener)[:, rows, columns] / power[:, None]
    return vectors


def shrunk(covariances: NDArray[Any]) -> NDArray[np.float64]:
    variances = np.einsum("...ii->...i", covariances).mean(axis=-1, dtype=float)[..., None, None]
    return covariances + (_SHRINKAGE * variances + 1e-30) * np.eye(covariances.shape[-1])


def _references(matrices: NDArray[Any], groups: NDArray[Any] | None) -> Iterator[tuple[Any, NDArray[Any]]]:
    if groups is None:
        yield slice(None), np.eye(matrices.shape[-1])
    else:
        yield from ((groups == group, matrices[groups == group].mean(axis=0)) for group in np.unique(groups))
