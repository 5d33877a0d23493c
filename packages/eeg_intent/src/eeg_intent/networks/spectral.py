"""Compiled sums over one dense, symmetric graph's neighbours, and its leading eigenvector."""

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@numba.njit(cache=True)
def to_matrix(edges: Floats, nodes: int) -> Floats:
    """The symmetric matrix of upper-triangle `edges`."""
    matrix = np.zeros((nodes, nodes), np.float32)
    edge = 0
    for i in range(nodes):
        for j in range(i + 1, nodes):
            matrix[i, j] = matrix[j, i] = edges[edge]
            edge += 1
    return matrix


@numba.njit(cache=True, fastmath=True)
def weighted_sums(matrix: Floats, values: NDArray[np.float64]) -> NDArray[np.float64]:
    """matrix @ values, without BLAS, whose own threads would fight the caller's."""
    sums = np.zeros(len(values))
    for i in range(len(values)):
        total = 0.0
        for j in range(len(values)):
            total += matrix[i, j] * values[j]
        sums[i] = total
    return sums


@numba.njit(cache=True)
def leading_eigenpair(matrix: Floats) -> tuple[float, NDArray[np.float64]]:
    """Of a non-negative matrix, by power iteration. The shift stops a bipartite graph from oscillating."""
    vector = np.full(len(matrix), len(matrix) ** -0.5)
    value = 0.0
    for _ in range(100_000):
        image = weighted_sums(matrix, vector)
        value = (image * vector).sum()
        if ((image - value * vector) ** 2).sum() <= (1e-6 * value) ** 2:
            break
        vector = image + 0.1 * value * vector
        vector /= np.sqrt((vector**2).sum())
    return value, vector
