"""The paper's nine global metrics of weighted, undirected graphs, and four measures of their nodes."""

import math
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from eeg_intent.networks import kernels
from eeg_intent.networks.kernels import Floats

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
    with np.errstate(divide="ignore"):
        lengths = 1 / graphs
    whole, by_node = _measure(graphs, lengths, np.cbrt(graphs), nodes, shuffles, thresholded)
    eigenvalue, path_length, neighbours, null_length, null_clustering = whole.T
    _, clustering, efficiency, _ = by_node.mean(axis=-1).T

    total = graphs.sum(axis=1, dtype=float)
    shares = graphs / np.where(total > 0, total, 1)[:, None]
    entropy = -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1) / np.log(edges)
    disequilibrium = np.sqrt(edges / (edges - 1)) * np.linalg.norm(shares - 1 / edges, axis=1)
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


@numba.njit(parallel=True, cache=True)
def _measure(
    weights: Floats, lengths: Floats, cube_roots: Floats, nodes: int, shuffles: NDArray[np.int64], thresholded: bool
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    whole, by_node = np.empty((len(weights), 5)), np.empty((len(weights), 4, nodes))
    for graph in numba.prange(len(weights)):
        _measure_one(
            weights[graph], lengths[graph], cube_roots[graph], shuffles, thresholded, whole[graph], by_node[graph]
        )
    return whole, by_node


@numba.njit(cache=True)
def _measure_one(
    weights: Floats,
    lengths: Floats,
    cube_roots: Floats,
    shuffles: NDArray[np.int64],
    thresholded: bool,
    whole: NDArray[np.float64],
    by_node: NDArray[np.float64],
) -> None:
    nodes = by_node.shape[1]
    matrix, distances = kernels.to_matrix(weights, nodes, 0), kernels.shortest_paths(lengths, nodes)
    strengths = kernels.weighted_sums(matrix, np.ones(nodes))
    sizes = (matrix > 0).sum(axis=1).astype(np.float64) if thresholded else strengths
    neighbours = (kernels.weighted_sums(matrix, sizes) / np.where(strengths > 0, strengths, 1)).mean()
    null_length = null_clustering = 0.0
    for shuffle in shuffles:
        null_length += kernels.path_length(kernels.shortest_paths(lengths[shuffle], nodes)) / len(shuffles)
        null_clustering += kernels.clustering(cube_roots[shuffle], nodes).mean() / len(shuffles)
    eigenvalue, centrality = kernels.leading_eigenpair(matrix)
    whole[:] = np.array([eigenvalue, kernels.path_length(distances), neighbours, null_length, null_clustering])
    by_node[0], by_node[1] = strengths, kernels.clustering(cube_roots, nodes)
    by_node[2], by_node[3] = kernels.efficiencies(distances), centrality
