import bct
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import squareform
from scipy.stats import entropy

from eeg_intent.networks.graph_metrics import DENSITY_POWERS, METRICS, graph_metrics, keep_strongest, null_shuffles


def measure(weights, keep_edges=1.0):
    values = graph_metrics(np.asarray(weights, float), null_shuffles(len(weights), 3, seed=0), keep_edges).metrics
    return dict(zip(METRICS, values, strict=True))


def random_weights(seed, nodes):
    return np.random.default_rng(seed).uniform(0.01, 1, nodes * (nodes - 1) // 2)


def test_a_triangle_by_hand():
    # The edge of 0.25 has length 4, and the way round has 1 + 2.
    path_efficiency, efficiency = 5 / 6, (1 + 1 / 2 + 1 / 3) / 3
    relative = (efficiency - path_efficiency) / (1 - path_efficiency)
    index = (np.linalg.eigvalsh(squareform([1, 0.5, 0.25]))[-1] - 2**0.5) / (2 - 2**0.5)
    assert measure([1, 0.5, 0.25]) == pytest.approx(
        {
            "density": 1.75 / 3,
            "shannon_complexity": entropy([4, 2, 1], base=3) * (1.5 * (25 + 1 + 16) / 441) ** 0.5,
            "graph_index_complexity": 4 * index * (1 - index),
            "efficiency_complexity": 4 * relative * (1 - relative),
            "global_efficiency": efficiency,
            "path_length": 2,
            "clustering": 0.5,
            "neighbour_degree": (1.625 / 1.5 + 1.6875 / 1.25 + 1.0625 / 0.75) / 3,
            "small_worldness": 1,
        },
        rel=1e-5,
    )


@pytest.mark.parametrize("graph", [nx.path_graph(9), nx.complete_graph(9)])
def test_both_complexities_vanish_on_a_path_and_on_a_complete_graph(graph):
    metrics = measure(squareform(nx.to_numpy_array(graph)))
    assert [metrics["graph_index_complexity"], metrics["efficiency_complexity"]] == pytest.approx([0, 0], abs=1e-5)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.integers(0, 10**6), st.integers(5, 40), st.sampled_from([1.0, 0.6, 0.15]))
def test_agrees_with_bctpy_also_when_disconnected(seed, nodes, share):
    weights = random_weights(seed, nodes)
    metrics, matrix = measure(weights, share), squareform(keep_strongest(weights, share))

    def length_and_clustering(matrix):
        distances = bct.distance_wei(bct.invert(matrix))[0]
        return distances[np.isfinite(distances) & (distances > 0)].mean(), bct.clustering_coef_wu(matrix).mean()

    length, clustering = length_and_clustering(matrix)
    nulls = [
        length_and_clustering(squareform(squareform(matrix)[order])) for order in null_shuffles(len(weights), 3, 0)
    ]
    null_length, null_clustering = np.mean(nulls, axis=0)
    path = 2 * np.cos(np.pi / (nodes + 1))
    index = (np.linalg.eigvalsh(matrix)[-1] - path) / (nodes - 1 - path)
    expected = {
        "path_length": length,
        "clustering": clustering,
        "global_efficiency": bct.efficiency_wei(matrix),
        "small_worldness": (clustering / null_clustering) / (length / null_length) if null_clustering else 0,
        "graph_index_complexity": 4 * index * (1 - index),
    }
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("share", [1.0, 0.3])
def test_agrees_with_networkx_on_84_nodes(share):
    weights = random_weights(0, 84)
    metrics, graph = measure(weights, share), nx.from_numpy_array(squareform(keep_strongest(weights, share)))
    length = nx.average_shortest_path_length(graph, weight=lambda _, __, edge: 1 / edge["weight"])
    assert graph.number_of_edges() == round(share * len(weights))
    assert metrics["path_length"] == pytest.approx(length, rel=1e-5)
    assert metrics["clustering"] == pytest.approx(
        nx.average_clustering(graph, weight="weight") * weights.max(), rel=1e-5
    )
    if share < 1:
        barrat = np.mean(list(nx.average_neighbor_degree(graph, weight="weight").values()))
        assert metrics["neighbour_degree"] == pytest.approx(barrat, rel=1e-5)


@given(st.integers(0, 10**6), st.integers(4, 30), st.floats(0.05, 1))
def test_relabelling_nodes_changes_nothing_and_scaling_weights_acts_as_stated(seed, nodes, scale):
    weights = random_weights(seed, nodes)
    order = np.random.default_rng(seed).permutation(nodes)
    original, scaled = measure(weights), measure(weights * scale)
    relabelled = measure(squareform(squareform(weights)[np.ix_(order, order)]))
    # The null graphs are a sample, which relabelling changes.
    assert relabelled | {"small_worldness": 0} == pytest.approx(original | {"small_worldness": 0}, rel=1e-4, abs=1e-4)
    for name, power in (DENSITY_POWERS | {"density": 1, "shannon_complexity": 0, "small_worldness": 0}).items():
        assert scaled[name] == pytest.approx(original[name] * scale**power, rel=1e-4)


def test_a_small_world_is_told_from_a_random_graph():
    small, random = (
        measure(squareform(nx.to_numpy_array(nx.watts_strogatz_graph(60, 8, rewired, seed=0)))) for rewired in (0.1, 1)
    )
    assert small["small_worldness"] > 2.5
    assert random["small_worldness"] == pytest.approx(1, abs=0.35)


def test_a_graph_without_edges_has_finite_metrics():
    metrics = measure(np.zeros(10))
    assert np.isfinite(list(metrics.values())).all()
    assert [metrics[name] for name in ("density", "global_efficiency", "path_length", "clustering")] == [0] * 4


@given(st.integers(0, 10**6), st.integers(4, 40))
def test_node_measures_agree_with_bctpy(seed, nodes):
    weights = random_weights(seed, nodes)
    matrix, measured = squareform(weights), graph_metrics(weights, null_shuffles(len(weights), 1, seed=0)).by_node
    closeness = bct.invert(bct.distance_wei(bct.invert(matrix))[0]).sum(axis=1) / (nodes - 1)
    expected = matrix.sum(axis=1), bct.clustering_coef_wu(matrix), closeness, bct.eigenvector_centrality_und(matrix)
    np.testing.assert_allclose(measured, expected, rtol=1e-4)
