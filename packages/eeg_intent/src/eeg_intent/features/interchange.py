"""Stored connectivity as the objects of mne-connectivity and networkx."""

from pathlib import Path

import networkx as nx
import numpy as np
import xarray as xr
from mne_connectivity import EpochSpectroTemporalConnectivity, SpectroTemporalConnectivity
from scipy.spatial.distance import squareform

from eeg_intent.features.store import FEATURES_FORMAT, load_coordinates, read_weights
from eeg_intent.networks.graph_metrics import keep_strongest
from eeg_intent.settings import BANDS
from hidden_state_tools.errors import UserError, unknown_name


def load_connectivity(
    folder: Path | str, subject: str, condition: str, estimator: str = "wpli"
) -> SpectroTemporalConnectivity | EpochSpectroTemporalConnectivity:
    """A subject's matrices in a condition, by band and window. Samples of runs or trials become epochs.

    Each band stands at its middle frequency, and the attribute `bands` names them. As in mne-connectivity's own
    results, the lower triangle holds the values.
    """
    weights, features = _weights(Path(folder), subject, condition, estimator=estimator)
    bands = sorted(weights["band"].values.tolist(), key=lambda band: sum(BANDS[band]))
    names = features["site"].values.tolist()
    data = weights.sel(band=bands).transpose("sample", "edge", "band", "window").values
    common = {
        "freqs": [sum(BANDS[band]) / 2 for band in bands],
        "times": weights["window"].values,
        "n_nodes": len(names),
        "names": names,
        "indices": np.triu_indices(len(names), 1)[::-1],
        "method": {"dwpli": "wpli2_debiased"}.get(estimator, estimator),
        "spec_method": "hilbert",
        "bands": bands,
    }
    if set(weights["run"].values) == {"all"} and len(data) == 1:
        return SpectroTemporalConnectivity(data[0], n_epochs_used=int(weights["trials_used"][0]), **common)
    return EpochSpectroTemporalConnectivity(data, **common)


def load_graph(
    folder: Path | str,
    subject: str,
    condition: str,
    band: str,
    estimator: str = "wpli",
    tmin: float = 0.0,
    tmax: float | None = None,
) -> nx.Graph:
    """The mean network of the windows from `tmin` to `tmax`, thresholded as the features were.

    Edges have a `weight`, and for path searches a `length` of 1 / weight. Nodes have `x`, `y` and `z` in mm.
    """
    weights, features = _weights(Path(folder), subject, condition, estimator=estimator, band=band)
    chosen = weights.sel(window=slice(tmin, tmax))
    if not chosen.sizes["window"]:
        seconds = weights["window"].values
        raise UserError(
            f"No window lies between --tmin and --tmax. Their middles run from {seconds[0]:g} to {seconds[-1]:g} s."
        )
    keep_edges = FEATURES_FORMAT.read(Path(folder))["settings"]["keep_edges"]
    matrix = squareform(keep_strongest(chosen.mean(["sample", "window"]).values.astype(float), keep_edges))
    graph = nx.from_numpy_array(matrix, nodelist=features["site"].values.tolist())
    graph.graph.update(subject=subject, condition=condition, band=band, estimator=estimator)
    nx.set_edge_attributes(graph, {(a, b): 1 / weight for a, b, weight in graph.edges(data="weight")}, "length")
    for axis in "xyz":
        places = zip(graph, features[f"{axis}_mm"].values.tolist(), strict=True)
        nx.set_node_attributes(graph, {name: place for name, place in places if np.isfinite(place)}, axis)
    return graph


def _weights(folder: Path, subject: str, condition: str, **selection: str) -> tuple[xr.DataArray, xr.Dataset]:
    features = load_coordinates(folder)
    for axis, name in (selection | {"subject": subject}).items():
        require_known(axis, name, features[axis])
    weights = read_weights(folder, features, subject, **selection)
    require_known(f"condition of {subject}", condition, weights["condition"])
    return weights[weights["condition"].values == condition], features


def require_known(kind: str, name: str, choices: xr.DataArray) -> None:
    if name not in choices.values:
        raise unknown_name(kind, name, choices.values.tolist())
