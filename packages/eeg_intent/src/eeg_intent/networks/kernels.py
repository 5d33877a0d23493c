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
def shorten_paths(distances: Floats) -> None:
    """Floyd-Warshall in place: edge lengths, infinite where there is no edge, become path lengths."""
    nodes, width = distances.shape
    for via in range(nodes):
        # A copy, so that the compiler knows the inner loop does not write to it.
        onward = distances[via].copy()
        for i in range(nodes):
            row, first_leg = distances[i], distances[i, via]
            for j in range(width):
                detour = first_leg + onward[j]
                row[j] = detour if detour < row[j] else row[j]


@numba.njit(cache=True, fastmath={"reassoc", "nsz"}, error_model="numpy")
def path_means(lengths: Floats, nodes: int) -> tuple[float, float]:
    """Global efficiency over all pairs, and the characteristic path length over the connected ones."""
    distances = to_matrix(lengths, nodes, np.inf)
    shorten_paths(distances)
    zero, one = np.float32(0), np.float32(1)
    inverse = total = connected = zero
    flat = distances.ravel()
    for index in range(len(flat)):  # Only a counted loop is vectorised.
        distance = flat[index]
        counts = (distance > 0) & (distance < np.inf)
        inverse += one / distance if counts else zero
        total += distance if counts else zero
        connected += one if counts else zero
    return float(inverse) / (nodes * (nodes - 1)), float(total / max(connected, one))


@numba.njit(cache=True, fastmath=True)
def mean_clustering(cube_roots: Floats, nodes: int) -> float:
    """Onnela's: the mean over nodes of sum_jk (w_ij w_jk w_ki)^(1/3) / (degree (degree - 1))."""
    roots = to_matrix(cube_roots, nodes, 0)
    cycles = np.zeros(nodes)
    total = 0.0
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
        if degree > 1:
            total += cycles[i] / (degree * (degree - 1))
    return total / nodes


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
def largest_eigenvalue(matrix: Floats) -> float:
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
    return value
