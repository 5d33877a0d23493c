"""Compiled pieces of the graph metrics, for one dense, symmetric graph.

Matrices are float32 with rows padded to whole vector registers. Every function is serial: the caller
spreads graphs over the cores.
"""

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
_LANES = 32


@numba.njit(cache=True)
def to_matrix(edges: Floats, nodes: int, absent: float) -> Floats:
    """The symmetric matrix of upper-triangle `edges`. The diagonal is 0, and the padding is `absent`."""
    matrix = np.full((nodes, (nodes + _LANES - 1) // _LANES * _LANES), absent, np.float32)
    edge = 0
    for i in range(nodes):
        matrix[i, i] = 0
        for j in range(i + 1, nodes):
            matrix[i, j] = matrix[j, i] = edges[edge]
            edge += 1
    return matrix


@numba.njit(cache=True)
def shortest_paths(lengths: Floats, nodes: int) -> Floats:
    """Floyd-Warshall. A length is infinite where there is no edge, and so is a distance where there is no path."""
    distances = to_matrix(lengths, nodes, np.inf)
    width = distances.shape[1]
    for via in range(nodes):
        # A copy, so that the compiler knows the inner loop does not write to it.
        onward = distances[via].copy()
        for i in range(nodes):
            row, first_leg = distances[i], distances[i, via]
            for j in range(width):
                detour = first_leg + onward[j]
                row[j] = detour if detour < row[j] else row[j]
    return distances


@numba.njit(cache=True, fastmath={"reassoc", "nsz"}, error_model="numpy")
def efficiencies(distances: Floats) -> NDArray[np.float64]:
    """Each node's mean of 1 / distance to the others."""
    nodes, width = distances.shape
    means = np.zeros(nodes)
    for i in range(nodes):
        inverse = np.float32(0)
        for j in range(width):
            inverse += np.float32(1) / distances[i, j] if distances[i, j] > 0 else np.float32(0)
        means[i] = inverse / (nodes - 1)
    return means


@numba.njit(cache=True, fastmath={"reassoc", "nsz"})
def path_length(distances: Floats) -> float:
    """The mean distance between connected nodes."""
    zero, one = np.float32(0), np.float32(1)
    total = connected = zero
    flat = distances.ravel()
    for index in range(len(flat)):  # Only a counted loop is vectorised.
        distance = flat[index]
        counts = (distance > 0) & (distance < np.inf)
        total += distance if counts else zero
        connected += one if counts else zero
    return float(total / max(connected, one))


@numba.njit(cache=True, fastmath=True)
def clustering(cube_roots: Floats, nodes: int) -> NDArray[np.float64]:
    """Onnela's, for each node i: sum_jk (w_ij w_jk w_ki)^(1/3) / (degree (degree - 1))."""
    roots = to_matrix(cube_roots, nodes, 0)
    cycles = np.zeros(nodes)
    for i in range(nodes):
        for j in range(i + 1, nodes):
            common = np.float32(0)
            for k in range(roots.shape[1]):
                common += roots[i, k] * roots[j, k]
            cycles[i] += common * roots[i, j]
            cycles[j] += common * roots[i, j]
        degree = 0
        for k in range(roots.shape[1]):
            degree += roots[i, k] > 0
        cycles[i] /= max(degree * (degree - 1), 1)
    return cycles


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
