"""The paper's nine global metrics of weighted, undirected graphs, and four measures of their nodes."""

import math
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from eeg_intent.networks import kernels, spectral
from eeg_intent.networks.spectral import Floats
from hidden_state_tools.vectors import LANES

METRICS = (
    "density",
    "shannon_complexity",
    "graph_index_complexity",
    "efficiency_complexity",
    "global_efficiency",
    "path_length",
    "clustering",
    "neighbour_degree",
    "small_worldness",
)
NODE_MEASURES = ("strength", "clustering", "efficiency", "centrality")
# Multiplying every weight by s multiplies these metrics by s to the given power.
DENSITY_POWERS = {"global_efficiency": 1, "path_length": -1, "clustering": 1, "neighbour_degree": 1}


class GraphMeasures(NamedTuple):
    metrics: NDArray[np.float64]  # ... x `METRICS`
    by_node: NDArray[np.float64]  # ... x `NODE_MEASURES` x nodes


def null_shuffles(edges: int, count: int, seed: int) -> NDArray[np.int64]:
    """The permutations that turn a graph into its null graphs. All graphs share them, so they add no noise."""
    return np.random.default_rng(seed).permuted(np.tile(np.arange(edges), (count, 1)), axis=1)


def keep_strongest(weights: NDArray[Any], share: float) -> NDArray[Any]:
    """Proportional thresholding: zero all but the strongest `share` of the edges along the last axis."""
    weakest = np.argsort(weights, axis=-1, kind="stable")[..., : round((1 - share) * weights.shape[-1])]
    kept = weights.copy()
    np.put_along_axis(kept, weakest, 0, axis=-1)
    return kept


def graph_metrics(weights: NDArray[Any], shuffles: NDArray[np.int64], keep_edges: float = 1.0) -> GraphMeasures:
    """Of (..., edges) weights in upper-triangle order.

    An edge's length is 1 / weight. Unthresholded graphs are complete, where Barrat's neighbour degree is the
    constant N - 1, so there it averages the neighbours' strengths instead.
    """
    edges = weights.shape[-1]
    nodes = (1 + math.isqrt(1 + 8 * edges)) // 2
    if nodes < 3 or nodes * (nodes - 1) != 2 * edges or shuffles.shape[1] != edges:
        raise ValueError(f"{edges} edges are not the upper triangle of three or more nodes, or not the shuffles'.")
    thresholded = keep_edges < 1
    graphs = (keep_strongest(weights, keep_edges) if thresholded else weights).reshape(-1, edges).astype(np.float32)
    (path_length, null_length, null_clustering), of_paths = _paths_and_triangles(
        graphs, np.cbrt(graphs), nodes, shuffles
    )
    (eigenvalue, neighbours), (strength, centrality) = _neighbourhoods(graphs, nodes, thresholded)
    by_node = np.array([strength, *of_paths, centrality]).transpose(2, 0, 1)
    _, clustering, efficiency, _ = by_node.mean(axis=-1).T

    total = graphs.sum(axis=1, dtype=float)
    shares = graphs / np.where(total > 0, total, 1).astype(np.float32)[:, None]
    entropy = -(shares * np.log(shares + np.finfo(np.float32).tiny)).sum(axis=1, dtype=float) / np.log(edges)
    disequilibrium = np.sqrt(edges / (edges - 1) * np.square(shares - 1 / edges).sum(axis=1, dtype=float))
    # Both complexities place a graph between a path, at 0, and the complete graph, at 1.
    path_eigenvalue = 2 * np.cos(np.pi / (nodes + 1))
    path_efficiency = sum((nodes - hops) / hops for hops in range(1, nodes)) / edges
    index = (eigenvalue - path_eigenvalue) / (nodes - 1 - path_eigenvalue)
    relative_efficiency = (efficiency - path_efficiency) / (1 - path_efficiency)
    null_ratio = null_clustering * path_length
    metrics = [
        total / edges,
        entropy * disequilibrium,
        4 * index * (1 - index),
        4 * relative_efficiency * (1 - relative_efficiency),
        efficiency,
        path_length,
        clustering,
        neighbours,
        np.divide(clustering * null_length, null_ratio, out=np.zeros(len(graphs)), where=null_ratio > 0),
    ]
    leading = weights.shape[:-1]
    return GraphMeasures(np.stack(metrics, axis=-1).reshape(*leading, -1), by_node.reshape(*leading, -1, nodes))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _paths_and_triangles(
    weights: Floats, cube_roots: Floats, nodes: int, shuffles: NDArray[np.int64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The path length, the null graphs' and their clustering; and each node's clustering and efficiency."""
    graphs, edges = weights.shape
    whole, by_node = np.zeros((3, graphs + LANES)), np.empty((2, nodes, graphs + LANES))
    lengths, roots, shuffled = kernels.empty_bundle(edges), kernels.empty_bundle(edges), kernels.empty_bundle(edges)
    for first in range(0, graphs, LANES):
        own = slice(first, first + LANES)
        for edge in range(edges):
            for lane in range(LANES):
                graph = min(first + lane, graphs - 1)
                lengths[edge, lane], roots[edge, lane] = np.float32(1) / weights[graph, edge], cube_roots[graph, edge]
        for shuffle in shuffles:
            kernels.take(lengths, shuffle, shuffled)
            kernels.shorten(shuffled, nodes)
            whole[1, own] += kernels.path_length(shuffled, nodes) / len(shuffles)
            kernels.take(roots, shuffle, shuffled)
            whole[2, own] += kernels.clustering(shuffled, nodes).sum(axis=0) / (nodes * len(shuffles))
        kernels.shorten(lengths, nodes)
        whole[0, own] += kernels.path_length(lengths, nodes)
        clustering, efficiencies = kernels.clustering(roots, nodes), kernels.efficiencies(lengths, nodes)
        for node, lane in np.ndindex(nodes, LANES):
            by_node[0, node, first + lane] = clustering[node, lane]
            by_node[1, node, first + lane] = efficiencies[node, lane]
    return whole[:, :graphs], by_node[..., :graphs]


@numba.njit(cache=True, nogil=True)
def _neighbourhoods(weights: Floats, nodes: int, thresholded: bool) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The leading eigenvalue and the neighbour degree; and each node's strength and centrality."""
    whole, by_node = np.empty((2, len(weights))), np.empty((2, nodes, len(weights)))
    for graph in range(len(weights)):
        matrix = spectral.to_matrix(weights[graph], nodes)
        strengths = spectral.weighted_sums(matrix, np.ones(nodes))
        sizes = (matrix > 0).sum(axis=1).astype(np.float64) if thresholded else strengths
        whole[1, graph] = (spectral.weighted_sums(matrix, sizes) / np.where(strengths > 0, strengths, 1)).mean()
        whole[0, graph], centrality = spectral.leading_eigenpair(matrix)
        for node in range(nodes):
            by_node[0, node, graph], by_node[1, node, graph] = strengths[node], centrality[node]
    return whole, by_node
