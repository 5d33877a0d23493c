"""Compiled paths and triangles of 16 graphs at once, one in each lane of a vector.

A bundle is edges x 16, with the edges in upper-triangle order. So symmetry halves the work, whatever the number of
nodes, and shuffling the edges moves whole vectors.
"""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from hidden_state_tools.vectors import LANES, full, if_less, load, registers, store

Bundle = NDArray[np.float32]
_VIAS = 4  # Of Floyd-Warshall in one pass, which would otherwise wait for memory.


@numba.njit(cache=True)
def empty_bundle(rows: int) -> Bundle:
    """Aligned, so that no vector straddles two cache lines."""
    room = np.empty((rows + 1) * LANES, np.float32)
    return room[-np.int64(room.ctypes.data) % (4 * LANES) // 4 :][: rows * LANES].reshape(rows, LANES)


@numba.njit(cache=True)
def take(source: Bundle, order: NDArray[np.int64], target: Bundle) -> None:
    for edge in range(len(order)):
        store(target, edge, load(source, order[edge]))


@numba.njit(inline="always")
def _row(i: int, nodes: int) -> int:
    """The edge from i to a later node j is at this plus j."""
    return i * (2 * nodes - i - 3) // 2 - 1


@numba.njit(inline="always")
def _least(first: Any, second: Any) -> Any:
    return if_less(first, second, first, second)


@numba.njit(cache=True)
def shorten(distances: Bundle, nodes: int) -> None:
    """Floyd-Warshall, from the edges' lengths. Infinity stands for no edge, and then for no path."""
    onward, legs = empty_bundle(_VIAS * nodes), registers()
    for first in range(0, nodes, _VIAS):
        for a in range(_VIAS):
            via = min(first + a, nodes - 1)
            for j in range(nodes):
                edge = _row(min(j, via), nodes) + max(j, via)
                store(onward, j * _VIAS + a, full(0) if j == via else load(distances, edge))
        # The vias' own distances first, through one another.
        for a in range(_VIAS):
            for b in range(_VIAS):
                legs[b] = load(onward, min(first + b, nodes - 1) * _VIAS + a)
            for j in range(nodes):
                rest = load(onward, j * _VIAS + a)
                for b in range(_VIAS):
                    store(onward, j * _VIAS + b, _least(legs[b] + rest, load(onward, j * _VIAS + b)))
        for i in range(nodes):
            for a in range(_VIAS):
                legs[a] = load(onward, i * _VIAS + a)
            row = _row(i, nodes)
            for j in range(i + 1, nodes):
                shortest = load(distances, row + j)
                for a in range(_VIAS):
                    shortest = _least(legs[a] + load(onward, j * _VIAS + a), shortest)
                store(distances, row + j, shortest)


@numba.njit(cache=True)
def path_length(distances: Bundle, nodes: int) -> NDArray[np.float64]:
    """The mean distance between connected nodes."""
    sums, zero, one, infinity = empty_bundle(2), full(0), full(1), full(np.inf)
    total = connected = zero
    for i in range(nodes):
        own = zero  # Short sums round less.
        for edge in range(_row(i, nodes) + i + 1, _row(i, nodes) + nodes):
            distance = load(distances, edge)
            own += if_less(distance, infinity, distance, zero)
            connected += if_less(distance, infinity, one, zero)
        total += own
    store(sums, 0, total)
    store(sums, 1, connected)
    return sums[0].astype(np.float64) / np.maximum(sums[1], 1)


@numba.njit(inline="always")
def _add(sums: Bundle, node: int, values: Any) -> None:
    store(sums, node, load(sums, node) + values)


@numba.njit(cache=True)
def efficiencies(distances: Bundle, nodes: int) -> Bundle:
    """Nodes x 16: each one's mean of 1 / distance to the others."""
    means = empty_bundle(nodes)
    means[:] = 0
    for i in range(nodes):
        for j in range(i + 1, nodes):
            share = full(1 / (nodes - 1)) / load(distances, _row(i, nodes) + j)
            _add(means, i, share)
            _add(means, j, share)
    return means


@numba.njit(cache=True)
def clustering(roots: Bundle, nodes: int) -> Bundle:
    """Nodes x 16: Onnela's sum_jk (w_ij w_jk w_ki)^(1/3) / (degree (degree - 1)), from the weights' cube roots."""
    triangles, degrees, partial = empty_bundle(nodes), empty_bundle(nodes), empty_bundle(nodes)
    triangles[:] = degrees[:] = partial[:] = 0
    zero, one = full(0), full(1)
    for i in range(nodes):
        from_i = _row(i, nodes)
        for j in range(i + 1, nodes):
            from_j, side, own = _row(j, nodes), load(roots, from_i + j), zero
            for k in range(j + 1, nodes):
                triangle = side * load(roots, from_i + k) * load(roots, from_j + k)
                own += triangle
                _add(partial, k, triangle)
            for end in (i, j):
                _add(partial, end, own)
                _add(degrees, end, if_less(zero, side, one, zero))
        for node in range(i, nodes):  # Short sums round less.
            _add(triangles, node, load(partial, node))
            store(partial, node, zero)
    for node in range(nodes):
        degree = load(degrees, node)
        store(triangles, node, if_less(one, degree, full(2) * load(triangles, node) / (degree * (degree - one)), zero))
    return triangles
